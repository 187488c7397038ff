"""Serves a spec on a schedule, until the process is told to stop."""

import asyncio
import json
import logging
import multiprocessing
import re
import signal
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from prefect.runner import Runner
from prefect.schedules import Cron, Interval, Schedule
from prefect.server.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from screeline.errors import SpecError
from screeline.flows.prefect.server import prefect_server
from screeline.flows.tracked import deployed, held_back
from screeline.flows.watcher import Watcher

_SECONDS_BETWEEN_POLLS = 3
_LONGEST_INTERVAL = 366 * 86_400
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def timetable(cron: str | None, interval: float | None, timezone: str) -> Schedule:
    """A schedule that is valid, and that fires."""
    if timezone not in available_timezones():
        raise SpecError(f'--timezone cannot be "{timezone}". Give a name such as UTC or Europe/Paris.')
    if interval is not None and cron is None:
        if not 1 <= interval <= _LONGEST_INTERVAL:
            raise SpecError(f"--interval cannot be {interval:g}: it is in seconds, from 1 to {_LONGEST_INTERVAL:,}.")
        return Interval(timedelta(seconds=interval), anchor_date=datetime.now(UTC), timezone=timezone)
    if cron is None or interval is not None:
        raise SpecError('Give either --cron, such as "0 6 * * 1", or --interval in seconds.')
    try:
        schedule = Cron(cron, timezone=timezone)
        if next_times(schedule):
            return schedule
    except ValueError:
        pass
    raise SpecError(
        f'--cron "{cron}" is not a cron expression that ever fires. Give minute, hour, day, month and weekday, '
        'in quotes: "0 6 * * 1" is Mondays at 06:00.'
    )


def next_times(schedule: Schedule) -> list[datetime]:
    """The next three, as the server reckons them."""
    rule: CronSchedule | IntervalSchedule
    if schedule.interval:
        rule = IntervalSchedule(
            interval=schedule.interval, anchor_date=schedule.anchor_date, timezone=schedule.timezone
        )
    else:
        rule = CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
    return [time.astimezone(ZoneInfo(str(schedule.timezone))) for time in asyncio.run(rule.get_dates(3))]


def serve(
    name: str, parameters: dict[str, Any], schedule: Schedule, watcher: Watcher, ready: Callable[[str, str], None]
) -> None:
    """Run the flow `deployed` at each time, one run at a time. `ready` gets the deployment's name and its page."""
    # One name may be served into two stores, and neither schedule should replace the other.
    place = sha256(json.dumps([parameters["spec"], parameters["out"]]).encode()).hexdigest()[:6]
    name = "-".join([*re.findall(r"\w+", name[:100]), place])
    runner = Runner(limit=1, query_seconds=_SECONDS_BETWEEN_POLLS)
    logging.getLogger("prefect.runner").setLevel(logging.WARNING)  # it would mention each waiting run at each poll
    for number in _STOP_SIGNALS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(number, runner.handle_sigterm)
    with prefect_server(watcher, temporary=False):
        identifier = runner.add_flow(
            deployed,
            name,
            schedule=schedule,
            parameters=held_back(parameters),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        ready(f"{deployed.name}/{name}", f"{get_current_settings().ui_url}/deployments/deployment/{identifier}")
        try:
            asyncio.run(runner.start())
        finally:
            for child in multiprocessing.active_children():  # a second signal cuts short the runner's own clean-up
                child.kill()
                child.join()

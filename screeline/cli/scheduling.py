"""The command that serves a spec on a schedule."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from screeline.cli.analysis import Dask, FileAndFlags
from screeline.cli.output import print_text, printable
from screeline.cli.query import Out
from screeline.errors import SpecError


def schedule(
    *arguments: FileAndFlags,
    cron: str | None = None,
    interval: float | None = None,
    timezone: str = "UTC",
    out: Out = Path("results"),
    dask: Dask = None,
    skip_unchanged: Annotated[bool, Parameter(negative="--no-skip-unchanged")] = True,
) -> None:
    """Run a spec on a schedule, until stopped. Starts a local Prefect server if none is configured.

    Parameters
    ----------
    cron
        When to run, such as "0 6 * * 1" for Mondays at 06:00. A sixth field gives the seconds.
    interval
        Seconds between runs, in place of --cron.
    timezone
        The zone of the cron expression, such as Europe/Paris.
    skip_unchanged
        Make no run if the input, spec and versions are those of the previous one.
    """
    from screeline.cli.flags import parse
    from screeline.schemas.spec.sources import spec_for

    file, overrides = parse(arguments)
    spec, _ = spec_for(file, overrides)
    if spec.input.path in (None, Path("-")) and "input.path" not in spec.sweep:
        raise SpecError("A scheduled run needs a file to read each time. Name one under input.path.")

    from screeline.flows.execution import Job
    from screeline.flows.prefect.serving import next_times, serve, timetable
    from screeline.flows.sweep import members
    from screeline.flows.watcher import Watcher
    from screeline.store import Store

    class Lines(Watcher):
        def say(self, message: str) -> None:
            print(printable(message), file=sys.stderr)

    times = timetable(cron, interval, timezone)
    paths = {member.spec.input.path for member in members(Job(spec))}
    Store(out).check_writable()
    for path in paths:
        if path and not path.exists():
            Lines().say(f"Notice: {path} does not exist. Runs will fail until it does.")

    def ready(deployment: str, page: str) -> None:
        upcoming = ", ".join(f"{time:%a %Y-%m-%d %H:%M:%S %Z}" for time in next_times(times))
        lines = [f"Serving    {deployment}", f"UI         {page}", f"Next runs  {upcoming}", f"Store      {store}"]
        print_text("\n".join([*map(printable, lines), "Press Ctrl-C to stop."]))

    source, store = (str(path.expanduser().absolute()) for path in (Path(file), out))
    parameters = {"spec": source, "out": store, "overrides": overrides, "dask": dask, "skip_unchanged": skip_unchanged}
    serve(str(spec.name), parameters, times, Lines(), ready)

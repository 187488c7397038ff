"""The Prefect flows: one for a run that is started by hand, and one for deployments."""

import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx
from prefect import flow, get_run_logger, tags
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Completed

from screeline.errors import ScreelineError
from screeline.flows.batch import run_all
from screeline.flows.execution import Finished, Job, execute
from screeline.flows.prefect import artifact, outage
from screeline.flows.prefect.faults import Fault, originals, with_stand_ins
from screeline.flows.prefect.record import TrackedRecord
from screeline.flows.prefect.server import ServerError, prefect_server, send_pending
from screeline.flows.watcher import Watcher
from screeline.report.privacy import Privacy, abridged
from screeline.schemas.spec.sources import named_after, spec_for

_HELD_BACK = "SCREELINE_SERVED_OVERRIDES"
_SERVER_LOST = "The Prefect server stopped answering, so its record of this run is incomplete. The results are whole."
_RUN_LOGGERS = [logging.getLogger(f"prefect.{kind}_runs") for kind in ("flow", "task")]
_SECONDS_TO_RECORD = 10


def _without_needless_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], ScreelineError):
        record.exc_info = None
    return True


for _logger in _RUN_LOGGERS:
    _logger.addFilter(_without_needless_traceback)


@dataclass
class _Tracking(Watcher):
    """The runs of one flow run. It tells another watcher, and the flow run's log."""

    other: Watcher
    privacy: Privacy
    is_awaited: bool  # by a caller. A deployed run can instead wait for a lost server to return.
    stages: list[str] = field(default_factory=list)
    flow_run_id: UUID | None = None
    runs: list[Finished] = field(default_factory=list)
    fault: Fault | None = None
    is_server_lost: bool = False

    def stage(self, name: str) -> None:
        self.stages.append(name)
        self.other.stage(name)

    def progress(self, done: int, total: int) -> None:
        self.other.progress(done, total)

    def say(self, message: str) -> None:
        self._log.info(self.privacy.text(message))
        self.other.say(message)

    def make_runs(self, job: Job, dask: Any) -> None:
        """The body of a flow."""
        self.flow_run_id, self._log = UUID(flow_run.id), get_run_logger()
        try:
            self.runs = with_stand_ins(run_all, self.privacy)(job, self, dask, self._execute)
        except Fault as fault:
            self.fault = fault
            self._check_server()
            raise

    def lose_server(self) -> None:
        """Send it nothing more."""
        outage.close_client()
        outage.drop_pending()
        if not self.is_server_lost and not self.fault:
            self.other.say(_SERVER_LOST)
        self.is_server_lost = True

    def _check_server(self) -> bool:
        if self.is_awaited and not self.is_server_lost and not outage.server_answers():
            self.lose_server()
        return not self.is_server_lost

    def _execute(self, job: Job, watcher: Watcher) -> Finished:
        name = self.privacy.text(str(job.spec.name))
        with tags(name) if job.experiment_id else nullcontext():
            finished = execute(job, watcher, partial(TrackedRecord, privacy=self.privacy))
        if not self._check_server():
            return finished
        tables = finished.run.tables
        if finished.skipped:
            self._log.info("Skipped %r: its input, spec and versions are unchanged since run %s.", name, tables.run_id)
        else:
            self._log.info("Run %s is in %s.", tables.run_id, tables.folder or "memory")
        try:
            artifact.publish(name, tables)
        except httpx.HTTPError:
            if self._check_server():
                self.say("The Prefect server did not take the run's summary.")
        return finished


@flow(name="screeline-deployed", flow_run_name=lambda: Path(flow_run.parameters["spec"]).stem, persist_result=False)
def deployed(
    spec: str,
    out: str = "results",
    overrides: dict[str, Any] | None = None,
    dask: str | None = None,
    skip_unchanged: bool = True,
) -> State[Any]:
    """Analyse a table as a spec file says.

    Args:
        spec: The spec file, which is read anew for each run.
        out: The store's folder.
        overrides: Keys that beat the file's, such as {"kmeans.k": "2-6"}.
        dask: The address of a Dask scheduler for the heavy work.
        skip_unchanged: Make no run if the input, spec and versions are those of the previous one.
    """
    overrides = (overrides or {}) | json.loads(os.environ.get(_HELD_BACK, "{}"))
    settings, _ = with_stand_ins(spec_for, Privacy(overrides))(spec, overrides)
    job = Job(settings, Path(out), skip_unchanged=skip_unchanged, named_after=named_after(spec, overrides, settings))
    tracking = _Tracking(Watcher(), Privacy(settings.requested()), is_awaited=False)
    tracking.make_runs(job, dask)
    if all(finished.skipped for finished in tracking.runs):
        return Completed(name="Skipped", message="Skipped: the input, spec and versions are unchanged.")
    return Completed()


def held_back(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters of `deployed` less any private override, which the runs inherit in their environment."""
    overrides = parameters["overrides"]
    privacy = Privacy(overrides)
    private = {key: value for key, value in overrides.items() if abridged(privacy.setting(key, value)) != value}
    os.environ[_HELD_BACK] = json.dumps(private)
    return parameters | {"overrides": {key: value for key, value in overrides.items() if key not in private}}


def track(job: Job, watcher: Watcher, dask: Any) -> list[Finished]:
    """Make the job's runs as one flow run."""
    privacy = Privacy(job.spec.requested())
    tracking = _Tracking(watcher, privacy, is_awaited=True)

    # Prefect sends parameters to the server and walks results, so the job goes by closure, and `spec` is only shown.
    @flow(name="screeline", flow_run_name=lambda: privacy.text(str(job.spec.name)), persist_result=False)
    def analysis(spec: dict[str, Any]) -> None:
        """Analyse a table."""
        tracking.make_runs(job, dask)

    with (
        prefect_server(watcher, temporary=True) as temporary,
        outage.impatient_client(),
        _off_the_console(),
        originals(),
    ):
        try:
            analysis(abridged(privacy.setting("", job.spec.requested())))
        except Fault:
            raise
        except Exception as fault:
            if tracking.flow_run_id is None and isinstance(fault, httpx.HTTPError):
                raise ServerError(f"The Prefect server did not take the run ({type(fault).__name__}).") from None
            if not tracking.runs and not tracking.fault:
                raise
            tracking.lose_server()
            if tracking.fault:
                raise tracking.fault from None
        finally:
            if temporary and tracking.flow_run_id and not tracking.is_server_lost:
                with suppress(httpx.HTTPError):
                    _wait_until_recorded(tracking.flow_run_id, len(tracking.stages))
    return tracking.runs


@contextmanager
def _off_the_console() -> Iterator[None]:
    """The logs go to the server alone. Whoever started the run has its progress, and gets its fault."""
    for logger in _RUN_LOGGERS:
        logger.propagate = False
    try:
        yield
    finally:
        for logger in _RUN_LOGGERS:
            logger.propagate = True


def _wait_until_recorded(flow_run_id: UUID, tasks: int) -> None:
    """The server writes task states in batches, and drops the last batch if it stops first."""
    send_pending()
    ours, deadline = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id])), time.monotonic() + _SECONDS_TO_RECORD
    with get_client(sync_client=True) as client:
        while tasks and time.monotonic() < deadline:
            last = client.read_task_runs(flow_run_filter=ours, offset=max(tasks - 100, 0))
            if sum(bool(task.state and task.state.is_final()) for task in last) >= min(tasks, 100):
                return
            time.sleep(0.1)

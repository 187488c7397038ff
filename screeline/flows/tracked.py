"""The Prefect flows: one for a run that is started by hand, and one for deployments."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import flow, get_run_logger, tags
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Completed

from screeline.errors import ScreelineError
from screeline.flows.batch import run_all
from screeline.flows.execution import Finished, Job, execute
from screeline.flows.prefect import artifact
from screeline.flows.prefect.record import TrackedRecord
from screeline.flows.prefect.server import prefect_server, send_pending
from screeline.flows.watcher import Watcher
from screeline.schemas.spec import Spec
from screeline.schemas.spec.sources import spec_for

_RUN_LOGGERS = [logging.getLogger(f"prefect.{kind}_runs") for kind in ("flow", "task")]
_SECONDS_TO_RECORD = 10


def _without_needless_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], ScreelineError):
        record.exc_info = None
    return True


for _logger in _RUN_LOGGERS:
    _logger.addFilter(_without_needless_traceback)


class _Logging(Watcher):
    """Within a flow run: tells another watcher, and the flow run's log."""

    def __init__(self, other: Watcher) -> None:
        self._other, self._log = other, get_run_logger()
        self.flow_run_id = UUID(flow_run.id)
        self.stages: list[str] = []

    def stage(self, name: str) -> None:
        self.stages.append(name)
        self._other.stage(name)

    def progress(self, done: int, total: int) -> None:
        self._other.progress(done, total)

    def say(self, message: str) -> None:
        self._log.info(message)
        self._other.say(message)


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
    job = Job(spec_for(spec, overrides or {})[0], Path(out), skip_unchanged=skip_unchanged)
    runs = run_all(job, _Logging(Watcher()), dask, _execute)
    if all(finished.skipped for finished in runs):
        return Completed(name="Skipped", message="Skipped: the input, spec and versions are unchanged.")
    return Completed()


def track(job: Job, watcher: Watcher, dask: str | None) -> list[Finished]:
    """Make the job's runs as one flow run."""
    runs: list[Finished] = []
    started: list[_Logging] = []

    # Prefect sends parameters to the server and walks results, so the table and the runs go by closure.
    @flow(name="screeline", flow_run_name=lambda: str(job.spec.name), persist_result=False)
    def analysis(spec: Spec) -> None:
        """Analyse a table."""
        started.append(logging_watcher := _Logging(watcher))
        runs.extend(run_all(replace(job, spec=spec), logging_watcher, dask, _execute))

    with prefect_server(watcher, temporary=True) as temporary, _off_the_console():
        try:
            # Serialised whole, a spec would seem to ask for each of its defaults. Prefect validates it into a Spec.
            analysis(job.spec.requested())  # type: ignore[call-overload]
        finally:
            if temporary and started:
                _wait_until_recorded(started[0])
    return runs


def _execute(job: Job, watcher: Watcher) -> Finished:
    name = str(job.spec.name)
    with tags(name) if job.experiment_id else nullcontext():
        finished = execute(job, watcher, TrackedRecord)
    tables, log = finished.run.tables, get_run_logger()
    if finished.skipped:
        log.info("Skipped %r: its input, spec and versions are unchanged since run %s.", name, tables.run_id)
    else:
        log.info("Run %s is in %s.", tables.run_id, tables.folder or "memory")
    artifact.publish(name, tables)
    return finished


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


def _wait_until_recorded(run: _Logging) -> None:
    """The server writes task states in batches, and drops the last batch if it stops first."""
    send_pending()
    ours, deadline = FlowRunFilter(id=FlowRunFilterId(any_=[run.flow_run_id])), time.monotonic() + _SECONDS_TO_RECORD
    with get_client(sync_client=True) as client:
        while run.stages and time.monotonic() < deadline:
            last = client.read_task_runs(flow_run_filter=ours, offset=max(len(run.stages) - 100, 0))
            if sum(bool(task.state and task.state.is_final()) for task in last) >= min(len(run.stages), 100):
                return
            time.sleep(0.1)

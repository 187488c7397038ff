"""The whole analysis, from Python."""

import logging
from pathlib import Path
from typing import Any

from screeline.api.run import Run
from screeline.flows.execution import Job
from screeline.flows.launch import launch
from screeline.flows.watcher import Watcher
from screeline.schemas.spec.sources import named_after, spec_for


class _Logged(Watcher):
    def say(self, message: str) -> None:
        logging.getLogger("screeline").warning(message)


def analyze(
    data: Any, *, out: str | Path | None = None, prefect: bool | None = None, dask: Any = None, **settings: Any
) -> Run:
    """Analyse a table: a path, a spec file, a `Spec`, a Polars or pandas frame, an Arrow table or a 2-D array.

    `settings` are keys of the spec, such as `kmeans={"k": [3]}`. Nothing is written unless `out` names a store.
    The run is tracked if a Prefect server is configured; `prefect` can insist, or with False forbid it.
    `dask` is a Dask `Client`, or the address of a scheduler.
    With a sweep, this is its first run, and `Run.experiment` holds them all.
    """
    spec, table = spec_for(data, settings)
    job = Job(spec, None if out is None else Path(out), table, named_after=named_after(data, settings, spec))
    runs = [finished.run for finished in launch(job, _Logged(), prefect=prefect, dask=dask)]
    return Run(runs[0], runs, table)

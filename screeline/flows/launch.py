"""Where a job runs: in this process alone, or tracked by Prefect."""

from prefect.settings import get_current_settings

from screeline.flows.batch import run_all
from screeline.flows.execution import Finished, Job
from screeline.flows.watcher import Watcher


def launch(job: Job, watcher: Watcher, *, prefect: bool = False, dask: str | None = None) -> list[Finished]:
    """Make the job's run, or each run of its sweep. It is tracked if that is asked for, or a server is configured."""
    if prefect or get_current_settings().api.url:
        from screeline.flows.tracked import track

        return track(job, watcher, dask)
    return run_all(job, watcher, dask)

"""Where a job runs: in this process alone, or tracked by Prefect."""

from screeline.flows.execution import Finished, Job, execute
from screeline.flows.sweep import members
from screeline.flows.watcher import Watcher


def launch(job: Job, watcher: Watcher, *, prefect: bool = False, dask: str | None = None) -> list[Finished]:
    """Make the job's run, or each run of its sweep."""
    return [execute(member, watcher) for member in members(job)]

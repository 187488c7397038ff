"""All the runs of a job: one, or the members of its sweep."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from screeline.core.runtime.threads import using
from screeline.errors import ScreelineError
from screeline.flows.execution import Finished, Job, execute
from screeline.flows.sweep import members
from screeline.flows.watcher import Watcher
from screeline.store import Store

# Enough to keep a cluster busy while some are in their local stages. Each holds its table in this process's memory.
_MEMBERS_AT_ONCE = 4
_MOST_FAULTS_SHOWN = 5


def run_all(
    job: Job, watcher: Watcher, dask: Any, make: Callable[[Job, Watcher], Finished] = execute
) -> list[Finished]:
    """Make each run. A member that fails does not stop the others, and its fault is raised at the end."""
    jobs = members(job)
    if job.out:
        Store(job.out, watcher.say).set_aside_damaged()

    def attempt(member: Job) -> Finished | Exception:
        try:
            return make(member, watcher)
        except Exception as fault:
            if not job.spec.sweep:
                raise
            return fault

    if dask is None:
        outcomes = list(map(attempt, jobs))
    else:
        from screeline.flows.dask.cluster import connected

        with connected(dask, watcher) as mapper, using(cluster=mapper):
            outcomes = _overlapped(attempt, jobs) if len(jobs) > 1 else [attempt(jobs[0])]
    faults = {job.spec.name: end for job, end in zip(jobs, outcomes, strict=True) if isinstance(end, Exception)}
    if faults:
        raise _combined(faults, len(jobs))
    return [outcome for outcome in outcomes if isinstance(outcome, Finished)]


def _overlapped(attempt: Callable[[Job], Finished | Exception], jobs: list[Job]) -> list[Finished | Exception]:
    pool = ThreadPoolExecutor(_MEMBERS_AT_ONCE, thread_name_prefix="screeline-member")
    try:
        # The context carries the cluster, and the flow run that the tasks belong to.
        futures = [pool.submit(copy_context().run, attempt, job) for job in jobs]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _combined(faults: dict[str | None, Exception], total: int) -> Exception:
    for fault in faults.values():
        if not isinstance(fault, ScreelineError):
            return fault  # with its traceback
    lines = [f"{len(faults)} of the sweep's {total} runs failed, and {total - len(faults)} finished."]
    lines += [f"{name}: {fault}" for name, fault in faults.items()][:_MOST_FAULTS_SHOWN]
    if len(faults) > _MOST_FAULTS_SHOWN:
        lines.append(f"{len(faults) - _MOST_FAULTS_SHOWN} more are not shown.")
    return type(next(iter(faults.values())))("\n".join(lines))

"""Threads for the kernels, with results that do not depend on how many there are.

Work is cut into jobs by its size alone, BLAS is held to one thread, and results return in the order of the jobs.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be limited
from numpy.typing import NDArray
from threadpoolctl import OpenBLASController, ThreadpoolController

from screeline.core.runtime import cgroups

Job = TypeVar("Job")
Result = TypeVar("Result")
StopFlag = NDArray[np.uint8]
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


@dataclass(frozen=True)
class _Settings:
    threads: int | None = None
    cluster: Mapper | None = None
    progress: Callable[[int, int], None] | None = None


_settings: ContextVar[_Settings] = ContextVar("parallel", default=_Settings())  # noqa: B039  it is frozen
_worker = threading.local()
_NEVER_STOP: StopFlag = np.zeros(1, np.uint8)
_cpu_quota = cache(cgroups.cpu_quota)


@contextmanager
def using(**settings: Any) -> Iterator[None]:
    """Within the block, set `threads`, a `cluster` for `map_workers`, or a `progress(done, total)` callback."""
    token = _settings.set(replace(_settings.get(), **settings))
    try:
        yield
    finally:
        _settings.reset(token)


def thread_count() -> int:
    """The threads that `map_threads` would use from here: by default, every core that the process is allowed."""
    if _in_worker():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    allowed = math.ceil(min(cores, _cpu_quota()))
    return min(_settings.get().threads or allowed, allowed)


def stop_flag() -> StopFlag:
    """Inside a job, the flag that Ctrl-C raises. A kernel that may run for long returns once `flag[0]` is set."""
    return _worker.stop if _in_worker() else _NEVER_STOP


def map_workers(function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Map over jobs that may go to other machines: all must pickle, and none may write to its arguments."""
    cluster = _settings.get().cluster
    return map_threads(function, jobs) if cluster is None or _in_worker() else cluster(function, jobs)


def map_threads(function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Map over jobs on this process's threads. Within another job, it runs them in turn."""
    if _in_worker():
        return [_unless_stopped(function(job)) for job in jobs]
    results: list[Any] = [None] * len(jobs)
    stop = np.zeros(1, np.uint8)
    tickets, finished, progress = count(), count(1), _settings.get().progress

    def work() -> None:
        _worker.stop = stop
        try:
            while (index := next(tickets)) < len(jobs) and not stop[0]:
                results[index] = function(jobs[index])
                if progress:
                    progress(next(finished), len(jobs))
        except BaseException:
            if not stop[0]:  # a job that was cut short may fail in any way; only the first fault is the cause
                stop[0] = 1
                raise
        finally:
            _worker.stop = None

    # The calling thread only waits, because a thread inside a kernel cannot hear Ctrl-C.
    with one_blas_thread():
        futures = [_pool(os.getpid()).submit(work) for _ in range(min(thread_count(), len(jobs)))]
        try:
            while wait(futures, timeout=0.2).not_done:
                pass
        except BaseException:
            stop[0] = 1
            raise
    for future in futures:
        future.result()
    return results


def run_interruptibly(function: Callable[[StopFlag], Result]) -> Result:
    """Run one long kernel, which is given the stop flag, where Ctrl-C can end it."""
    return map_threads(lambda _: function(stop_flag()), [None])[0]


def blocks(total: int, size: int) -> list[slice]:
    """Cut range(total) into jobs of a fixed size."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


_blas_lock = threading.Lock()
_blas_holders: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, as a block or a decorator: its sums depend on how many it has."""
    with _blas_lock:
        _blas_holders.append(None if _blas_holders else _blas().limit(limits=1))
        # Otherwise threadpoolctl would ignore every other thread, and the last holder may be another.
        OpenBLASController.clear_controlling_thread()
    try:
        yield
    finally:
        with _blas_lock:
            if (limit := _blas_holders.pop()) is not None:
                limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


def _in_worker() -> bool:
    return getattr(_worker, "stop", None) is not None


def _unless_stopped(result: Result) -> Result:
    """A kernel that was stopped leaves its result unfinished, so nothing may go on to use it."""
    if _worker.stop[0]:
        raise KeyboardInterrupt
    return result


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(max_workers=4 * (os.cpu_count() or 1), thread_name_prefix="screeline")

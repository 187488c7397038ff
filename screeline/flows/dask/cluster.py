"""Sends the jobs of `threads.map_workers` to a Dask cluster.

A chunk of jobs is a plain Dask task. As a Prefect task it would cost more than most chunks do, and every worker would
need to reach a Prefect server.
"""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any
from uuid import uuid4

from screeline.core.runtime.threads import Mapper
from screeline.errors import ScreelineError, SpecError
from screeline.flows.dask.worker import Work, numerical_libraries, packed, run_chunk
from screeline.flows.watcher import Watcher

try:
    import dask
    from distributed import Client, KilledWorker
except ImportError:
    raise SpecError('--dask needs the extra "dask". Install it with: pip install "screeline[dask]"') from None

_SECONDS_TO_CONNECT = 5
_SECONDS_WITHOUT_WORKERS = 30
_CHUNKS_A_THREAD = 4


class ClusterError(ScreelineError):
    """The cluster failed while it had work."""

    exit_code = 1


@contextmanager
def connected(cluster: Any, watcher: Watcher) -> Iterator[Mapper]:
    """A mapper for the caller's own client, which stays open; or for a cluster or the address of a scheduler."""
    with (
        nullcontext(cluster) if isinstance(cluster, Client) else _client(cluster) as client,
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}),
    ):
        if client.status != "running" or client.asynchronous:
            raise SpecError("dask= needs a Client that is open, and not asynchronous.")
        yield partial(_map, client, watcher)


def _client(cluster: Any) -> Any:
    address = getattr(cluster, "scheduler_address", cluster)
    if not isinstance(address, str) or not address.strip():  # Dask would start a cluster of its own
        raise SpecError("--dask needs the address of a scheduler, such as tcp://127.0.0.1:8786; dask= may be a Client.")
    try:
        return Client(cluster, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as fault:
        raise SpecError(
            f"Cannot reach a Dask scheduler at {address} ({fault}). "
            "Start one with `dask scheduler`, and give --dask the address that it prints."
        ) from None


def _map(client: Any, watcher: Watcher, function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    if not jobs:
        return []
    # Dask learns how long tasks take by the first word of their keys.
    label = f"{getattr(function, 'func', function).__name__.strip('_')}-{uuid4().hex}"
    contents, results = packed(Work(function, jobs)), [None] * len(jobs)
    try:
        count = min(len(jobs), _CHUNKS_A_THREAD * _threads(client, watcher))
        # Scattered data would die with its worker. The result of a task can be made again.
        packed_work = client.submit(bytes, contents, key=f"packed_work-{label}")
        # Jobs are dealt out like cards, since neighbours cost about the same.
        chunks = [
            client.submit(
                run_chunk,
                packed_work,
                label,
                range(first, len(jobs), count),
                numerical_libraries(),
                key=f"{label}-{first}",
            )
            for first in range(count)
        ]
        while (done := _finished(chunks)) < count:
            watcher.progress(done, count)
            _threads(client, watcher)
        for first, chunk in enumerate(client.gather(chunks)):
            results[first::count] = pickle.loads(chunk)
    except (OSError, CancelledError, KilledWorker, ImportError) as fault:
        raise ClusterError(
            f"The Dask cluster failed ({type(fault).__name__}: {fault}). Check that its scheduler is running, "
            "and that it and its workers have screeline installed and enough memory."
        ) from None
    return results


def _finished(chunks: list[Any]) -> int:
    """How many are done, after a second at most."""
    deadline = time.monotonic() + 1  # `distributed.wait` needs the process's default client, which is the user's to set
    while not all(chunk.done() for chunk in chunks) and time.monotonic() < deadline:
        time.sleep(0.005)
    return sum(chunk.done() for chunk in chunks)


def _threads(client: Any, watcher: Watcher) -> int:
    """The threads of all the workers, once there are any. Dask itself would wait for ever."""
    for second in range(_SECONDS_WITHOUT_WORKERS):
        if client.status != "running":
            raise ConnectionError("the scheduler is gone")
        if threads := sum(client.nthreads().values()):
            return int(threads)
        if second == 0:
            watcher.say("Waiting for a Dask worker.")
        time.sleep(1)
    raise ClusterError(f"The Dask cluster has no workers. Start one with `dask worker {client.scheduler.address}`.")

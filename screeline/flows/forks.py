"""Refusing to work in a forked child, where Polars would wait for ever for threads that only its parent has."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import polars as pl

from screeline.errors import ScreelineError

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, among Linux's flags for a process
_POOL_THREAD = re.compile(rb"polars-\d+")


class ForkError(ScreelineError, RuntimeError):
    """This process was forked from one that had used Polars."""

    exit_code = 1


def refuse_if_forked() -> None:
    """A child that was forked before Polars first ran is sound, and may go on."""
    if _first_process() != os.getpid() or _has_lost_its_threads(os.getpid()):
        raise ForkError(
            "screeline cannot run in a process that was forked after Polars had been used, where it would hang. "
            'Start the process with spawn: multiprocessing.get_context("spawn"), which is also the mp_context '
            "to give a ProcessPoolExecutor."
        )


@cache
def _first_process() -> int:
    """A child inherits its parent's answer. This is all that can be known on a system other than Linux."""
    return os.getpid()


@cache
def _has_lost_its_threads(process: int) -> bool:
    home = Path("/proc/self")
    with suppress(OSError):
        flags = int((home / "stat").read_bytes().rpartition(b")")[2].split()[6])
        if flags & _FORKED_WITHOUT_EXEC:
            names = {thread: (thread / "comm").read_bytes() for thread in (home / "task").iterdir()}
            pl.thread_pool_size()  # which starts the pool, unless it seems to be there
            has_started = not set((home / "task").iterdir()) <= names.keys()
            return not has_started and not any(map(_POOL_THREAD.match, names.values()))
    return False

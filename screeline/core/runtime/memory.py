"""Refusing work that would not fit in memory, before any of it is allocated."""

import math

import psutil

from screeline.core.runtime import cgroups
from screeline.errors import InputError


def check_memory(
    what: str, needed: float, remedy: str = "Analyse a sample of the rows, or use a larger machine."
) -> None:
    """Refuse if `what` needs more bytes than are free."""
    if needed > (free := free_memory()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}"
        )


def free_memory() -> int:
    """The bytes that this process may still take, within the limits of its machine, its container and `ulimit`."""
    return int(max(min(psutil.virtual_memory().available, cgroups.memory_left(), _address_space_left()), 0))


def _address_space_left() -> float:
    if not hasattr(psutil, "RLIMIT_AS"):  # macOS does not enforce it, and Windows has none
        return math.inf
    process = psutil.Process()
    limit, _ = process.rlimit(psutil.RLIMIT_AS)
    return math.inf if limit == psutil.RLIM_INFINITY else limit - process.memory_info().vms

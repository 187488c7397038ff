"""Refusing work that would not fit in memory, before any of it is allocated."""

from pathlib import Path

import psutil

from screeline.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_memory(
    what: str, needed: float, remedy: str = "Analyse a sample of the rows, or use a larger machine."
) -> None:
    """Refuse if `what` needs more bytes than are free."""
    if needed > (free := free_memory()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}"
        )


def free_memory() -> int:
    """The bytes that are free on this machine, within a container's limit."""
    free: int = psutil.virtual_memory().available
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    return min(free, int(limit)) if limit.isdigit() else free

"""The limits that a container, systemd or a batch scheduler sets on this process, through Linux's control groups."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PROCESS = Path("/proc/self")
# In versions 2 and 1: the files of the limit and of the use, and how memory.stat marks a count that includes subgroups.
_MEMORY_FILES = (("memory.max", "memory.current", ""), ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"))
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def memory_left() -> float:
    """The bytes that the tightest group still allows."""
    left = math.inf
    for group in _groups("memory"):
        for limit, usage, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # the other version's files, or the limit "max"
                allowed, used = map(int, _words(group, limit, usage))
                left = min(left, allowed - used + _file_cache(group, prefix))
    return left


def cpu_quota() -> float:
    """The cores' worth of time that the tightest group allows."""
    cores = math.inf
    for group in _groups("cpu"):
        for files in _CPU_FILES:
            with suppress(OSError, ValueError):
                quota, period = map(int, _words(group, *files))
                if quota > 0:
                    cores = min(cores, quota / period)
    return cores


def _file_cache(group: Path, prefix: str) -> int:
    """It counts as used, but the kernel gives it up on demand."""
    with suppress(OSError):
        words = _words(group, "memory.stat")
        counts = dict(zip(words[::2], words[1::2], strict=True))
        return sum(int(counts.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
    return 0


def _words(folder: Path, *files: str) -> list[str]:
    return [word for file in files for word in (folder / file).read_text(encoding="ascii").split()]


def _groups(controller: str) -> Iterator[Path]:
    """The folder of this process's group and of each group above it, since any of them may hold the limit."""
    own: dict[str, Path] = {}
    for line in _lines("cgroup"):
        _, controllers, group = line.split(":", 2)
        own |= dict.fromkeys(controllers.split(","), Path(group))  # version 2 names no controller
    for line in _lines("mountinfo"):
        fields = line.split(" ")
        top, mount, kind, options = fields[3], Path(fields[4]), fields[-3], fields[-1].split(",")
        key = "" if kind == "cgroup2" else controller if kind == "cgroup" and controller in options else None
        if key in own:
            inner = own[key].relative_to(top) if own[key].is_relative_to(top) else Path()
            yield from (mount / level for level in (inner, *inner.parents))


def _lines(file: str) -> list[str]:
    try:
        return (_PROCESS / file).read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:  # not Linux
        return []

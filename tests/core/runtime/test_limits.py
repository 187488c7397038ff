"""Limits on memory and CPU, read from files laid out as Linux has them."""

import math
import subprocess
import sys

import pytest

from screeline.core.runtime import cgroups, threads
from screeline.core.runtime.memory import check_memory, free_memory
from screeline.errors import InputError


@pytest.fixture
def system(tmp_path, monkeypatch):
    def make(membership, top, kind, files):
        mount = f"36 27 0:32 {top} {tmp_path / 'groups'} rw shared:9 - {kind}"
        files = {f"groups/{name}": text for name, text in files.items()} | {"cgroup": membership, "mountinfo": mount}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr(threads, "_cpu_quota", cgroups.cpu_quota)
    return make


def test_version_2_takes_the_tightest_of_nested_groups_less_what_is_in_use(system):
    outer = {"memory.max": 1000, "memory.current": 700, "memory.stat": "anon 550\nactive_file 50\ninactive_file 100"}
    inner = {"memory.max": "max", "memory.current": 10, "cpu.max": "max 100000"}
    files = {f"job/{name}": text for name, text in outer.items()} | {f"job/step/{k}": v for k, v in inner.items()}
    system("0::/job/step", "/", "cgroup2 cgroup2 rw", files | {"job/cpu.max": "50000 100000"})
    assert (free_memory(), threads.thread_count()) == (450, 1)
    with pytest.raises(InputError, match="memory"):
        check_memory("The table", 451)


def test_version_1_in_a_container_that_sees_only_its_own_group(system):
    files = {"memory.limit_in_bytes": 1000, "memory.usage_in_bytes": 400, "memory.stat": "total_inactive_file 100"}
    files |= {"cpu.cfs_quota_us": 250000, "cpu.cfs_period_us": 100000}
    system("4:memory,cpu:/docker/abc\n0::/", "/docker/abc", "cgroup cgroup rw,memory,cpu", files)
    assert (free_memory(), cgroups.cpu_quota()) == (700, 2.5)


def test_no_limit_is_none(system):
    assert (cgroups.memory_left(), cgroups.cpu_quota()) == (math.inf, math.inf)
    system("1:cpu:/", "/", "cgroup cgroup rw,cpu", {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000})
    assert cgroups.cpu_quota() == math.inf


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_v_counts():
    code = "from screeline.core.runtime.memory import free_memory; print(free_memory())"
    free = subprocess.check_output(["sh", "-c", 'ulimit -v 500000; exec "$0" -c "$1"', sys.executable, code])
    assert 200e6 < int(free) < 510e6

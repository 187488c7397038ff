"""A bad cache is a miss."""

import importlib.util
import sys
from itertools import count

import pytest
from numba.core.caching import IndexDataCacheFile

from screeline.core.runtime.kernel_cache import when_compiling

SOURCE = "from screeline.core.runtime.jit import kernel\n\n@kernel\ndef answer(x):\n    return x + {}\n"


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Import the kernel afresh and call it. Gives its answer, and whether it came from the cache."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def call(addend):
        file = tmp_path / "made_up.py"
        if not file.exists() or file.read_text() != SOURCE.format(addend):
            file.write_text(SOURCE.format(addend))
        monkeypatch.setattr("screeline.core.runtime.kernel_cache._source_digest", lambda _: str(addend))
        spec = importlib.util.spec_from_file_location("made_up", file)
        monkeypatch.setitem(sys.modules, "made_up", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.answer(0), bool(module.answer.stats.cache_hits)

    return call


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("harm", [lambda _: b"", lambda old: old[:-200] + bytes(100) + old[-100:]])
def test_a_damaged_file_is_replaced(call, tmp_path, suffix, harm):
    assert call(1) == (1, False)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(harm(file.read_bytes()))
    assert [call(1), call(1)] == [(1, False), (1, True)]


def test_a_failed_write_leaves_no_old_code_in_use(call, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    call(1)
    with monkeypatch.context() as disk:
        disk.setattr(IndexDataCacheFile, "_save_data", full)
        assert call(22) == (22, False)
    assert [call(22), call(22)] == [(22, False), (22, True)]


def test_compiling_is_announced_once_and_only_when_it_adds_up_to_a_wait(call, monkeypatch):
    monkeypatch.setattr("screeline.core.runtime.kernel_cache.monotonic", count(step=1.5).__next__)
    heard, times = [], []
    with when_compiling(lambda: heard.append("compiling")):
        for addend in (1, 1, 22, 333):
            call(addend)
            times.append(len(heard))
    assert times == [0, 0, 1, 1]

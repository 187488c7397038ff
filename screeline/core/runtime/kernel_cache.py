"""Compiled kernels on disk. Whatever is wrong with the cache, the result is a miss."""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from time import monotonic
from types import ModuleType
from typing import Any, ClassVar

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps

_SECONDS_WORTH_A_WORD = 2.0  # one small kernel, compiled late, is no wait


@dataclass(eq=False)
class _Wait:
    callback: Callable[[], object]
    seconds: float = 0.0

    def add(self, seconds: float) -> None:
        before, self.seconds = self.seconds, self.seconds + seconds
        if before < _SECONDS_WORTH_A_WORD <= self.seconds:
            self.callback()


@contextmanager
def when_compiling(callback: Callable[[], object]) -> Iterator[None]:
    """Within the block, call back once if compiling adds up to a real wait."""
    KernelCache.waiting.append(wait := _Wait(callback))
    try:
        yield
    finally:
        KernelCache.waiting.remove(wait)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache misses a change to a callee in another file, and would run the old code."""

    waiting: ClassVar[list[_Wait]] = []

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel, or None."""
        compiled = None
        with suppress(Exception):  # unpickling a damaged file may raise anything
            compiled = super().load_overload(signature, context)
        self._looked_at = monotonic()  # after a miss, Numba compiles and then saves, all under one lock
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep it, if the disk allows."""
        with suppress(OSError):
            super().save_overload(signature, compiled)
        for wait in self.waiting.copy():
            wait.add(monotonic() - self._looked_at)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _source_digest(self._py_func.__module__))


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Numba writes the index first, so it may point to older code. Here the code carries its own key and digest."""

    def save(self, key: Any, data: Any) -> None:
        code = dumps(data)
        super().save(key, (self._version, key, sha256(code).digest(), code))

    def load(self, key: Any) -> Any:
        match super().load(key):
            case (self._version, own_key, digest, code) if own_key == key and digest == sha256(code).digest():
                return pickle.loads(code)
        return None

    def _load_index(self) -> Any:
        """Saving reads the index too, and must be able to replace a bad one."""
        with suppress(Exception):
            return dict(super()._load_index())
        return {}


@cache
def _source_digest(module_name: str) -> str:
    """A digest of a module's source and of every module whose compiled functions it can reach."""
    module = sys.modules[module_name]
    digest = sha256(Path(str(module.__file__)).read_bytes() + Path(__file__).with_name("jit.py").read_bytes())
    for callee in sorted(_callee_modules(module) - {module_name}):
        digest.update(_source_digest(callee).encode())
    return digest.hexdigest()


def _callee_modules(module: ModuleType) -> set[str]:
    names = set()
    for value in vars(module).values():
        if isinstance(value, ModuleType):
            names.add(value.__name__)
        elif type(value).__module__.startswith("numba") and hasattr(value, "__wrapped__"):
            names.add(value.__module__)
    return {name for name in names if name.startswith("screeline.")}

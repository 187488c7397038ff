"""How kernels are compiled: without the GIL, and cached on disk."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough to vectorise a sum. Blanket fastmath would also assume that there is no NaN.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Keep to one signature: each costs the first run its compile time."""
    compiled = numba.njit(**_OPTIONS)(function)
    if compiled is not function:  # NUMBA_DISABLE_JIT returns it as it is
        with suppress(RuntimeError):  # no folder for a cache is writable, so each process compiles
            compiled._cache = _CalleeAwareCache(function)
    return cast(Function, compiled)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate: it keeps no reference counts."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False)(function))


def inlined(function: Function) -> Function:
    """A small routine that is always merged into its caller."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False, forceinline=True)(function))


@contextmanager
def when_compiling(callback: Callable[[], object]) -> Iterator[None]:
    """Within the block, call back once if a kernel is not in the cache."""
    _CalleeAwareCache.waiting.append(once := cache(callback))
    try:
        yield
    finally:
        _CalleeAwareCache.waiting.remove(once)


class _CalleeAwareCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache misses a change to a callee in another file, and would run the old code."""

    waiting: ClassVar[list[Callable[[], object]]] = []

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        for callback in self.waiting if compiled is None else ():
            callback()
        return compiled

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _source_digest(self._py_func.__module__))


@cache
def _source_digest(module_name: str) -> str:
    """A digest of a module's source and of every module whose compiled functions it can reach."""
    module = sys.modules[module_name]
    digest = sha256(Path(str(module.__file__)).read_bytes() + Path(__file__).read_bytes())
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

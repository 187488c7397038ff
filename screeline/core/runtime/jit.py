"""How kernels are compiled: without the GIL, and cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from screeline.core.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough to vectorise a sum. Blanket fastmath would also assume that there is no NaN.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Keep to one signature: each costs the first run its compile time."""
    compiled = numba.njit(**_OPTIONS)(function)
    if compiled is not function:  # NUMBA_DISABLE_JIT returns it as it is
        with suppress(RuntimeError):  # no folder for a cache is writable, so each process compiles
            compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate: it keeps no reference counts."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False)(function))


def inlined(function: Function) -> Function:
    """A small routine that is always merged into its caller."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False, forceinline=True)(function))

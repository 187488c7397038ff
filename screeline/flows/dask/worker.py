"""Jobs on their way to a Dask worker, and what the worker does with them. Nothing here imports Prefect."""

import io
import pickle
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from screeline.core.runtime.threads import map_threads, using
from screeline.errors import ScreelineError


@dataclass(frozen=True)
class Work:
    """A function and all its jobs. Pickled as one, they hold each array once."""

    function: Callable[[Any], Any]
    jobs: Sequence[Any]


# The chunks that are running on a worker share one copy of their work.
_opened: WeakValueDictionary[str, Work] = WeakValueDictionary()
_opening = threading.Lock()


def packed(value: Any) -> bytes:
    """Pickle a value. Dask's own transport may hand over arrays read-only or unaligned, which kernels do not take."""
    file = io.BytesIO()
    _LayoutPickler(file, protocol=5).dump(value)
    return file.getvalue()


def run_chunk(packed_work: bytes, label: str, places: range, libraries: str) -> bytes:
    """On a worker: run some of a packed_work's jobs, in turn and with BLAS on one thread, and pack their results."""
    if libraries != numerical_libraries():
        raise ScreelineError(
            f"A Dask worker has {numerical_libraries()}, but this process has {libraries}. "
            "Install the same versions on every machine."
        )
    with _opening:
        work = _opened.get(label) or _opened.setdefault(label, pickle.loads(packed_work))
    with using(threads=1):
        return packed(map_threads(work.function, [work.jobs[place] for place in places]))


@cache
def numerical_libraries() -> str:
    """The versions on which a job's result depends."""
    return ", ".join(f"{name} {version(name)}" for name in ("screeline", "numpy", "scipy", "numba"))


class _LayoutPickler(pickle.Pickler):
    """Keeps the strides of a view. They decide the order of a sum, and so its last bits."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and not value.flags.forc and not value.dtype.hasobject:
            return _with_strides, (np.ascontiguousarray(value), value.strides)
        return NotImplemented


def _with_strides(values: NDArray[Any], strides: tuple[int, ...]) -> NDArray[Any]:
    reaches = [(length - 1) * stride for length, stride in zip(values.shape, strides, strict=True)]
    memory = np.empty(sum(map(abs, reaches)) + values.itemsize, np.uint8)
    view: NDArray[Any] = np.ndarray(values.shape, values.dtype, memory.data, -sum(r for r in reaches if r < 0), strides)
    view[...] = values
    return view

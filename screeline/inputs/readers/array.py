"""Reads a 2-D array, dense or sparse, or whatever NumPy makes one of."""

from functools import partial
from typing import Any

import numpy as np

from screeline.errors import InputError
from screeline.inputs.cells import Cells, stacked
from screeline.inputs.limits import check_shape
from screeline.inputs.names import positions
from screeline.inputs.readers.entries import Reader
from screeline.schemas.spec.input import InputSpec


def from_array(name: str, data: Any, spec: InputSpec) -> Cells:
    """Every column is a feature. What a sparse array leaves out is 0."""
    try:
        if hasattr(data, "toarray") and data.ndim == 2:
            check_shape(name, *(data.T if spec.transpose else data).shape)
            data = data.toarray()
        array = data if isinstance(data, np.ndarray) else np.asarray(data)
        if array.ndim != 2 or not array.size or np.iscomplexobj(array):
            raise ValueError(f"it is {type(data).__name__} of shape {array.shape} and type {array.dtype}")
        check_shape(name, *(array.T if spec.transpose else array).shape)
        numbers = np.ma.filled(array.astype(np.float64), np.nan)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"The data must be a path, a frame, or a 2-D array of real numbers, but {error}.") from None
    numbers = np.ascontiguousarray(numbers.T if spec.transpose else numbers)
    return Cells(name, positions(numbers.shape[1]), stacked([]), [], numbers, bare=True)


READER = Reader(lambda data: True, partial(from_array, "the array"))

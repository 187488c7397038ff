"""Reads an array that NumPy saved."""

import io

import numpy as np
import polars as pl

from screeline.inputs.cells import Cells
from screeline.inputs.readers.array import from_array
from screeline.inputs.readers.entries import Format
from screeline.inputs.readers.typed import from_frame
from screeline.schemas.spec.input import InputSpec


def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    array = np.load(io.BytesIO(content), allow_pickle=False)  # unpickling would run whatever the file says
    if array.dtype.names and array.ndim == 1:
        return from_frame(name, pl.DataFrame(array), spec)
    return from_array(name, array, spec)


FORMAT = Format("a NumPy array", lambda content: content.startswith(b"\x93NUMPY"), _read)

"""Reads a Polars frame, or whatever Polars makes one of."""

from typing import Any

import polars as pl

from screeline.errors import InputError
from screeline.inputs.cells import Cells
from screeline.inputs.readers.entries import Reader
from screeline.inputs.readers.typed import from_frame
from screeline.schemas.spec.input import InputSpec


def _accepts(data: Any) -> bool:
    return isinstance(data, pl.DataFrame | pl.LazyFrame | pl.Series | dict)


def _read(data: Any, spec: InputSpec) -> Cells:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    try:
        frame = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data, strict=False)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The data cannot be made into a table: {error}") from None
    return from_frame("the table", frame, spec)


READER = Reader(_accepts, _read)

"""Reads a pandas frame, without importing pandas."""

from typing import Any

import numpy as np
import polars as pl

from screeline.inputs.cells import Cells
from screeline.inputs.dataset import Level
from screeline.inputs.readers.arrow import series_of
from screeline.inputs.readers.entries import Reader
from screeline.inputs.readers.typed import Table, from_table
from screeline.schemas.spec.input import InputSpec


def _read(frame: Any, spec: InputSpec) -> Cells:
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    columns = [_column(column) for _, column in frame.items()]
    orders = {
        name: _column(dtype.categories.to_series()).cast(pl.String).to_list()
        for name, dtype in zip(names, frame.dtypes, strict=True)
        if getattr(dtype, "ordered", False)
    }
    return from_table("the table", Table(names, columns, orders, _levels(frame.index)), spec)


def _levels(index: Any) -> list[Level]:
    if index.name is None and index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index))):
        return []
    return [
        (None if name is None else str(name), _column(index.get_level_values(at).to_series()))
        for at, name in enumerate(index.names)
    ]


def _column(column: Any) -> pl.Series:
    import pyarrow as pa

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iubf":
        return pl.Series(column.to_numpy())
    if column.dtype.name == "category":
        return _column(column.astype(object)).cast(pl.String).cast(pl.Categorical)
    if hasattr(column.dtype, "fill_value"):
        return _column(column.sparse.to_dense())
    try:
        return series_of(pa.array(column, from_pandas=True))
    except (pa.ArrowException, OverflowError):
        pass  # numbers and text in one column, as in a file, or objects that Arrow has no type for
    return pl.Series(
        [None if gap else str(item) for item, gap in zip(column, column.isna(), strict=True)], dtype=pl.String
    )


READER = Reader(lambda data: hasattr(data, "iloc") and hasattr(data, "columns"), _read)

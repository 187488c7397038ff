"""Reads a pandas frame, without importing pandas."""

from typing import Any

import numpy as np
import polars as pl

from screeline.inputs.cells import Cells
from screeline.inputs.readers.entries import Reader
from screeline.inputs.readers.typed import from_columns
from screeline.schemas.spec.input import InputSpec


def _read(frame: Any, spec: InputSpec) -> Cells:
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    columns = [_column(column) for _, column in frame.items()]
    index = frame.index
    counted = index.dtype.kind in "iu" and (not index.is_unique or np.array_equal(index, np.arange(len(index))))
    indexed = index.name not in names and (index.name is not None or not counted)
    if indexed:
        labels = index.map(lambda levels: " ".join(map(str, levels))) if index.nlevels > 1 else index
        names.insert(0, "" if index.name is None else str(index.name))
        columns.insert(0, _column(labels.to_series()))
    return from_columns("the table", names, columns, spec, indexed)


def _column(column: Any) -> pl.Series:
    import pyarrow as pa

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iubf":
        return pl.Series(column.to_numpy())
    if column.dtype.name == "category":
        return _column(column.astype(object)).cast(pl.String).cast(pl.Categorical)
    try:
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return pl.Series(array)
    except (pa.ArrowException, OverflowError):
        pass  # numbers and text in one column, as in a file, or objects that Arrow has no type for
    return pl.Series(
        [None if gap else str(item) for item, gap in zip(column, column.isna(), strict=True)], dtype=pl.String
    )


READER = Reader(lambda data: hasattr(data, "iloc") and hasattr(data, "columns"), _read)

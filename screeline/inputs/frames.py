"""Tables that come with types: frames, arrays, and what Parquet, Arrow, JSON and DuckDB give."""

import hashlib
import json
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from screeline.errors import InputError
from screeline.inputs.cells import Cells, stacked
from screeline.inputs.limits import check_shape
from screeline.inputs.names import kept_as_written, positions
from screeline.inputs.source import matrix_of, narrowed
from screeline.schemas.spec.input import InputSpec


def read_object(data: Any, spec: InputSpec) -> Cells:
    """Read a Polars or pandas frame, an Arrow table, or a 2-D array."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _from_pandas(data, spec)
    if hasattr(data, "column_names") and hasattr(data, "columns"):
        return from_arrow("the table", data, spec)
    if isinstance(data, pl.DataFrame | dict) or hasattr(data, "__arrow_c_stream__"):
        try:
            frame = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data, strict=False)
        except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
            raise InputError(f"The data cannot be made into a table: {error}") from None
        return from_columns("the table", frame.columns, frame.get_columns(), spec)
    return _from_array(data, spec)


def from_columns(
    name: str, names: list[str], columns: list[pl.Series], spec: InputSpec, indexed: bool = False
) -> Cells:
    """Sort typed columns into numbers, text, and those that are kept as they are."""
    height = len(columns[0]) if columns else 0
    if not height:
        raise InputError(f"{name} has no rows of data. Check the export or query that made it.")
    check_shape(name, height, len(columns))
    written = kept_as_written(names, spec, [0] if indexed else [])
    asked = {spec.id, *(spec.labels or ()), *spec.categorical, names[0] if indexed else None}
    numbers, text, typed = [], {}, {}
    for at, column in enumerate(columns):
        dtype = column.dtype
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
            text[at] = _described(column)
        elif spec.transpose or not (dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean):
            text[at] = (column.cast(pl.Float64) if dtype == pl.Float32 else column).cast(pl.String)
        elif dtype.is_temporal():
            typed[at] = column
        elif at in written and (names[at] in asked or not narrowed(column.drop_nans()).dtype.is_float()):
            typed[at] = column.fill_nan(None) if dtype.is_float() else column
        else:
            numbers.append(column)
    if len({column.name for column in numbers}) < len(numbers):
        numbers = [column.alias(str(at)) for at, column in enumerate(numbers)]
    factors = tuple(at for at in text if columns[at].dtype in (pl.Categorical, pl.Enum))
    cells = Cells(name, names, stacked(list(text.values())), list(text), matrix_of(numbers, height), typed)
    return replace(cells, indexed=indexed, factors=factors)


def from_arrow(name: str, table: Any, spec: InputSpec) -> Cells:
    """Read an Arrow table, whose names may repeat. An index that pandas saved in it is the id."""
    names = list(table.column_names)
    columns = pl.DataFrame(table.rename_columns(positions(len(names)))).get_columns()
    return with_saved_index(name, names, columns, (table.schema.metadata or {}).get(b"pandas"), spec)


def with_saved_index(
    name: str, names: list[str], columns: list[pl.Series], metadata: str | bytes | None, spec: InputSpec
) -> Cells:
    """pandas saves its index as a last column, and names that in the file's metadata."""
    index = json.loads(metadata).get("index_columns", []) if metadata else []
    indexed = len(index) == 1 and index[0] in names
    if indexed:
        at = names.index(index[0])
        names, columns = [names[at], *names[:at], *names[at + 1 :]], [columns[at], *columns[:at], *columns[at + 1 :]]
    return from_columns(name, names, columns, spec, indexed)


def digest(cells: Cells) -> str:
    """SHA-256 of the content, whichever library held it."""
    hashed = hashlib.sha256(json.dumps([cells.names, cells.text_at, list(cells.typed), cells.height]).encode())
    for start in range(0, cells.height, 1 << 14):
        block = cells.numbers[start : start + (1 << 14)]
        hashed.update(np.where(np.isnan(block), np.nan, block).tobytes())  # NaN has many bit patterns
    for column in (cells.text, *cells.typed.values()):
        hashed.update(column.cast(pl.String).to_frame("cell").write_csv().encode())
    return hashed.hexdigest()


def _described(column: pl.Series) -> pl.Series:
    """Lists, records and other objects as text. They are never features."""
    return pl.Series([None if item is None else str(item) for item in column.to_list()], dtype=pl.String)


def _from_pandas(frame: Any, spec: InputSpec) -> Cells:
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    columns = [_from_pandas_column(column) for _, column in frame.items()]
    index = frame.index
    counted = index.dtype.kind in "iu" and (not index.is_unique or np.array_equal(index, np.arange(len(index))))
    indexed = index.name not in names and (index.name is not None or not counted)
    if indexed:
        labels = index.map(lambda levels: " ".join(map(str, levels))) if index.nlevels > 1 else index
        names.insert(0, "" if index.name is None else str(index.name))
        columns.insert(0, _from_pandas_column(labels.to_series()))
    return from_columns("the table", names, columns, spec, indexed)


def _from_pandas_column(column: Any) -> pl.Series:
    import pyarrow as pa

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iubf":
        return pl.Series(column.to_numpy())
    if column.dtype.name == "category":
        return _from_pandas_column(column.astype(object)).cast(pl.String).cast(pl.Categorical)
    try:
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return pl.Series(array)
    except (pa.ArrowException, OverflowError):
        pass  # numbers and text in one column, as in a file, or objects that Arrow has no type for
    return pl.Series(
        [None if gap else str(item) for item, gap in zip(column, column.isna(), strict=True)], dtype=pl.String
    )


def _from_array(data: Any, spec: InputSpec) -> Cells:
    try:
        array = data if isinstance(data, np.ndarray) else np.asarray(data)
        if array.ndim != 2 or not array.size or np.iscomplexobj(array):
            raise ValueError(f"it is {type(data).__name__} of shape {array.shape} and type {array.dtype}")
        check_shape("the array", *(array.T if spec.transpose else array).shape)
        numbers = np.ma.filled(array.astype(np.float64), np.nan)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"The data must be a path, a frame, or a 2-D array of real numbers, but {error}.") from None
    numbers = np.ascontiguousarray(numbers.T if spec.transpose else numbers)
    return Cells("the array", positions(numbers.shape[1]), stacked([]), [], numbers, bare=True)

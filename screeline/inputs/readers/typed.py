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

"""Tables that come with types: frames, and what Parquet, Arrow, JSON, DuckDB and statistics packages give."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from screeline.errors import InputError
from screeline.inputs.cells import Cells, stacked
from screeline.inputs.dataset import Level
from screeline.inputs.limits import check_shape
from screeline.inputs.names import kept_as_written
from screeline.inputs.source import EXACT, as_string, matrix_of, narrowed
from screeline.schemas.spec.input import InputSpec

_MOST_DAYS = 3_000_000  # from 1970, about the year 10,000; databases write infinity as the largest number they have
_IN_A_DAY = {"ms": 86_400_000, "us": 86_400_000_000, "ns": 86_400_000_000_000}


@dataclass(frozen=True)
class Table:
    """Typed columns, whose names may repeat."""

    names: list[str]
    columns: list[pl.Series]
    orders: Mapping[str, list[str]] = field(default_factory=dict)  # the levels of the ordered categoricals
    index: Sequence[Level] = ()


def from_frame(name: str, frame: pl.DataFrame, spec: InputSpec) -> Cells:
    """Read a Polars frame."""
    columns = frame.get_columns()
    orders = {column.name: order for column in columns if (order := order_of(column))}
    return from_table(name, Table(frame.columns, columns, orders), spec)


def order_of(column: pl.Series) -> list[str] | None:
    """The levels of a Polars Enum. It is ordered whether or not that means anything; the alphabet's order does not."""
    if not isinstance(column.dtype, pl.Enum) or column.dtype.categories.is_sorted():
        return None
    return column.dtype.categories.to_list()


def from_table(name: str, table: Table, spec: InputSpec) -> Cells:
    """Sort typed columns into numbers, text, and those that are kept as they are. An index comes first."""
    front = _index_columns(table, spec)
    names = [*(label for label, _ in front), *table.names]
    columns = [*(column for _, column in front), *table.columns]
    height = len(columns[0]) if columns else 0
    if not height:
        raise InputError(f"{name} has no rows of data. Check the export or query that made it.")
    check_shape(name, height, len(columns))
    written = kept_as_written(names, spec, range(len(front)))
    asked = {*spec.named_as_text, *names[: len(front)]}
    numbers, text, typed, exact = [], {}, {}, {}
    for at, column in enumerate(columns):
        dtype = column.dtype
        if dtype.is_float() and at not in written and not spec.transpose:  # the quick way, for a wide table
            numbers.append(column)
            continue
        column = column.alias("")  # Polars would take a name such as ^x.*$ for a pattern
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary) or isinstance(dtype, pl.BaseExtension):
            text[at] = described(column.to_list())
        elif spec.transpose or not (dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean):
            text[at] = as_string(column.cast(pl.Float64) if dtype == pl.Float32 else _finite(column))
        elif dtype.is_temporal():
            typed[at] = _finite(column)
        elif at in written and (names[at] in asked or not narrowed(column.drop_nans()).dtype.is_float()):
            typed[at] = column.fill_nan(None) if dtype.is_float() else column
        else:
            numbers.append(column.cast(pl.Float64))
            if _outgrows_floats(column):
                exact[at] = column
    if len({column.name for column in numbers}) < len(numbers):
        numbers = [column.alias(str(at)) for at, column in enumerate(numbers)]
    return Cells(
        name,
        names,
        stacked(list(text.values())),
        list(text),
        matrix_of(numbers, height),
        typed,
        indexed=len(front),
        factors=tuple(at for at in text if columns[at].dtype in (pl.Categorical, pl.Enum)),
        orders=dict(table.orders),
        exact=exact,
        given=columns,
        index=tuple(table.index),
    )


def digest(cells: Cells) -> str:
    """SHA-256 of the content, whichever library held it."""
    hashed = hashlib.sha256(json.dumps([cells.names, cells.text_at, list(cells.typed), cells.height]).encode())
    for start in range(0, cells.height, 1 << 14):
        block = cells.numbers[start : start + (1 << 14)]
        hashed.update(np.where(np.isnan(block), np.nan, block).tobytes())  # NaN has many bit patterns
    for column in (cells.text, *cells.typed.values(), *cells.exact.values()):
        hashed.update(as_string(column).to_frame("cell").write_csv().encode())
    return hashed.hexdigest()


def described(items: list[object]) -> pl.Series:
    """Lists, records and other objects as text."""
    return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)


def _index_columns(table: Table, spec: InputSpec) -> list[tuple[str, pl.Series]]:
    """An index as a column that names the rows; with several levels, the levels follow it."""
    if len(table.index) == 1:
        name, values = table.index[0]
        counts = values.dtype.is_integer() and (values.is_duplicated().any() or _counts_from_0(values))
        return [] if name in table.names or (name is None and counts) else [(name or "", values)]
    shown = {str(at): as_string(values) for at, (name, values) in enumerate(table.index) if name not in spec.exclude}
    levels = [(name or "", values) for name, values in table.index if name not in table.names]
    if not shown:
        return levels
    joined = pl.DataFrame(shown).select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()
    return [("", joined), *levels]


def _counts_from_0(values: pl.Series) -> bool:
    return np.array_equal(values.to_numpy(), np.arange(len(values)))


def _outgrows_floats(column: pl.Series) -> bool:
    is_whole = column.dtype in (pl.Int64, pl.UInt64, pl.Int128) or getattr(column.dtype, "scale", None) == 0
    return is_whole and any(abs(end or 0) > EXACT for end in (column.min(), column.max()))  # type: ignore[arg-type, operator]


def _finite(column: pl.Series) -> pl.Series:
    """Dates, with null for those that are infinite."""
    if column.dtype not in (pl.Date, pl.Datetime):
        return column
    days = column.to_physical().cast(pl.Float64) / _IN_A_DAY.get(getattr(column.dtype, "time_unit", ""), 1)
    return column.zip_with((days.abs() < _MOST_DAYS).fill_null(True), column.clear(len(column)))

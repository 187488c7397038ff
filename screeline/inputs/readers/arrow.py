"""Reads an Arrow file or stream, and an Arrow table in memory."""

import json
import re
from typing import Any

import polars as pl

from screeline.errors import InputError
from screeline.inputs.cells import Cells
from screeline.inputs.dataset import Level
from screeline.inputs.limits import check_shape
from screeline.inputs.names import positions
from screeline.inputs.readers.entries import Format, Reader
from screeline.inputs.readers.typed import Table, described, from_table, order_of
from screeline.schemas.spec.input import InputSpec

_UNNAMED_LEVEL = re.compile(r"__index_level_\d+__")
_NANOSECONDS_IN_A_DAY = 86_400 * 10**9


def from_arrow(name: str, table: Any, spec: InputSpec) -> Cells:
    """Read an Arrow table, whose names may repeat. An index that pandas saved in it is the id."""
    return from_columns(name, _columns(table), table.schema, spec)


def from_columns(name: str, columns: list[pl.Series], schema: Any, spec: InputSpec) -> Cells:
    """Read the columns of a table that has this Arrow schema."""
    names, saved = list(schema.names), json.loads((schema.metadata or {}).get(b"pandas", b"{}"))
    orders = {
        label: column.dtype.categories.to_list() if saved else order_of(column)
        for label, column in zip(names, columns, strict=True)
        if isinstance(column.dtype, pl.Enum)
    }
    index: list[Level] = []
    for level in saved.get("index_columns", []):
        if isinstance(level, dict):  # a range, of which only the ends are saved
            values = range(level["start"], level["stop"], level["step"])
            if (
                columns
                and len(values) == len(columns[0])
                and (level["name"] is not None or values != range(len(values)))
            ):
                index.append((level["name"] and str(level["name"]), pl.Series(values)))
        elif level in names:
            index.append((None if _UNNAMED_LEVEL.fullmatch(level) else level, columns.pop(names.index(level))))
            names.remove(level)
    return from_table(name, Table(names, columns, {key: order for key, order in orders.items() if order}, index), spec)


def _columns(table: Any) -> list[pl.Series]:
    """Numbers are converted together, which is quicker for a wide table."""
    import pyarrow as pa

    numeric = [
        at for at, kind in enumerate(table.schema.types) if pa.types.is_floating(kind) or pa.types.is_integer(kind)
    ]
    numbers = pl.DataFrame(table.select(numeric).rename_columns(positions(len(numeric)))).get_columns()
    ready = dict(zip(numeric, numbers, strict=True))
    return [ready[at] if at in ready else series_of(table.column(at)) for at in range(table.num_columns)]


def series_of(array: Any) -> pl.Series:
    """An Arrow array of any type. Polars refuses some types, or panics on them, so those are converted first."""
    import pyarrow as pa

    kind = array.type
    if pa.types.is_dictionary(kind):
        column = series_of(array.cast(kind.value_type)).cast(pl.String)
        if not kind.ordered:
            return column.cast(pl.Categorical)
        levels = series_of((array.combine_chunks() if hasattr(array, "chunks") else array).dictionary).cast(pl.String)
        return column.cast(pl.Enum(levels.drop_nulls().unique(maintain_order=True)))
    if isinstance(kind, pa.BaseExtensionType):
        is_pandas = kind.extension_name.startswith("pandas.")
        return described(
            [None if item != item else item for item in array.to_pandas()] if is_pandas else array.to_pylist()
        )
    if pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")):
        array = array.cast(pa.timestamp(kind.unit, "UTC"))
    elif pa.types.is_decimal256(kind):
        array = array.cast(pa.string())
        return pl.Series(array).cast(pl.Float64)
    elif pa.types.is_interval(kind):  # DuckDB, too, takes a month for 30 days
        spans = [
            span and (30 * span.months + span.days) * _NANOSECONDS_IN_A_DAY + span.nanoseconds
            for span in array.to_pylist()
        ]
        return pl.Series([span and span // 1000 for span in spans], dtype=pl.Int64).cast(pl.Duration("us"))
    elif pa.types.is_nested(kind):
        return _nested(array)
    return pl.Series(array)


def _nested(array: Any) -> pl.Series:
    try:
        return described(array.to_pylist())
    except (OverflowError, ValueError):  # an infinite date somewhere inside
        return pl.repeat(None, len(array), dtype=pl.String, eager=True)


def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    import pyarrow as pa

    # Batches may be compressed, so each is counted.
    reader = pa.ipc.open_file(content) if content.startswith(b"ARROW1") else pa.ipc.open_stream(content)
    batches, rows = [], 0
    for batch in map(reader.get_batch, range(reader.num_record_batches)) if hasattr(reader, "get_batch") else reader:
        check_shape(name, rows := rows + batch.num_rows, batch.num_columns)
        batch.validate(full=True)
        batches.append(batch)
    return from_arrow(name, pa.Table.from_batches(batches, reader.schema), spec)


def _is_table(data: Any) -> bool:
    return (hasattr(data, "column_names") and hasattr(data, "columns")) or (
        hasattr(data, "__arrow_c_stream__") and not isinstance(data, pl.DataFrame | pl.Series)
    )


def _read_table(data: Any, spec: InputSpec) -> Cells:
    import pyarrow as pa

    try:
        table = pa.table(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"The data cannot be made into a table: {error}") from None
    return from_arrow("the table", table, spec)


FORMAT = Format("Arrow", lambda content: content.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")), _read)
READER = Reader(_is_table, _read_table)

"""Reads Parquet. Polars is the quicker, but it refuses some valid types and loses the order of a categorical."""

import re

import polars as pl

from screeline.inputs.cells import Cells
from screeline.inputs.limits import check_shape
from screeline.inputs.readers.arrow import from_arrow, from_columns
from screeline.inputs.readers.entries import Format
from screeline.schemas.spec.input import InputSpec

_PLAIN = re.compile(r"u?int\d+|float|double|bool|(large_)?string(_view)?|date32.*|timestamp\[\w+\]")


def _recognises(content: bytes) -> bool:
    return content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:100])


def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(content))
    schema = file.schema_arrow
    check_shape(name, file.metadata.num_rows, len(schema))
    if all(_PLAIN.fullmatch(str(kind)) for kind in set(schema.types)) and len(set(schema.names)) == len(schema):
        return from_columns(name, pl.read_parquet(content).get_columns(), schema, spec)
    return from_arrow(name, file.read(), spec)


FORMAT = Format("Parquet", _recognises, _read)

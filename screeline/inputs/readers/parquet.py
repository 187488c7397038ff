"""Reads Parquet, with Arrow: Polars refuses some valid types, and loses the order of a categorical."""

from screeline.inputs.cells import Cells
from screeline.inputs.limits import check_shape
from screeline.inputs.readers.arrow import from_arrow
from screeline.inputs.readers.entries import Format
from screeline.schemas.spec.input import InputSpec


def _recognises(content: bytes) -> bool:
    return content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:100])


def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(content))
    check_shape(name, file.metadata.num_rows, len(file.schema_arrow))
    return from_arrow(name, file.read(), spec)


FORMAT = Format("Parquet", _recognises, _read)

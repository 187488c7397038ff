"""Reads an Arrow file or stream, and an Arrow table in memory."""

from typing import Any

from screeline.inputs.cells import Cells
from screeline.inputs.limits import check_shape
from screeline.inputs.readers.entries import Format, Reader
from screeline.inputs.readers.typed import from_arrow
from screeline.schemas.spec.input import InputSpec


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
    return hasattr(data, "column_names") and hasattr(data, "columns")


FORMAT = Format("Arrow", lambda content: content.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")), _read)
READER = Reader(_is_table, lambda table, spec: from_arrow("the table", table, spec))

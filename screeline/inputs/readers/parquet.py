"""Reads Parquet."""

import polars as pl

from screeline.inputs.cells import Cells
from screeline.inputs.limits import check_shape
from screeline.inputs.readers.entries import Format
from screeline.inputs.readers.typed import with_saved_index
from screeline.schemas.spec.input import InputSpec


def _recognises(content: bytes) -> bool:
    return content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:100])


def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    scan = pl.scan_parquet(content)
    check_shape(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    frame = scan.collect()
    return with_saved_index(
        name, frame.columns, frame.get_columns(), pl.read_parquet_metadata(content).get("pandas"), spec
    )


FORMAT = Format("Parquet", _recognises, _read)

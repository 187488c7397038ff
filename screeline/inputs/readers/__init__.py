"""The registry of readers. A new format, or a new kind of data, is one file here and one line below."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from screeline.inputs.cells import Cells
from screeline.inputs.readers import (
    arff,
    array,
    arrow,
    delimited,
    duckdb_file,
    files,
    json_records,
    npy,
    pandas_frame,
    parquet,
    polars_frame,
    statistics_packages,
    unsupported,
    workbook,
)
from screeline.inputs.readers.entries import Reader
from screeline.inputs.readers.typed import digest
from screeline.schemas.spec.input import InputSpec

# In both lists the first entry that fits is used, and the last fits anything.
FORMATS = (
    workbook.FORMAT,
    parquet.FORMAT,
    arrow.FORMAT,
    json_records.FORMAT,
    npy.FORMAT,
    arff.FORMAT,
    statistics_packages.SPSS,
    statistics_packages.STATA,
    statistics_packages.SAS,
    statistics_packages.SAS_TRANSPORT,
    unsupported.FORMAT,
    delimited.FORMAT,
)
READERS = (
    duckdb_file.READER,
    Reader(lambda data: isinstance(data, str | Path), partial(files.read_file, FORMATS)),
    pandas_frame.READER,
    arrow.READER,
    polars_frame.READER,
    array.READER,
)


def read_cells(data: Any, spec: InputSpec) -> Cells:
    """The table in `data`, with the SHA-256 of a file's bytes, or else of the table's content."""
    cells = next(reader for reader in READERS if reader.accepts(data)).read(data, spec)
    return cells if cells.sha256 else replace(cells, sha256=digest(cells))

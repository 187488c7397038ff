"""Opens a file or standard input, and picks the reader by the first bytes, whatever the file is called."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polars as pl

from screeline.core.runtime.memory import check_memory
from screeline.errors import InputError, SpecError
from screeline.inputs.cells import Cells
from screeline.inputs.database import read_database
from screeline.inputs.delimited import read_delimited
from screeline.inputs.dialect import as_utf8
from screeline.inputs.frames import digest, from_arrow, from_columns, with_saved_index
from screeline.inputs.limits import check_expansion, check_shape
from screeline.inputs.workbook import read_workbook
from screeline.schemas.spec.input import InputSpec

_UNPACKERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
_PIECE = 1 << 24


def read_file(path: Path, spec: InputSpec) -> tuple[Cells, str]:
    """The table in a file, and the SHA-256 of the file's bytes or the query's result."""
    piped = str(path) == "-"
    name = "standard input" if piped else path.name
    try:
        if not piped and path.is_file() and _is_database(path):
            cells = read_database(path, spec)
            return cells, digest(cells)
        content = _piped_bytes() if piped else _file_bytes(path)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a file that you can read.") from None
    if spec.query is not None:
        raise SpecError(f"input.query is for a DuckDB file, and {name} is not one. Remove the query.")
    with ThreadPoolExecutor(1) as pool:
        hashed = pool.submit(hashlib.sha256, content)
        return _read_content(name, _unpacked(name, content), spec), hashed.result().hexdigest()


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK" and b"\0" in file.read(8)


def _file_bytes(path: Path) -> bytes:
    check_memory(path.name, 2 * path.stat().st_size)
    return path.read_bytes()


def _piped_bytes() -> bytes:
    return _drained(sys.stdin.buffer, lambda size: check_memory("standard input", size))


def _drained(stream: Any, check: Callable[[int], None]) -> bytes:
    content = io.BytesIO()
    while piece := stream.read(_PIECE):
        check(content.tell() + len(piece))
        content.write(piece)
    return content.getvalue()


def _unpacked(name: str, content: bytes) -> bytes:
    for magic, unpack in _UNPACKERS.items():
        if content.startswith(magic):
            try:
                return _drained(unpack(io.BytesIO(content)), lambda size: check_expansion(name, len(content), size))
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise InputError(f"{name} is compressed, but damaged or cut short: {error}. Fetch it again.") from None
    return content


def _read_content(name: str, content: bytes, spec: InputSpec) -> Cells:
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(name, content, spec)
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:100]):
        kind, reader = "Parquet", _read_parquet
    elif content.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        kind, reader = "Arrow", _read_arrow
    elif _JSON.match(content):
        kind, reader = "JSON Lines", _read_json
    else:
        return read_delimited(name, content, spec)
    try:
        return reader(name, content, spec)
    except InputError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as {kind}: {reason}. Export it again.") from None


def _read_parquet(name: str, content: bytes, spec: InputSpec) -> Cells:
    scan = pl.scan_parquet(content)
    check_shape(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    frame = scan.collect()
    return with_saved_index(
        name, frame.columns, frame.get_columns(), pl.read_parquet_metadata(content).get("pandas"), spec
    )


def _read_arrow(name: str, content: bytes, spec: InputSpec) -> Cells:
    import pyarrow as pa

    # Batches may be compressed, so each is counted.
    reader = pa.ipc.open_file(content) if content.startswith(b"ARROW1") else pa.ipc.open_stream(content)
    batches, rows = [], 0
    for batch in map(reader.get_batch, range(reader.num_record_batches)) if hasattr(reader, "get_batch") else reader:
        check_shape(name, rows := rows + batch.num_rows, batch.num_columns)
        batch.validate(full=True)
        batches.append(batch)
    return from_arrow(name, pa.Table.from_batches(batches, reader.schema), spec)


def _read_json(name: str, content: bytes, spec: InputSpec) -> Cells:
    content, _ = as_utf8(name, content, spec.encoding or "utf-8")
    if content.lstrip().startswith(b"["):
        frame = pl.read_json(content, infer_schema_length=None)
    else:
        frame = pl.read_ndjson(content, infer_schema_length=None)
    return from_columns(name, frame.columns, frame.get_columns(), spec)

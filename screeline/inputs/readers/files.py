"""Opens a file or standard input, and picks the reader by the first bytes, whatever the file is called."""

import hashlib
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl

from screeline.core.runtime.memory import check_memory
from screeline.errors import InputError, ScreelineError, SpecError
from screeline.inputs.cells import Cells
from screeline.inputs.readers.entries import Format
from screeline.inputs.readers.packing import drained, unpacked
from screeline.schemas.spec.input import InputSpec


def read_file(formats: Sequence[Format], data: str | Path, spec: InputSpec) -> Cells:
    """The table in a file, read as the first of `formats` that recognises it, with the SHA-256 of the file's bytes."""
    path = Path(data).expanduser()
    piped = str(path) == "-"
    name = "standard input" if piped else path.name
    try:
        content = _piped_bytes() if piped else _file_bytes(path)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a file that you can read.") from None
    if spec.query is not None:
        raise SpecError(f"input.query is for a DuckDB file, and {name} is not one. Remove the query.")
    with ThreadPoolExecutor(1) as pool:
        hashed = pool.submit(hashlib.sha256, content)
        cells = _read_content(formats, name, unpacked(name, content), spec)
        return replace(cells, sha256=hashed.result().hexdigest())


def _read_content(formats: Sequence[Format], name: str, content: bytes, spec: InputSpec) -> Cells:
    found = next(entry for entry in formats if entry.recognises(content))
    try:
        return found.read(name, content, spec)
    except ScreelineError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as {found.name}: {reason}. Export it again.") from None


def _file_bytes(path: Path) -> bytes:
    check_memory(path.name, 2 * path.stat().st_size)
    return path.read_bytes()


def _piped_bytes() -> bytes:
    return drained(sys.stdin.buffer, lambda size: check_memory("standard input", size))

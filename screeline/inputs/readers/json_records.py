"""Reads JSON Lines, or a JSON array of records."""

import re

import polars as pl

from screeline.inputs.cells import Cells
from screeline.inputs.readers.entries import Format
from screeline.inputs.readers.typed import from_frame
from screeline.inputs.text.dialect import as_utf8
from screeline.schemas.spec.input import InputSpec

_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')


def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    content, _ = as_utf8(name, content, spec.encoding or "utf-8")
    if content.lstrip().startswith(b"["):
        frame = pl.read_json(content, infer_schema_length=None)
    else:
        frame = pl.read_ndjson(content, infer_schema_length=None)
    return from_frame(name, frame, spec)


FORMAT = Format("JSON Lines", lambda content: bool(_START.match(content)), _read)

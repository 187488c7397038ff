"""Reads Weka's ARFF. SciPy's reader refuses text attributes, sparse rows and all but ASCII, so liac-arff does it."""

import re

import polars as pl

from screeline.inputs.cells import Cells
from screeline.inputs.readers.entries import Format
from screeline.inputs.readers.typed import Table, from_table
from screeline.inputs.text.dialect import as_utf8
from screeline.schemas.spec.input import InputSpec

_START = re.compile(rb"(\xef\xbb\xbf)?(\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
# The library knows no dates, and cuts the fraction off an integer, which Weka reads as any other number.
_DATE = re.compile(r"""^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*$""", re.IGNORECASE | re.MULTILINE)
_INTEGER = re.compile(r"^(\s*@attribute\s.*\s)(?:integer|real)(\s*\[[^\]]*\])?\s*$", re.IGNORECASE | re.MULTILINE)


def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    import arff  # type: ignore[import-untyped]

    text = as_utf8(name, content, spec.encoding)[0].decode().replace("\t", " ")
    try:
        table = arff.loads(_INTEGER.sub(r"\1numeric", _DATE.sub(r"\1string", text)))
    except arff.ArffException as error:
        raise ValueError(str(error).rstrip(".")) from None
    names, kinds = zip(*table["attributes"], strict=True)
    columns = [
        pl.Series(
            cells, dtype=pl.Categorical if isinstance(kind, list) else pl.String if kind == "STRING" else pl.Float64
        )
        for cells, kind in zip(zip(*table["data"], strict=True), kinds, strict=False)
    ]
    return from_table(name, Table(list(names), columns), spec)


FORMAT = Format("ARFF", lambda content: bool(_START.match(content)), _read)

"""Reads delimited text. Polars reads a large, regular file; the csv module reads the rest, and finds the faults."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import polars as pl

from screeline.core.arrays import Mask
from screeline.errors import InputError
from screeline.inputs.cells import Cells, stacked
from screeline.inputs.limits import check_shape
from screeline.inputs.names import kept_as_written
from screeline.inputs.readers.entries import Format
from screeline.inputs.source import EXACT, matrix_of
from screeline.inputs.text.dialect import as_utf8, find_separator, lines_of, long_fields, split
from screeline.inputs.text.header import is_blank
from screeline.inputs.text.numbers import Kind, parse
from screeline.inputs.text.rows import (
    Head,
    Numbered,
    gather,
    may_be_note,
    read_head,
    without_margins,
    without_repeated_header,
)
from screeline.schemas.spec.input import InputSpec

LARGE = 1 << 20  # bytes
_PIECE = 1 << 20
_MOST_TEXT_COLUMNS = 2_000  # past this, Polars is slower than the csv module


@long_fields()
def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    """Read text in any of the usual dialects."""
    content, encoding = as_utf8(name, content, spec.encoding)
    separator = spec.separator or find_separator(islice(lines_of(name, content), spec.skip, None))
    rows = _rows(name, content, separator, spec.skip)
    head = replace(read_head(name, rows, spec), aligned=separator == "\t")
    cells = None
    if len(content) > LARGE and head.data:
        _check_size(head, content)
        cells = _read_regular(head, content, separator, spec)
    cells = cells or gather(head, chain(head.data, rows))
    if not encoding.startswith("utf") and spec.encoding is None:
        advice = "If names look wrong, give --input.encoding."
        cells = cells.noting("encoding_detected", f"The text is not Unicode, and was read as {encoding}. {advice}")
    return replace(cells, layout=cells.layout | {"separator": separator, "encoding": encoding})


def _rows(name: str, content: bytes, separator: str, skip: int) -> Iterator[Numbered]:
    reader, line = split(islice(lines_of(name, content), skip, None), separator, strict=True), skip + 1
    try:
        for row in reader:
            if line > 1 or not row or not row[0].startswith("sep="):
                yield line, row
            line = skip + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a quoted field does not close just before a separator or the end of the line. "
            'Close the quote, and write a quote inside a field as "".'
        ) from None


def _check_size(head: Head, content: bytes) -> None:
    """Refuse a file that is too large, going by the length of its first rows."""
    characters = sum(len(row) + sum(map(len, row)) + 1 for _, row in head.data)
    check_shape(head.name, len(content) * len(head.data) // characters, len(head.names))


def _read_regular(
    head: Head, content: bytes, separator: str, spec: InputSpec, as_text: Sequence[int] = ()
) -> Cells | None:
    """Read a file in which every line below the header is a full row, or return None."""
    width = len(head.names)
    data = head.data[next((at for at, (_, row) in enumerate(head.data) if not is_blank(row)), 0) :]
    if separator == " " or not separator.isascii() or width == 1 or any(len(row) != width for _, row in data):
        return None
    if content.count(b"\r", 0, _PIECE) > content.count(b"\r\n", 0, _PIECE + 1) or b"\0" in content:
        return None
    plain, whole, gap = _plain_columns(head, data, separator, spec)
    plain[list(as_text)] = False
    skipped = data[0][0] - 1
    table = _parse(content, separator, skipped, plain, gap)
    if table is None and plain.any():
        table = _parse(content, separator, skipped, plain := np.zeros(width, bool), gap)
    if table is None:
        return None
    ending = content[-4096:]
    blank_lines = ending[len(ending.rstrip(b"\r\n")) :].count(b"\n") - 1
    columns = (table.head(-blank_lines) if blank_lines > 0 else table).get_columns()
    height, text_at = len(columns[0]), np.flatnonzero(~plain).tolist()
    text = stacked([columns[at] for at in text_at])
    if _is_irregular(columns, text, content, separator, skipped):
        return None
    numbers = matrix_of([column for column, flag in zip(columns, plain, strict=True) if flag], height)
    if whole[plain].any() and max(np.fmax.reduce(numbers, None), -np.fmin.reduce(numbers, None)) >= EXACT:
        long = np.flatnonzero(plain)[whole[plain] & (np.abs(numbers) >= EXACT).any(axis=0)]
        if long.size:  # floats may have rounded these integers
            return _read_regular(head, content, separator, spec, as_text=long.tolist())
    cells = Cells(
        head.name,
        head.names,
        text,
        text_at,
        numbers,
        notices=head.notices,
        layout={"header": head.header},
        lines=np.arange(height) + skipped + 1,
    )
    return without_margins(without_repeated_header(cells))


def _plain_columns(head: Head, data: list[Numbered], separator: str, spec: InputSpec) -> tuple[Mask, Mask, str]:
    """The columns that Polars may parse straight to floats, those of whole numbers, and the usual spelling of a gap."""
    sample = pl.Series([cell for _, row in data for cell in row], dtype=pl.String)
    kinds = parse(sample, spec.missing_in(None)).kinds.reshape(len(data), -1)
    gaps = sample.filter(kinds.ravel() == Kind.GAP)
    cast = sample.cast(pl.Float64, strict=False).is_not_null().to_numpy().reshape(kinds.shape)
    plain = ((cast & (kinds != Kind.CODE)) | (kinds == Kind.GAP)).all(axis=0) & np.array(head.names, bool)
    plain[list(kept_as_written(head.names, spec))] = False
    seen = set(np.unique(kinds).tolist())
    doubtful = separator == ";" and Kind.POINT_OR_THOUSANDS in seen and Kind.POINT not in seen
    if spec.transpose or spec.decimal == "," or doubtful or seen & {Kind.COMMA, Kind.COMMA_OR_THOUSANDS}:
        plain[:] = False
    return plain, kinds.max(axis=0) <= Kind.WHOLE, next(iter(gaps.filter(gaps != "").mode().sort()), "NA")


def _parse(content: bytes, separator: str, skipped: int, plain: Mask, gap: str) -> pl.DataFrame | None:
    if (~plain).sum() > _MOST_TEXT_COLUMNS:
        return None
    number, text = pl.Float64(), pl.String()
    try:
        return pl.read_csv(
            content,
            has_header=False,
            separator=separator,
            skip_lines=skipped,
            schema={f"c{at}": number if flag else text for at, flag in enumerate(plain)},
            null_values=gap if plain.all() else {f"c{at}": gap for at in np.flatnonzero(plain)},
        )
    except pl.exceptions.PolarsError:
        return None


def _is_irregular(columns: list[pl.Series], text: pl.Series, content: bytes, separator: str, skipped: int) -> bool:
    """Whether the file holds what Polars reads in its own way: short rows, which it pads, comments and footnotes."""
    if text.str.contains(r'[\r\n]|^ +"').any():
        return True
    if columns[0].dtype == pl.String and columns[0].str.contains(r"^\s*(?:#\s|//|![A-Za-z])").any():
        return True
    if not columns[-1].has_nulls():
        return False
    if may_be_note([str(column[-1]) for column in columns[:100] if column[-1] is not None]):
        return True
    start = 0
    for _ in range(skipped):
        start = content.index(b"\n", start) + 1
    body = np.frombuffer(content, np.uint8, offset=start)
    found = sum(np.count_nonzero(body[at : at + _PIECE] == ord(separator)) for at in range(0, len(body), _PIECE))
    return bool(found != len(columns[0]) * (len(columns) - 1) + text.str.count_matches(separator, literal=True).sum())


FORMAT = Format("text", lambda content: True, _read)

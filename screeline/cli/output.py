"""Rows as a table, CSV, JSON, Parquet or xlsx, on standard output or in a file. Users' text stays text."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from screeline.errors import QueryError

if TYPE_CHECKING:
    import polars as pl

    from screeline.store import Result

Format = Literal["table", "csv", "json", "parquet", "xlsx"]

_BY_SUFFIX: dict[str, Format] = {".json": "json", ".parquet": "parquet", ".txt": "table", ".xlsx": "xlsx"}
_CHUNK = 1 << 20
_NARROWEST_CUT = 48  # a run id fits
# Control characters, and those that reverse the direction of text
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = r"^(\s*[-+=@]|[\t\r])"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_STRING_OR_NOT_FINITE = re.compile(rb'("(?:[^"\\]|\\.)*")|NaN|-?Infinity')


def write_rows(
    rows: Result | pl.DataFrame, format: Format | None = None, to: Path | None = None, *, most: int | None = None
) -> None:
    """Print the rows, or save them. Without a format, a file's suffix decides (CSV if it says nothing).

    `most` bounds the rows of a table on a terminal. Anywhere else, nothing is cut.
    """
    from screeline.store import Result

    result = rows if isinstance(rows, Result) else Result.of(rows)
    format = format or (_BY_SUFFIX.get(to.suffix.lower(), "csv") if to else "table")
    on_terminal = to is None and sys.stdout.isatty()
    if format in ("parquet", "xlsx") and on_terminal:
        kind = "Parquet" if format == "parquet" else "A workbook"
        raise QueryError(f"{kind} cannot be shown on a terminal. Name a file with --to.")
    if format == "table":
        chunks = _table_for_terminal(result, most) if on_terminal else _table(result)
    else:
        chunks = {"csv": _csv, "json": _json, "parquet": _parquet, "xlsx": _xlsx}[format](result)
    with _destination(to) as file:
        for chunk in chunks:
            file.write("\n".join(map(printable, chunk.decode().split("\n"))).encode() if on_terminal else chunk)


def print_text(text: str) -> None:
    """Print lines of our own as UTF-8, whatever the locale."""
    with _destination(None) as file:
        file.write(f"{text}\n".encode())


def printable(text: str) -> str:
    """Text on one line, with each character that a terminal would obey spelled out as JSON spells it."""
    return _UNPRINTABLE.sub(lambda found: json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f"), text)


@contextmanager
def _destination(to: Path | None) -> Iterator[BinaryIO]:
    from screeline.store import refuse_if_stored, replacing

    if to is None:
        try:
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        except BrokenPipeError:  # the reader, `head` say, has had enough; Python would complain again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    to = to.expanduser()
    try:
        refuse_if_stored(to)
        if to.exists() and not to.is_file():  # a pipe or a device cannot be replaced
            with to.open("wb") as file:
                yield file
        else:
            with replacing(to.resolve()) as temporary, temporary.open("wb") as file:
                yield file
    except OSError as error:
        raise QueryError(f"Cannot write {to}: {error.strerror}. Choose another path with --to.") from None


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK):
        yield chunk + file.readline()


def _csv(result: Result) -> Iterator[bytes]:
    from screeline.store import literal

    cells = [
        f"#{place}::varchar" if numeric else _csv_cell(f"#{place}::varchar")
        for place, numeric in enumerate(result.numeric, 1)
    ]
    with result.lines("concat(" + ", ',', ".join(cells) + ")") as file:
        names = f"select {_csv_cell('name')} from unnest([{', '.join(map(literal, result.columns))}]) as names(name)"
        yield ",".join(name for (name,) in result.connection.sql(names).fetchall()).encode() + b"\n"
        yield from _whole_lines(file)


def _csv_cell(text: str) -> str:
    """SQL for a text as a cell. A spreadsheet runs a cell that starts like a formula, unless an apostrophe is first."""
    is_formula = f"regexp_matches({text}, '{_FORMULA}') and not regexp_full_match({text}, '{_NUMBER}')"
    safe = f"""if({is_formula}, '''', '') || {text}"""
    needs_quotes = rf"""regexp_matches({text}, '^$|[",;\t\r\n]')"""
    return f"""if({needs_quotes}, '"' || replace({safe}, '"', '""') || '"', {safe})"""


def _json(result: Result) -> Iterator[bytes]:
    from screeline.store import literal

    pairs = ", ".join(f"{literal(name)}, #{place}" for place, name in enumerate(result.columns, 1))
    with result.lines(f"json_object({pairs})::varchar") as file:
        opening = b"[\n"
        for chunk in _whole_lines(file):
            if b"NaN" in chunk or b"Infinity" in chunk:  # JSON has no such numbers
                chunk = _STRING_OR_NOT_FINITE.sub(lambda found: found[1] or b"null", chunk)
            yield opening + chunk.rstrip().replace(b"\n", b",\n")
            opening = b",\n"
        yield b"[]\n" if opening == b"[\n" else b"\n]\n"


def _parquet(result: Result) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(prefix="screeline-") as folder:
        path = Path(folder) / "rows.parquet"
        result.write_parquet(path)
        with path.open("rb") as file:
            yield from iter(partial(file.read, _CHUNK), b"")


def _xlsx(result: Result) -> Iterator[bytes]:
    from screeline.cli.workbook import workbook

    yield workbook(result.frame())


def _table_for_terminal(result: Result, most: int | None) -> Iterator[bytes]:
    screen = shutil.get_terminal_size().columns
    if most is None:
        yield from _table(result, screen)
        return
    lines = _table(result.head(most + 1), screen)
    yield from islice(lines, most + 2)
    if list(lines):
        yield f"… only the first {most:,} rows. For all, use --to, a pipe or another --format.\n".encode()


def _table(result: Result, screen: int | None = None) -> Iterator[bytes]:
    """Aligned columns, line by line. One pass measures them and a second prints."""
    names, numeric = list(map(printable, result.columns)), result.numeric
    formats: list[Callable[[str], str]] = [_rounded if inexact else printable for inexact in result.inexact]
    cells = ", ".join(f"#{place}::varchar" for place in range(1, len(names) + 1))
    with result.lines(f"to_json([{cells}])::varchar") as file:

        def rows() -> Iterator[list[str]]:
            file.seek(0)
            for line in file:
                yield [show(cell) if cell else "" for show, cell in zip(formats, json.loads(line), strict=True)]

        widths, decimals = [0] * len(names), [0] * len(names)
        for row in rows():
            for column, cell in enumerate(row):
                after = _after_units(cell) if numeric[column] else 0
                widths[column] = max(widths[column], _width(cell) - after)
                decimals[column] = max(decimals[column], after)
        widths = [max(width + after, _width(name)) for width, after, name in zip(widths, decimals, names, strict=True)]
        if screen:
            widths = _narrowed(widths, screen)

        def line(row: list[str]) -> bytes:
            return ("  ".join(map(_padded, row, widths, numeric)).rstrip() + "\n").encode()

        yield line(names)
        yield line(["-" * width for width in widths])
        for row in rows():
            yield line([c + " " * (d - _after_units(c)) if d else c for c, d in zip(row, decimals, strict=True)])


def _rounded(number: str) -> str:
    """Six significant digits, but every digit before the point."""
    value = float(number)
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def _after_units(number: str) -> int:
    """How many characters follow the units digit, by which numbers line up."""
    return len(number.lstrip("-0123456789"))


def _narrowed(widths: list[int], screen: int) -> list[int]:
    """Cut the widest columns until a line fits, or until cutting more would hide too much."""
    limit = min(max(widths), screen)
    while limit > _NARROWEST_CUT and sum(min(width, limit) + 2 for width in widths) - 2 > screen:
        limit -= 1
    return [min(width, max(limit, _NARROWEST_CUT)) for width in widths]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(text: str, width: int, to_right: bool) -> str:
    room = width - _width(text)
    if room < 0:
        from rich.cells import set_cell_size

        return set_cell_size(text, width - 1) + "…"
    return " " * room + text if to_right else text + " " * room

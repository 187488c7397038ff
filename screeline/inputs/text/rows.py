"""Gathers the rows of a text file or sheet into a table, without the titles, comments and notes around it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, islice

import numpy as np
import polars as pl

from screeline.errors import InputError
from screeline.inputs.cells import Cells, stacked, turned
from screeline.inputs.limits import check_shape
from screeline.inputs.names import listed, positions, quoted
from screeline.inputs.text.header import (
    Row,
    extent,
    find_shape,
    is_blank,
    is_comment,
    is_number,
    is_word,
    uncommented,
)
from screeline.inputs.text.header_rows import header_rows, joined_names
from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec

Numbered = tuple[int, Row]  # the line that a row starts on, and its fields

_FOOTNOTE = re.compile(
    r"[*†©(]|(sources?|notes?|quelle|fuente|generated|exported|end of)\b|.*: |(\S+ ){3}", re.IGNORECASE
)
_HEAD_ROWS, _HEAD_CELLS, _LEAST_ROWS = 500, 50_000, 6
_BLOCK = 1 << 19


@dataclass(frozen=True)
class Head:
    """What the first rows say about the table."""

    name: str
    names: list[str]  # one for each field of a row
    required: int  # a row with fewer fields is ragged; any others only close the line
    numeric: list[int]
    data: list[Numbered]  # the rows of the head that are below the header
    header: int  # the number of its rows; True for one
    notices: tuple[Notice, ...]
    discreet: bool  # some column is excluded, and so no message, which may be stored, quotes a row
    aligned: bool = False  # the separator is a tab, which people double to line a row up


def read_head(name: str, rows: Iterator[Numbered], spec: InputSpec) -> Head:
    """Take rows until the layout is clear."""
    head: list[Numbered] = []
    cells = filled = 0
    for numbered in islice(dropwhile(lambda row: row[0] <= spec.skip, rows), 100 * _HEAD_ROWS):
        head.append(numbered)
        if not is_blank(row := numbered[1]) and not row[0].startswith(("##", "!")):
            cells, filled = cells + len(row), filled + 1
        if filled >= _HEAD_ROWS or cells >= max(_HEAD_CELLS, _LEAST_ROWS * len(row)):
            break
    if not filled:
        raise InputError(
            f"{name} is empty{' below the rows of input.skip' * bool(spec.skip)}. Check the export that made it."
        )
    shape = find_shape([row for _, row in head], spec)
    above = header_rows([row for _, row in head], shape, spec)
    start, discreet = max(shape.start, above.stop), bool(spec.exclude)
    data = head[start:]
    full = [row for _, row in data if len(row) == shape.width and not is_comment(row, shape.width, shape.numeric)]
    used = max(map(extent, full), default=0)
    around = [head[at] for at in range(start) if at not in above and not is_blank(head[at][1])]
    notices = _skipped(around, "above the data", discreet)
    if shape.header is None:
        if around and spec.header is None and _is_short_header(around[-1], data[0], shape.width):
            raise _ragged(name, data[0], len(around[-1][1]), discreet)
        if spec.header is None:
            message = "The first row reads as data, so columns are named by position. If not, give --input.header true."
            notices += (Notice("no_header", message),)
        names, required = positions(used) + [""] * (shape.width - used), used
    else:
        header = joined_names([head[at][1] for at in above]) if len(above) > 1 else head[shape.header][1]
        commented = is_comment(header, shape.width, shape.numeric) and not header[0].startswith("# of ")
        names = [cell.strip() for cell in (uncommented(header) if commented else header)]
        if len(names) == shape.width - 1 and used > extent(names):  # R writes no name above the row names
            if len({row[0] for row in full}) < len(full):
                raise _ragged(name, next(row for row in data if len(row[1]) == shape.width), len(names), discreet)
            names.insert(0, "")
        if spec.header is None and len(above) > 1:
            message = f"Lines {listed(head[at][0] for at in above)} were read as one header. If not, give input.header."
            notices += (Notice("header_rows", message),)
        elif spec.header is None and shape.doubtful:
            message = "The first row holds numbers, but reads as a header. If it is data, give --input.header false."
            notices += (Notice("numeric_header", message),)
        required = extent(names)
        names = names[:required] + [""] * (shape.width - required)
    return Head(
        name, names, required, shape.numeric, data, len(above) if len(above) > 1 else bool(above), notices, discreet
    )


def gather(head: Head, rows: Iterable[Numbered]) -> Cells:
    """All the rows below the header, as text."""
    width, blocks, cells, lines, notes = len(head.names), [], list[str](), [], list[Numbered]()
    for line, row in _data_rows(head, rows, notes):
        cells += row
        lines.append(line)
        if len(cells) >= _BLOCK:
            check_shape(head.name, len(lines), width)
            blocks.append(pl.Series(cells, dtype=pl.String))
            cells = []
    if not lines:
        raise InputError(f"{head.name} has a header but no rows of data. Check the export that made it.")
    text = turned(stacked([*blocks, pl.Series(cells, dtype=pl.String)]), len(lines))
    table = Cells(
        head.name,
        head.names,
        text,
        list(range(width)),
        np.empty((len(lines), 0)),
        notices=head.notices + _skipped(notes, "among or below the data", head.discreet),
        layout={"header": head.header},
        lines=np.array(lines),
    )
    return without_margins(without_repeated_header(table))


def without_repeated_header(cells: Cells) -> Cells:
    """Drop the rows that repeat the header, as they do where files were joined end to end."""
    if not cells.text_at or not cells.layout["header"] or cells.lines is None:
        return cells
    if not any(is_word(cells.names[at]) for at in cells.text_at):  # a row of data may equal a header of numbers
        return cells
    rows, rarest = np.arange(cells.height), cells.height
    for index, at in enumerate(cells.text_at):
        named = cells.text_column(index).fill_null("").str.strip_chars().str.strip_prefix("\ufeff") == cells.names[at]
        if not len(rows := rows[named.to_numpy()[rows]]):
            return cells
        rarest = min(rarest, int(named.sum()))
    if rarest > len(rows) or len(rows) == cells.height:  # in a table of words, each may be its column's name
        return cells
    message = f"The header is repeated, and was skipped, at line {listed(cells.lines[rows].tolist())}."
    return cells.rows(np.delete(np.arange(cells.height), rows)).noting("repeated_header", message)


def without_margins(cells: Cells) -> Cells:
    """Drop the columns that have neither name nor content, such as the one after a trailing separator."""
    nameless = [index for index, at in enumerate(cells.text_at) if not cells.names[at]]
    empty = {cells.text_at[i] for i in nameless if (cells.text_column(i).fill_null("").str.strip_chars() == "").all()}
    if not empty or len(empty) == len(cells.names):
        return cells
    place = {at: new for new, at in enumerate(at for at in range(len(cells.names)) if at not in empty)}
    kept = np.repeat([at not in empty for at in cells.text_at], cells.height)
    return replace(
        cells,
        names=[cells.names[at] for at in place],
        text=cells.text.filter(kept),
        text_at=[place[at] for at in cells.text_at if at in place],
    )


def _data_rows(head: Head, rows: Iterable[Numbered], notes: list[Numbered]) -> Iterator[Numbered]:
    """Rows of equal length. One that could be a footnote is held back until more data shows that it is not."""
    width, held, started = len(head.names), list[Numbered](), False
    for numbered in rows:
        row = numbered[1]
        if row and row[0].startswith(("#", "/", "`", " ", "!")) and is_comment(row, width, head.numeric):
            notes.append(numbered)
            continue
        ordinary = len(row) == width and row[-1].strip()
        if not ordinary and may_be_note(row):
            if started or not is_blank(row):
                held.append(numbered)
            continue
        if held:
            yield from _fitted(head, held)
            held = []
        started = True
        yield from [numbered] if ordinary else _fitted(head, [numbered])
    blank = next((at for at, (_, row) in enumerate(held) if is_blank(row)), len(held))
    end = next((at for at, (_, row) in enumerate(held[:blank]) if _is_footnote(row, head)), blank)
    yield from _fitted(head, held[:end])
    notes += [numbered for numbered in held[end:] if not is_blank(numbered[1])]


def may_be_note(row: Row) -> bool:
    """Whether a row is blank, or holds only a few words."""
    cells = list(islice(filter(str.strip, row), 4))
    return not cells or (len(cells) < 4 and is_word(cells[0]) and not any(map(is_number, cells)))


def _is_footnote(row: Row, head: Head) -> bool:
    return bool(_FOOTNOTE.match(row[0])) or (0 in head.numeric and extent(row) == 1)


def _fitted(head: Head, rows: list[Numbered]) -> Iterator[Numbered]:
    width = len(head.names)
    for line, row in rows:
        if is_blank(row):
            if len(row) > 1 or width == 1:
                yield line, [""] * width
        elif len(row) == width or (len(row) >= head.required and extent(row) <= head.required):
            yield line, (row + [""] * width)[:width]
        elif len(row) > width and head.aligned and len(cells := list(filter(None, row))) == width:
            yield line, cells
        else:
            raise _ragged(head.name, (line, row), head.required, head.discreet)


def _is_short_header(above: Numbered, first: Numbered, width: int) -> bool:
    """Whether what lies right above the data is a header that does not fit it, rather than a title."""
    line, row = above
    return line + 1 == first[0] and 1 < extent(row) == len(row) < width and not any(cell[:1] in " #" for cell in row)


def _ragged(name: str, numbered: Numbered, expected: int, discreet: bool) -> InputError:
    line, row = numbered
    start = "" if discreet else f" that starts with {quoted(row[0])}"
    return InputError(
        f"{name}, line {line}: the row{start} has {len(row):,} field(s), "
        f"but the table has {expected:,} columns. Correct the row; text that holds the separator needs quotes."
    )


def _skipped(rows: list[Numbered], where: str, discreet: bool) -> tuple[Notice, ...]:
    if not rows:
        return ()
    first = "" if discreet else f" ({quoted(' '.join(filter(None, rows[0][1][:20])))})"
    return (Notice("lines_skipped", f"Skipped as notes {where}: line {listed(line for line, _ in rows)}{first}."),)

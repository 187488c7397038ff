"""Headers of several rows: names of groups above the columns' own, or descriptions below them."""

import re
from itertools import pairwise

from screeline.inputs.text.header import Row, Shape, extent, is_blank, is_number, is_word
from screeline.schemas.spec.input import InputSpec

_MOST_ROWS = 3
_YEAR = re.compile(r"(19|20)\d\d")


def header_rows(rows: list[Row], shape: Shape, spec: InputSpec) -> range:
    """The rows that name the columns: as many as `input.header` says, or else as many as seem to."""
    if shape.header is None:
        return range(0)
    count, alone = int(spec.header or 0), range(shape.header, shape.header + 1)
    if count == 1 or (not count and spec.transpose):
        return alone
    found = _around(rows, shape.header, shape)
    if not count:
        only_units = found == range(shape.header, shape.start) and _tell_apart(rows[shape.header])
        return alone if only_units else found
    first, stop = found.start, max(found.stop, shape.start)
    while first and stop - first < count and not is_blank(rows[first - 1]):
        first -= 1
    return range(first, min(first + count, len(rows)))


def _around(rows: list[Row], at: int, shape: Shape) -> range:
    first, stop = at, at + 1
    if len(rows[at]) != shape.width:
        return range(first, stop)
    while stop - first < _MOST_ROWS and stop + 1 < len(rows) and _continues(rows[first:stop], rows[stop], shape):
        stop += 1
    while stop - first < _MOST_ROWS and first and not _tell_apart(joined_names(rows[first:stop])):
        if not _names_groups(rows[first - 1], shape):
            break
        first -= 1
    return range(first, stop)


def joined_names(rows: list[Row]) -> list[str]:
    """One name for each column. A first row that names them all is enough, and the rest only describe them."""
    width = max(map(len, rows))
    levels = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows]
    if _tell_apart(levels[0]) and extent(levels[0]) == max(map(extent, levels)):
        return levels[0]
    for level, below in reversed(list(pairwise(levels))):
        for at in range(1, width):  # a group's name stands above the first of its columns only
            if (
                not level[at]
                and below[at]
                and below[at - 1] not in ("", level[at - 1])
                and (at > 1 or not levels[-1][0])
            ):
                level[at] = level[at - 1]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=True)]


def _tell_apart(names: Row) -> bool:
    """Whether every column but the first has a name of its own."""
    names = [name.strip() for name in names[1 : extent(names)]]
    return all(names) and len(set(names)) == len(names)


def _continues(above: list[Row], row: Row, shape: Shape) -> bool:
    """Whether a row below the header is more of it, and no row of data."""
    if len(row) != shape.width or is_blank(row) or row == above[0]:
        return False
    if extent(row) == 1:  # pandas writes the name of the index on a row of its own
        return len(above) > 1 and not any(other[0].strip() for other in above)
    cells = [row[at].strip() for at in shape.numeric if row[at].strip()]
    if not all(is_word(cell) or _YEAR.fullmatch(cell) for cell in cells):
        return False
    if not _tell_apart(joined_names(above)) or extent(row) > max(map(extent, above)):
        are_years = all(map(_YEAR.fullmatch, cells)) and row[0].strip() in ("", above[0][0])
        return bool(cells) and (are_years or all(map(is_word, cells)))
    words = {cell for cell in cells if is_word(cell) and not re.match(r"[<>≤≥~]|\d", cell)}
    describes = len(words) > 2 or (len(words) == 2 and any(" " in word for word in words))
    return describes and len(words) == len(cells) and not any(map(is_number, row))


def _names_groups(row: Row, shape: Shape) -> bool:
    return len(row) == shape.width and sum(bool(cell.strip()) for cell in row[1:]) > 1

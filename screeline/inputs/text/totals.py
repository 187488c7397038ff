"""Recognises the rows of totals or means that close a spreadsheet."""

import re

import numpy as np
from numpy.typing import NDArray

from screeline.core.arrays import Floats, Mask
from screeline.inputs.cells import Cells
from screeline.inputs.text.numbers import Kind

_TOTAL = re.compile(
    r"\W*((grand|overall) )?(totals?|totale|totaal|totaux|sum|summe|suma|somme|gesamt\w*|insgesamt|razem|итого|всего|"
    r"合計|合计|总计)\b.{0,24}|\W*(all|overall|world)\W*",
    re.IGNORECASE,
)
_ONLY_TOTAL = re.compile(r"\W*(grand )?totals?\W*", re.IGNORECASE)
_MEAN = re.compile(r"\W*(mean|average|avg|moyenne|mittelwert|media|promedio)\W*", re.IGNORECASE)
_MOST_ROWS = 3


def closing_totals(cells: Cells, kinds: NDArray[np.uint8], values: Floats, amounts: Mask) -> int:
    """How many of the last rows sum up the others.

    A word is not enough, since Total is also a company: the figures must bear it out. `kinds` and `values` are
    columns × rows for the text of `cells`, and `amounts` marks the columns among them that hold numbers.
    """
    for count in range(min(_MOST_ROWS, cells.height - 2), 0, -1):
        end = cells.height - count
        if all(_sums_up(cells, kinds, values, amounts, row, end) for row in range(end, cells.height)):
            return count
    return 0


def _sums_up(cells: Cells, kinds: NDArray[np.uint8], values: Floats, amounts: Mask, row: int, end: int) -> bool:
    words = [cells.text[int(index) * cells.height + row] for index in np.flatnonzero(kinds[:, row] == Kind.TEXT)[:3]]
    total, mean = (any(pattern.fullmatch(word) for word in words) for pattern in (_TOTAL, _MEAN))
    nameless = not words and _stands_apart(cells, kinds, values, amounts, row, end)
    if not (total or mean or nameless):
        return False
    table = np.hstack([cells.numbers, values[amounts].T])
    table = table[:, np.isfinite(table[row]) & np.isfinite(table[:end]).any(axis=0)]
    claimed, body = table[row], table[:end]
    if not claimed.size:
        return total
    with np.errstate(all="ignore"):
        sums, means = np.nansum(body, axis=0), np.nanmean(body, axis=0)
        summed = np.isclose(claimed, sums, rtol=1e-9 if nameless else 0.005, atol=0) & (sums != 0)
        averaged = np.abs(claimed - means) <= 0.05 * np.nanstd(body, axis=0) + 0.005 * np.abs(means)
    if nameless:
        return bool(summed.all() and (len(claimed) > 1 or end > 5))
    if mean:
        return bool(averaged.mean() >= 0.5)
    if any(_ONLY_TOTAL.fullmatch(word) for word in words):  # it may cover more rows than the table shows
        return bool(summed.any() or averaged.all() or (claimed > 2 * np.nanmax(body, axis=0)).mean() > 0.5)
    return bool(summed.mean() >= 0.5)


def _stands_apart(cells: Cells, kinds: NDArray[np.uint8], values: Floats, amounts: Mask, row: int, end: int) -> bool:
    """Whether a row lacks a name that the others have or, where none has a name, tops the rows before it."""
    if not amounts.all():
        return bool((~amounts & (kinds[:, row] == Kind.GAP) & (kinds[:, end - 1] != Kind.GAP)).any())
    last = np.hstack([cells.numbers[: row + 1][-50:], values[:, : row + 1][:, -50:].T])
    return end >= 5 and last.shape[1] > 1 and not (np.abs(last[:-1]) > np.abs(last[-1])).any()

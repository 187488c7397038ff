"""What a column makes of the marks around its numbers: units, flags, limits, and lists of options."""

import re
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from screeline.core.arrays import Floats, Indices, Mask
from screeline.inputs.cells import Cells
from screeline.inputs.source import Limits
from screeline.inputs.text.numbers import CURRENCY, Kind

Kinds = NDArray[np.uint8]  # columns × rows
_FLAG = "^[bdefipru]{1,3}$"  # statistical offices mark a break, an estimate, a provisional figure and so on
_CHOICES = r"^\d{1,2}(?:[,;] ?\d{1,2})*$"
_MOST_CHOICES = 30


def settle_units(kinds: Kinds, values: Floats, units: pl.DataFrame) -> dict[int, str]:
    """Each column's usual sign or unit. A cell with another is stray, but an amount of money may go without."""
    settled: dict[int, str] = {}
    if units.is_empty():
        return settled
    height = kinds.shape[1]
    units = units.with_columns(column=pl.col("cell") // height, row=pl.col("cell") % height)
    for (column,), cells in units.group_by("column", maintain_order=True):
        usual = cells["unit"].mode().sort()
        fitting = np.zeros(height, bool)
        fitting[cells.filter(pl.col("unit") == usual[0])["row"].to_numpy()] = True
        bare = kinds[column] > Kind.TEXT
        bare[cells["row"].to_numpy()] = False
        if usual.str.contains(f"^(?:{CURRENCY})$")[0]:
            fitting |= bare
        elif fitting.sum() > (bare & (values[column] != 0)).sum():
            fitting |= bare & (values[column] == 0)
        else:
            fitting = bare
        kinds[column, ~fitting & (kinds[column] > Kind.TEXT)] = Kind.TEXT
        settled[column] = usual[0]
    return settled


def without_flags(kinds: Kinds, units: pl.DataFrame) -> tuple[pl.DataFrame, list[int]]:
    """The units less the flags, and the columns that have flags. In one column alone, `3 d` may be days."""
    flags = units["unit"].str.contains(_FLAG)
    columns, counts = np.unique(units["cell"].filter(flags).to_numpy() // kinds.shape[1], return_counts=True)
    on_some_cells = counts < np.count_nonzero(kinds[columns] > Kind.TEXT, axis=1)
    if on_some_cells.any() and (len(columns) > 1 or units["unit"].filter(flags).is_in(["p", "e"]).any()):
        return units.filter(~flags), columns.tolist()
    return units, []


def settle_limits(kinds: Kinds, limits: pl.DataFrame, verbatim: Mask, wanted: Mask) -> dict[int, tuple[Indices, Mask]]:
    """The rows of each column that give only a limit, and which are upper ones. With no plain number they are text."""
    settled = {}
    columns, rows = np.divmod(limits["cell"].to_numpy(), kinds.shape[1])
    below = limits["below"].to_numpy()
    for index in np.unique(columns).tolist():
        own = slice(*np.searchsorted(columns, [index, index + 1]))
        live = kinds[index, rows[own]] > Kind.TEXT
        plain = np.count_nonzero(kinds[index] > Kind.TEXT) - np.count_nonzero(live)
        if verbatim[index] or not (plain or wanted[index]):
            kinds[index, rows[own][live]] = Kind.TEXT
        elif live.any():
            settled[index] = rows[own][live], below[own][live]
    return settled


def taken_limits(values: Floats, rows: Indices, below: Mask) -> Limits:
    """Take the limits out of a column's values, which leaves gaps."""
    limits = Limits(rows.tolist(), values[rows].tolist(), below.tolist())
    values[rows] = np.nan
    return limits


def settle_choices(cells: Cells, kinds: Kinds, values: Floats, open_to_doubt: Mask) -> Mask:
    """The columns that list the options someone chose, as 1,3 or 1,2,4. Those cells are text."""
    with_commas = (kinds == Kind.COMMA).any(axis=1)
    choices = np.zeros(len(kinds), bool)
    for index in np.flatnonzero(with_commas & open_to_doubt & ~(values > _MOST_CHOICES).any(axis=1)).tolist():
        text = cells.text_column(index).filter(kinds[index] > Kind.GAP).str.strip_chars()
        if text.str.contains(_CHOICES).all():
            choices[index] = _are_choices([list(map(int, re.findall(r"\d+", cell))) for cell in text.unique()])
    if (with_commas & ~choices).any():  # the table has decimal commas, and only a third option is proof
        choices &= (kinds == Kind.TEXT).any(axis=1)
    for index in np.flatnonzero(choices).tolist():
        values[index, kinds[index] == Kind.COMMA] = np.nan
        kinds[index, kinds[index] == Kind.COMMA] = Kind.TEXT
    return choices


def _are_choices(answers: list[list[int]]) -> bool:
    """Options are listed in rising order, and most are also chosen alone. Decimals are neither."""
    lists, alone = [each for each in answers if len(each) > 1], {each[0] for each in answers if len(each) == 1}
    if sum(len(each) > 2 for each in lists) > 1:
        return True
    lasts = {each[-1] for each in lists}
    rising = all(0 < first < second for each in lists for first, second in pairwise(each))
    return rising and len(lasts) > 1 and 2 * len(lasts & alone) >= len(lasts)

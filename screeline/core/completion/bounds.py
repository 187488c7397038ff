"""Which values a column can take, judging by those that it does take."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.ensemble.factors import row_blocks
from screeline.core.scaling import extremes

_PILE_SHARE, _PILE_CELLS = 0.05, 5


@dataclass(frozen=True)
class Bounds:
    """The least and greatest fill of each column; infinite where there is no bound."""

    lowest: Floats
    highest: Floats

    def clip(self, fills: Floats, columns: Indices) -> Floats:
        """Bring each fill within the bounds of its column."""
        return fills.clip(self.lowest[columns], self.highest[columns])


def natural_bounds(x: Floats, lowest: Floats | None = None, highest: Floats | None = None) -> Bounds:
    """The least and greatest possible fill of each column, in the units of its extremes, which default to x's own.

    A column with no negative value stays so, and one that spans 0 to 1 stays within them. An extreme at which many
    cells pile up is a floor or a ceiling.
    """
    low, high = extremes(x)
    lowest, highest = low if lowest is None else lowest, high if highest is None else highest
    observed, at_low, at_high = sum(
        np.array([(~np.isnan(x[rows])).sum(axis=0), (x[rows] == low).sum(axis=0), (x[rows] == high).sum(axis=0)])
        for rows in row_blocks(x)
    )  # type: ignore[misc]
    pile = np.minimum(np.maximum(_PILE_CELLS, _PILE_SHARE * observed), observed)
    pile[observed < 2] = 2
    lower = np.where(at_low >= pile, lowest, np.where(lowest >= 0, 0, -np.inf))
    return Bounds(lower, np.where((at_high >= pile) | ((lowest == 0) & (highest == 1)), highest, np.inf))

"""Which observed cells to hide, so that a fill can be compared with the truth."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.own_gaps import OwnGaps
from screeline.core.scaling import center_and_scale

PATTERNS = ("random", "column", "value", "blocks", "own")


@dataclass(frozen=True)
class Turns:
    """The order in which a table's cells are hidden. Masks that are taken from it are nested across fractions."""

    turns: Floats  # n × input columns; infinite for a cell that is never hidden
    members: Indices  # for each fitted column, its input column
    cells: int  # what a fraction is a share of

    def mask(self, fraction: float) -> Mask:
        """The cells whose turns come first: at least one, if any may be hidden."""
        wanted = max(1, int(round(fraction * self.cells, 6)))
        count = min(wanted, int(np.count_nonzero(self.turns < np.inf)))
        last = np.partition(self.turns, count - 1, axis=None)[count - 1] if count else -np.inf
        hidden: Mask = (self.turns <= last).take(self.members, axis=1)
        return hidden


def hide(observed: Mask, fraction: float, rng: np.random.Generator, groups: Indices | None = None) -> Mask:
    """Choose `fraction` of the observed cells at random."""
    return hide_in_pattern(np.where(observed, 0.0, np.nan), "random", fraction, rng, groups)


def hide_in_pattern(
    x: Floats, pattern: str, fraction: float, rng: np.random.Generator, groups: Indices | None = None
) -> Mask:
    """Choose `fraction` of the observed cells of x in one of `PATTERNS`."""
    return draw_turns(x, pattern, rng, groups).mask(fraction)


def draw_turns(x: Floats, pattern: str, rng: np.random.Generator, groups: Indices | None = None) -> Turns:
    """Put the observed cells of x in order. The last one of a row or column is never hidden.

    Columns with one number in `groups` indicate the categories of one text column. They hide together, and count once.
    """
    first, members = variables(groups, x.shape[1])
    x = x.take(first, axis=1)
    observed = counted = ~np.isnan(x)
    if pattern == "random":
        turns = rng.random(x.shape)
    elif pattern == "blocks":
        turns = _turns_by_block(len(x), x.shape[1], rng)
    elif pattern == "value":
        turns = rng.exponential(size=x.shape) / _propensity(x)
    elif pattern == "own":
        turns, counted = _own_turns(x, rng), observed[:, ~observed.all(axis=0)]
    else:
        # The column that decides stays visible, which is what makes the others missing at random.
        cause = rng.integers(x.shape[1])
        turns = rng.exponential(size=x.shape) / _propensity(x[:, [cause]])
        turns[:, cause] = np.inf
    turns[_last_in_line(turns, observed) | ~observed] = np.inf
    return Turns(turns, members, int(np.count_nonzero(counted)))


def variables(groups: Indices | None, width: int) -> tuple[Indices, Indices]:
    """One column to stand for each group, and for each column the position of its group."""
    _, first, members = np.unique(
        np.arange(width) if groups is None else groups, return_index=True, return_inverse=True
    )
    return first, members


def indicators(groups: Indices | None, width: int) -> Mask:
    """Which columns share their group with others."""
    members = variables(groups, width)[1]
    return np.bincount(members)[members] > 1


def _last_in_line(turns: Floats, observed: Mask) -> Mask:
    """An observed cell of every row and column, which does not depend on how much is hidden."""
    turns = np.where(observed, turns, -np.inf)
    spared = np.zeros_like(observed)
    spared[np.arange(len(turns)), turns.argmax(axis=1)] = True
    exposed = np.flatnonzero(~(spared & observed).any(axis=0))
    spared[turns[:, exposed].argmax(axis=0), exposed] = True
    return spared


def _own_turns(x: Floats, rng: np.random.Generator) -> Floats:
    """No column loses more than half of its cells, since gaps may be in very few columns."""
    if not np.isnan(x).any():
        return np.full(x.shape, np.inf)
    own = OwnGaps.of(x, np.isnan(x))
    if own.scattered:
        chances = own.chances()
        turns = np.divide(rng.exponential(size=x.shape), chances, out=np.full(x.shape, np.inf), where=chances > 0)
    else:
        turns = np.where(own.lend(np.arange(len(x)), rng), (rng.exponential(size=len(x)) / own.odds)[:, None], np.inf)
    turns[own.gaps] = np.inf
    halfway = np.sort(turns, axis=0)[np.count_nonzero(~own.gaps, axis=0) // 2, np.arange(x.shape[1])]
    return np.where(turns < halfway, turns, np.inf)


def _propensity(x: Floats) -> Floats:
    """A logistic curve of the standardised value: one deviation above the mean weighs 7.4 times one below it."""
    center, scale = center_and_scale(x, "standard")
    weights: Floats = 1 / (1 + np.exp(-2 * np.nan_to_num((x - center) / scale).clip(-10, 10)))
    return weights


def _turns_by_block(n: int, p: int, rng: np.random.Generator) -> Floats:
    """Tiles of a twentieth of the rows by a quarter of the columns take turns, each from its top row down."""
    height, width = max(2, n // 20), max(1, p // 4)
    tile_row, row = np.divmod(np.arange(n) + rng.integers(height), height)
    tile_column, column = np.divmod(np.arange(p) + rng.integers(width), width)
    tiles = rng.permutation((tile_row[-1] + 1) * (tile_column[-1] + 1)).reshape(tile_row[-1] + 1, -1)
    turns: Floats = (tiles[np.ix_(tile_row, tile_column)] * height + row[:, None]) * float(width) + column
    return turns

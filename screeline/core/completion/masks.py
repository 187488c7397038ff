"""Which observed cells to hide, so that a fill can be compared with the truth."""

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.scaling import center_and_scale

PATTERNS = ("random", "column", "value", "blocks")


def hide(observed: Mask, fraction: float, rng: np.random.Generator, groups: Indices | None = None) -> Mask:
    """Choose `fraction` of the observed cells at random: at least one, but never the last of a row or column.

    Columns with one number in `groups` indicate the categories of one text column. They hide together, and count once.
    Generators in the same state give masks that are nested across fractions.
    """
    first, members = _variables(groups, observed.shape[1])
    return _earliest(rng.random(observed[:, first].shape), observed[:, first], fraction)[:, members]


def hide_in_pattern(
    x: Floats, pattern: str, fraction: float, rng: np.random.Generator, groups: Indices | None = None
) -> Mask:
    """As `hide`, in any of `PATTERNS`. Every column of x needs an observed cell."""
    if pattern == "random":
        return hide(~np.isnan(x), fraction, rng, groups)
    first, members = _variables(groups, x.shape[1])
    x = x[:, first]
    if pattern == "blocks":
        turns = _turns_by_block(len(x), x.shape[1], rng)
    elif pattern == "value":
        turns = rng.exponential(size=x.shape) / _propensity(x)
    else:
        # The column that decides stays visible, which is what makes the others missing at random.
        cause = rng.integers(x.shape[1])
        turns = rng.exponential(size=x.shape) / _propensity(x[:, [cause]])
        turns[:, cause] = np.inf
    return _earliest(turns, ~np.isnan(x), fraction)[:, members]


def _variables(groups: Indices | None, width: int) -> tuple[Indices, Indices]:
    """One column to stand for each group, and for each column the position of its group."""
    _, first, members = np.unique(
        np.arange(width) if groups is None else groups, return_index=True, return_inverse=True
    )
    return first, members


def _earliest(turns: Floats, observed: Mask, fraction: float) -> Mask:
    """The observed cells whose turns come first. Which cells are spared does not depend on the fraction."""
    turns[~observed] = -np.inf
    spared = np.zeros_like(observed)
    spared[np.arange(len(turns)), turns.argmax(axis=1)] = True
    exposed = np.flatnonzero(~(spared & observed).any(axis=0))
    spared[turns[:, exposed].argmax(axis=0), exposed] = True
    turns[spared | ~observed] = np.inf
    wanted = max(1, int(round(fraction * np.count_nonzero(observed), 6)))
    count = min(wanted, int(np.count_nonzero(turns < np.inf)))
    hidden: Mask = turns <= (np.partition(turns, count - 1, axis=None)[count - 1] if count else -np.inf)
    return hidden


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

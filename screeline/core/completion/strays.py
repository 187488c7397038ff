"""Cells that lie so far from the rest of their column that they are more likely a slip than a value.

They stay in the table, but a model neither learns from them nor fills their row by them.
"""

import numpy as np

from screeline.core.arrays import Floats
from screeline.core.completion.bounds import Bounds

_FEWEST_CELLS = 12  # with fewer, nothing can be called far
_TAIL_SHARE = 0.01  # of a column's cells at each end, and one more, lie outside its bulk
_LEAST_RANGES = 2.0  # of the bulk, between it and a fence
_MOST_STRAYS = 0.1  # of a row's observed cells, or else one. A row with more is large all over, not mistyped


def fit_fences(x: Floats) -> Bounds:
    """The values beyond which a cell of each column is a stray. The faster a tail grows, the further out they are."""
    ordered, columns = np.sort(x, axis=0), np.arange(x.shape[1])
    counts = np.count_nonzero(~np.isnan(x), axis=0)
    outer = np.minimum(1 + (_TAIL_SHARE * counts).astype(np.int64), counts - 1)
    inner = np.minimum(10 * outer, counts // 4)
    median, low, high = ordered[counts // 2, columns], ordered[outer, columns], ordered[counts - 1 - outer, columns]
    judged = (counts >= _FEWEST_CELLS) & (high > low)

    def reach(end: Floats, nearer: Floats) -> Floats:
        # A tail that starts beyond the nearer quantile has no known rate of growth, and so gets no fence.
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            growth = np.where(end == median, 1, (end - median) / (nearer - median))
            return np.where(judged, (high - low) * np.maximum(_LEAST_RANGES, growth**2), np.inf)

    return Bounds(low - reach(low, ordered[inner, columns]), high + reach(high, ordered[counts - 1 - inner, columns]))


def without_strays(x: Floats, fences: Bounds | None) -> Floats:
    """The rows with a gap in place of each stray. With none, x itself."""
    if fences is None or not (beyond := (x < fences.lowest) | (x > fences.highest)).any():
        return x
    few = beyond.sum(axis=1) <= np.maximum(1, _MOST_STRAYS * np.count_nonzero(~np.isnan(x), axis=1))
    return np.where(beyond & few[:, None], np.nan, x)

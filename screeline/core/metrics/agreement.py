"""How far labelings of the same rows agree. Many pairs are compared at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from screeline.core.arrays import Floats, Indices


@dataclass(frozen=True)
class Crossing:
    """The occupied cells of the cross-tables of L pairs of labelings, sorted by pair, first label and second label."""

    pair: Indices
    first: Indices
    second: Indices
    count: Indices
    first_size: Indices  # the rows with the cell's first label
    second_size: Indices
    rows: int

    def _total(self, per_row: Floats | Indices) -> Floats:
        """For each pair, the sum over rows of something that depends on the row's cell."""
        return np.bincount(self.pair, self.count * per_row.astype(np.float64)).astype(np.float64)

    def ari(self) -> Floats:
        """The adjusted Rand index of each pair (Hubert and Arabie)."""
        both, first, second = (self._total(size - 1) for size in (self.count, self.first_size, self.second_size))
        chance = first * second / max(self.rows * (self.rows - 1), 1)
        same = (both == first) & (both == second)
        index: Floats = np.divide(both - chance, (first + second) / 2 - chance, out=np.ones_like(both), where=~same)
        return index

    def nmi(self) -> Floats:
        """The mutual information of each pair, over the mean of its two entropies."""
        sizes = (self.count, self.first_size, self.second_size)
        joint, first, second = (self._total(np.log(self.rows / size)) for size in sizes)
        mean = (first + second) / 2
        return np.clip(np.divide(first + second - joint, mean, out=np.ones_like(mean), where=mean > 0), 0, 1)

    def jaccard(self) -> Floats:
        """For each cell, the Jaccard similarity of its two clusters."""
        return self.count / (self.first_size + self.second_size - self.count)


def cross(first: NDArray[np.integer[Any]], second: NDArray[np.integer[Any]]) -> Crossing:
    """Cross labelings (L × n, or n for one that all pairs share) whose labels count from 0."""
    first, second = np.broadcast_arrays(np.atleast_2d(first), np.atleast_2d(second))
    pairs, height, width = len(first), int(first.max()) + 1, int(second.max()) + 1
    keys = np.arange(pairs)[:, None] * height + first
    keys *= width
    keys += second
    if pairs * height * width <= 4 * keys.size:
        counts = np.bincount(keys.ravel())
        cells = np.flatnonzero(counts)
        count = counts[cells]
    else:
        cells, count = np.unique(keys, return_counts=True)
    pair, row, column = np.unravel_index(cells, (pairs, height, width))
    sizes = [np.bincount(key, count).astype(np.int64)[key] for key in (pair * height + row, pair * width + column)]
    return Crossing(pair, row, column, count, sizes[0], sizes[1], first.shape[1])

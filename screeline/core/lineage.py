"""Which clusters of one clustering live on in the next, and where the others came from or went."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.metrics.matching import best_match

# Of a cluster's rows that both runs have. Fewer than this in common is no kinship.
_KIN = 0.25


@dataclass(frozen=True)
class Lineage:
    """Of K clusters now, and J before."""

    continues: Indices  # K: the earlier cluster that each is, or −1
    came_from: Floats  # K × J: the share of each cluster's rows that each earlier one gave
    went_to: Floats  # J × K: the share of each earlier cluster's rows that each one took

    def parents(self, cluster: int) -> Indices:
        """The earlier clusters that gave it a good part of its rows."""
        return np.flatnonzero(self.came_from[cluster] >= _KIN)

    def heirs(self, earlier: int) -> Indices:
        """The clusters that took a good part of its rows."""
        return np.flatnonzero(self.went_to[earlier] >= _KIN)


def lineage(labels: Labels, earlier: Labels, rows: Indices, earlier_rows: Indices) -> Lineage:
    """Both labelings count from 0. Row rows[i] is, or is most like, the earlier row earlier_rows[i]."""
    sizes, earlier_sizes = np.bincount(labels), np.bincount(earlier)
    k, j = len(sizes), len(earlier_sizes)
    now, before = labels[rows], earlier[earlier_rows]
    shared = np.bincount(now.astype(np.int64) * j + before, minlength=k * j).reshape(k, j)
    paired = max(len(rows), 1)
    came_from = shared / (sizes * paired / len(labels))[:, None]
    went_to = shared.T / (earlier_sizes * paired / len(earlier))[:, None]
    match = best_match(now, before, k, j).astype(np.int64)
    kinship = np.pad(np.maximum(came_from, went_to.T), ((0, 0), (0, max(k - j, 0))))[np.arange(k), match]
    return Lineage(np.where(kinship >= _KIN, match, -1), came_from, went_to)

"""A few thousand weighted centres that stand in for a table too large for a tree of its own."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.kmeans import nearest
from screeline.core.labels import cluster_means

_ROUNDS = 8
_FLOPS_FOR_LLOYD = 2e10


@dataclass(frozen=True)
class Summary:
    """C centres, none without rows."""

    centres: Floats  # C × p
    labels: Labels  # n: each row's nearest centre
    means: Floats  # C × p, of each centre's rows
    weights: Floats  # C: how many those are


def summarise(x: Floats, count: int, rng: np.random.Generator) -> Summary:
    """Up to `count` K-means centres.

    Centres are drawn from all rows, in rounds, by squared distance from those so far (Bahmani et al. 2012), so that
    outliers and rare rows get their own. Lloyd's steps follow, as many of three as the table's size allows.
    """
    centres = x[rng.integers(len(x), size=1)]
    labels, squares = nearest(x, centres)
    while len(centres) < count and (remaining := int(np.count_nonzero(squares))):
        size = min(-(-count // _ROUNDS), count - len(centres), remaining)
        drawn = np.unique(x[rng.choice(len(x), size, replace=False, p=squares / squares.sum())], axis=0)
        new_labels, new_squares = nearest(x, drawn)
        labels = np.where(new_squares < squares, new_labels + len(centres), labels)
        squares = np.minimum(squares, new_squares)
        centres = np.vstack([centres, drawn])
    summary = _occupied(x, centres, labels)
    for _ in range(min(3, int(_FLOPS_FOR_LLOYD / (x.size * count)))):
        summary = _occupied(x, summary.means, nearest(x, summary.means)[0])
    return summary


def _occupied(x: Floats, centres: Floats, labels: Labels) -> Summary:
    means, sizes = cluster_means(x, labels, len(centres))
    used = sizes > 0
    return Summary(
        centres[used], (used.cumsum(dtype=np.int32) - 1)[labels], means[used], sizes[used].astype(np.float64)
    )

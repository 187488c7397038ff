"""A few thousand weighted centres that stand in for a table too large for a tree of its own."""

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.kmeans import nearest
from screeline.core.labels import cluster_means

_ROUNDS = 8
_FLOPS_FOR_LLOYD = 2e10


def summarise(x: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Labels]:
    """Up to `count` K-means centres, the rows that each stands for, and each row's centre.

    Centres are drawn from all rows, in rounds, by squared distance from those so far (Bahmani et al. 2012), so that
    outliers and rare rows get their own. Lloyd's steps follow, as many of three as the table's size allows.
    """
    labels, squares = nearest(x, x[rng.integers(len(x), size=1)])
    drawn = 1
    while drawn < count and (remaining := int(np.count_nonzero(squares))):
        size = min(-(-count // _ROUNDS), count - drawn, remaining)
        centres = np.unique(x[rng.choice(len(x), size, replace=False, p=squares / squares.sum())], axis=0)
        new_labels, new_squares = nearest(x, centres)
        labels = np.where(new_squares < squares, new_labels + drawn, labels)
        squares = np.minimum(squares, new_squares)
        drawn += len(centres)
    centres, sizes, labels = _occupied(x, labels)
    for _ in range(min(3, int(_FLOPS_FOR_LLOYD / (x.size * count)))):
        centres, sizes, labels = _occupied(x, nearest(x, centres)[0])
    return centres, sizes, labels


def _occupied(x: Floats, labels: Labels) -> tuple[Floats, Floats, Labels]:
    means, sizes = cluster_means(x, labels, int(labels.max()) + 1)
    used = sizes > 0
    return means[used], sizes[used].astype(np.float64), (used.cumsum(dtype=np.int32) - 1)[labels]

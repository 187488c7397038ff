"""Rows that lie far from all others. A few of them take clusters, components and discriminants for themselves."""

import numpy as np

from screeline.core.arrays import Floats, Mask
from screeline.core.recommendation.score import least_cluster
from screeline.core.runtime.threads import blocks, map_threads

_LEAST_ROWS = 20


def isolated_rows(x: Floats, *, given: bool = False) -> Mask:
    """Which of a few thousand rows must reach unusually far for enough neighbours to make a cluster.

    With `given`, x holds the dissimilarities. Fewer than a tenth of the rows are isolated.
    """
    if len(x) < _LEAST_ROWS:
        return np.zeros(len(x), bool)
    neighbour = least_cluster(len(x)) - 1
    centred = x if given else x - x.mean(axis=0)
    points = (centred / (np.abs(centred).max() or 1)).astype(np.float32)
    norms = np.einsum("ij,ij->i", points, points)

    def reach(rows: slice) -> Floats:
        squares = points[rows] ** 2 if given else norms[rows, None] + norms - 2 * points[rows] @ points.T
        return np.sqrt(np.maximum(np.partition(squares, neighbour, axis=1)[:, neighbour], 0, dtype=np.float64))

    reaches = np.concatenate(map_threads(reach, blocks(len(x), 250)))
    middle, high = np.quantile(reaches, [0.5, 0.9])
    # Where most rows repeat others, their reach is only rounding, and says nothing of the rest.
    if high <= 3e-3 * np.sqrt(np.median(norms)):
        return np.zeros(len(x), bool)
    return np.asarray(reaches > max(high + 4 * (high - middle), 1.25 * high))

"""The means and spreads of the clusters of many labelings, and the indices that follow from them.

Clusters are numbered through all the labelings: those of labeling l run from `offsets[l]` to `offsets[l + 1]`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.labels import means_and_sizes
from screeline.core.runtime.jit import kernel
from screeline.core.runtime.threads import blocks, map_threads, one_blas_thread

TYPICAL_ROWS = 3
_BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class Means:
    """The size and mean of each of C clusters."""

    offsets: Indices
    sizes: Indices
    means: Floats  # C × p


@dataclass(frozen=True)
class Spreads:
    """How the rows of each cluster lie about its mean."""

    squares: Floats
    mean_distance: Floats
    nearest_rows: Indices  # C × TYPICAL_ROWS
    nearest_distances: Floats  # infinite where the cluster has too few rows


def offsets_of(ks: Sequence[int]) -> Indices:
    """Where the clusters of each labeling start, and where the last end."""
    return np.concatenate([[0], np.cumsum(ks)]).astype(np.int64)


def cluster_means(x: Floats, labelings: Sequence[Labels], offsets: Indices) -> Means:
    """Of every cluster of every labeling."""
    means, sizes = zip(*means_and_sizes(x, labelings, np.diff(offsets).tolist()), strict=True)
    return Means(offsets, np.concatenate(sizes), np.concatenate(means))


def cluster_spreads(x: Floats, labelings: Sequence[Labels], means: Means) -> Spreads:
    """One pass over x serves every labeling, for each row's distance from the mean of its cluster."""
    x, count = np.require(x, requirements=["C", "W"]), len(means.sizes)

    def measure(rows: slice) -> tuple[Floats, Indices, Floats]:
        totals, nearest = np.zeros((2, count)), np.zeros((count, TYPICAL_ROWS), np.int64)
        squares = np.full(nearest.shape, np.inf)
        _measure_rows(x[rows], _stacked(labelings, rows), means.offsets, means.means, totals, nearest, squares)
        return totals, nearest + rows.start, squares

    totals, nearest, squares = zip(*map_threads(measure, _blocks(len(x), means.offsets)), strict=True)
    order = np.argsort(np.hstack(squares), axis=1, kind="stable")[:, :TYPICAL_ROWS]
    rows, least = (np.take_along_axis(np.hstack(part), order, axis=1) for part in (nearest, squares))
    total = np.sum(totals, axis=0)
    return Spreads(total[0], total[1] / means.sizes, rows, np.sqrt(least))


@one_blas_thread()
def indices(means: Means, spreads: Spreads) -> Floats:
    """WCSS, Calinski–Harabasz and Davies–Bouldin for each labeling (3 × L); NaN where one is undefined."""
    result = np.full((3, len(means.offsets) - 1), np.nan)
    for labeling, clusters in enumerate(map(slice, means.offsets[:-1], means.offsets[1:])):
        sizes, within = means.sizes[clusters], spreads.squares[clusters].sum()
        n, k = sizes.sum(), len(sizes)
        result[0, labeling] = within
        if 1 < k < n:
            centred = means.means[clusters] - sizes @ means.means[clusters] / n
            between = sizes @ np.einsum("ij,ij->i", centred, centred)
            if within > 1e-24 * between:
                result[1, labeling] = between * (n - k) / (within * (k - 1))
            result[2, labeling] = _davies_bouldin(centred, spreads.mean_distance[clusters])
    return result


def medoids(dissimilarities: Floats, labelings: Sequence[Labels]) -> tuple[Indices, Floats]:
    """The rows of each cluster with the least mean dissimilarity to it, laid out as in `Spreads`."""

    def nearest(labels: Labels) -> tuple[Indices, Floats]:
        sizes = np.bincount(labels)
        mean = np.array([row @ (labels == label) for row, label in zip(dissimilarities, labels, strict=True)])
        mean /= sizes[labels]
        places = np.arange(TYPICAL_ROWS)
        rows = np.lexsort((mean, labels))[np.minimum((sizes.cumsum() - sizes)[:, None] + places, len(labels) - 1)]
        return rows, np.where(places < sizes[:, None], mean[rows], np.inf)

    rows, distances = zip(*map_threads(nearest, labelings), strict=True)
    return np.vstack(rows), np.vstack(distances)


def _davies_bouldin(centres: Floats, radii: Floats) -> float:
    norms, total = np.einsum("ij,ij->i", centres, centres), 0.0
    for rows in blocks(len(centres), 256):  # a cut by height can have thousands of clusters
        squares = norms[rows, None] + norms - 2 * centres[rows] @ centres.T
        squares[squares <= 1e-13 * (norms[rows, None] + norms)] = np.inf
        total += ((radii[rows, None] + radii) / np.sqrt(squares)).max(axis=1).sum()
    return total / len(centres)


def _blocks(rows: int, offsets: Indices) -> list[slice]:
    """Each block keeps sums for every cluster, so it must hold more rows than there are clusters."""
    return blocks(rows, max(_BLOCK_ROWS, 4 * int(offsets[-1])))


def _stacked(labelings: Sequence[Labels], rows: slice) -> Labels:
    return np.array([labels[rows] for labels in labelings], dtype=np.int32)


@kernel
def _measure_rows(
    x: Floats,  # n × p
    labelings: Labels,  # L × n
    offsets: Indices,  # L + 1
    means: Floats,  # C × p
    totals: Floats,  # in and out: 2 × C, of squared distances and of distances
    nearest: Indices,  # in and out: C × TYPICAL_ROWS
    squares: Floats,  # in and out: their squared distances
) -> None:
    for row in range(x.shape[0]):
        for labeling in range(labelings.shape[0]):
            cluster = np.uint64(offsets[labeling] + labelings[labeling, row])
            square = 0.0
            for column in range(x.shape[1]):
                difference = x[row, column] - means[cluster, column]
                square += difference * difference
            totals[0, cluster] += square
            totals[1, cluster] += square**0.5
            if square < squares[cluster, TYPICAL_ROWS - 1]:
                place = TYPICAL_ROWS - 1
                while place > 0 and square < squares[cluster, place - 1]:
                    squares[cluster, place] = squares[cluster, place - 1]
                    nearest[cluster, place] = nearest[cluster, place - 1]
                    place -= 1
                squares[cluster, place] = square
                nearest[cluster, place] = row

"""What every kind of clustering does with labels."""

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.runtime.jit import kernel
from screeline.core.runtime.threads import map_threads


def by_size(labels: Labels, k: int) -> Labels:
    """Renumber k clusters from 0: the largest first, and among equals the one with the earliest row."""
    sizes, first_rows = np.zeros((2, k), np.int64)
    _census(labels, sizes, first_rows)
    numbers = np.empty(k, np.int32)
    numbers[np.lexsort((first_rows, -sizes))] = np.arange(k)
    return numbers.take(labels)


def cluster_means(x: Floats, labels: Labels, k: int) -> tuple[Floats, Indices]:
    """The k × p means and the k sizes. An empty cluster's mean is zero."""
    means, (sizes, first_rows) = np.empty((k, x.shape[1])), np.zeros((2, k), np.int64)
    find_means(x, labels, means, sizes, first_rows)
    return means, sizes


def means_of_each(x: Floats, labelings: list[Labels], ks: list[int]) -> list[Floats]:
    """`cluster_means` for several labelings, on all threads if that pays."""
    jobs = list(zip(labelings, ks, strict=True))
    return map_threads(lambda job: cluster_means(x, *job)[0], jobs, 4 * x.size * len(jobs))


@kernel
def _census(labels: Labels, sizes: Indices, first_rows: Indices) -> None:
    for c in range(len(sizes)):
        sizes[c] = 0
    for i in range(len(labels) - 1, -1, -1):
        cluster = np.uint32(labels[np.uint64(i)])
        sizes[cluster] += 1
        first_rows[cluster] = i


@kernel
def find_means(x: Floats, labels: Labels, means: Floats, sizes: Indices, first_rows: Indices) -> None:
    """Sum about each cluster's first row, so that large offsets lose nothing and equal rows give their own value."""
    _census(labels, sizes, first_rows)
    for c in range(len(means)):
        for j in range(x.shape[1]):
            means[c, j] = 0.0
    for i in range(len(x)):
        cluster = np.uint32(labels[i])
        row, first, mean = x[i], x[np.uint64(first_rows[cluster])], means[cluster]
        for j in range(len(row)):
            mean[j] += row[j] - first[j]
    for c in range(len(means)):
        if sizes[c]:
            first, mean, share = x[first_rows[c]], means[c], 1 / sizes[c]
            for j in range(len(mean)):
                mean[j] = first[j] + mean[j] * share

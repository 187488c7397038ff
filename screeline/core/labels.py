"""What every kind of clustering does with labels."""

from collections.abc import Sequence

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.runtime.jit import kernel
from screeline.core.runtime.threads import map_threads


def by_size(labels: Labels, k: int) -> Labels:
    """Renumber k clusters from 0, in `order_by_size`."""
    return order_by_size(labels, k).argsort().astype(np.int32).take(labels)


def order_by_size(labels: Labels, k: int) -> Indices:
    """The k clusters: the largest first, and among equals the one with the earliest row."""
    sizes, first_rows = np.zeros((2, k), np.int64)
    _census(labels, sizes, first_rows)
    return np.lexsort((first_rows, -sizes))


def cluster_means(x: Floats, labels: Labels, k: int) -> tuple[Floats, Indices]:
    """The k × p means and the k sizes. An empty cluster's mean is zero."""
    means, (sizes, first_rows) = np.empty((k, x.shape[1])), np.zeros((2, k), np.int64)
    find_means(x, np.require(labels, np.int32, ["C", "W"]), means, sizes, first_rows)
    return means, sizes


def means_and_sizes(x: Floats, labelings: Sequence[Labels], ks: Sequence[int]) -> list[tuple[Floats, Indices]]:
    """`cluster_means` for several labelings."""
    x = np.require(x, requirements=["C", "W"])
    return map_threads(lambda job: cluster_means(x, *job), list(zip(labelings, ks, strict=True)))


@kernel
def _census(
    labels: Labels,  # n
    sizes: Indices,  # out: K
    first_rows: Indices,  # out: K
) -> None:
    for c in range(len(sizes)):
        sizes[c] = 0
    for i in range(len(labels) - 1, -1, -1):
        cluster = np.uint32(labels[np.uint64(i)])
        sizes[cluster] += 1
        first_rows[cluster] = i


@kernel
def find_means(
    x: Floats,  # n × p
    labels: Labels,  # n
    means: Floats,  # out: K × p
    sizes: Indices,  # out: K
    first_rows: Indices,  # out: K
) -> None:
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

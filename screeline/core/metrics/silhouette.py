"""Exact silhouette widths (Rousseeuw 1987) of many labelings, from one pass over the distances."""

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, Indices
from screeline.core.metrics.distance import EUCLIDEAN, GIVEN, distances, pack, prepare
from screeline.core.pca.gram import shrink_columns
from screeline.core.runtime.jit import kernel
from screeline.core.runtime.simd import WIDTH, aligned, load, splat, store
from screeline.core.runtime.threads import blocks, map_threads, one_blas_thread
from screeline.errors import InputError

_PAIRS_IN_A_JOB = 1 << 25


@one_blas_thread()
def silhouettes(x: ArrayLike, labelings: ArrayLike, metric: str = "euclidean") -> Floats:
    """The width of every row under every labeling: labelings × n.

    A row alone in its cluster has width 0, and so has every row of a labeling with one cluster.
    """
    space = prepare(x, metric)
    points = shrink_columns(space.points) if space.form == EUCLIDEAN else space.points
    n = len(points)
    clusters, bounds = _number_clusters(labelings, n)
    # Sorted by all their labels, neighbours mostly share every cluster, and their distances are added up only once.
    order = np.lexsort(clusters[::-1])
    sorted_clusters = clusters.T[order]
    run_ends = np.flatnonzero(np.append((sorted_clusters[1:] != sorted_clusters[:-1]).any(axis=1), True)) + 1
    run_clusters = np.ascontiguousarray(sorted_clusters[run_ends - 1])
    sizes, widths = np.bincount(clusters.ravel()), np.empty(clusters.shape)
    others = points if space.form == GIVEN else points[order]

    def fill(rows: slice) -> None:
        sums = aligned(len(sizes), WIDTH)
        _widths(
            pack(points[rows]), others, order, space.form, run_ends, run_clusters,
            clusters, bounds, sizes, rows.start, sums, widths,
        )  # fmt: skip

    packs = min(_PAIRS_IN_A_JOB // (WIDTH * n * (1 if space.form == GIVEN else points.shape[1])), n // (4 * WIDTH))
    map_threads(fill, blocks(n, WIDTH * max(1, packs)))
    return widths


def _number_clusters(labelings: ArrayLike, n: int) -> tuple[Indices, Indices]:
    """Number the clusters of all labelings in one sequence; labeling l owns bounds[l] to bounds[l + 1]."""
    try:
        given = np.atleast_2d(labelings)
    except ValueError:
        raise InputError(
            f"Each labeling needs one label for each of the {n} rows, but they differ in length."
        ) from None
    if given.ndim != 2 or given.shape[1] != n or not len(given):
        raise InputError(f"Each labeling needs one label for each of the {n} rows, but their shape is {given.shape}.")
    if given.dtype.kind == "f" and np.isnan(given).any():
        raise InputError("A label is NaN: every row needs a cluster.")
    if given.dtype.kind not in "iu" or given.min() < 0 or given.max() > n:
        given = np.stack([np.unique(labels, return_inverse=True)[1] for labels in given])
    bounds = np.append(0, np.cumsum(given.max(axis=1).astype(np.int64) + 1))
    return np.ascontiguousarray(given.astype(np.int64) + bounds[:-1, None]), bounds


@kernel
def _widths(
    packed: Floats,  # blocks × p × 32: the rows from `first_row`
    others: Floats,  # n × p, in `order`
    order: Indices,  # n
    form: int,
    run_ends: Indices,  # R runs of rows that share all their clusters
    run_clusters: Indices,  # R × L
    clusters: Indices,  # L × n, numbered through the labelings
    bounds: Indices,  # L + 1
    sizes: Indices,  # C, for all the clusters
    first_row: int,
    sums: Floats,  # work: C × 32
    widths: Floats,  # out: L × n, for these rows
) -> None:
    """For each block of rows, sum the distances to the rows of every cluster, then compare the means."""
    for b in range(len(packed)):
        block, start = packed[b], 0
        for c in range(len(sums)):
            store(sums, c * WIDTH, splat(0.0))
        for run in range(len(run_ends)):
            running = splat(0.0)
            for i in range(start, run_ends[run]):
                running += load(block, order[i] * WIDTH) if form == GIVEN else distances(block, others[i], form)
            start = run_ends[run]
            for labeling in range(len(clusters)):
                offset = run_clusters[run, labeling] * WIDTH
                store(sums, offset, load(sums, offset) + running)
        for lane in range(min(WIDTH, len(order) - first_row - b * WIDTH)):
            row = first_row + b * WIDTH + lane
            for labeling in range(len(clusters)):
                own, between = clusters[labeling, row], np.inf
                for c in range(bounds[labeling], bounds[labeling + 1]):
                    if c != own and sizes[c]:
                        between = min(between, sums[c, lane] / sizes[c])
                within = sums[own, lane] / (sizes[own] - 1)
                defined = sizes[own] > 1 and between < np.inf and max(within, between) > 0
                widths[labeling, row] = (between - within) / max(within, between) if defined else 0.0

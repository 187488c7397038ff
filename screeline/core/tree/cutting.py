"""Reading a linkage matrix: cuts, and the order of the leaves."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, Indices, Labels, as_count, as_matrix
from screeline.core.labels import by_size
from screeline.core.runtime.jit import kernel
from screeline.errors import InputError, SpecError


def cut(tree: ArrayLike, k: int) -> Labels:
    """Label each leaf with its cluster once the last k − 1 fusions are undone.

    Going by order, not height, gives exactly k clusters even with ties or inversions.
    """
    matrix = as_matrix(tree)
    n = len(matrix) + 1
    nodes = matrix[:, :2]
    if matrix.shape[1] != 4 or (np.sort(nodes, axis=None) != np.arange(2 * n - 2)).any():
        raise InputError("tree must be a linkage matrix, as core.linkage returns.")
    if (nodes.max(axis=1) >= np.arange(n, 2 * n - 1)).any():
        raise InputError("tree fuses a node before it is made.")
    if as_count("K", k) > n:
        raise SpecError(f"K = {k} is impossible: the tree has only {n} leaves.")
    return cuts(matrix, [k])[0]  # type: ignore[no-any-return]


def cuts(tree: Floats, ks: Sequence[int]) -> Labels:
    """`cut` for each K, unchecked: Ks × n."""
    n = len(tree) + 1
    starts = _node_starts(tree)
    # Undoing a fusion opens a gap in the row of leaves, where its right side starts.
    gaps = starts[tree[::-1, 1].astype(np.int64)]
    labelings = np.empty((len(ks), n), np.int32)
    for labels, k in zip(labelings, ks, strict=True):
        opens = np.zeros(n, np.int32)
        opens[gaps[: k - 1]] = 1
        labels[:] = by_size(opens.cumsum(dtype=np.int32)[starts[:n]], k)
    return labelings


def clusters_at(tree: Floats, height: float) -> int:
    """The K that a cut at this height gives: fusions stand until the first one above it."""
    return 1 + int((np.maximum.accumulate(tree[:, 2]) > height).sum())


def leaf_places(tree: Floats) -> Indices:
    """Each leaf's place in the dendrogram, from 0, with the left node of each fusion first."""
    return _node_starts(tree)[: len(tree) + 1]


def node_sums(tree: Floats, weights: Floats) -> Floats:
    """The total weight of the leaves under each fusion."""
    starts = _node_starts(tree)
    n = len(weights)
    running = np.append(0, np.cumsum(weights[starts[:n].argsort()]))
    sums: Floats = running[starts[n:] + tree[:, 3].astype(np.int64)] - running[starts[n:]]
    return sums


def _node_starts(tree: Floats) -> Indices:
    starts = np.zeros(2 * len(tree) + 1, np.int64)
    _place_nodes(tree, starts)
    return starts


@kernel
def _place_nodes(
    tree: Floats,  # (n − 1) × 4
    starts: Indices,  # out: 2n − 1, given as zeros
) -> None:
    n = len(tree) + 1
    for step in range(n - 2, -1, -1):
        left, right = int(tree[step, 0]), int(tree[step, 1])
        starts[left] = starts[n + step]
        starts[right] = starts[left] + (int(tree[left - n, 3]) if left >= n else 1)

"""Genie (Gagolewski, Bartoszuk and Cena 2016): single linkage that keeps the sizes of its clusters from drifting apart.

While the Gini index of the sizes is over a limit, only a smallest cluster may fuse. Stray rows then join a neighbour
early, instead of being left as the last clusters.
"""

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.metrics.distance import SQUARED, Space
from screeline.core.runtime.jit import kernel
from screeline.core.tree.building import linkage_of_fusions
from screeline.core.tree.spanning import spanning_tree


def genie_tree(x: Floats, most_gini: float) -> Floats:
    """A linkage matrix of a few thousand rows. Its heights need not rise, so it is cut by K."""
    n = len(x)
    edges = spanning_tree(Space(x, SQUARED))
    edges = edges[edges[:, 2].argsort(kind="stable")]
    edges[:, 2] = np.sqrt(edges[:, 2])
    steps = np.full(n - 1, -1)
    work = np.arange(n), np.ones(n, np.int64), np.zeros(n + 1, np.int64)
    _order_edges(edges[:, :2].astype(np.int64), most_gini, steps, *work)
    return linkage_of_fusions(edges[steps.argsort()])


@kernel
def _order_edges(
    edges: Indices, most_gini: float, steps: Indices, owners: Indices, sizes: Indices, tally: Indices
) -> None:
    """Find the step at which each edge of a spanning tree is used.

    edges: (n − 1) × 2, shortest first. steps: n − 1, written; it starts at −1. The rest are work: each row's cluster,
    starting as itself; each cluster's size, starting at 1; and the number of clusters of each size, n + 1 zeros.
    """
    n = len(owners)
    tally[1] = n
    smallest, largest, shortest, differences = 1, 1, 0, 0
    for step in range(n - 1):
        while not tally[smallest]:
            smallest += 1
        while steps[shortest] >= 0:
            shortest += 1
        edge = shortest
        if differences > most_gini * n * (n - step - 1):
            while steps[edge] >= 0 or min(sizes[owners[edges[edge, 0]]], sizes[owners[edges[edge, 1]]]) > smallest:
                edge += 1
        steps[edge] = step
        kept, gone = owners[edges[edge, 0]], owners[edges[edge, 1]]
        one, other = sizes[kept], sizes[gone]
        tally[one] -= 1
        tally[other] -= 1
        differences -= abs(one - other)
        for size in range(largest + 1):
            differences += tally[size] * (abs(size - one - other) - abs(size - one) - abs(size - other))
        sizes[kept] = one + other
        tally[one + other] += 1
        largest = max(largest, one + other)
        for row in range(n):
            owners[row] = kept if owners[row] == gone else owners[row]

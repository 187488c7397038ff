"""From rows to a linkage matrix."""

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, Indices, check_choice
from screeline.core.metrics.distance import EUCLIDEAN, GIVEN, SQUARED, Space, prepare
from screeline.core.pca.gram import shrink_columns
from screeline.core.runtime.jit import inlined, kernel
from screeline.core.runtime.memory import check_memory
from screeline.core.tree.centroids import centroid_tree
from screeline.core.tree.chain import RULES, chain_tree
from screeline.core.tree.spanning import spanning_tree
from screeline.errors import InputError, SpecError

CENTROID_LINKAGES = ("ward", "centroid")
_ROWS_PER_COLUMN_FOR_A_MATRIX = 32
_ROWS_THAT_ALWAYS_FIT = 2000


def linkage(x: ArrayLike, method: str, metric: str = "euclidean", weights: ArrayLike | None = None) -> Floats:
    """Fuse the n rows into one tree: an (n − 1) × 4 matrix of (node, node, height, leaves), as SciPy gives.

    With the metric "precomputed", x is the n × n dissimilarity matrix. A row of weight w counts as w equal rows.
    """
    check_choice("method", method, (*RULES, "centroid"))
    space = prepare(x, metric, min_rows=2)
    n = len(space.points)
    sizes = np.ones(n) if weights is None else np.array(weights, np.float64)
    if weights is not None and (sizes.shape != (n,) or not (np.isfinite(sizes) & (sizes > 0)).all()):
        raise InputError(f"weights must give each of the {n} rows a positive number.")
    # Only an average depends on more than the order of the distances, so the others leave the root for last.
    squared = space.form == EUCLIDEAN and method != "average"
    space = Space(space.points, SQUARED) if squared else space
    if method in CENTROID_LINKAGES and metric != "euclidean":
        raise SpecError(f"{method} linkage needs Euclidean distance, not {metric}. Use average or complete linkage.")
    tree = linkage_of_fusions(_fuse(space, method, sizes))
    if squared:
        tree[:, 2] = np.sqrt(tree[:, 2])
    return tree


def linkage_of_fusions(fusions: Floats) -> Floats:
    """The linkage matrix of n − 1 fusions, given in order as (row, row, height)."""
    tree = np.empty((len(fusions), 4))
    _name_nodes(fusions, np.arange(2 * len(fusions) + 1), tree)
    return tree


def _fuse(space: Space, method: str, weights: Floats) -> Floats:
    """The fusions as (row, row, height), in order. Single and Ward linkage use a matrix only where it is small beside
    the table, which is where computing distances again and again would cost most."""
    n, p = space.points.shape
    if method == "centroid":
        return centroid_tree(shrink_columns(space.points), weights, ward=False)
    if method in ("complete", "average") or (space.form != GIVEN and n <= _ROWS_PER_COLUMN_FOR_A_MATRIX * p):
        if n > _ROWS_THAT_ALWAYS_FIT:
            check_memory(f"{method} linkage of {n:,} rows", 8 * n * n, "Ward and single linkage need far less.")
        fusions = chain_tree(space, RULES[method], weights)
    elif method == "single":
        fusions = spanning_tree(space)
    else:
        fusions = centroid_tree(space.points, weights, ward=True)
        fusions[:, 2] = np.maximum.accumulate(fusions[:, 2])  # rounding could make a tie look like an inversion
    return fusions[fusions[:, 2].argsort(kind="stable")]


@inlined
def _root(parents: Indices, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _name_nodes(
    fusions: Floats,  # (n − 1) × 3
    parents: Indices,  # work: 2n − 1, given as 0 to 2n − 2
    tree: Floats,  # out: (n − 1) × 4
) -> None:
    """A fusion names each side by one of its rows; the tree names it by its node."""
    n = len(tree) + 1
    for step in range(n - 1):
        one, other = _root(parents, int(fusions[step, 0])), _root(parents, int(fusions[step, 1]))
        parents[one] = parents[other] = n + step
        leaves = (tree[one - n, 3] if one >= n else 1.0) + (tree[other - n, 3] if other >= n else 1.0)
        tree[step, 0], tree[step, 1] = min(one, other), max(one, other)
        tree[step, 2], tree[step, 3] = fusions[step, 2], leaves

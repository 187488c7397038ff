"""Slow, plain twins of the kernels."""

from itertools import combinations

import numpy as np
from hypothesis import strategies as st


def tables(min_rows=2, max_rows=80, max_columns=12):
    """Random tables with no ties, of any shape."""
    shapes = st.tuples(st.integers(min_rows, max_rows), st.integers(1, max_columns), st.integers(0, 2**32))
    return shapes.map(lambda drawn: np.random.default_rng(drawn[2]).normal(size=drawn[:2]))


def standardised(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def distances(x, metric="euclidean"):
    if metric == "correlation":
        return 1 - np.corrcoef(x)
    if metric == "cosine":
        unit = x / np.linalg.norm(x, axis=1, keepdims=True)
        return 1 - unit @ unit.T
    return np.linalg.norm(x[:, None] - x[None], ord=1 if metric == "manhattan" else 2, axis=2)


def wcss(x, labels):
    return sum(((x[labels == c] - x[labels == c].mean(axis=0)) ** 2).sum() for c in np.unique(labels))


def best_single_move(x, labels):
    """The lowest WCSS that moving one row can give."""
    lowest = np.inf
    for row, cluster in np.ndindex(len(x), labels.max() + 1):
        moved = labels.copy()
        moved[row] = cluster
        if cluster != labels[row] and (moved == labels[row]).any():
            lowest = min(lowest, wcss(x, moved))
    return lowest


def dissimilarity(x, d, one, other, method):
    """Between two lists of rows, by the linkage's definition."""
    if method in ("ward", "centroid"):
        gap = np.linalg.norm(x[one].mean(axis=0) - x[other].mean(axis=0))
        return gap * np.sqrt(2 / (1 / len(one) + 1 / len(other))) if method == "ward" else gap
    return {"single": np.min, "complete": np.max, "average": np.mean}[method](d[np.ix_(one, other)])


def fusions_are_greedy(x, tree, method, metric="euclidean"):
    """Whether each fusion joins a closest pair at its true height. With ties, several trees pass."""
    d, clusters = distances(x, metric), {row: [row] for row in range(len(x))}
    for node, (left, right, height, size) in enumerate(tree, len(x)):
        least = min(dissimilarity(x, d, *pair, method) for pair in combinations(clusters.values(), 2))
        one, other = clusters.pop(int(left)), clusters.pop(int(right))
        clusters[node] = one + other
        if not np.allclose([least, dissimilarity(x, d, one, other, method)], height) or size != len(one + other):
            return False
    return True


def silhouettes(d, labels):
    widths = np.zeros(len(d))
    for row, own in enumerate(labels):
        if (labels == own).sum() > 1:
            within = d[row, labels == own].sum() / ((labels == own).sum() - 1)
            between = min(d[row, labels == other].mean() for other in set(labels) - {own})
            widths[row] = (between - within) / max(between, within)
    return widths

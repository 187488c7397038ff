"""Seeded tables whose structure is known."""

import numpy as np

SHAPES = (
    "gaussian", "correlated", "uniform", "skewed", "heavy-tailed", "likert", "zero-inflated", "counts", "repeated",
)  # fmt: skip


def correlated(rows, columns, rng):
    """Standard normal columns that share up to three factors."""
    loadings = rng.normal(size=(rng.integers(1, 4), columns)) * rng.uniform(0.4, 1.5)
    if rng.random() < 0.5:
        loadings[0] = 1.3 * np.abs(loadings[0]).mean()
    x = rng.normal(size=(rows, len(loadings))) @ loadings + rng.normal(size=(rows, columns))
    return x / np.sqrt(1 + (loadings**2).sum(axis=0))


def without_clusters(shape, rows, columns, rng):
    """Each shape comes in several kinds, and most with or without correlation."""
    size, kind = (rows, columns), rng.random() < 0.5
    is_correlated = shape == "correlated" or (shape != "gaussian" and rng.random() < 0.5)
    normal = correlated(*size, rng) if is_correlated else rng.normal(size=size)
    match shape:
        case "uniform":
            return rng.random(size)
        case "skewed":
            return np.exp(normal * rng.uniform(0.5, 1.2)) if kind else rng.exponential(size=size)
        case "heavy-tailed":
            return normal / np.sqrt(rng.chisquare(3, (rows, 1) if kind else size) / 3)
        case "likert":
            ratings = np.clip(np.round(3 + rng.uniform(-0.7, 0.7, columns) + 1.1 * normal), 1, 5)
            return ratings if kind or is_correlated else rng.integers(1, 6, size).astype(float)
        case "zero-inflated":
            return np.exp(normal * rng.uniform(0.4, 1)) * (rng.random(size) > rng.uniform(0.2, 0.7))
        case "counts":
            return rng.poisson(rng.choice([0.7, 2, 6]) * np.exp(0.5 * normal * kind)).astype(float)
        case "repeated":
            distinct = max(rows // 5, 25)
            return normal[rng.integers(distinct, size=5 * distinct)]
    return normal


def with_clusters(k, rows, columns, rng, *, unequal=False, outliers=0, nearest=9):
    """Unit Gaussians, the nearest two `nearest` apart, and their labels. The outliers come first, labelled −1."""
    while True:
        centres = rng.normal(size=(k, columns))
        apart = np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(k, 1)]
        if apart.max() < 5 * apart.min():
            break
    shares = np.geomspace(1, 5 if unequal else 1, k)
    labels = rng.permutation(np.arange(k).repeat(np.round(rows * shares / shares.sum()).astype(int)))
    x = nearest / apart.min() * centres[labels] + rng.normal(size=(len(labels), columns))
    directions = rng.normal(size=(outliers, columns))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    x[:outliers], labels[:outliers] = x.mean(axis=0) + 4 * np.sqrt(x.var(axis=0).sum()) * directions, -1
    return x, labels


def with_rank(rank, rows, columns, rng, *, first=1.0):
    """`first` multiplies the first factor."""
    loadings = rng.normal(size=(rank, columns))
    loadings[:1] *= first
    return rng.normal(size=(rows, rank)) @ loadings + 0.5 * rng.normal(size=(rows, columns))


def with_gaps(x, share, rng):
    """Cells hidden at random, but never a whole row."""
    hidden = rng.random(x.shape) < share
    hidden[hidden.all(axis=1), 0] = False
    return np.where(hidden, np.nan, x)


def rings(rows, rng, *, noise=0.08):
    """Two linked rings in three columns, and their labels."""
    labels, angles = np.arange(rows) % 2, rng.uniform(0, 2 * np.pi, rows)
    x = np.column_stack([np.cos(angles) + labels, np.sin(angles) * labels, np.sin(angles) * (1 - labels)])
    return x + noise * rng.normal(size=x.shape), labels


def lattice(side, rows, rng, *, nearest=7):
    """side² unit Gaussians on a square grid, and their labels."""
    labels = np.arange(rows) % side**2
    return nearest * np.column_stack(np.divmod(labels, side)) + rng.normal(size=(rows, 2)), labels

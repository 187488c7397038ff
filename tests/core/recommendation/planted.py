"""Seeded tables whose structure is known."""

import numpy as np

SHAPES = ("gaussian", "correlated", "uniform", "lognormal", "exponential")


def without_clusters(shape, rows, columns, rng):
    normal = rng.normal(size=(rows, columns))
    return {
        "gaussian": normal,
        "correlated": 0.6 * normal + 0.8 * rng.normal(size=(rows, 1)),
        "uniform": rng.random((rows, columns)),
        "lognormal": np.exp(normal),
        "exponential": rng.exponential(size=(rows, columns)),
    }[shape]


def with_clusters(k, rows, columns, rng, *, unequal=False, outliers=0):
    """Unit Gaussians, the nearest two 9 apart, and their labels. The outliers come first, labelled −1."""
    while True:
        centres = rng.normal(size=(k, columns))
        apart = np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(k, 1)]
        if apart.max() < 5 * apart.min():
            break
    shares = np.geomspace(1, 5 if unequal else 1, k)
    labels = rng.permutation(np.arange(k).repeat(np.round(rows * shares / shares.sum()).astype(int)))
    x = 9 / apart.min() * centres[labels] + rng.normal(size=(len(labels), columns))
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

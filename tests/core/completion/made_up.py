"""Tables whose structure is known."""

import numpy as np


def correlated(rows, columns, seed, rank=2, noise=0.5):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns)) + noise * rng.normal(size=(rows, columns))


def clustered(rows, columns, clusters, seed):
    """Unit Gaussians whose centres differ by at least 10 in every column, and their labels."""
    rng = np.random.default_rng(seed)
    centres = 10.0 * np.column_stack([rng.permutation(clusters) for _ in range(columns)])
    labels = rng.integers(clusters, size=rows)
    return centres[labels] + rng.normal(size=(rows, columns)), labels


def hidden(x, share, seed):
    """A copy with about that share of its cells hidden, and no row left empty."""
    gaps = np.random.default_rng(seed).random(x.shape) < share
    gaps[gaps.all(axis=1), 0] = False
    return np.where(gaps, np.nan, x)

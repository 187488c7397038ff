"""Naive twins of the low-rank methods, and tables to try them on."""

import numpy as np
import polars as pl

from screeline.core.completion.masks import hide


def naive_hard(x, rank):
    gaps = np.isnan(x)
    filled = np.where(gaps, np.nanmean(x, axis=0), x)
    first = previous = np.mean(x[~gaps] ** 2)
    for iteration in range(1, 101):
        u, d, vt = np.linalg.svd(filled, full_matrices=False)
        fitted = u[:, :rank] * d[:rank] @ vt[:rank]
        filled[gaps] = fitted[gaps]
        mss = np.mean((x - fitted)[~gaps] ** 2)
        if (previous - mss) / first <= 1e-7:
            return filled, iteration, mss
        previous = mss
    return filled, 100, mss


def naive_step(filled, method, rank, penalty):
    """The model's fit of every cell: one step of soft-impute, or of regularised iterative PCA."""
    n, p = filled.shape
    center = filled.mean(axis=0) if method == "regularized" else 0
    u, d, vt = np.linalg.svd(filled - center, full_matrices=False)
    if method == "soft":
        shrunk = np.maximum(d[:rank] - penalty, 0)
    else:
        noise = n * p / min(p, n - 1) * np.sum(d[rank:] ** 2) / ((n - 1 - rank) * (p - rank))
        shrunk = d[:rank] - min(penalty * noise, d[rank] ** 2) / d[:rank]
    return center + u[:, :rank] * shrunk @ vt[:rank]


def with_gaps(n, p, seed=0, fraction=0.15):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) + 0.5 * rng.normal(size=(n, p)) + rng.normal(size=p)
    return np.where(hide(np.ones((n, p), bool), fraction, rng), np.nan, x)


def standardised(path):
    x = pl.read_csv(path, infer_schema_length=None).select(pl.selectors.numeric()).to_numpy().astype(float)
    return np.ascontiguousarray((x - x.mean(axis=0)) / x.std(axis=0))

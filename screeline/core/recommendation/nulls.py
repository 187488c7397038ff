"""Tables with no clusters, and how much tighter a clustering is than K-means on them.

A null table has independent coordinates, each drawn from the one-peaked distribution that best fits a component's
scores. It keeps their skew and tails, which a Gaussian null would mistake for clusters.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.kmeans import kmeans
from screeline.core.metrics.indices import cluster_means, offsets_of
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_workers

_STARTS = 2
_MOST_ROWS = 400
_TAILS = np.array([0.5, 0.01, -0.3, -0.6])


def null_comparison(scores: Floats, labelings: Sequence[Labels], most: int, nulls: int, seed: int) -> Floats:
    """`null_z` on a sample of the rows, for any labelings; NaN for one that has 1 or over `most` clusters there."""
    rows = sample(generator(seed, "null rows"), len(scores), _MOST_ROWS)
    dense = [np.unique(labels[rows], return_inverse=True)[1].astype(np.int32) for labels in labelings]
    testable = [index for index, labels in enumerate(dense) if 0 < labels.max() < min(most, len(rows) // 2)]
    z = np.full(len(labelings), np.nan)
    if testable and np.ptp(scores[rows, 0]) > 0:
        z[testable] = null_z(scores[rows], [dense[index] for index in testable], nulls, seed)
    return z


def null_z(scores: Floats, labelings: Sequence[Labels], nulls: int, seed: int) -> Floats:
    """For each labeling (1 < K < n, no cluster empty), how far log(WCSS / TSS) lies below the nulls', in their SDs."""
    centred = scores - scores.mean(axis=0)
    centred /= np.abs(centred).max()
    ks = [int(labels.max()) + 1 for labels in labelings]
    means = cluster_means(centred, labelings, offsets_of(ks))
    between = np.add.reduceat(means.sizes * (means.means**2).sum(axis=1), means.offsets[:-1])
    observed = np.log(np.maximum(1 - between / (centred**2).sum(), 1e-12))
    distinct = sorted(set(ks))
    weights = np.array([unimodal_weights(column) for column in centred.T])
    drawn = np.array(map_workers(partial(_null_tightness, weights, len(scores), distinct, seed), range(nulls)))
    drawn = drawn[:, np.searchsorted(distinct, ks)]
    z: Floats = (drawn.mean(axis=0) - observed) / np.maximum(drawn.std(axis=0, ddof=1), 1e-6)
    return z


def unimodal_weights(values: Floats) -> Floats:
    """Weights on `shapes` whose sum fits the quantiles of the values.

    Each shape has a convex slope and no weight is negative, so the sum's slope is convex: its density has one peak.
    """
    basis = shapes((np.arange(len(values)) + 0.5) / len(values))
    basis -= basis.mean(axis=0)
    gram, pull = basis.T @ basis, basis.T @ np.sort(values)
    used = np.ones(len(pull), bool)
    while True:
        weights = np.zeros(len(pull))
        weights[used] = np.linalg.lstsq(gram[used][:, used], pull[used], rcond=None)[0]
        if weights.min() >= 0 or used.sum() == 1:
            return np.maximum(weights, 0)
        used[(weights * np.sqrt(gram.diagonal())).argmin()] = False


def shapes(shares: Floats) -> Floats:
    """Quantile functions, on a new last axis: the uniform's, and lower and upper tails from light to heavy."""
    u = shares[..., None]
    return np.concatenate([u, u**_TAILS / _TAILS, -((1 - u) ** _TAILS) / _TAILS], axis=-1)


def _null_tightness(weights: Floats, rows: int, ks: list[int], seed: int, null: int) -> Floats:
    rng = generator(seed, "null", null)
    grid = np.linspace(0.5 / rows, 1 - 0.5 / rows, 2 * rows)
    quantiles = weights @ shapes(grid).T
    places = rng.uniform(0, len(grid) - 1, (len(weights), rows))
    x = np.column_stack([np.interp(at, np.arange(len(grid)), q) for at, q in zip(places, quantiles, strict=True)])
    x -= x.mean(axis=0)
    wcss = [partition.wcss for partition in kmeans(x, ks, _STARTS, int(rng.integers(2**31)))]
    tightness: Floats = np.log(np.maximum(wcss / (x**2).sum(), 1e-12))
    return tightness

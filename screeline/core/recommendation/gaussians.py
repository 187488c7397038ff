"""A Gaussian for each cluster of many labelings, and how much better than a single one they fit the rows."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.metrics.indices import cluster_means
from screeline.core.recommendation.mixture import LEAST_VARIANCE, linear_rules, normalise, price

_SHRUNKEN_COST = 0.5  # a covariance that is pulled towards the shared one spends only part of its parameters


@dataclass(frozen=True)
class Gaussians:
    """The moments of C clusters in q coordinates. Those of labeling l run from `offsets[l]` to `offsets[l + 1]`."""

    offsets: Indices
    sizes: Indices  # C
    means: Floats  # C × q
    scatters: Floats  # C × q × q: sums of squares and products about the mean

    @property
    def owners(self) -> Indices:
        """The labeling that each cluster belongs to."""
        return np.arange(len(self.offsets) - 1).repeat(np.diff(self.offsets))

    def total(self, values: Floats) -> Floats:
        """For each labeling, the sum over its clusters."""
        return np.asarray(np.add.reduceat(values, self.offsets[:-1]))

    @property
    def shares(self) -> Floats:
        """Of the rows, in each cluster; a trace for an empty one."""
        return np.asarray(np.maximum(self.sizes / self.sizes[: self.offsets[1]].sum(), 1e-12))

    @property
    def entropy(self) -> Floats:
        """Of the sizes of each labeling's clusters."""
        return -self.total(self.shares * np.log(self.shares))


def fit_gaussians(x: Floats, labelings: Labels, offsets: Indices) -> Gaussians:
    """Of every cluster of every labeling of the n × q rows."""
    width = x.shape[1]
    first, second = np.triu_indices(width)
    found = cluster_means(np.ascontiguousarray(np.hstack([x, x[:, first] * x[:, second]])), list(labelings), offsets)
    means = found.means[:, :width]
    products = np.empty((len(means), width, width))
    products[:, first, second] = products[:, second, first] = found.means[:, width:]
    scatters = found.sizes[:, None, None] * (products - means[:, :, None] * means[:, None])
    return Gaussians(offsets, found.sizes, means, scatters)


def evidence(x: Floats, labelings: Labels, gaussians: Gaussians) -> Floats:
    """Each labeling's log likelihood over that of one Gaussian, less the BIC's price for its parameters.

    It is the better of two models: one covariance for all clusters, or one for each. The rows are centred.
    """
    (n, width), offsets = x.shape, gaussians.offsets
    floor = LEAST_VARIANCE * np.diag(x.var(axis=0))
    shared = gaussians.total(gaussians.scatters) / n + floor
    single = _log_volume(x.T @ x / n + floor) - gaussians.entropy
    cost = price(np.diff(offsets), n, width)

    rules = linear_rules(gaussians.shares, gaussians.means, np.linalg.inv(shared), offsets)
    odds = rules.astype(np.float32) @ np.vstack([x.T, np.ones(n)], dtype=np.float32)
    labelled = np.take_along_axis(odds, labelings + offsets[:-1, None], axis=0).mean(axis=1, dtype=np.float64)
    overlap = normalise(odds, offsets) - labelled  # what the rows gain from the components that are not their own
    with_one = n * (single - _log_volume(shared) + overlap) - cost

    prior_rows = width + 2
    own = (gaussians.scatters + prior_rows * shared[gaussians.owners]) / (gaussians.sizes + prior_rows)[:, None, None]
    volume = gaussians.total(gaussians.shares * _log_volume(own + floor))
    with_each = n * (single - volume) - _SHRUNKEN_COST * cost * (width + 2) / 2
    return np.asarray(np.maximum(with_one, with_each))


def _log_volume(covariances: Floats) -> Floats:
    return np.asarray(np.linalg.slogdet(covariances)[1] / 2)

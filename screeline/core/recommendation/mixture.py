"""Mixtures of Gaussians that share one covariance. They find groups that differ across the main direction of a table.

The rows are whitened first, and then the shared covariance follows from the means alone, so a step of EM is two
products. Many mixtures take their steps together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from screeline.core.arrays import Array, Floats, Indices, Labels
from screeline.core.metrics.indices import offsets_of

_MOST_STEPS = 20
_SETTLED = 1e-4  # the gain in log likelihood for each row, in a step
LEAST_VARIANCE = 1e-3  # of each coordinate's own
_LEAST_EXPONENT = -40.0  # numbers under its power are slow


@dataclass(frozen=True)
class Mixture:
    """A row goes with the component for which `slopes @ row + intercepts` is highest."""

    slopes: Floats  # K × q
    intercepts: Floats  # K
    gain: float  # the log likelihood of the fitted rows over that under one Gaussian, less the price

    def labels(self, x: Floats) -> Labels:
        """The likeliest component of each row."""
        return np.asarray((x @ self.slopes.T + self.intercepts).argmax(axis=1), np.int32)


def whitener(x: Floats, blur: Floats) -> Floats:
    """The q × q matrix that gives centred rows a covariance of 1, once `blur` and a trace more are added to theirs."""
    covariance = x.T @ x / len(x)
    covariance += blur + LEAST_VARIANCE * np.diag(covariance.diagonal())
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).T)


def fit_mixtures(x: Floats, blur: Floats, starts: Sequence[Labels]) -> list[Mixture]:
    """One mixture from each labeling of the centred n × q rows. Every component is at least as wide as `blur`."""
    whiten = whitener(x, blur)
    padded = np.column_stack([x @ whiten, np.ones(len(x))]).astype(np.float32)
    offsets = offsets_of([int(labels.max()) + 1 for labels in starts])
    shares = np.zeros((offsets[-1], len(x)), np.float32)
    shares[np.array(starts) + offsets[:-1, None], np.arange(len(x))] = 1
    likelihoods = np.full(len(starts), -np.inf)
    for _ in range(_MOST_STEPS):
        sums = (shares @ padded).astype(np.float64)
        sizes = sums[:, -1] + 1e-9
        weights, means = sizes / len(x), sums[:, :-1] / sizes[:, None]
        between = np.add.reduceat(weights[:, None, None] * means[:, :, None] * means[:, None], offsets[:-1])
        within = np.eye(x.shape[1]) - between
        precisions = np.asarray(np.linalg.inv(within), np.float64)
        rules = linear_rules(weights, means, precisions, offsets)
        shares = rules.astype(np.float32) @ padded.T
        earlier = likelihoods
        likelihoods = (
            normalise(shares, offsets) - (np.linalg.slogdet(within)[1] + precisions.trace(axis1=1, axis2=2)) / 2
        )
        if (likelihoods - earlier).max() < _SETTLED:
            break
    gains = len(x) * (likelihoods + x.shape[1] / 2) - price(np.diff(offsets), *x.shape)
    parts = np.split(rules, offsets[1:-1])
    return [Mixture(part[:, :-1] @ whiten.T, part[:, -1], gain) for part, gain in zip(parts, gains, strict=True)]


def price(ks: Indices, rows: int, width: int) -> Floats:
    """What the BIC takes from the log likelihood, for the means and weights that K components have over one."""
    return np.asarray((ks - 1) * (width + 1) * np.log(rows) / 2)


def linear_rules(weights: Floats, means: Floats, precisions: Floats, offsets: Indices) -> Floats:
    """For C components of L mixtures, the slopes and then the intercept of each one's log odds: C × (q + 1)."""
    slopes = np.einsum("cij,cj->ci", precisions.repeat(np.diff(offsets), axis=0), means)
    return np.column_stack([slopes, np.log(weights) - (slopes * means).sum(axis=1) / 2])


def normalise(odds: Array, offsets: Indices) -> Floats:
    """Turn C × n log odds into shares, in place, and return each mixture's mean log of the total."""
    totals = np.empty(len(offsets) - 1)
    for mixture, own in enumerate(odds[start:stop] for start, stop in pairwise(offsets)):
        highest = own.max(axis=0)
        own -= highest
        np.exp(np.maximum(own, _LEAST_EXPONENT, out=own), out=own)
        total = own.sum(axis=0)
        own /= total
        totals[mixture] = (highest + np.log(total)).sum(dtype=np.float64) / len(total)
    return totals

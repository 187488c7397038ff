"""Mixtures of Gaussians on standardised columns, fitted by EM with the gaps as unknowns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.ensemble.conditioning import condition_mixtures
from screeline.core.runtime.threads import blocks

_BLOCK_CELLS = 1 << 16  # of the slopes, so that they stay in the cache
_SETTLED = 2e-3  # gain in log likelihood for each row
_LEAST_VARIANCE = 1e-7
_THIN = 0.8  # share of gaps


@dataclass(frozen=True)
class Expectation:
    """What one E step yields."""

    shares: Floats  # n × K
    log_likelihood: Floats  # each mixture's log likelihood, less a constant
    moments: Floats  # K × (p + 1) × (p + 1), lower triangles
    first: Floats  # n × p
    second: Floats


@dataclass(frozen=True)
class Mixtures:
    """Several mixtures, which predict by their average. Their K components are stacked."""

    starts: Indices  # mixture i has the components from starts[i] to starts[i + 1]
    weights: Floats  # K
    means: Floats  # K × p
    covariances: Floats  # K × p × p
    freedom: float = 0.0  # degrees of freedom of the components' t tails; 0 for Gaussian ones

    @cached_property
    def precisions(self) -> Floats:
        """As a product of roots: with dependent columns, a plain inverse is not positive definite after rounding."""
        roots = np.linalg.inv(np.linalg.cholesky(self.covariances))
        return np.ascontiguousarray(roots.transpose(0, 2, 1) @ roots, dtype=np.float64)

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        """The map from (x, 1) to every component's P (x − mean), and the constants of their log densities."""
        linear = np.concatenate([self.precisions, -self.means[:, None, :] @ self.precisions], axis=1)
        constants = np.log(self.weights) - np.linalg.slogdet(self.covariances)[1] / 2
        return linear.transpose(1, 0, 2).reshape(linear.shape[1], -1), constants

    def expect(self, x: Floats, *, learn: bool) -> Expectation:
        """Condition every component on each row, and gather either what the M step or what a fill needs."""
        (size, width), (linear, constants) = self.means.shape, self._terms
        missing = np.isnan(x)
        padded = np.ones((len(x), width + 1))
        padded[:, :width] = np.where(missing, 0, x)
        most, largest = int(missing.sum(axis=1).max(initial=0)), int(np.diff(self.starts).max())
        shares, log_likelihood = np.empty((len(x), size)), np.zeros(len(self.starts) - 1)
        moments = np.zeros((size if learn else 0, width + 1, width + 1))
        first, second = np.zeros((2, len(x), 0 if learn else width))
        work = np.empty(width + 1, np.int64), np.empty(width + 1), np.empty((largest + 1, most, most))
        model = self.means, self.precisions, constants, self.starts, self.freedom
        steps, distances = np.empty((largest, most)), np.empty(largest)
        for rows in blocks(len(x), max(64, _BLOCK_CELLS // (size * width))):
            slopes = (padded[rows] @ linear).reshape(-1, size, width)
            out = shares[rows], log_likelihood, moments, first[rows], second[rows]
            condition_mixtures(x[rows], slopes, *model, *out, *work, steps, distances)
        return Expectation(shares, log_likelihood, moments, first, second)

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of each gap of x, in row order."""
        found, missing, members = self.expect(x, learn=False), np.isnan(x), len(self.starts) - 1
        mean = found.first[missing] / members
        return mean, np.maximum(found.second[missing] / members - mean**2, 0)

    def means_given_rest(self, x: Floats, components: Indices, columns: slice) -> Floats:
        """What each full row's component expects in some columns, from the row's other cells."""
        expected = x[:, columns].copy()
        for k in np.unique(components):
            rows, precision = components == k, self.precisions[k]
            expected[rows] -= (x[rows] - self.means[k]) @ np.linalg.solve(
                precision[columns, columns], precision[columns]
            ).T
        return expected

    def member(self, index: int) -> "Mixtures":
        """One of the mixtures alone."""
        start, stop = self.starts[index : index + 2]
        parts = {name: getattr(self, name)[start:stop] for name in ("weights", "means", "covariances")}
        return replace(self, starts=np.array([0, stop - start]), **parts)


def joined(parts: Sequence[Mixtures]) -> Mixtures:
    """All the mixtures of several sets."""
    sizes = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
    stacks = zip(*((part.weights, part.means, part.covariances) for part in parts), strict=True)
    weights, means, covariances = map(np.concatenate, stacks)
    return Mixtures(np.cumsum(sizes), weights, means, covariances, parts[0].freedom)


def fit_gaussians(
    x: Floats, ridges: Iterable[float], iterations: int, least_gain: float = _SETTLED
) -> Iterator[Mixtures]:
    """A Gaussian for each ridge, the number of uncorrelated rows that its prior is worth. Each starts from the last."""
    (n, width), missing, zeroed = x.shape, np.isnan(x), np.nan_to_num(x)
    means, products = np.zeros((1, width)), (zeroed.T @ zeroed + np.diag(missing.sum(axis=0)))[None]
    thin = missing.mean(axis=0) > _THIN
    for ridge in ridges:
        log_likelihood, settled = -np.inf, not missing.any()
        for iteration in range(iterations + 1):
            model = Mixtures(np.arange(2), np.ones(1), means, (products + ridge * np.eye(width)) / (n + ridge))
            if settled or iteration == iterations:
                break
            found = model.expect(x, learn=True)
            settled, log_likelihood = (
                abs(found.log_likelihood[0] - log_likelihood) < least_gain * n,
                found.log_likelihood[0],
            )
            _, means, products = _scatter(found.moments)
            if iteration < 3 and 0 < thin.sum() <= width / 2:
                _regress_thin_columns(x, thin, model, ridge, means[0], products[0])
        yield model


def _regress_thin_columns(x: Floats, thin: Mask, model: Mixtures, ridge: float, mean: Floats, products: Floats) -> None:
    """Set the moments of rarely observed columns from their own rows: EM would take thousands of steps to get there."""
    rows = x[~np.isnan(x[:, thin]).all(axis=1)]
    filled = rows.copy()
    filled[np.isnan(rows)] = model.predict(rows)[0]
    known, targets = filled[:, ~thin] - mean[~thin], np.flatnonzero(thin)
    slopes, noise = np.zeros((len(mean), known.shape[1])), np.zeros(len(mean))
    slopes[~thin] = np.eye(known.shape[1])
    for column in targets:
        seen = ~np.isnan(rows[:, column])
        values, inputs = rows[seen, column], known[seen]
        penalty, centred = ridge + known.shape[1] / len(values), inputs - inputs.mean(axis=0)
        slopes[column] = np.linalg.solve(centred.T @ centred + penalty * np.eye(known.shape[1]), centred.T @ values)
        residuals = values - inputs @ slopes[column]
        mean[column], noise[column] = residuals.mean(), (residuals.var() * len(values) + 1) / (len(values) + 1)
    products[:] = slopes @ products[np.ix_(~thin, ~thin)] @ slopes.T + np.diag(noise * len(x))


@dataclass(frozen=True)
class Training:
    """How mixtures are fitted. Each covariance is shrunk towards a target, which counts as some extra rows."""

    iterations: int
    prior_rows: float  # for each column
    global_share: float  # of the target: this much of the whole table's covariance,
    pooled_share: float  # and this much of the covariance within the mixture's components
    freedom: float
    scattered: bool  # start from rows that lie far apart, to find every cluster; else at random, to differ


def fit_mixtures(
    x: Floats, gaussian: Mixtures, sizes: Sequence[int], training: Training, rng: np.random.Generator
) -> Mixtures:
    """A mixture of each size, from a random start of its own. `gaussian` is the single Gaussian of x."""
    (n, width), starts = x.shape, np.cumsum([0, *sizes])
    padded = np.column_stack([x, np.ones(n)])
    missing, variances = np.isnan(padded), np.zeros_like(padded)
    padded[missing], variances[missing] = gaussian.predict(x)
    uncertainty = np.diag(variances.mean(axis=0))
    moments = np.zeros((starts[-1], width + 1, width + 1))
    for start, size in zip(starts, sizes, strict=False):
        labels = _partition(padded[:, :width], size, training.scattered, rng)
        ordered, ends = padded[labels.argsort(kind="stable")], np.bincount(labels, minlength=size).cumsum()
        for k, rows in enumerate(np.split(ordered, ends[:-1]), start):
            moments[k] = rows.T @ rows + len(rows) * uncertainty
    prior = 1 + training.prior_rows * width
    floor = training.global_share * gaussian.covariances + _LEAST_VARIANCE * np.eye(width)
    for iteration in range(training.iterations + 1):
        counts, means, products = _scatter(moments)
        targets = floor + training.pooled_share / n * np.add.reduceat(products, starts[:-1])
        covariances = (products + prior * np.repeat(targets, sizes, axis=0)) / (counts[:, None, None] + prior)
        model = Mixtures(starts, (counts + 0.1) / n, means, covariances, training.freedom)
        if iteration < training.iterations:
            moments = model.expect(x, learn=True).moments
    return model


def _partition(filled: Floats, size: int, scattered: bool, rng: np.random.Generator) -> Indices:
    """Give each row to the nearest of some rows, which are either spread apart or random under random weights."""
    if not scattered:
        centres = filled[rng.permutation(len(filled))[:size]]
        weighted = centres * rng.exponential(size=filled.shape[1])
        labels: Indices = ((centres * weighted).sum(axis=1) - 2 * filled @ weighted.T).argmin(axis=1)
        return labels
    squares, nearest = (filled**2).sum(axis=1), np.full(len(filled), 1e300 / len(filled))
    labels = np.zeros(len(filled), np.int64)
    for label in range(size):  # greedy k-means++
        tries = np.searchsorted(nearest.cumsum(), rng.random(4) * nearest.sum()).clip(max=len(filled) - 1)
        distances = (squares[tries, None] - 2 * filled[tries] @ filled.T + squares).clip(0, nearest)
        best = distances[distances.sum(axis=1).argmin()]
        labels[best < nearest], nearest = label, best
    return labels


def _scatter(moments: Floats) -> tuple[Floats, Floats, Floats]:
    """Each component's count of rows, its mean, and its sums of squares and products about that mean."""
    counts = moments[:, -1, -1] + 1e-9
    means = moments[:, -1, :-1] / counts[:, None]
    lower = moments[:, :-1, :-1] - means[:, :, None] * moments[:, -1:, :-1]
    return counts, means, np.where(np.tri(means.shape[1], dtype=bool), lower, lower.transpose(0, 2, 1))

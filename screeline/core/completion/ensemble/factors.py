"""Linear models of a row: center + loadings × scores + noise, with standard normal scores. They suit many columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.ensemble.conditioning import condition_factors
from screeline.core.completion.ensemble.mixtures import Mixtures
from screeline.core.completion.lowrank.blocks import leading_axes
from screeline.core.completion.lowrank.fitting import LowRankFit
from screeline.core.runtime.threads import blocks, map_threads

_BLOCK_CELLS = 1 << 17
_NOISE_PRIOR_ROWS = 4.0
_LEAST_NOISE = 1e-6
_SPARE_FACTORS = 2


@dataclass(frozen=True)
class Factors:
    """A factor model. With no factors it fills with its centre."""

    center: Floats  # p
    loadings: Floats  # p × r
    noise: Floats  # p standard deviations

    @cached_property
    def _whitened(self) -> tuple[Floats, Floats]:
        loadings = np.ascontiguousarray(self.loadings / self.noise[:, None])
        return loadings, loadings.T @ loadings + np.eye(loadings.shape[1])

    def posterior(self, x: Floats, *, variances: bool = False) -> tuple[Floats, Floats, Floats]:
        """Each row's expected scores, a root of their covariance, and if asked the variance that they give each gap."""
        loadings, complete = self._whitened
        whitened = (x - self.center) / self.noise
        scores = np.where(np.isnan(x), 0, whitened) @ loadings
        roots, passed = np.zeros((len(x), *complete.shape)), np.zeros((len(x) if variances else 0, x.shape[1]))
        condition_factors(whitened, loadings, complete, scores, roots, passed, np.empty_like(complete))
        return scores, roots, passed

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of each gap of x, in row order."""
        (scores, _, passed), missing = self.posterior(x, variances=True), np.isnan(x)
        return (scores @ self.loadings.T + self.center)[missing], ((passed + 1) * self.noise**2)[missing]

    def means_given_rest(self, x: Floats, components: Indices, columns: slice) -> Floats:
        """What it expects in some columns of full rows, from their other cells. It has only one component."""
        loadings, complete = self._whitened
        others, own = loadings / self.noise[:, None], loadings[columns]
        others[columns] = 0
        scores = np.linalg.solve(complete - own.T @ own, (x @ others - self.center @ others).T).T
        return scores @ self.loadings[columns].T + self.center[columns]


def row_blocks(x: Floats) -> list[slice]:
    """Jobs of about equal size, whatever the width."""
    return blocks(len(x), max(4, _BLOCK_CELLS // x.shape[1]))


def column_means(width: int) -> Factors:
    """The model of standardised columns that have nothing to do with each other."""
    return Factors(np.zeros(width), np.zeros((width, 0)), np.ones(width))


def from_shrinkage(center: Floats, axes: Floats, shrinkage: Floats, noise: Floats) -> Factors:
    """The model that fills with the fixed point of x ↦ x V diag(shrinkage) Vᵀ, about center and in units of noise."""
    shrinkage = shrinkage.clip(0, 1 - 1e-9)
    return Factors(center, axes * np.sqrt(shrinkage / (1 - shrinkage)) * noise[:, None], noise)


def from_low_rank(fit: LowRankFit, center: Floats, scale: Floats) -> Factors:
    """A low-rank fit of x, as a model of (x − center) / scale."""
    return from_shrinkage((fit.center - center) / scale, fit.loadings, fit.shrinkage, scale.max() / scale)


def fit_factors(x: Floats, most: int, iterations: int) -> Factors:
    """Factor analysis of standardised columns by EM. Each factor's loadings have a prior whose variance is learned."""
    observed, zeroed = ~np.isnan(x), np.nan_to_num(x)
    model, spreads = _spectral_start(zeroed, float(observed.mean()), most)
    rank = model.loadings.shape[1]
    for _ in range(iterations if rank else 0):
        found = map_threads(model.posterior, [x[rows] for rows in row_blocks(x)])
        scores, roots, _ = (np.concatenate(parts) for parts in zip(*found, strict=True))
        scores = np.column_stack([scores, np.ones(len(x))])
        moments = scores[:, :, None] * scores[:, None, :]
        moments[:, :rank, :rank] += roots @ roots.transpose(0, 2, 1)
        regress = partial(_regress, zeroed, observed, scores, moments, model.noise**2, spreads)
        columns = map_threads(regress, blocks(x.shape[1], max(32, min(512, _BLOCK_CELLS * 4 // len(x)))))
        weights, squares, residuals, counts = (np.concatenate(parts) for parts in zip(*columns, strict=True))
        spreads = squares.mean(axis=0)
        noise = (residuals + _NOISE_PRIOR_ROWS * residuals.sum() / counts.sum()) / (counts + _NOISE_PRIOR_ROWS)
        # Restoring the scores' unit covariance at once spares EM most of its iterations (Liu, Rubin and Wu 1998).
        mean = scores[:, :rank].mean(axis=0)
        root = np.linalg.cholesky(moments[:, :rank, :rank].mean(axis=0) - np.outer(mean, mean))
        center, loadings = weights[:, rank] + weights[:, :rank] @ mean, weights[:, :rank] @ root
        model = Factors(center, loadings, np.sqrt(noise.clip(_LEAST_NOISE)))
    return model


def _spectral_start(zeroed: Floats, density: float, most: int) -> tuple[Factors, Floats]:
    """The components above what noise reaches (the Marchenko–Pastur edge), and if there are any, a few more."""
    (n, p), total = zeroed.shape, float(np.vdot(zeroed, zeroed))
    values, axes = leading_axes(zeroed, max(1, min(most, n - 1, p - 1)))
    before = np.arange(len(values))
    noise = (total - values.cumsum() + values).clip(0) / (np.maximum(n - 1 - before, 1) * (p - before))
    above = values > np.maximum(noise * (np.sqrt(n) + np.sqrt(p)) ** 2, 1e-12 * total)
    rank = min(int(np.flatnonzero(above)[-1]) + 1 + _SPARE_FACTORS, len(values)) if above.any() else 0
    loadings = axes[:, :rank] * np.sqrt(values[:rank].clip(0) / n) / np.sqrt(density)
    left = (1 - (loadings**2).sum(axis=1)).clip(0.1)
    return Factors(np.zeros(p), loadings, np.sqrt(left)), np.append((loadings**2).mean(axis=0) + 1e-9, 1.0)


def _regress(
    zeroed: Floats, observed: Mask, scores: Floats, moments: Floats, noise: Floats, spreads: Floats, columns: slice
) -> tuple[Floats, Floats, Floats, Floats]:
    """Regress some columns on the scores: weights, their mean squares, expected residual sums of squares, counts."""
    values, size, variance = zeroed[:, columns], scores.shape[1], noise[columns, None]
    gram = (observed[:, columns].T.astype(float) @ moments.reshape(len(scores), -1)).reshape(-1, size, size)
    inverse, right = np.linalg.inv(gram + np.eye(size) * (variance / spreads)[:, None]), values.T @ scores
    weights = np.einsum("jab,jb->ja", inverse, right)
    residuals = (values**2).sum(axis=0) + (weights * (np.einsum("jab,jb->ja", gram, weights) - 2 * right)).sum(axis=1)
    residuals += variance[:, 0] * np.einsum("jab,jab->j", gram, inverse)
    return weights, weights**2 + variance * np.einsum("jaa->ja", inverse), residuals, gram[:, -1, -1]


def fit_kriging(
    x: Floats, start: Factors, ridges: Iterable[float], iterations: int
) -> Iterator[tuple[Factors, Floats]]:
    """Predict each row from the other rows, for tables with few rows and many columns.

    The columns are taken as draws from a Gaussian over the rows, each with a mean of its own. Its fills are those of
    a model of the rows that keeps every component and shrinks each by the ridge, and that model is what each ridge
    yields, with the filled table.
    """
    (n, p), missing = x.shape, np.isnan(x.T)
    columns = np.ascontiguousarray(((x - start.center) / start.noise).T)
    filled = np.where(missing, (start.loadings / start.noise[:, None]) @ start.posterior(x)[0].T, columns)
    for ridge in ridges:
        for iteration in range(iterations + 1):
            center = filled.mean(axis=1)
            centred = filled - center[:, None]
            covariance = centred.T @ centred / p
            if iteration < iterations:
                free_mean = covariance + ridge * np.eye(n) + 1e5
                gaussian = Mixtures(np.arange(2), np.ones(1), np.zeros((1, n)), free_mean[None])
                found = map_threads(gaussian.predict, [columns[rows] for rows in row_blocks(columns)])
                filled[missing] = np.concatenate([means for means, _ in found])
        values, vectors = np.linalg.eigh(covariance)
        kept = values > 1e-10 * max(values[-1], ridge)
        axes, shrinkage = centred @ vectors[:, kept] / np.sqrt(values[kept] * p), values[kept] / (values[kept] + ridge)
        model = from_shrinkage(start.center + center * start.noise, axes, shrinkage, start.noise)
        yield model, filled.T * start.noise + start.center

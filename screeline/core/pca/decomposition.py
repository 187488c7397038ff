"""Principal components of a table in which some cells are fills, not data."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from screeline.core.arrays import Floats, Indices, Redraw
from screeline.core.pca.components import fix_signs, leading_eigenpairs, pca
from screeline.core.pca.gram import project, scatter
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads, one_blas_thread

_DRAWN_CELLS = 4_000_000
_MOST_DRAWS = 50
_RESAMPLED_CELLS, _LEAST_RESAMPLED_ROWS = 500_000, 2_000


@dataclass(frozen=True)
class Source:
    """A completed table, from which rows are taken with their fills drawn anew."""

    values: Floats
    redraw: Redraw | None = None

    def draw(self, rng: np.random.Generator, rows: Indices) -> Floats:
        """A copy of the given rows."""
        return self.values[rows] if self.redraw is None else self.redraw(rng, rows)


@dataclass(frozen=True)
class Decomposition:
    """The first M components of an n × p table."""

    center: Floats
    loadings: Floats  # p × M
    scores: Floats  # n × M
    variance: Floats
    column_variance: Floats

    @property
    def pve(self) -> Floats:
        """Each component's proportion of the variance."""
        return np.minimum(self.variance / float(self.column_variance.sum()), 1.0)

    @property
    def correlations(self) -> Floats:
        """The correlation of each column with each component's scores; NaN for a constant column."""
        varying = np.where(self.column_variance > 0, self.column_variance, np.nan)
        return np.clip(self.loadings * np.sqrt(self.variance / varying[:, None]), -1, 1)


@one_blas_thread()
def decompose(source: Source, components: int, standardised: Indices, seed: int) -> Decomposition:
    """PCA of the covariance that the table is expected to have once its fills are drawn.

    Fills lie nearer the components than data do, so a PCA of the filled table overstates the first PVEs.
    `standardised` lists the columns whose variance is 1 by construction.
    """
    x = source.values
    n, p = x.shape
    if source.redraw is None:
        fit = pca(x, components)
        squares = np.einsum("ij,ij->j", x, x) / n
        # Columns far from 0 would lose their variance to cancellation.
        column_variance = x.var(axis=0) if (fit.center**2 > 0.99 * squares).any() else squares - fit.center**2
        return Decomposition(fit.center, fit.loadings, fit.scores, fit.variance, column_variance)
    center, kept = x.mean(axis=0), min(components, n - 1, p)
    draws = range(int(np.clip(_DRAWN_CELLS // x.size, 4, _MOST_DRAWS)))
    if p > n:
        fit = pca(x, kept)
        grams, column_variances = zip(*map_threads(partial(_drawn_gram, source, seed), draws), strict=True)
        variance = np.linalg.eigvalsh(sum(grams) / len(draws))[::-1][:kept]
        return Decomposition(
            center, fit.loadings, fit.scores, np.maximum(variance, 0), np.mean(column_variances, axis=0)
        )
    covariance = (scatter(x, center) / n) + sum(map_threads(partial(_fill_covariance, source, seed), draws)) / len(
        draws
    )
    unit = np.ones(p)
    varied = standardised[covariance.diagonal()[standardised] > 0]
    unit[varied] = np.sqrt(covariance.diagonal()[varied])
    covariance /= np.outer(unit, unit)
    variance, loadings = leading_eigenpairs(covariance, kept)
    loadings *= fix_signs(loadings)
    return Decomposition(center, loadings, project(x, center, loadings), np.maximum(variance, 0), covariance.diagonal())


def resampled_rows(n: int, p: int) -> int:
    """How many rows parallel analysis and the intervals work on."""
    return min(n, max(_LEAST_RESAMPLED_ROWS, _RESAMPLED_CELLS // p))


def signs_like(loadings: Floats, earlier: Floats) -> Floats:
    """The sign that makes each component point the way of the earlier one that it most resembles."""
    cosines = loadings.T @ earlier
    return np.where(cosines[np.arange(len(cosines)), np.abs(cosines).argmax(axis=1)] < 0, -1.0, 1.0)


def _fill_covariance(source: Source, seed: int, draw: int) -> Floats:
    rng = generator(seed, "fill variance", draw)
    n, p = source.values.shape
    rows = sample(rng, n, max(2_000, _DRAWN_CELLS // (4 * p)))
    errors = source.draw(rng, rows) - source.values[rows]
    return errors.T @ errors / len(rows)


def _drawn_gram(source: Source, seed: int, draw: int) -> tuple[Floats, Floats]:
    x = source.draw(generator(seed, "fill variance", draw), np.arange(len(source.values)))
    x -= x.mean(axis=0)
    return x @ x.T / len(x), np.einsum("ij,ij->j", x, x) / len(x)

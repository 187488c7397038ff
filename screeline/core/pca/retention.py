"""Parallel analysis: how many components are stronger than those of a table with independent columns.

Horn's rule compares the k-th variance with the k-th of tables whose columns are shuffled. A dominant component then
hides weaker ones, since its variance goes into the shuffled tables as noise. So each component may instead beat the
first of a null that holds only the noise left by those before it. With enough rows even a trace of structure beats
chance, so a component must also be nearly as large as a column (Jolliffe 1972).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.pca.components import pca
from screeline.core.pca.decomposition import Decomposition, Source, resampled_rows
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads, map_workers, one_blas_thread

_NULL_WORK = 2e9  # multiplications; a large table needs few nulls, since they barely differ
_EXPLICIT_COLUMNS = 100
_DEVIATIONS = 2.5
_MARGIN = 0.2  # of a typical column's noise: with enough rows, any trace of correlation is significant
_LEAST_SIZE = 0.7  # of an average column's variance
_OVER_EDGE = 1.03


@dataclass(frozen=True)
class Retention:
    """How many components are retained, and what each had to beat."""

    count: int
    hurdles: Floats  # as multiples of each component's own variance; NaN for those that were not reached
    approximate: bool


@one_blas_thread()
def parallel_analysis(
    source: Source, observed: Floats, groups: Indices, whole: Decomposition, nulls: int, seed: int
) -> Retention:
    """Test the components of `whole` in turn, until one fails. `observed` is the table with NaN for its gaps.

    Columns with the same number in `groups` are shuffled together.
    """
    n, components = len(source.values), len(whole.variance)
    rng = generator(seed, "retention")
    rows = sample(rng, n, resampled_rows(*source.values.shape))
    x = source.draw(rng, rows)
    x -= x.mean(axis=0)
    x, kept = _without_redundant_indicators(x, groups)
    groups = groups[kept]
    hurdles, count = np.full(components, np.nan), 0
    if not x.any():
        return Retention(0, hurdles, len(x) < n)
    x /= np.abs(x).max()
    fit, column_variance, p = pca(x, components), x.var(axis=0), x.shape[1]
    least = _LEAST_SIZE * whole.column_variance.sum() / p
    nulls = int(np.clip(_NULL_WORK // (x.size * max(min(x.shape), 200)), 5, nulls))
    grams = np.array(map_workers(partial(_shuffled_gram, x, groups, seed), range(nulls)))
    spectra = np.array(map_threads(np.linalg.eigvalsh, list(grams)))[:, ::-1]
    for k, variance in enumerate(fit.variance):
        if variance <= 1e-14 * fit.variance[0] or whole.variance[k] <= 0:
            break
        before = fit.loadings[:, :k]
        noise = _noise(before, np.maximum(column_variance - before**2 @ fit.variance[:k], 1e-15 * variance))
        # Each component that is taken out also uses up a row, which spreads the variances of the rest.
        edge = _edge(noise, len(x) - 1 - k, k)
        if p <= min(_EXPLICIT_COLUMNS, len(x)):
            first = _first_variances(grams, column_variance, noise, before) * edge / _edge(noise, len(x) - 1, k)
        else:
            first = spectra[:, 0] * edge / _edge(column_variance, len(x) - 1, 0)
            # These nulls vary as the whole columns do, which may be unlike the noise; the edge is a safe floor.
            first += max(edge * _OVER_EDGE - _upper(first), 0) if k else 0
        margin = _MARGIN * np.median(noise) * (1 if k else 0.25)
        hurdle = min(_upper(first), _upper(spectra[:, k])) + margin
        hurdles[k] = max(hurdle / variance, least / whole.variance[k])
        if source.redraw and p > len(x):
            residual = np.where(np.isnan(observed[rows][:, kept]), 0, x - fit.scores[:, :k] @ before.T)
            hurdles[k] = max(hurdles[k], _observed_hurdle(residual, k))
        if hurdles[k] >= 1 - 1e-9:
            hurdles[k] = max(hurdles[k], 1)
            break
        count = k + 1
    return Retention(count, hurdles, len(x) < n)


def _without_redundant_indicators(x: Floats, groups: Indices) -> tuple[Floats, Mask]:
    """Centred x with each text column's K indicators turned onto the K − 1 axes that they span; and which are left.

    That keeps the components. The nulls take noise to be independent between columns, and the indicators' is not.
    """
    kept, sizes = np.ones(len(groups), bool), np.bincount(groups)
    if sizes.max() == 1:
        return x, kept
    for end, size in zip(sizes.cumsum()[sizes > 1], sizes[sizes > 1], strict=True):
        indicators = x[:, end - size : end]
        indicators[:] = indicators @ np.linalg.eigh(indicators.T @ indicators)[1]
        kept[end - size] = False
    return np.ascontiguousarray(x[:, kept]), kept


def _observed_hurdle(residual: Floats, removed: int) -> float:
    """The hurdle in the observed cells alone. A wide table's fills repeat any chance pattern that their model took."""
    noise = np.einsum("ij,ij->j", residual, residual) / len(residual)
    if not noise.any():
        return 1.0
    first = np.linalg.eigvalsh(residual @ residual.T)[-1] / len(residual)
    return float(_OVER_EDGE**2 * _edge(noise, len(residual) - 1 - removed, 0) / first)


def _upper(values: Floats) -> float:
    return float(values.mean() + _DEVIATIONS * values.std(ddof=1))


def _shuffled_gram(x: Floats, groups: Indices, seed: int, null: int) -> Floats:
    """The smaller Gram matrix, over n, of the table with each group of columns in an order of its own."""
    rng = generator(seed, "retention", null)
    if groups[-1] + 1 == len(groups):
        columns = x.T.copy()
        rng.permuted(columns, axis=1, out=columns)
    else:
        orders = rng.permuted(np.tile(np.arange(len(x)), (groups[-1] + 1, 1)), axis=1)
        columns = np.take_along_axis(x.T, orders[groups], axis=1)
    return (columns @ columns.T if len(columns) <= len(x) else columns.T @ columns) / len(x)


def _noise(before: Floats, residual: Floats) -> Floats:
    """The variances of independent columns that leave `residual` once the components `before` are taken out."""
    noise, leverage = residual.copy(), (before**2).sum(axis=1)
    for _ in range(40):
        left = noise * (1 - 2 * leverage) + ((before @ ((before.T * noise) @ before)) * before).sum(axis=1)
        step = np.divide(residual, left, out=np.ones_like(left), where=left > 1e-12 * residual.max())
        noise *= step
        if np.abs(step[noise > 0] - 1).max(initial=0) < 0.005:
            break
    return noise


def _first_variances(covariances: Floats, column_variance: Floats, noise: Floats, before: Floats) -> Floats:
    """The first variance of each null, with its columns rescaled to the noise and `before` taken out."""
    factor = np.sqrt(np.divide(noise, column_variance, out=np.zeros_like(noise), where=column_variance > 0))
    residual = (np.eye(len(noise)) - before @ before.T) * factor
    halves = np.array_split(covariances, 2)
    return np.concatenate(map_threads(lambda half: np.linalg.eigvalsh(residual @ half @ residual.T)[:, -1], halves))


def _edge(noise: Floats, rows: int, removed: int) -> float:
    """The upper edge of the Marchenko–Pastur law for these column variances."""
    kept, low, high = 1 - removed / len(noise), 0.0, 1 / noise.max()
    for _ in range(20):  # the edge is the least value of a convex function; bisect on its slope
        v = (low + high) / 2
        terms = noise / (1 - noise * v)
        low, high = (v, high) if kept * (terms @ terms) < rows / v**2 else (low, v)
    return float(1 / v + kept * terms.sum() / rows)

"""Drawing each row's gaps anew, so that resampling treats fills as guesses and not as data.

The draws come from a model fitted by maximum likelihood, whichever method gave the fills. At EM's fixed point the
redrawn table has the model's own moments, so its covariance is neither inflated nor deflated.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from screeline.core.arrays import Floats, Indices, Redraw
from screeline.core.completion.ensemble.conditioning import draw_from_components
from screeline.core.completion.ensemble.factors import Factors, fit_factors, row_blocks
from screeline.core.completion.ensemble.learn import Learned
from screeline.core.completion.ensemble.mixtures import Mixtures, Training, fit_gaussians, fit_mixtures
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads, one_blas_thread

_TRAINING = Training(iterations=14, prior_rows=1.0, global_share=0.0, pooled_share=1.0, freedom=0.0, scattered=True)
_SIZES = ((12, 3, 1), (8, 5, 2))  # two jobs of equal cost
_MOST_ROWS = 3000
_COST_OF_A_PARAMETER = 1.5  # in log likelihood: AIC3 (Bozdogan 1993)


@dataclass(frozen=True)
class MixtureDraws:
    """Picks a component for each row, then draws the row's gaps from it. Rows stay in clusters, never between them."""

    x: Floats
    center: Floats
    scale: Floats
    means: Floats
    precisions: Floats
    thresholds: NDArray[np.float32]  # n × (K − 1): each row's cumulative responsibilities

    def __call__(self, rng: np.random.Generator, rows: Indices) -> Floats:
        drawn, width = self.x[rows], self.x.shape[1]
        components = (rng.random((len(drawn), 1), np.float32) >= self.thresholds[rows]).sum(axis=1, dtype=np.int64)
        for part in row_blocks(drawn):
            block = (drawn[part] - self.center) / self.scale
            missing = np.isnan(block)
            noise = rng.standard_normal(np.count_nonzero(missing))
            work = np.empty(width + 1, np.int64), np.empty((width, width)), np.empty(width)
            draw_from_components(block, components[part], self.means, self.precisions, noise, *work)
            np.putmask(drawn[part], missing, block * self.scale + self.center)
        return drawn


@dataclass(frozen=True)
class FactorDraws:
    """Draws each row's scores, then the noise of each of its gaps."""

    x: Floats
    model: Factors  # in the units of x
    scores: Floats  # n × r
    roots: NDArray[np.float32]  # n × r × r

    @one_blas_thread()
    def __call__(self, rng: np.random.Generator, rows: Indices) -> Floats:
        drawn, model = self.x[rows], self.model
        for part in row_blocks(drawn):
            scores, cells = self.scores[rows[part]], np.flatnonzero(np.isnan(drawn[part]))
            scores += np.einsum("iab,ib->ia", self.roots[rows[part]], rng.standard_normal(scores.shape, np.float32))
            columns = cells % drawn.shape[1]
            noise = model.center[columns] + model.noise[columns] * rng.standard_normal(len(cells))
            drawn[part].put(cells, (scores @ model.loadings.T).take(cells) + noise)
        return drawn


@one_blas_thread()
def predictive_draws(x: Floats, learned: Learned, seed: int) -> Redraw:
    """The redraws of the table that was learned from."""
    base, table, center, scale = learned.base, learned.table, learned.model.center, learned.model.scale
    n, p = table.shape
    sparse = learned.plan.factors and np.isnan(table).mean() > 0.4
    if isinstance(base, Mixtures) and (n >= 5 * p or p <= 10) and not sparse:
        rows = table[sample(generator(seed, "redraw rows"), n, min(_MOST_ROWS, learned.plan.mixture_rows))]
        mixture = _likeliest_mixture(rows, _unshrunk_gaussian(table), seed)

        def thresholds(rows: slice) -> NDArray[np.float32]:
            if len(mixture.weights) == 1:
                return np.zeros((rows.stop - rows.start, 0), np.float32)
            shares = mixture.expect((x[rows] - center) / scale, learn=False).shares
            return shares.cumsum(axis=1)[:, :-1].astype(np.float32)

        stacked = np.concatenate(map_threads(thresholds, row_blocks(x)))
        return MixtureDraws(x, center, scale, mixture.means, mixture.precisions, stacked)

    if not isinstance(base, Factors):  # too few rows or cells for a full covariance
        base = fit_factors(table, learned.plan.factor_rank, learned.plan.factor_iterations)
    model = Factors(base.center * scale + center, base.loadings * scale[:, None], base.noise * scale)

    def posterior(rows: slice) -> tuple[Floats, NDArray[np.float32]]:
        scores, roots, _ = model.posterior(x[rows])
        return scores, roots.astype(np.float32)

    return FactorDraws(x, model, *map(np.concatenate, zip(*map_threads(posterior, row_blocks(x)), strict=True)))


def _unshrunk_gaussian(table: Floats) -> Mixtures:
    """A ridge that predicts well would deflate real correlations. This one acts only if they might all be chance."""
    (n, p), observed, zeroed = table.shape, (~np.isnan(table)).astype(float), np.nan_to_num(table)
    signal = np.triu((zeroed.T @ zeroed) ** 2 / (observed.T @ observed).clip(1), 1).sum()
    chance = min(0.99, p * (p - 1) / 2 / (signal + 1e-9)) ** 2
    return next(fit_gaussians(table, [n * chance / (1 - chance) + 0.002 * p], 20))


def _likeliest_mixture(table: Floats, gaussian: Mixtures, seed: int) -> Mixtures:
    """The mixture whose likelihood best pays for its size; the Gaussian itself unless one clearly does."""
    n, p = table.shape

    def best_of(sizes: list[int]) -> tuple[float, Mixtures]:
        fitted = fit_mixtures(table, gaussian, sizes, _TRAINING, generator(seed, "redraw", sizes[-1]))
        rows = fitted.weights * n
        free = rows / (rows + 1 + _TRAINING.prior_rows * p)  # the part of a covariance that is a component's own
        own = np.add.reduceat(free, fitted.starts[:-1]) * (1 - 1 / np.array(sizes))
        parameters = np.array(sizes) * (p + 1) + own * p * (p + 1) / 2
        scores = fitted.expect(table, learn=False).log_likelihood - _COST_OF_A_PARAMETER * parameters
        return float(scores.max()), fitted.member(int(scores.argmax()))

    if n < 12:
        return gaussian
    jobs = [[size for size in sizes if 5 * size <= n] for sizes in _SIZES]
    best = max(map_threads(best_of, jobs), key=lambda scored: scored[0])[1]
    return best if len(best.weights) > 1 else gaussian

"""Drawing each row's gaps anew, so that resampling treats fills as guesses and not as data.

The draws come from a model fitted by maximum likelihood, whichever method gave the fills. At EM's fixed point the
redrawn table has the model's own moments, so its covariance is neither inflated nor deflated.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from screeline.core.arrays import Floats, Indices, Redraw
from screeline.core.completion.ensemble.conditioning import draw_from_components
from screeline.core.completion.ensemble.factors import Factors, fit_factors, row_blocks
from screeline.core.completion.ensemble.learn import Learned
from screeline.core.completion.ensemble.mixtures import Mixtures, Training, fit_gaussians, fit_mixtures
from screeline.core.completion.ensemble.plan import FitPlan
from screeline.core.completion.strays import without_strays
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads, one_blas_thread

TRAINING = Training(iterations=14, prior_rows=1.0, global_share=0.0, pooled_share=1.0, freedom=0.0, scattered=True)
_SIZES = ((12, 3, 1), (8, 5, 2))  # two jobs of equal cost
_MOST_ROWS = 3000
_COST_OF_A_PARAMETER = 1.5  # in log likelihood: AIC3 (Bozdogan 1993)
_ROWS_PER_COLUMN, _FEW_COLUMNS = 5, 10  # a full covariance needs that many rows, unless it is this small
_SPARSE = 0.4  # share of gaps


@dataclass(frozen=True)
class MixtureDraws:
    """Picks a component for each row, then draws the row's gaps from it. Rows stay in clusters, never between them."""

    x: Floats
    center: Floats
    scale: Floats
    means: Floats
    precisions: Floats
    thresholds: NDArray[np.float32]  # n × (K − 1): each row's cumulative responsibilities

    @classmethod
    def of(cls, x: Floats, center: Floats, scale: Floats, mixture: Mixtures) -> Self:
        """The mixture is one of (x − center) / scale."""

        def thresholds(rows: slice) -> NDArray[np.float32]:
            if len(mixture.weights) == 1:
                return np.zeros((rows.stop - rows.start, 0), np.float32)
            shares = mixture.expect((x[rows] - center) / scale, learn=False).shares
            return shares.cumsum(axis=1)[:, :-1].astype(np.float32)

        stacked = np.concatenate(map_threads(thresholds, row_blocks(x)))
        return cls(x, center, scale, mixture.means, mixture.precisions, stacked)

    def __call__(self, rng: np.random.Generator, rows: Indices) -> Floats:
        return self.from_components(rng, rows, self.components(rng, rows))

    def components(self, rng: np.random.Generator, rows: Indices) -> Indices:
        chosen: Indices = (rng.random((len(rows), 1), np.float32) >= self.thresholds[rows]).sum(axis=1, dtype=np.int64)
        return chosen

    def from_components(self, rng: np.random.Generator, rows: Indices, components: Indices) -> Floats:
        drawn, width = self.x[rows], self.x.shape[1]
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

    @classmethod
    def of(cls, x: Floats, model: Factors) -> Self:
        def posterior(rows: slice) -> tuple[Floats, NDArray[np.float32]]:
            scores, roots, _ = model.posterior(x[rows])
            return scores, roots.astype(np.float32)

        return cls(x, model, *map(np.concatenate, zip(*map_threads(posterior, row_blocks(x)), strict=True)))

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


@dataclass(frozen=True)
class _WithStrays:
    """Puts back the stray cells, which the draws took for gaps."""

    x: Floats
    redraw: Redraw

    def __call__(self, rng: np.random.Generator, rows: Indices) -> Floats:
        given = self.x[rows]
        return np.where(np.isnan(given), self.redraw(rng, rows), given)


@one_blas_thread()
def predictive_draws(x: Floats, learned: Learned, seed: int) -> Redraw:
    """The redraws of the table that was learned from."""
    trusted = without_strays(x, learned.sample.fences)
    redraw = _draws(trusted, learned, seed)
    return redraw if trusted is x else _WithStrays(x, redraw)


def _draws(x: Floats, learned: Learned, seed: int) -> Redraw:
    table, center, scale, plan = learned.sample.table, learned.sample.center, learned.sample.scale, learned.plan
    if suits_mixture(table, plan):
        return MixtureDraws.of(x, center, scale, likeliest_mixture(table, plan, seed))
    base = learned.model.members[0].predictor
    if not isinstance(base, Factors):
        base = fit_factors(table, plan.factor_rank, plan.factor_iterations)
    return FactorDraws.of(x, Factors(base.center * scale + center, base.loadings * scale[:, None], base.noise * scale))


def suits_mixture(table: Floats, plan: FitPlan) -> bool:
    """Whether it has the rows and the cells for a full covariance."""
    n, p = table.shape
    sparse = plan.factors and np.isnan(table).mean() > _SPARSE
    return plan.gaussian and (n >= _ROWS_PER_COLUMN * p or p <= _FEW_COLUMNS) and not sparse


def _unshrunk_gaussian(table: Floats) -> Mixtures:
    """A ridge that predicts well would deflate real correlations. This one acts only if they might all be chance."""
    (n, p), observed, zeroed = table.shape, (~np.isnan(table)).astype(float), np.nan_to_num(table)
    signal = np.triu((zeroed.T @ zeroed) ** 2 / (observed.T @ observed).clip(1), 1).sum()
    chance = min(0.99, p * (p - 1) / 2 / (signal + 1e-9)) ** 2
    return next(fit_gaussians(table, [n * chance / (1 - chance) + 0.002 * p], 20))


def likeliest_mixture(table: Floats, plan: FitPlan, seed: int, training: Training = TRAINING) -> Mixtures:
    """The mixture whose likelihood best pays for its size; the Gaussian itself unless one clearly does."""
    gaussian = _unshrunk_gaussian(table)
    table = table[sample(generator(seed, "redraw rows"), len(table), min(_MOST_ROWS, plan.mixture_rows))]
    n, p = table.shape

    def best_of(sizes: list[int]) -> tuple[float, Mixtures]:
        fitted = fit_mixtures(table, gaussian, sizes, training, generator(seed, "redraw", sizes[-1]))
        rows = fitted.weights * n
        free = rows / (rows + 1 + training.prior_rows * p)  # the part of a covariance that is a component's own
        own = np.add.reduceat(free, fitted.starts[:-1]) * (1 - 1 / np.array(sizes))
        parameters = np.array(sizes) * (p + 1) + own * p * (p + 1) / 2
        scores = fitted.expect(table, learn=False).log_likelihood - _COST_OF_A_PARAMETER * parameters
        return float(scores.max()), fitted.member(int(scores.argmax()))

    if n < 12:
        return gaussian
    jobs = [[size for size in sizes if 5 * size <= n] for sizes in _SIZES]
    best = max(map_threads(best_of, jobs), key=lambda scored: scored[0])[1]
    return best if len(best.weights) > 1 else gaussian

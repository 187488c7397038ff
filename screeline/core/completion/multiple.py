"""Multiple imputation: whole tables drawn so that their differences show how little is known about the gaps.

Each draw refits the model on a bootstrap sample of the rows, so it carries the model's own uncertainty too. A Gaussian
draw is no value for a column of answers or categories, so those take the value of a row with a like prediction
(predictive mean matching, Little 1988).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.bounds import Bounds, natural_bounds
from screeline.core.completion.ensemble.factors import Factors, fit_factors
from screeline.core.completion.ensemble.mixtures import Mixtures, fit_gaussians, fit_mixtures
from screeline.core.completion.ensemble.plan import FitPlan, plan_fits
from screeline.core.completion.ensemble.redraw import (
    TRAINING,
    FactorDraws,
    MixtureDraws,
    likeliest_mixture,
    suits_mixture,
)
from screeline.core.completion.ensemble.sampling import Sample
from screeline.core.completion.masks import variables
from screeline.core.completion.strays import without_strays
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import one_blas_thread


@dataclass(frozen=True)
class _Tuning:
    ridge: float = 0.002  # rows for each column: enough for dependent columns, and too little to bias a slope
    steps: int = 60  # of EM at most,
    settled: float = 1e-4  # or until it gains this little for each row; stopping early would bias a mean
    starting_steps: int = 3  # of the Gaussian that a mixture only starts from
    least_mixture_steps: int = 5
    rows_for_bias: float = 20  # at 400 rows, a quarter of a percent of the bias of the start is left
    most_values: int = 20  # of a column whose draws are always matched,
    rows_per_value: int = 3  # if its values recur this often
    impossible_share: float = 0.02  # of a column's draws; with more out of bounds, clipping them would bias it
    donors: int = 5  # nearest rows, of which one is taken at random
    jitter: float = 1e-6  # in standard deviations, so that tied rows are all equally near


_TUNING = _Tuning()


@dataclass(frozen=True)
class Imputations:
    """What the draws of one table share."""

    x: Floats
    trusted: Floats  # x with gaps for its strays
    variables: list[slice]  # the fitted columns of each input column that has gaps
    discrete: Mask  # for each fitted column, whether it takes few values
    bounds: Bounds
    plan: FitPlan
    components: int  # of the mixture; 0 for a factor model
    seed: int

    @classmethod
    @one_blas_thread()
    def of(cls, x: Floats, groups: Indices | None, seed: int) -> Self:
        """Choose the kind and size of model for x (n × p), in which every column has an observed cell."""
        plan = plan_fits(x)
        rows = Sample.of(x, plan.rows, seed, fenced=True)
        components = 0
        if suits_mixture(rows.table, plan):
            brief = replace(TRAINING, iterations=_TUNING.least_mixture_steps)
            components = len(likeliest_mixture(rows.table, plan, seed, brief).weights)
        values = 1 + (np.diff(np.sort(rows.table, axis=0), axis=0) > 0).sum(axis=0)
        recurring = np.count_nonzero(~np.isnan(rows.table), axis=0) // _TUNING.rows_per_value
        discrete = values <= recurring.clip(2, _TUNING.most_values)
        firsts, members = variables(groups, x.shape[1])
        spans = [slice(first, first + width) for first, width in zip(firsts, np.bincount(members), strict=True)]
        with_gaps = [span for span in spans if np.isnan(x[:, span.start]).any()]
        return cls(x, without_strays(x, rows.fences), with_gaps, discrete, natural_bounds(x), plan, components, seed)

    @one_blas_thread()
    def draw(self, number: int) -> Floats:
        """A value for each gap, in row order. It depends on the seed and its number alone."""
        rng, gaps = generator(self.seed, "imputation", number), np.isnan(self.x)
        resampled = self._resample(rng)
        fitted = Sample.of(self.trusted[resampled], len(resampled), self.seed, fenced=False)
        model = self._fit(fitted.table, rng)
        drawn, components = _draw_jointly(model, (self.trusted - fitted.center) / fitted.scale, rng)
        for columns in self.variables:
            first, center, scale = columns.start, fitted.center[columns], fitted.scale[columns]
            takers = np.flatnonzero(gaps[:, first])
            values = drawn[takers, first] * scale[0] + center[0]
            impossible = (values < self.bounds.lowest[first]) | (values > self.bounds.highest[first])
            if self.discrete[first] or impossible.mean() > _TUNING.impossible_share:
                donors = resampled[~np.isnan(self.trusted[resampled, first])]
                means = [model.means_given_rest(drawn[rows], components[rows], columns) for rows in (takers, donors)]
                drawn[takers, columns] = drawn[donors[_match(means[0], means[1], rng)], columns]
        unscaled: Floats = (drawn * fitted.scale + fitted.center)[gaps]
        return unscaled

    def _resample(self, rng: np.random.Generator) -> Indices:
        """Rows drawn with replacement, and a few more for any column that they would leave empty."""
        rows = [rng.integers(len(self.x), size=self.plan.rows)]
        for column in np.flatnonzero(np.isnan(self.trusted[rows[0]]).all(axis=0)):
            observed = np.flatnonzero(~np.isnan(self.trusted[:, column]))
            rows.append(observed[sample(rng, len(observed), _TUNING.donors)])
        return np.concatenate(rows)

    def _fit(self, table: Floats, rng: np.random.Generator) -> Mixtures | Factors:
        if not self.components:
            return fit_factors(table, self.plan.factor_rank, self.plan.factor_iterations)
        ridges = [_TUNING.ridge * table.shape[1]]
        if self.components == 1:
            return next(fit_gaussians(table, ridges, _TUNING.steps, _TUNING.settled))
        start = next(fit_gaussians(table, ridges, _TUNING.starting_steps))
        return fit_mixtures(table, start, [self.components], replace(TRAINING, iterations=_mixture_steps(table)), rng)


def _mixture_steps(table: Floats) -> int:
    """Each step of EM leaves about a column's share of gaps of the start's bias. Longer tables can bear less of it."""
    share = np.isnan(table).mean(axis=0).max().clip(0.01, 0.99)
    bias_left = (_TUNING.rows_for_bias / len(table)) ** 2
    return int(np.clip(np.log(bias_left) / np.log(share), _TUNING.least_mixture_steps, _TUNING.steps))


def _draw_jointly(model: Mixtures | Factors, z: Floats, rng: np.random.Generator) -> tuple[Floats, Indices]:
    """The standardised rows with their gaps drawn, and the component that each row was drawn from."""
    rows, center, scale = np.arange(len(z)), np.zeros(z.shape[1]), np.ones(z.shape[1])
    if isinstance(model, Factors):
        return FactorDraws.of(z, model)(rng, rows), np.zeros_like(rows)
    draws = MixtureDraws.of(z, center, scale, model)
    components = draws.components(rng, rows)
    return draws.from_components(rng, rows, components), components


def _match(takers: Floats, donors: Floats, rng: np.random.Generator) -> Indices:
    """For each taker, one of the donors whose predictions are nearest to its own."""
    from scipy.spatial import KDTree  # slow to import

    takers, donors = (means + _TUNING.jitter * rng.standard_normal(means.shape) for means in (takers, donors))
    count = min(_TUNING.donors, len(donors))
    nearest = np.reshape(KDTree(donors).query(takers, count)[1], (len(takers), count))
    return nearest[np.arange(len(takers)), rng.integers(count, size=len(takers))]

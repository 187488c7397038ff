import numpy as np
import pytest
from scipy import stats

from screeline.core.completion.ensemble.factors import Factors
from screeline.core.completion.ensemble.mixtures import Mixtures
from screeline.core.completion.multiple import Imputations
from tests.core.completion.made_up import correlated, hidden


def imputed(x, count):
    imputations, tables = Imputations.of(x, None, 0), np.repeat(x[None], count, axis=0)
    for number, table in enumerate(tables):
        table[np.isnan(x)] = imputations.draw(number)
    return tables


def test_the_pooled_variance_of_a_mean_is_that_of_the_observed_cells_when_nothing_predicts_the_gaps():
    """With fixed parameters it would be under half of that."""
    x = np.random.default_rng(0).normal(size=(400, 2))
    x[100:, 0] = np.nan
    column = imputed(x, 150)[:, :, 0]
    pooled = column.var(axis=1, ddof=1).mean() / 400 + column.mean(axis=1).var(ddof=1)
    assert pooled == pytest.approx(np.nanvar(x[:, 0]) / 100, rel=0.25)


@pytest.mark.parametrize("kind", ["continuous", "yes or no"])
def test_draws_recover_a_slope_and_a_mean_that_the_complete_rows_get_wrong(kind):
    rng = np.random.default_rng(0)
    cause = rng.normal(size=5000)
    effect = cause + rng.normal(size=5000)
    effect = effect if kind == "continuous" else (effect > 1).astype(float)
    x = np.column_stack([np.where(rng.random(5000) < 1 / (1 + np.exp(0.5 - cause)), np.nan, effect), cause])
    tables = imputed(x, 5)
    assert abs(np.nanmean(x[:, 0]) - effect.mean()) > 0.15 * effect.std()
    assert tables[:, :, 0].mean() == pytest.approx(effect.mean(), abs=0.04 * effect.std())
    slopes = [stats.linregress(cause, table[:, 0]).slope for table in tables]
    assert np.mean(slopes) == pytest.approx(stats.linregress(cause, effect).slope, rel=0.07)


def test_a_wide_table_of_counts_gets_counts_that_follow_the_truth():
    truth = correlated(40, 120, seed=0).round().clip(-2, 2)
    x = hidden(truth, 0.1, seed=1)
    drawn = imputed(x, 1)[0][np.isnan(x)]
    assert drawn == pytest.approx(drawn.round())
    assert np.corrcoef(drawn, truth[np.isnan(x)])[0, 1] > 0.5


def test_the_mean_given_the_rest_of_a_row_is_the_fill_of_those_cells():
    rng = np.random.default_rng(0)
    factors = Factors(rng.normal(size=6), rng.normal(size=(6, 2)), rng.uniform(0.5, 2, size=6))
    covariance = factors.loadings @ factors.loadings.T + np.diag(factors.noise**2)
    x = rng.normal(size=(5, 6))
    holed = np.where(np.isin(range(6), [2, 3]), np.nan, x)
    for model in (factors, Mixtures(np.arange(2), np.ones(1), factors.center[None], covariance[None])):
        assert model.means_given_rest(x, np.zeros(5, int), slice(2, 4)).ravel() == pytest.approx(
            model.predict(holed)[0]
        )

import numpy as np
import pytest
from scipy import stats

from screeline.core.completion.ensemble.factors import Factors, fit_factors, fit_kriging
from screeline.core.completion.ensemble.log_transform import fit_log_transform
from screeline.core.completion.ensemble.mixtures import Mixtures, fit_gaussians
from screeline.core.completion.ensemble.stacking import table_weights
from tests.core.completion.made_up import correlated, hidden


def conditional(row, mean, covariance):
    """The textbook's formula, from the covariance."""
    m, o = np.isnan(row), ~np.isnan(row)
    slope = np.linalg.solve(covariance[np.ix_(o, o)], covariance[np.ix_(o, m)]).T
    return mean[m] + slope @ (row[o] - mean[o]), covariance[np.ix_(m, m)] - slope @ covariance[np.ix_(o, m)]


def standardised(x):
    return (x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0)


@pytest.mark.parametrize(("width", "freedom"), [(5, 0.0), (5, 4.0), (40, 0.0)])
def test_a_mixture_predicts_as_bayes_rule_does(width, freedom):
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(3, width, width)) / width
    covariances = roots @ roots.transpose(0, 2, 1) + np.eye(width)
    model = Mixtures(np.array([0, 3]), np.array([0.5, 0.3, 0.2]), rng.normal(size=(3, width)) / 9, covariances, freedom)
    for row in hidden(rng.normal(size=(6, width)), 0.5, seed=1):
        o, odds, means = ~np.isnan(row), [], []
        for weight, mean, covariance in zip(model.weights, model.means, covariances, strict=True):
            shape = mean[o], covariance[np.ix_(o, o)]
            law = stats.multivariate_t(*shape, df=freedom) if freedom else stats.multivariate_normal(*shape)
            odds.append(weight * law.pdf(row[o]))
            means.append(conditional(row, mean, covariance))
        centres, variances = np.array([m for m, _ in means]), np.array([c.diagonal() for _, c in means])
        expected = np.average(centres, axis=0, weights=odds)
        mean, variance = model.predict(row[None])
        assert mean == pytest.approx(expected)
        if not freedom:
            assert variance == pytest.approx(np.average(variances + (centres - expected) ** 2, axis=0, weights=odds))


def test_the_gaussian_takes_the_steps_of_plain_em():
    x = standardised(hidden(correlated(40, 4, seed=0), 0.3, seed=1))
    mean, covariance = np.zeros(4), np.eye(4)
    for step in range(3):
        filled, products = x.copy(), np.zeros((4, 4))
        for row in filled:
            m = np.isnan(row)
            row[m], uncertainty = conditional(row, mean, covariance)
            products[np.ix_(m, m)] += uncertainty
        mean = filled.mean(axis=0)
        covariance = (products + (filled - mean).T @ (filled - mean) + 2 * np.eye(4)) / 42
        assert next(fit_gaussians(x, [2.0], step)).covariances[0] == pytest.approx(covariance)


@pytest.mark.parametrize("share", [0.2, 0.8])
def test_a_factor_model_predicts_as_its_gaussian_does(share):
    rng = np.random.default_rng(0)
    model = Factors(rng.normal(size=12), rng.normal(size=(12, 3)), rng.uniform(0.5, 2, size=12))
    x = hidden(rng.normal(size=(5, 12)), share, seed=2)
    naive = [conditional(row, model.center, model.loadings @ model.loadings.T + np.diag(model.noise**2)) for row in x]
    mean, variance = model.predict(x)
    assert mean == pytest.approx(np.concatenate([m for m, _ in naive]))
    assert variance == pytest.approx(np.concatenate([c.diagonal() for _, c in naive]))


def test_factor_analysis_recovers_each_columns_noise_through_half_gaps():
    rng = np.random.default_rng(0)
    noise = rng.uniform(0.3, 1.5, size=60)
    x = rng.normal(size=(1500, 3)) @ rng.normal(size=(3, 60)) + noise * rng.normal(size=(1500, 60))
    holed = hidden(x, 0.5, seed=1)
    assert fit_factors(standardised(holed), 3, 10).noise * np.nanstd(holed, axis=0) == pytest.approx(noise, rel=0.15)


def test_kriging_across_rows_equals_its_model_of_a_row():
    x = standardised(hidden(correlated(20, 1500, seed=0), 0.1, seed=1))
    model, filled = next(fit_kriging(x, fit_factors(x, 4, 4), [1.0], 30))
    assert model.predict(x)[0] == pytest.approx(filled[np.isnan(x)], abs=1e-6)


def test_the_warp_straightens_either_tail_and_can_be_undone():
    tail = np.random.default_rng(0).lognormal(size=500)
    x = standardised(np.column_stack([tail, -tail]))
    log_transform = fit_log_transform(x, 0.1)
    assert np.abs(stats.skew(log_transform.forward(x))).max() < 0.5
    beyond = np.vstack([x, [-3, 3]])
    back, _ = log_transform.back(
        log_transform.forward(beyond).ravel(), np.zeros(beyond.size), np.tile([0, 1], len(beyond))
    )
    assert back == pytest.approx(beyond.ravel())


def test_stacking_weighs_independent_errors_by_their_precision_and_drops_a_copy_that_is_worse():
    errors = np.random.default_rng(0).normal(size=(2, 20_000)) * [[1], [2]]
    weights = table_weights(np.vstack([errors, 2 * errors[0]]), np.full(3, 1 / 3))
    assert weights == pytest.approx([0.8, 0.2, 0], abs=0.01)

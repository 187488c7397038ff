import numpy as np
import pytest

from screeline import core
from screeline.core.completion.ensemble.candidates import Request
from screeline.core.completion.ensemble.learn import learn
from screeline.core.completion.ensemble.redraw import predictive_draws
from screeline.core.completion.strays import fit_fences, without_strays
from tests.core.completion.made_up import correlated, hidden


def sections(rng):
    truth = np.repeat(rng.normal(size=(500, 2)), 4, axis=1) + 0.3 * rng.normal(size=(500, 8))
    return truth, (rng.random((500, 1)) < 0.2) & (np.arange(8) >= 4)


def dropping_out(rng):
    truth = rng.normal(size=(500, 12)).cumsum(axis=1)
    return truth, (rng.random((500, 1)) < 0.3) & (np.arange(12) >= rng.integers(4, 12, size=(500, 1)))


def where_another_is_high(rng):
    truth = correlated(800, 5, seed=1)
    cause = (truth[:, 0] - truth[:, 0].mean()) / truth[:, 0].std()
    truth[:, 1] += np.exp(cause / 2) * rng.normal(size=800)
    return truth, (rng.random(800) < 1 / (1 + np.exp(2 - 1.5 * cause)))[:, None] & (np.arange(5) == 1)


def wide_batches(rng):
    truth = np.hstack([correlated(60, 200, seed=2), correlated(60, 100, seed=3)])
    return truth, (np.arange(60) < 15)[:, None] & (np.arange(300) >= 200)


@pytest.mark.parametrize("case", [sections, dropping_out, where_another_is_high, wide_batches])
def test_the_reported_error_is_the_true_one_and_intervals_cover(case):
    reported, true, covered = [], [], []
    for seed in range(3):
        truth, gaps = case(np.random.default_rng(seed))
        x = np.where(gaps, np.nan, truth)
        learned = learn(x, Request(), seed)
        fills, std_errors = learned.model.predict(x)
        reported.append(learned.expected_mse(learned.blended) * learned.hardness)
        true.append(np.mean(((fills - truth[gaps]) / np.nanstd(x, axis=0)[np.nonzero(gaps)[1]]) ** 2))
        covered.append(np.mean(np.abs(fills - truth[gaps]) < 1.96 * std_errors))
    assert 0.8 < np.sqrt(np.mean(reported) / np.mean(true)) < 1.25
    assert 0.92 < np.mean(covered) < 0.98


def test_gaps_in_a_column_of_noise_do_not_spoil_later_fills_of_the_others():
    truth = np.column_stack([correlated(900, 6, seed=0, noise=0.2), np.random.default_rng(0).normal(size=900)])
    x = truth[:600].copy()
    x[::4, 6] = np.nan
    later = hidden(truth[600:], 0.1, seed=1)
    later[:, 6] = truth[600:, 6]
    fills, std_errors = learn(x, Request(), 0).model.predict(later)
    errors = fills - truth[600:][np.isnan(later)]
    assert np.mean(errors**2) < 0.15 * truth[:, :6].var(axis=0).mean()
    assert 0.9 < np.mean(np.abs(errors) < 1.96 * std_errors) < 0.99


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_a_code_beside_its_dummies_needs_no_special_care(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(4, size=(2, 300))
    x = np.column_stack([rng.lognormal(size=300), *(np.column_stack([code, np.eye(4)[code]]) for code in codes)])
    x[rng.random(300) < 0.15, 1:6] = np.nan
    x[rng.random(300) < 0.15, 6:] = np.nan
    drawn = predictive_draws(x, learn(x, Request(), seed), seed)(rng, np.arange(300))
    assert drawn[:, 2:6].sum(axis=1) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("slip", [60, -1e4])
def test_one_bad_cell_spoils_neither_its_row_nor_its_column(slip):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(200, 1)) + 0.3 * rng.normal(size=(200, 4))
    x = hidden(truth, 0.1, seed=1)
    x[0] = [slip, np.nan, *truth[0, 2:]]
    filled = core.complete(x).filled
    assert filled[0, 0] == slip
    assert np.abs(filled - truth)[np.isnan(x)].max() < 1.5
    drawn = predictive_draws(x, learn(x, Request(), 0), 0)(rng, np.arange(200))
    assert drawn[0, 0] == slip
    assert abs(drawn[0, 1] - truth[0, 1]) < 2


def test_long_tails_rare_flags_and_rows_that_are_large_all_over_are_not_strays():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(sigma=1.5, size=2000), rng.random(2000) < 0.002, rng.normal(size=(2000, 3))])
    x[0, 2:] = 100
    assert np.array_equal(without_strays(x, fit_fences(x)), x)

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.preprocessing import scale

from screeline import core
from screeline.core.completion.ensemble.candidates import Request
from screeline.core.completion.ensemble.learn import learn
from screeline.core.completion.fill import METHODS
from screeline.core.runtime.threads import one_blas_thread
from screeline.errors import InputError, SpecError
from tests.core.completion.made_up import clustered, correlated, hidden


def error(filled, truth, holed):
    return np.mean((filled - truth)[np.isnan(holed)] ** 2)


@pytest.mark.parametrize("method", METHODS)
def test_observed_cells_never_change_and_every_fill_has_a_standard_error(method):
    x = hidden(correlated(60, 5, seed=0) * [1, 1e3, 0.1, 7, 1] + 0.3, 0.2, seed=1)
    before, gaps = x.copy(), np.isnan(x)
    result = core.complete(x, method)
    assert np.array_equal(x, before, equal_nan=True)
    assert np.array_equal(result.filled[~gaps], x[~gaps])
    assert np.isfinite(result.filled).all()
    assert np.array_equal(result.std_error > 0, gaps)


def test_mean_fills_with_column_means():
    assert core.complete([[1, np.nan], [np.nan, 4], [5, 8]], "mean").filled == pytest.approx(
        np.array([[1, 6], [3, 4], [5, 8]])
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_auto_beats_the_scikit_learn_imputers_on_real_tables(load):
    truth = scale(load().data)
    x = hidden(truth, 0.2, seed=5)
    with one_blas_thread():
        peers = [error(imputer.fit_transform(x), truth, x) for imputer in (KNNImputer(), IterativeImputer())]
    assert error(core.complete(x).filled, truth, x) < 0.95 * min(peers)


def test_the_mixture_follows_a_curve_that_no_plane_can():
    rng = np.random.default_rng(0)
    along = rng.uniform(-2, 2, size=400)
    truth = np.column_stack([along, along**2 - 1]) + 0.05 * rng.normal(size=(400, 2))
    x = truth.copy()
    x[::5, 1] = np.nan
    assert error(core.complete(x, "mixture").filled, truth, x) < 0.05 * error(
        core.complete(x, "regularized").filled, truth, x
    )


def test_auto_does_not_depend_on_the_columns_units():
    x, units = hidden(correlated(150, 5, seed=0), 0.2, seed=1), 2.0 ** np.array([-500, -20, 0, 30, 500])
    assert core.complete(x * units).filled / units == pytest.approx(core.complete(x).filled)


@pytest.mark.parametrize("shape", [(40, 4), (300, 10), (30, 300)])
def test_auto_is_no_worse_than_means_on_noise(shape):
    totals = np.zeros(2)
    for seed in range(5):
        truth = np.random.default_rng(seed).normal(size=shape)
        x = hidden(truth, 0.2, seed=100 + seed)
        totals += [error(core.complete(x, method).filled, truth, x) for method in ("auto", "mean")]
    assert totals[0] < 1.05 * totals[1]


@pytest.mark.parametrize(
    ("method", "shape"), [("auto", (200, 6)), ("auto", (40, 500)), ("mean", (200, 6)), ("regularized", (200, 6))]
)
def test_intervals_cover_about_95_percent(method, shape):
    covered = []
    for seed in range(5):
        truth = np.exp(correlated(*shape, seed=seed) / 3)
        x = hidden(truth, 0.2, seed=100 + seed)
        result = core.complete(x, method)
        covered.extend((np.abs(result.filled - truth) < 1.96 * result.std_error)[np.isnan(x)])
    assert 0.92 < np.mean(covered) < 0.98


def test_a_rank_left_out_is_the_planted_one_and_a_given_one_is_kept():
    x = hidden(correlated(200, 15, seed=0, rank=3, noise=0.3), 0.15, seed=1)
    assert core.complete(x, "hard").rank == 3
    assert core.complete(x, "regularized").rank in (3, 4)
    at_one = core.complete(x, rank=1)
    assert at_one.rank == 1
    assert set(at_one.weights) <= {"regularized", "soft", "mean"}


@pytest.mark.parametrize("method", ["soft", "auto"])
def test_centring_does_not_give_held_out_cells_away(method):
    x = hidden(np.random.default_rng(0).normal(size=(30, 600)), 0.2, seed=1)
    x -= np.nanmean(x, axis=0)  # now each cell is minus the sum of the others in its column
    learned = learn(x, Request(method), 0)
    errors = {name: np.mean((v.predictions - learned.truth) ** 2) for name, v in learned.results.items()}
    assert errors["soft"] > 0.99 * errors["mean"]


def test_fills_stay_possible():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 3))
    truth = np.column_stack([signal[:, 0], signal[:, 1] > 0, np.maximum(signal[:, 2], 0)])
    filled = core.complete(hidden(truth, 0.25, seed=1)).filled
    assert filled[:, 1:].min() == 0
    assert filled[:, 1].max() == 1


def test_a_sample_of_a_long_table_keeps_a_column_that_is_hardly_ever_observed():
    truth, _ = clustered(30_000, 3, 2, seed=0)
    x = truth.copy()
    x[12:, 2] = np.nan
    assert error(core.complete(x).filled, truth, x) < 0.3 * truth[:, 2].var()


@pytest.mark.parametrize("method", METHODS)
def test_empty_rows_and_constant_columns_are_filled(method):
    x = np.column_stack([hidden(correlated(30, 3, seed=0), 0.1, seed=1), np.full(30, 3.0)])
    x[4] = np.nan
    result = core.complete(x, method)
    assert np.isfinite([result.filled, result.std_error]).all()
    assert method in ("hard", "soft") or result.filled[4, 3] == pytest.approx(3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "forest"}, "method must be one of"),
        ({"rank": 3}, "at most 2"),
        ({"rank": 1.5}, "rank must be a whole number"),
        ({"penalty": -1}, "penalty must be"),
        ({"tol": np.nan}, "tol must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_settings_are_refused_even_without_gaps(arguments, message):
    with pytest.raises(SpecError, match=message):
        core.complete(correlated(8, 3, seed=0), **arguments)


@pytest.mark.parametrize(("x", "message"), [([[1, np.nan], [2, np.nan]], "Column 1"), ([[1, np.inf]], "is inf")])
def test_bad_arrays_are_refused(x, message):
    with pytest.raises(InputError, match=message):
        core.complete(x)

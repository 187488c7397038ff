import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from screeline import core
from screeline.core.completion.lowrank import fitting as lowrank
from screeline.core.completion.lowrank import gram as lowrank_gram
from screeline.core.completion.lowrank.fitting import fit_low_rank
from screeline.core.runtime.threads import using
from tests.core.completion.lowrank_twins import naive_hard, naive_step, standardised, with_gaps


@pytest.fixture(params=["gram", "blocks"])
def either_iteration(request, monkeypatch):
    monkeypatch.setattr(lowrank, "suits_gram", lambda *_: request.param == "gram")


def test_hard_gives_the_textbook_result_on_usarrests(data, either_iteration):
    truth = standardised(data / "usarrests.csv")
    rows = [35, 37, 41, 26, 38, 43, 3, 33, 30, 36, 14, 16, 20, 9, 44, 47, 49, 22, 25, 42]
    columns = [3, 3, 0, 1, 0, 1, 3, 1, 0, 0, 3, 1, 1, 0, 0, 2, 2, 0, 1, 2]
    x = truth.copy()
    x[rows, columns] = np.nan
    fit = core.complete(x, "hard", 1)
    assert (fit.iterations, fit.converged) == (9, True)
    assert fit.mss == pytest.approx(0.3807366995, abs=1e-9)
    assert np.corrcoef(fit.filled[rows, columns], truth[rows, columns])[0, 1] == pytest.approx(0.7113567434, abs=1e-9)


PRESSURE = np.array([[-3, np.nan, -1, 1, 1, np.nan], [np.nan, -2, 0, np.nan, 2, 4]]).T.copy()
PRESSURE_GAPS = ([1, 5, 0, 3], [0, 0, 1, 1])


def test_hard_gives_the_textbook_iterates_on_blood_pressure():
    first, ninth = (core.complete(PRESSURE, "hard", 1, max_iter=count) for count in (1, 9))
    assert first.mss == pytest.approx(1.48974, abs=1e-5)
    assert first.filled[PRESSURE_GAPS] == pytest.approx([0.143850, -0.295796, 1.214425, 0.921327], abs=1e-6)
    assert ninth.filled[PRESSURE_GAPS] == pytest.approx([1.282661, -2.565323, 4.382568, -1.290036], abs=1e-6)
    assert not ninth.converged


def test_hard_drifts_far_from_the_true_blood_pressure():
    assert core.complete(PRESSURE, "hard", 1, max_iter=100_000).filled[0, 1] > 60


@pytest.mark.parametrize("penalty", [0.1, 1.0, None])
def test_soft_moves_blood_pressure_in_the_published_direction(penalty):
    filled = fit_low_rank(PRESSURE, "soft", 1, penalty).filled
    assert np.sign(filled[PRESSURE_GAPS]).tolist() == [-1, 1, -1, 1]


BOSTON_GRID = {
    0.05: [0.555653, 0.504289, 0.479778, 1.285595, 1.746216, 1.605623, 1.569019, 1.654482],
    0.10: [0.590804, 0.516758, 0.512307, 1.154751, 1.769239, 2.025703, 1.607905, 2.128676],
    0.15: [0.685410, 0.604486, 0.584266, 0.873333, 1.649986, 1.914974, 1.780614, 1.806990],
    0.20: [0.659218, 0.581801, 0.579867, 0.940957, 1.409298, 1.822857, 1.776498, 1.616660],
    0.25: [0.653212, 0.594499, 0.603821, 0.882329, 1.370567, 1.828354, 1.780670, 1.758090],
    0.30: [0.643113, 0.619572, 0.636863, 1.020771, 1.492640, 1.656781, 1.488112, 1.519852],
}


@pytest.mark.parametrize("fraction", BOSTON_GRID)
def test_hard_gives_the_textbook_errors_on_boston(data, fraction):
    truth = standardised(data / "boston.csv")
    hidden = np.random.default_rng(42).permutation(6578)[: int(fraction * 6578)]
    x = truth.copy()
    x.flat[hidden] = np.nan
    fits = [core.complete(x, "hard", rank) for rank in range(1, 9)]
    errors = [np.mean((fit.filled - truth).flat[hidden] ** 2) for fit in fits]
    assert errors == pytest.approx(BOSTON_GRID[fraction], abs=1e-6)
    assert not any(fit.converged for fit in fits[3:])


# The first three fills in row order, and the sum of squares of all, from softImpute 1.4-3 (type = "svd", thresh =
# 1e-22) and from imputePCA of missMDA 1.20 (scale = FALSE, threshold = 1e-15).
FROM_R = [
    (30, 6, "soft", 2, 1, [1.2763666, -0.8132849, -0.4313652, 21.5397197]),
    (30, 6, "soft", 5, 2.5, [1.0924588, -0.8903745, 0.1735038, 13.4519351]),
    (30, 6, "regularized", 1, 1, [1.4273553, -0.4586468, 0.9650584, 22.8173635]),
    (30, 6, "regularized", 3, 1, [1.9251795, -0.8232049, 1.0244333, 34.5878844]),
    (30, 6, "regularized", 2, 0.5, [2.0134850, -0.7929427, 1.2394510, 36.1981196]),
    (30, 6, "regularized", 2, 20, [1.9461116, -0.7479130, 1.2246209, 33.2222624]),
    (9, 20, "soft", 2, 1, [1.2468553, 1.5703459, 1.4918666, 24.2461311]),
    (9, 20, "soft", 5, 2.5, [1.3683484, 1.0919819, 0.4399351, 18.5895873]),
    (9, 20, "regularized", 1, 1, [1.5847031, 1.4932618, 1.1736196, 28.3235513]),
    (9, 20, "regularized", 3, 1, [2.0117194, 1.4790185, -0.0056880, 48.4488054]),
    (9, 20, "regularized", 2, 0.5, [2.2037276, 1.4876802, 0.1817799, 52.6606445]),
    (9, 20, "regularized", 2, 20, [2.1414817, 1.4674902, 0.2404580, 49.2049732]),
]


@pytest.mark.parametrize("case", FROM_R, ids=lambda case: "-".join(map(str, case[:5])))
def test_soft_and_regularized_agree_with_r(case, either_iteration):
    n, p, method, rank, penalty, expected = case
    i, j = np.indices((n, p))
    x = 2 * np.sin(i + 1) * np.cos(j) + np.cos(2 * i) * np.sin(3 * j + 1) + 0.5 * np.sin(i * i + 7 * j * j + i * j)
    gaps = (5 * i + 3 * j + i * j) % 7 == 0
    fills = core.complete(np.where(gaps, np.nan, x + j / p), method, rank, penalty).filled[gaps]
    assert [*fills[:3], fills @ fills] == pytest.approx(expected, rel=2e-5, abs=2e-5)


@given(n=st.integers(3, 70), p=st.integers(3, 70), rank=st.integers(1, 9), seed=st.integers(0, 999))
def test_hard_equals_a_loop_of_svds(n, p, rank, seed):
    x, rank = with_gaps(n, p, seed), min(rank, n - 1, p - 1)
    filled, iterations, mss = naive_hard(x, rank)
    fit = fit_low_rank(x, "hard", rank)
    assert fit.iterations == iterations
    assert fit.mss == pytest.approx(mss, abs=1e-10)
    np.testing.assert_allclose(fit.filled, filled, atol=1e-8)


@pytest.mark.parametrize("shape", [(6000, 7), (10, 5000), (280, 300)])
def test_hard_equals_a_loop_of_svds_over_several_blocks(shape):
    x = with_gaps(*shape)
    filled, iterations, _ = naive_hard(x, 2)
    fit = fit_low_rank(x, "hard", 2)
    assert fit.iterations == iterations
    np.testing.assert_allclose(fit.filled, filled, atol=1e-8)


@pytest.mark.parametrize(("scales", "offset"), [(10.0 ** np.array([2, 0, 8, 5, 1, 6, 3]), 0), (1, 1e3), (1, 1e8)])
def test_hard_stays_accurate_on_badly_scaled_columns(scales, offset):
    x = with_gaps(60, 7) * scales + offset
    np.testing.assert_allclose(fit_low_rank(x, "hard", 5).filled / scales, naive_hard(x, 5)[0] / scales, 0, 1e-5)


@pytest.mark.parametrize("shape", [(80, 8), (80, 11), (12, 90), (45, 45)])
@pytest.mark.parametrize(("method", "rank", "penalty"), [("soft", 2, 1), ("soft", None, 1.5), ("regularized", 4, 1)])
def test_fills_are_a_fixed_point_of_the_method_and_of_the_model(shape, method, rank, penalty, either_iteration):
    x = with_gaps(*shape)
    gaps, fit = np.isnan(x), fit_low_rank(x, method, rank, penalty)
    fitted = naive_step(fit.filled, method, rank, penalty)
    scores = (fit.filled - fit.center) @ fit.loadings
    assert fit.converged
    np.testing.assert_array_equal(fit.filled[~gaps], x[~gaps])
    np.testing.assert_allclose(fitted[gaps], fit.filled[gaps], atol=1e-4)
    np.testing.assert_allclose(fit.center + scores * fit.shrinkage @ fit.loadings.T, fitted, atol=1e-9)
    np.testing.assert_allclose(fit.loadings.T @ fit.loadings, np.eye(len(fit.shrinkage)), atol=1e-10)
    np.testing.assert_allclose(fit.variances, np.mean(scores**2, axis=0))
    assert fit.mss == pytest.approx(np.mean((x - fitted)[~gaps] ** 2), rel=1e-4)


def test_soft_with_no_cap_widens_its_subspace_to_every_component_above_the_penalty(either_iteration):
    x = with_gaps(90, 70)
    gaps, fit = np.isnan(x), fit_low_rank(x, "soft", None, 1.0)
    assert len(fit.shrinkage) > 40
    np.testing.assert_allclose(naive_step(fit.filled, "soft", None, 1.0)[gaps], fit.filled[gaps], atol=1e-4)


def test_regularized_recovers_an_exact_line_where_hard_does_not(project):
    x = pl.read_csv(project / "tests/data/awkward/exact_rank1_two_holes.csv").drop("id").to_numpy().astype(float)
    center, scale, gaps = np.nanmean(x, axis=0), np.nanstd(x, axis=0), np.isnan(x)
    regularized = core.complete((x - center) / scale, "regularized", 1).filled
    hard = core.complete((x - center) / scale, "hard", 1, tol=1e-15).filled  # its limit
    assert (regularized * scale + center)[gaps] == pytest.approx([14, 24], abs=1e-3)
    assert (hard * scale + center)[gaps] == pytest.approx([15.40, 25.61], abs=0.005)


@pytest.mark.parametrize("method", ["hard", "soft", "regularized"])
@pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
def test_fills_follow_the_unit_of_the_table(method, unit):
    x = with_gaps(20, 5)
    np.testing.assert_array_equal(fit_low_rank(x * unit, method, 2).filled, fit_low_rank(x, method, 2).filled * unit)


@pytest.mark.parametrize("method", ["hard", "regularized"])
@pytest.mark.parametrize("row", [[0, 0, 0, 0], [1, 2, 0, 4]])
def test_identical_rows_are_filled_with_that_row(method, row, either_iteration):
    x = np.tile(np.array(row, float), (9, 1))
    x[[0, 3, 5], [0, 1, 3]] = np.nan
    fit = fit_low_rank(x, method, 3)
    assert fit.converged
    np.testing.assert_allclose(fit.filled, np.tile(row, (9, 1)), atol=1e-9)


def test_a_penalty_above_every_singular_value_fills_with_zeros(either_iteration):
    x = with_gaps(20, 5)
    fit = fit_low_rank(x, "soft", None, 1e6)
    np.testing.assert_array_equal(fit.filled, np.nan_to_num(x))
    assert fit.shrinkage.tolist() == [0]


def test_equal_eigenvalues_do_not_hide_one_another():
    x = np.kron(np.eye(6), [[1.0], [1], [1], [1]]) * [3, 3, 3, 1, 1, 1]
    assert fit_low_rank(x, "hard", 3).mss == pytest.approx(12 / x.size)


def test_a_large_fit_is_the_same_on_one_thread_as_on_two():
    x, fits = with_gaps(2200, 260), []
    for threads in (1, 2):
        with using(threads=threads):
            fits.append(fit_low_rank(x, "regularized", 3))
    np.testing.assert_array_equal(fits[0].filled, fits[1].filled)
    np.testing.assert_array_equal(fits[0].loadings, fits[1].loadings)


def test_the_kernel_does_not_iterate_once_it_is_told_to_stop(monkeypatch):
    monkeypatch.setattr(lowrank_gram, "stop_flag", lambda: np.ones(1, np.uint8))
    assert fit_low_rank(with_gaps(20, 5), "hard", 2).iterations == 0

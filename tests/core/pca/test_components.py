import numpy as np
import pytest
from hypothesis import given

from screeline import core
from screeline.core.pca.components import leading_eigenpairs
from screeline.core.pca.gram import shrink_columns
from screeline.core.scaling import center_and_scale
from screeline.errors import ScreelineError
from tests.core import naive


def assert_equals_lapack(x, components=10):
    found = core.pca(x, components)
    centred = x - x[0]
    centred -= centred.mean(axis=0)
    u, s, vt = np.linalg.svd(centred, full_matrices=False)
    m = min(components, len(x) - 1, x.shape[1])
    signs = np.sign(vt[np.arange(m), np.abs(vt[:m]).argmax(axis=1)])
    np.testing.assert_allclose(found.variance, s[:m] ** 2 / len(x), rtol=1e-7)
    np.testing.assert_allclose(found.pve, s[:m] ** 2 / (s**2).sum(), rtol=1e-7)
    np.testing.assert_allclose(found.loadings, vt[:m].T * signs, atol=1e-7)
    np.testing.assert_allclose(found.scores / s[:m], u[:, :m] * signs, atol=1e-7)


@given(naive.tables(max_rows=40, max_columns=60))
def test_pca_equals_lapack(x):
    assert_equals_lapack(x)


@pytest.mark.parametrize("shape", [(30_000, 12), (40, 9_000), (1_500, 700), (700, 1_500)])
def test_pca_equals_lapack_when_the_work_is_split(shape):
    assert_equals_lapack(np.random.default_rng(0).normal(size=shape) + 3)


@pytest.mark.parametrize("shape", [(500, 8), (20_000, 8), (12, 8), (9, 40)])
def test_pca_equals_lapack_when_columns_span_many_orders_of_magnitude(shape):
    scales = np.append(10.0 ** np.arange(4, -4, -1), np.full(shape[1] - 8, 1e-4))
    assert_equals_lapack(np.random.default_rng(1).normal(size=shape) * scales)


@pytest.mark.parametrize("shape", [(1000, 5), (6, 50)])
def test_a_large_offset_changes_no_component(shape):
    x = np.random.default_rng(2).integers(-500, 500, shape) / 64
    np.testing.assert_allclose(core.pca(x + 2.0**40).variance, core.pca(x).variance, rtol=1e-9)


@given(naive.tables(min_rows=3))
def test_cumulative_pve_is_one_less_rss_over_tss_and_all_components_rebuild_the_data(x):
    found, centred = core.pca(x, x.shape[1]), x - x.mean(axis=0)
    for m in range(1, len(found.pve) + 1):
        rss = ((centred - found.scores[:, :m] @ found.loadings[:, :m].T) ** 2).sum()
        assert found.pve[:m].sum() == pytest.approx(1 - rss / (centred**2).sum())
    np.testing.assert_allclose(found.scores @ found.loadings.T + found.center, x, atol=1e-9)


@given(naive.tables(min_rows=3))
def test_regressing_a_feature_on_the_scores_gives_its_loadings(x):
    found = core.pca(x)
    np.testing.assert_allclose(np.linalg.lstsq(found.scores, x - x.mean(axis=0))[0], found.loadings.T, atol=1e-7)


@pytest.mark.parametrize("shape", [(30, 4), (4, 30)])
def test_loadings_stay_orthonormal_beyond_the_rank(shape):
    rng = np.random.default_rng(3)
    found = core.pca(np.outer(rng.normal(size=shape[0]), rng.normal(size=shape[1])), 3)
    np.testing.assert_allclose(found.loadings.T @ found.loadings, np.eye(3), atol=1e-12)
    np.testing.assert_allclose(found.pve, [1, 0, 0], atol=1e-12)


@pytest.mark.parametrize("nudge", [0, 1e-7, 1])
def test_shrinking_a_wide_table_keeps_even_its_tiny_distances(nudge):
    x = np.random.default_rng(4).normal(size=(9, 300))
    x[1] = x[0] + nudge * x[1]
    assert shrink_columns(x).shape[1] <= 9
    np.testing.assert_allclose(naive.distances(shrink_columns(x)), naive.distances(x), rtol=1e-7)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([[1, 2], [np.nan, 3], [0, 1]], r"x\[1, 0\] is nan"),
        ([[1, 2, 3], [4, np.inf, 3]], r"x\[1, 1\] is inf"),
        ([[1, 2], [1, 2]], "Every row is the same"),
        ([[1e200, 2], [0, 1]], "too extreme"),
        ([[1, 2]], "at least 2"),
        ([1, 2, 3], "rows and columns"),
        ([["a", "b"], ["c", "d"]], "real numbers"),
    ],
)
def test_pca_refuses_with_the_cause(x, message):
    with pytest.raises(ScreelineError, match=message):
        core.pca(x)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_scaling_uses_the_observed_cells_in_any_units(unit):
    rng = np.random.default_rng(5)
    x = np.where(rng.random((90_000, 4)) < 0.3, np.nan, rng.lognormal(size=(90_000, 4)))
    np.testing.assert_allclose(
        np.divide(center_and_scale(x * unit, "standard"), unit), [np.nanmean(x, 0), np.nanstd(x, 0)]
    )
    lower, median, upper = np.nanquantile(x, [0.25, 0.5, 0.75], axis=0)
    np.testing.assert_allclose(np.divide(center_and_scale(x * unit, "robust"), unit), [median, upper - lower])


@pytest.mark.parametrize("leading", [[9, 7, 5, 4], [9, 9, 9, 9], [9, 5, 5, 5, 5, 5], [9, 1e-3]])
def test_a_large_gram_matrix_gives_its_leading_eigenvalues_even_when_they_repeat(leading):
    rng = np.random.default_rng(0)
    values = np.append(leading, rng.uniform(0, 1e-4, 450 - len(leading)))
    basis = np.linalg.qr(rng.normal(size=(450, 450)))[0]
    gram = basis * values @ basis.T
    found, vectors = leading_eigenpairs(gram, 4)
    np.testing.assert_allclose(found, np.sort(values)[::-1][:4], rtol=1e-9)
    np.testing.assert_allclose(gram @ vectors, vectors * found, atol=1e-11)

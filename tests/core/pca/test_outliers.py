import numpy as np
import pytest

from screeline.core.pca.bulk import bulk_of
from screeline.core.pca.decomposition import Source
from screeline.core.pca.outliers import ordinary_region
from screeline.core.pca.reasons import reasons
from tests.core.recommendation.planted import with_rank


def standardised(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def region_of(x, components):
    return ordinary_region(Source(x), x, components, 0)


def flagged(x, components):
    region = region_of(x := standardised(x), components)
    return region.excludes(region.distances(x))


def test_the_bulk_leaves_out_a_distant_group_and_keeps_a_long_tail():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=1000) + 12 * (np.arange(1000) < 200), rng.exponential(size=1000)])
    x[-50:, 0] = np.nan
    bulk = bulk_of(x)
    assert bulk.spread == pytest.approx([1.05, 1.05], abs=0.1)
    assert not bulk.holds(x)[:200, 0].any()
    assert bulk.holds(x)[200:-50, 0].mean() > 0.995
    assert bulk.holds(x)[:, 1].mean() > 0.995


@pytest.mark.parametrize("share", [0.01, 0.1, 0.2])
@pytest.mark.parametrize(("rows", "columns", "rank"), [(100, 5, 0), (500, 10, 2), (100, 300, 3)])
@pytest.mark.parametrize("kind", ["every column", "one column", "one direction", "each its own way"])
def test_rows_that_are_shifted_far_do_not_hide_each_other(kind, rows, columns, rank, share):
    rng, count = np.random.default_rng(rank), int(share * rows)
    x = standardised(with_rank(rank, rows, columns, rng))
    direction = {
        "every column": np.ones((1, columns)),
        "one column": np.eye(1, columns),
        "one direction": rng.normal(size=(1, columns)),
        "each its own way": rng.normal(size=(count, columns)),
    }[kind]
    x[:count] += 50 * direction / np.linalg.norm(direction, axis=1, keepdims=True)
    found = flagged(x, rank)
    assert found[:count].all()
    assert found[count:].mean() < 0.02


def test_a_far_group_is_found_where_it_mixes_with_components_of_its_own_size():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(1000, 3)) * [8, 8, 0]
    factors[:200, 2] = 20
    x = factors @ np.linalg.qr(rng.normal(size=(100, 3)))[0].T + 0.5 * rng.normal(size=(1000, 100))
    assert flagged(x, 3)[:200].all()


@pytest.mark.parametrize(
    ("rows", "columns", "rank", "fitted"), [(30, 4, 1, 1), (40, 300, 2, 2), (600, 10, 0, 0), (3000, 12, 3, 2)]
)
def test_a_gaussian_table_has_under_one_outlier_in_500_rows(rows, columns, rank, fitted):
    rng = np.random.default_rng(rows)
    found = [flagged(with_rank(rank, rows, columns, rng), fitted) for _ in range(max(4, 3000 // rows))]
    assert np.mean(found) <= 1 / 500


def test_a_cluster_of_a_third_of_the_rows_is_not_outliers():
    x = np.random.default_rng(0).normal(size=(600, 4))
    x[:200] += 30
    assert flagged(x, 1).sum() <= 2


@pytest.mark.parametrize("measurements", [0, 6])
def test_a_rare_flag_alone_makes_no_outlier(measurements):
    rng = np.random.default_rng(0)
    flags = np.zeros((1000, 3))
    flags[:10, 0], flags[10:15, 1], flags[15:30, 2] = 1, 1, 1
    assert not flagged(np.hstack([flags, with_rank(2, 1000, measurements, rng)]), 2)[:30].any()


def test_in_a_table_of_flags_alone_a_row_with_many_rare_ones_is_an_outlier():
    flags = (np.random.default_rng(0).random((1000, 20)) < 0.02).astype(float)
    flags[0, :12] = 1
    assert np.flatnonzero(flagged(flags, 0)).tolist() == [0]


def test_a_fill_that_far_rows_have_drawn_away_makes_no_outlier():
    observed = with_rank(1, 300, 6, np.random.default_rng(0))
    observed[:50, 0] += 500
    observed[50:80, 0] = observed[:10, 1] = np.nan
    filled = np.where(np.isnan(observed), np.nanmean(observed, axis=0), observed)
    region = ordinary_region(Source(filled), observed, 1, 0)
    found = region.excludes(region.distances(filled, observed))
    assert found[:50].all()
    assert not found[50:80].any()


@pytest.mark.parametrize("components", [1, 6])
def test_the_reason_is_the_cell_that_was_changed_and_expected_is_what_it_held(components):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 1)) + 0.1 * rng.normal(size=(500, 6))
    odd = np.array([[1, 1, 40, 1, 1, 1], [1, 1, 1, 1, -1, np.nan], [9, 9, 9, 9, 9, 9]], dtype=float)
    found = reasons(region_of(x, components), odd)
    assert found.rows.tolist() == [0, 1, *[2] * 5]
    assert found.columns[:2].tolist() == [2, 4]
    assert found.expected == pytest.approx([1, 1, *[0] * 5], abs=0.15)
    assert found.shares == pytest.approx([1, 1, *[1 / 6] * 5], abs=0.02)

"""Whole runs on tables that trip other tools."""

import numpy as np
import polars as pl
import pytest

from screeline import analyze
from screeline.errors import ScreelineError
from tests.checks import assert_finite, notices


@pytest.fixture
def awkward(project):
    def run(name, **settings):
        finished = analyze(project / f"tests/data/awkward/{name}.csv", **settings)
        assert_finite(finished)
        return finished

    return run


def assert_pve(run, expected):
    np.testing.assert_allclose(run.table("pca_variance")["pve"], expected, atol=1e-6)


def dropped(run):
    return run.table("features").filter(role="dropped")["feature"].to_list()


@pytest.mark.parametrize("seed", range(6))
def test_tied_loadings_get_one_sign_in_every_row_order(project, seed):
    table = pl.read_csv(project / "tests/data/awkward/pca_sign_tie_two_columns.csv")
    run = analyze(table.sample(fraction=1, shuffle=True, seed=seed), stages=["pca"])
    assert_pve(run, [0.964991, 0.035009])
    np.testing.assert_allclose(run.table("pca_loadings")["loading"][:2], [0.707107, -0.707107], atol=1e-6)


def test_variances_sum_to_p(awkward):
    variances = awkward("eigenvalues_sum_to_p").table("pca_variance")["variance"]
    np.testing.assert_allclose(variances, [2.873980, 0.100029, 0.025991], atol=1e-6)


def test_a_column_in_tiny_units_stays(awkward):
    assert_pve(awkward("tiny_unit_column"), [0.926134, 0.063134, 0.010732])


def test_an_empty_column_is_dropped_and_named(awkward):
    run = awkward("all_missing_column")
    assert dropped(run) == ["empty"]
    assert set(run.table("pca_loadings")["feature"]) == {"a", "b", "c"}
    assert_pve(run, [0.757365, 0.192686, 0.049950])


def test_a_column_that_is_constant_where_observed_is_dropped_before_filling(awkward):
    run = awkward("constant_where_observed")
    assert dropped(run) == ["flag"]
    assert run.table("imputed_cells").select("id", "feature").rows() == [("r03", "a")]


def test_k_is_bounded_by_the_distinct_rows(awkward):
    run = awkward("fewer_distinct_rows_than_k", kmeans={"k": "2-6"})
    assert run.spec.kmeans.k == (2, 3)
    assert run.table("clusterings").filter(method="kmeans", k=3)["wcss"].item() == 0
    assert run.table("clusters").filter(method="kmeans", k=3)["size"].to_list() == [4, 3, 2]
    with pytest.raises(ScreelineError, match="3 distinct rows"):
        awkward("fewer_distinct_rows_than_k", kmeans={"k": 4})


def test_tied_heights_still_give_each_k(awkward):
    run = awkward("tied_merge_heights", scale="none", hierarchy={"linkages": "single"})
    assert run.table("merges")["height"].to_list() == [1] * 5
    counts = run.sql("select k, count(distinct cluster) from assignments where method = 'single' group by k order by k")
    assert counts.rows() == [(k, k) for k in range(2, 7)]
    assert "tie" in notices(run)


def test_a_flat_row_has_no_correlation_distance(awkward):
    with pytest.raises(ScreelineError, match=r"r05.*all equal"):
        awkward("flat_row_correlation", scale="none", hierarchy={"metric": "correlation"})


def test_five_rows_have_four_components(awkward):
    run = awkward("wide_5_rows_12_columns")
    assert_pve(run, [0.891709, 0.061250, 0.033939, 0.013102])
    assert run.table("clusterings")["k"].max() == 5


@pytest.mark.parametrize(("method", "expected"), [("regularized", [14, 24]), ("hard", [15.40, 25.61])])
def test_two_holes_in_a_table_of_rank_one(awkward, project, method, expected):
    run = awkward("exact_rank1_two_holes", impute={"method": method, "rank": 1})
    np.testing.assert_allclose(run.table("imputed_cells")["value"], expected, atol=0.02)
    given = pl.read_csv(project / "tests/data/awkward/exact_rank1_two_holes.csv")
    assert all((run.completed()[name] == given[name]).all() for name in given.columns)
    with pytest.raises(ScreelineError, match="rank"):
        awkward("exact_rank1_two_holes", impute={"method": method, "rank": 3})


def test_a_column_with_no_negative_value_gets_no_negative_fill(awkward):
    assert awkward("fill_goes_negative").table("imputed_cells")["value"].item() >= 0


def test_an_empty_row_is_left_out_and_a_nearly_empty_one_is_named(awkward):
    run = awkward("empty_and_nearly_empty_rows", kmeans={"k": 2})
    assert run.table("observations").filter(pl.col("cluster").is_null()).select("id", "included").rows() == [
        ("r04", False)
    ]
    assert "r04" not in run.table("assignments")["id"]
    assert "r07" in notices(run)


@pytest.mark.parametrize(
    ("name", "means"), [("space_after_comma", [2.125, 20]), ("header_one_name_short", [2.125, 20, 4.25])]
)
def test_odd_headers(awkward, name, means):
    features = awkward(name).table("features").filter(role="feature")
    assert dict(features.select("feature", "mean").rows()) == pytest.approx(dict(zip("abc", means, strict=False)))


def test_infinity_stops_the_run(awkward):
    with pytest.raises(ScreelineError, match=r'r4.*"b"'):
        awkward("nan_null_inf")


@pytest.mark.parametrize(
    ("name", "rows", "features", "gaps", "total"),
    [
        ("Temp_Tunisie.csv", 16, 14, 0, 4212.9),
        ("ozone.txt", 112, 11, 0, 28408.9044),
        ("water-treatment.data", 528, 38, 598, 23632513.27),
        ("world_bank_fertility.csv", 264, 56, 1261, 55163.5854),
    ],
)
def test_real_files_run_with_no_options(reference, tmp_path, name, rows, features, gaps, total):
    run = analyze(reference / "inputs/real" / name, out=tmp_path)
    assert_finite(run)
    fitted = run.table("features").filter(role="feature")
    assert (len(run.table("observations")), len(fitted), fitted["n_missing"].sum()) == (rows, features, gaps)
    assert (fitted["mean"] * (rows - fitted["n_missing"])).sum() == pytest.approx(total, abs=1e-3)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def with_gaps(x, share=0.2):
    return np.where(np.random.default_rng(1).random(x.shape) < share, np.nan, x)


EXTREME = {
    "two rows": normal(2, 3),
    "two rows, one column": normal(2, 1),
    "three rows with a gap": np.array([[1, 2], [3, np.nan], [4, 7]]),
    "one column": normal(60, 1),
    "one column with gaps": with_gaps(normal(60, 1)),
    "far more columns than rows": with_gaps(normal(6, 3000), 0.05),
    "thousands of identical rows": np.vstack([np.ones((3000, 3)), normal(3, 3)]),
    "many copies of two rows": normal(2, 3).repeat(6000, axis=0),
    "a large offset": with_gaps(normal(50, 3)) + 1e12,
    "tiny units": with_gaps(normal(50, 3)) * 1e-200,
    "huge units": with_gaps(normal(50, 3)) * 1e200,
    "equal columns": with_gaps(normal(40, 1).repeat(4, axis=1)),
    "zeros and ones": with_gaps((normal(200, 6) > 1).astype(float)),
    "one wild cell": np.vstack([with_gaps(normal(80, 3)), [[1e15, 0, 0]]]),
    "mostly gaps": with_gaps(normal(80, 20), 0.85),
}


@pytest.mark.parametrize("name", EXTREME)
def test_extreme_tables_give_finite_tables_and_a_report(name, tmp_path):
    run = analyze(EXTREME[name], out=tmp_path)
    assert_finite(run)
    assert (run.folder / "report.html").exists()
    assert run.table("pca_variance")["pve"].sum() <= 1 + 1e-9
    assert len(run.table("assignments")) == len(run.table("clusterings")) * run.table("runs")["n_rows"].item()


@pytest.mark.parametrize("scale", ["robust", "none"])
@pytest.mark.parametrize("name", ["two rows", "thousands of identical rows", "a large offset", "one wild cell"])
def test_extreme_tables_under_other_scalings(name, scale):
    assert_finite(analyze(EXTREME[name], scale=scale))


@pytest.mark.parametrize("name", ["tiny units", "huge units"])
def test_values_too_extreme_to_square_are_refused_unless_scaled(name):
    with pytest.raises(ScreelineError, match="too extreme"):
        analyze(EXTREME[name], scale="none")

import numpy as np
import polars as pl
import pytest

import screeline
from screeline.errors import SpecError
from screeline.model.components import Components
from screeline.schemas.spec import Spec
from screeline.schemas.tables.components import PcaVariance
from screeline.tasks.components import fit_pca
from tests.core.recommendation.planted import with_gaps, with_rank
from tests.model.assessed import filled_of, tables_of


def variance_table(x, **settings):
    return fit_pca.fn(filled_of(x, settings.get("scale", "standard")), Spec.of(settings)).tables[PcaVariance]


def test_contributions_cosines_and_correlations_equal_factominers(data):
    run = screeline.analyze(data / "usarrests.csv", stages=["pca"])
    first = run.table("pca_loadings").filter(component=1)
    assert first["contribution"].to_list() == pytest.approx([28.718824724, 34.010315203, 7.739016272, 29.531843801])
    assert first["cos2"].to_list() == pytest.approx([0.7122962318, 0.8435379789, 0.1919462994, 0.7324610690])
    assert first["correlation"].to_list() == pytest.approx([0.8439764403, 0.9184432366, 0.4381167646, 0.8558393944])
    assert first["feature_rank"].to_list() == [3, 1, 4, 2]
    alaska = run.table("pca_scores").filter(id="Alaska").head(2)
    assert alaska["contribution"].to_list() == pytest.approx([3.0666667935, 2.327393908])
    assert alaska["cos2"].to_list() == pytest.approx([0.4085424670, 0.1237310462])


def test_mixed_data_eigenvalues_equal_factominers(data):
    penguins = pl.read_csv(data / "penguins.csv", null_values="NA").drop("year").drop_nulls()
    run = screeline.analyze(penguins, stages=["pca"], input={"categorical": ["species", "island", "sex"]})
    expected = [4.2010032840, 1.9977897024, 1.4080975630, 0.6990082825, 0.2885239406]
    assert run.table("pca_variance")["variance"].to_list()[:5] == pytest.approx(expected)


@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize(("rank", "rows", "columns"), [(0, 300, 10), (1, 40, 600), (3, 2000, 60), (5, 100, 150)])
def test_parallel_analysis_finds_the_planted_rank_beside_a_dominant_component(rank, rows, columns, scale):
    x = with_rank(rank, rows, columns, np.random.default_rng(rank), first=6)
    assert variance_table(x, scale=scale, stages=["pca"])["retained"].sum() == rank


def test_a_component_that_is_real_but_much_smaller_than_a_column_is_not_retained():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1)) + 0.2 * rng.normal(size=(2000, 1)) * np.tile([1, -1], 5)
    table = variance_table(x + 0.02 * rng.normal(size=x.shape), stages=["pca"])
    assert table["variance"][1] > 500 * table["variance"][2]
    assert table["retained"].sum() == 1
    assert table["null_variance"][1] == pytest.approx(0.7)


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_a_component_is_retained_exactly_if_it_exceeds_its_null_variance(scale):
    rng = np.random.default_rng(0)
    for _ in range(8):  # one column of loud noise, and then some structure
        x = np.hstack([4 * rng.normal(size=(150, 1)), with_rank(2, 150, 6, rng)])
        table = variance_table(x, scale=scale, stages=["pca"])
        assert (table["retained"] == (table["variance"] > table["null_variance"]).fill_null(False)).all()


def test_answers_retain_as_many_components_as_text_as_they_do_as_numbers():
    answers = with_rank(2, 400, 16, np.random.default_rng(0)) > 0
    names = [f"vote{number}" for number in range(16)]
    as_numbers = screeline.analyze(pl.DataFrame(answers.astype(float), names), stages=["pca"])
    words = pl.DataFrame(np.where(answers, "red", "blue").tolist(), names, orient="row")
    as_text = screeline.analyze(words, stages=["pca"], input={"categorical": names})
    assert len(as_text.table("fitted_columns")) == 32
    assert [run.table("pca_variance")["retained"].sum() for run in (as_numbers, as_text)] == [2, 2]


def test_parallel_analysis_finds_the_planted_rank_through_gaps():
    rng = np.random.default_rng(0)
    assert variance_table(with_gaps(with_rank(3, 300, 15, rng), 0.2, rng), stages=["pca"])["retained"].sum() == 3


def test_the_indicators_of_one_text_column_are_not_a_component():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(400, 4))).with_columns(side=pl.Series(rng.choice(["a", "b"], 400)))
    run = screeline.analyze(table, stages=["pca"], input={"categorical": ["side"]})
    assert not run.table("pca_variance")["retained"].any()


def test_intervals_cover_the_true_pve_and_loading_about_as_often_as_they_claim():
    rng, hits = np.random.default_rng(0), []
    spec = Spec.of({"stability.bootstraps": 100, "stability.nulls": 5})
    for _ in range(60):  # with correlation 1/2 among 4 columns, PVE is 5/8 and each loading 1/2
        tables = fit_pca.fn(filled_of(rng.normal(size=(300, 4)) + rng.normal(size=(300, 1))), spec).tables
        variance, loading = (table.row(0, named=True) for table in list(tables.values())[:2])
        hits.append(
            [variance["pve_low"] < 5 / 8 < variance["pve_high"], loading["loading_low"] < 0.5 < loading["loading_high"]]
        )
        assert variance["pve_high"] - variance["pve_low"] < 0.13
    assert np.mean(hits, axis=0).min() >= 0.87


def test_filling_does_not_inflate_pve():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 6)) + rng.normal(size=(2000, 1))
    filled = filled_of(with_gaps(x, 0.2, rng))
    whole, as_data = (variance_table(values)["pve"][0] for values in (x, filled.values))
    assert as_data > whole + 0.04
    assert fit_pca.fn(filled, Spec()).tables[PcaVariance]["pve"][0] == pytest.approx(whole, abs=0.012)


def test_signs_follow_an_earlier_run_even_where_components_swap_places():
    filled = filled_of(with_rank(3, 100, 5, np.random.default_rng(0)))
    plain, _ = Components.fit(filled, 5, Spec())
    matched, _ = Components.fit(filled, 5, Spec(), plain.loadings[:, [1, 0, 2, 3, 4]] * [-1, 1, 1, 1, 1])
    assert (matched.project(filled.values).scores == plain.project(filled.values).scores * [1, -1, 1, 1, 1]).all()


def test_outliers_within_and_from_the_components_are_flagged_in_fitted_and_new_rows():
    rng = np.random.default_rng(0)
    x = 2 * rng.normal(size=(300, 1)) + 0.3 * rng.normal(size=(300, 6))
    x[0], x[1] = 12, [2, -2, 2, -2, 2, -2]
    filled = filled_of(x)
    outcome = fit_pca.fn(filled, Spec.of({"stages": ["pca"]}))
    assert outcome.value.outliers[:2].all()
    assert outcome.value.outliers.sum() <= 4
    again = Components.from_tables(tables_of(outcome).get).project(filled.values)
    assert again.scores == pytest.approx(outcome.value.projection.scores)
    assert (again.outliers == outcome.value.outliers).all()


@pytest.mark.parametrize("value", [1e6, 1e17, -9.97e36, 1e100])
def test_a_wild_value_is_an_outlier_even_if_scaling_rounds_the_rest_of_its_column_to_one_value(value):
    x = with_rank(1, 100, 4, np.random.default_rng(0))
    x[:2, 1] = value
    assert np.flatnonzero(fit_pca.fn(filled_of(x), Spec()).value.outliers).tolist() == [0, 1]


def test_too_many_components_are_trimmed_by_default_and_refused_when_asked_for():
    filled = filled_of(np.random.default_rng(0).normal(size=(20, 3)))
    outcome = fit_pca.fn(filled, Spec())
    assert outcome.resolved == {"pca.components": 3}
    assert not outcome.notices
    with pytest.raises(SpecError, match=r"kmeans\.components is 4"):
        fit_pca.fn(filled, Spec.of({"kmeans.components": 4}))

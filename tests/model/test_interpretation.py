"""Labels against the components, size, and the reasons for outliers."""

import numpy as np
import polars as pl
import pytest

import screeline
from screeline.report.findings import findings
from tests.checks import notices
from tests.model.counts import counts


def said(run, topic):
    return next(finding.text for finding in findings(run.tables) if finding.topic == topic)


def test_labels_equal_factominers_supplementary_variables(data):
    """FactoMineR 2.12: `PCA(penguins, quanti.sup = body_mass_g, quali.sup = species)` on the complete rows."""
    penguins = pl.read_csv(data / "penguins.csv", null_values="NA").drop_nulls().drop("year", "island", "sex")
    run = screeline.analyze(penguins, stages=["pca"], input={"labels": ["species", "body_mass_g"]})
    mass, species = (run.table("pca_labels").filter(label=name) for name in ("body_mass_g", "species"))
    assert mass["correlation"].to_list() == pytest.approx([0.8088637632, 0.07052960422, 0.3235763675])
    assert mass["value"].is_null().all()
    first = species.filter(component=1)
    assert first["value"].to_list() == ["Adelie", "Chinstrap", "Gentoo"]
    assert first["mean_score"].to_list() == pytest.approx([-1.34113891402, -0.07978438633, 1.69102201443])
    v_test = first["correlation"] * np.sqrt(len(penguins) - 1)
    assert v_test.to_list() == pytest.approx([-15.2941963538, -0.5216109517, 16.2747051207])
    eta2 = species.filter(value="Adelie")["strength"] ** 2
    assert eta2.to_list() == pytest.approx([0.9089968619, 0.3721876974, 0.2485146995])
    assert "species explains 91% of PC1. body_mass_g correlates 0.81 with PC1." in said(run, "Components")


def test_a_label_is_taken_over_the_rows_that_have_it_and_meets_rotated_components_too():
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(300, 2))
    table = pl.DataFrame(traits.repeat([4, 3], axis=1) + 0.3 * rng.normal(size=(300, 7)))
    table = table.with_columns(outcome=pl.Series(-traits[:, 1]).scatter(range(100), None))
    run = screeline.analyze(table, stages=["pca"], input={"labels": ["outcome"]}, pca={"rotation": "varimax"})
    scores = run.table("pca_rotated_scores").filter(component=2)["score"]
    expected = np.corrcoef(scores[100:], table["outcome"][100:])[0, 1]
    row = run.table("pca_rotated_labels").filter(component=2)
    assert row.select("correlation", "n_rows").row(0) == pytest.approx((expected, 200))
    assert f"outcome correlates −{-expected:.2f} with RC2." in said(run, "Components")


def test_a_label_that_is_strong_only_by_having_many_values_is_not_mentioned():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(60, 1)) + 0.3 * rng.normal(size=(60, 4)))
    table = table.with_columns(town=pl.format("town {}", pl.int_range(60) // 2))
    run = screeline.analyze(table, stages=["pca"], input={"labels": ["town"]})
    assert run.table("pca_labels").filter(component=1)["strength"][0] > 0.6
    assert "town" not in said(run, "Components")


@pytest.mark.parametrize("log", [[], ["all"]])
def test_a_first_component_that_is_only_the_rows_total_is_called_size(log):
    run = screeline.analyze(counts(np.random.default_rng(0))[0], stages=["pca"], log=log)
    assert run.table("pca_variance")["total_correlation"][0] > 0.98
    assert "PC1 is little more than size" in said(run, "Components")
    assert "each row's total" in notices(run)


def test_neither_ratings_nor_columns_in_different_units_are_called_size():
    rng = np.random.default_rng(0)
    ratings = (3 + rng.normal(size=(200, 1)) + 0.5 * rng.normal(size=(200, 8))).round().clip(1, 5)
    units = (10 + rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 6))) * [1000, 1, 1, 1, 1, 1]
    for table in (ratings, units):
        assert screeline.analyze(table, stages=["pca"]).table("pca_variance")["total_correlation"].is_null().all()


def test_an_outliers_reason_is_in_the_users_units_and_the_summary_names_its_feature():
    rng = np.random.default_rng(0)
    size = rng.normal(size=(300, 1)) + 0.05 * rng.normal(size=(300, 4))
    table = pl.DataFrame(np.exp(5 + 0.3 * size).round(2), ["rent", "area", "tax", "heat"])
    table = pl.concat([table.clear(1), table]).with_columns(id=pl.format("flat {}", pl.int_range(301)))
    true = table[7, "tax"]
    table[7, "tax"] = 100 * true
    run = screeline.analyze(table, stages=["pca"], log=["all"])
    reason = run.table("outlier_reasons").filter(id="flat 7").row(0, named=True)
    assert (reason["feature"], reason["value"]) == ("tax", 100 * true)
    assert reason["expected"] == pytest.approx(true, rel=0.05)
    assert reason["share"] > 0.99
    assert set(run.table("outlier_reasons")["id"]) == set(run.table("observations").filter("outlier")["id"])
    assert "flat 7 (high tax)" in said(run, "Outliers")
    private = screeline.analyze(table, stages=["pca"], log=["all"], report={"rows": "none"})
    assert said(private, "Outliers") == said(run, "Outliers").partition(" I")[0]

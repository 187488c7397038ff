"""The weekly job: stable numbers, moves, comparisons, reruns and new rows."""

import shutil

import numpy as np
import polars as pl
import pytest

from examples.simulate import customers
from screeline import analyze, open_store
from screeline.errors import ScreelineError
from tests.checks import notices


@pytest.fixture
def awkward(project):
    return project / "tests/data/awkward"


@pytest.fixture
def weeks(awkward):
    return [pl.read_csv(awkward / f"{name}.csv") for name in ("weekly_1", "weekly_2_shuffled_grown")]


def clusters(run, ids):
    return dict(zip(ids, run.table("observations")["cluster"], strict=True))


@pytest.mark.parametrize("with_ids", [True, False])
def test_clusters_keep_their_numbers_when_the_smallest_becomes_the_largest(weeks, tmp_path, with_ids):
    first, second = (analyze(week if with_ids else week.drop("id"), out=tmp_path, kmeans={"k": 3}) for week in weeks)
    before, after = clusters(first, weeks[0]["id"]), clusters(second, weeks[1]["id"])
    assert after == before | dict.fromkeys(["r16", "r17", "r18", "r19"], before["r12"])
    assert before["r12"] == 3
    assert second.table("runs")["matched_run_id"].item() == first.run_id
    statuses = dict(second.table("cluster_moves")["status"].value_counts().rows())
    assert statuses == ({"stayed": 15, "new": 4} if with_ids else {})
    assert second.table("clusters").filter(method="kmeans", cluster=3)["size"].item() == 8
    visits = second.table("kmeans_centroids").filter(feature="visits").sort("value")["cluster"]
    assert visits.to_list() == [before["r01"], before["r12"], before["r07"]]
    assert second.rerun().identical


def test_without_matching_clusters_are_numbered_by_size(weeks, tmp_path):
    runs = [analyze(week, out=tmp_path, kmeans={"k": 3}, match=False) for week in weeks]
    assert clusters(runs[1], weeks[1]["id"])["r12"] == 1


def test_moves_are_the_difference_between_the_published_columns_across_a_change_of_k(weeks, tmp_path):
    before = clusters(analyze(weeks[0], out=tmp_path, kmeans={"k": 3}), weeks[0]["id"])
    later = weeks[1].filter(pl.col("id") != "r02")
    run = analyze(later, out=tmp_path, kmeans={"k": 4})
    after, moves = clusters(run, later["id"]), run.table("cluster_moves")
    assert set(moves["k"]) == {4}
    assert {row: pair for row, *pair in moves["id", "previous_cluster", "cluster"].rows()} == {
        row: [before.get(row), after.get(row)] for row in before | after
    }
    assert set(moves.filter(status="moved")["cluster"]) == {4}
    assert run.table("cluster_events")["event", "cluster"].rows() == [("split", 4)]


def test_an_index_that_only_counts_rows_never_feeds_the_moves(weeks, tmp_path):
    for week in weeks:
        run = analyze(week.drop("id").with_row_index("Unnamed: 0"), out=tmp_path, kmeans={"k": 3})
    assert run.table("cluster_moves").is_empty()
    assert clusters(run, weeks[1]["id"])["r12"] == 3


def test_components_keep_their_signs_when_another_loading_becomes_the_largest(tmp_path):
    z = np.random.default_rng(0).normal(size=200)
    noise = np.random.default_rng(1).normal(scale=0.01, size=(200, 2))
    tables = [pl.DataFrame(np.outer(z, weights) + noise, ["a", "b"]) for weights in ([1.1, -1], [1, -1.1])]
    tables[1] = tables[1].select("b", "a")
    assert (
        analyze(tables[1], scale="none", stages="pca")
        .table("pca_loadings")
        .filter(component=1, feature="a")["loading"]
        .item()
        < 0
    )
    for table in tables:
        run = analyze(table, out=tmp_path, scale="none", stages="pca")
        assert run.table("pca_loadings").filter(component=1, feature="a")["loading"].item() > 0
        assert np.corrcoef(run.table("pca_scores").filter(component=1)["score"], z)[0, 1] > 0.99


def test_other_features_under_one_name_are_not_matched(weeks, tmp_path):
    analyze(weeks[0], out=tmp_path)
    run = analyze(weeks[1].rename({"spend": "cost"}), out=tmp_path)
    assert run.table("runs")["matched_run_id"].item() is None
    assert "other features" in notices(run)
    assert run.rerun().identical


def test_compare_names_what_changed(weeks, tmp_path):
    first = analyze(weeks[0], out=tmp_path, kmeans={"k": 3})
    second = analyze(weeks[1], out=tmp_path, kmeans={"k": 3}, seed=5)
    found = {(topic, item): rest for topic, item, *rest in first.compare(second).rows()}
    assert found["spec", "seed"] == ["0", "5", None]
    assert found["input", "rows"] == ["15", "19", 4]
    assert found["clusters", "rows new"][1] == "4"
    shift = (weeks[1]["spend"].mean() - weeks[0]["spend"].mean()) / weeks[0]["spend"].std(ddof=0)
    assert found["drift", "spend"][2] == pytest.approx(shift)
    assert second.table("changes").drop("run_id").equals(first.compare(second))
    assert first.compare(first).is_empty()


def test_a_rerun_outlives_its_source_and_the_run_that_it_matched(awkward, tmp_path):
    source, out = tmp_path / "weekly.csv", tmp_path / "results"
    runs = []
    for name in ("weekly_1", "weekly_2_shuffled_grown"):
        shutil.copyfile(awkward / f"{name}.csv", source)
        runs.append(analyze(source, out=out, kmeans={"k": 3}))
    assert runs[0].rerun().identical
    assert "has changed" in str(runs[0].rerun())
    source.unlink()
    open_store(out).delete(runs[0])
    verdict = runs[1].rerun()
    assert verdict.identical
    assert len(verdict.remarks) == 2
    assert len(open_store(out).runs()) == 1


def test_a_rerun_finds_a_changed_value_and_a_changed_version(data, tmp_path):
    run = analyze(data / "usarrests.csv", out=tmp_path, stages="pca")
    run.table("pca_variance").with_columns(pl.col("pve") + 1e-15).write_parquet(run.folder / "pca_variance.parquet")
    run.table("runs").with_columns(versions=pl.lit('{"numpy": "1.0"}')).write_parquet(run.folder / "runs.parquet")
    verdict = open_store(tmp_path).run(run.run_id).rerun()
    assert list(verdict.differences) == ["pca_variance"]
    assert "numpy was 1.0" in str(verdict)


def test_new_rows_are_filled_by_name_from_the_stored_model(awkward, tmp_path):
    analyze(awkward / "exact_rank1_two_holes.csv", out=tmp_path, impute={"method": "regularized", "rank": 1})
    rows = open_store(tmp_path).run("exact_rank1_two_holes").apply(awkward / "new_rows_with_holes.csv").table()
    assert rows["id"].to_list() == ["n1", "n2"]
    np.testing.assert_allclose(rows.select("a", "b", "c").to_numpy(), [[12.5, 25, 22.5], [9, 18, 33]], atol=0.05)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"log": "basket", "scale": "robust", "hierarchy": {"metric": "manhattan"}},
        {"kmeans": {"components": 2}, "hierarchy": {"components": 3, "metric": "cosine"}},
        {"kmeans": {"components": 2}, "stages": ["kmeans"]},
    ],
)
def test_the_fitted_rows_get_their_own_results_back(settings, tmp_path):
    table = customers()
    analyze(table.head(550), out=tmp_path, **settings)  # so that the next run's numbers are matched ones
    run = analyze(table, out=tmp_path, **settings)
    applied = run.apply(table.select(reversed(table.columns)))
    keys = ["method", "k", "id"]
    assert applied.table("assignments").sort(keys).equals(run.table("assignments").drop("run_id").sort(keys))
    assert applied.table()["cluster"].equals(run.table("observations")["cluster"])
    np.testing.assert_allclose(applied.table("imputed_cells")["value"], run.table("imputed_cells")["value"])
    np.testing.assert_allclose(
        applied.table("pca_scores").sort("id", "component")["score"],
        run.table("pca_scores").sort("id", "component")["score"],
        atol=1e-9,
    )


def test_new_rows_unlike_any_fitted_are_flagged_and_empty_ones_left_out(data):
    run = analyze(data / "penguins.csv", input={"categorical": "island"}, kmeans={"k": 3})
    new = pl.DataFrame(
        {
            "bill_length_mm": [39, 39, None],
            "bill_depth_mm": [18.5, 18.5, None],
            "flipper_length_mm": [190, 190, None],
            "body_mass_g": [3700, 37_000, None],
            "island": ["Atlantis", "Dream", None],
        }
    )
    applied = run.apply(new)
    assert applied.table().select("included", "outlier").rows() == [(True, False), (True, True), (False, None)]
    assert "Atlantis" in notices(applied)
    assert "nearest centroid" in notices(applied)
    assert "nearest fitted row" in notices(run.apply(new, method="ward", k=4))
    with pytest.raises(ScreelineError, match="body_mass_g"):
        run.apply(new.drop("body_mass_g"))

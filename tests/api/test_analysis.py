import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

import screeline
from screeline import Spec, analyze
from screeline.errors import ScreelineError
from tests.checks import assert_finite, assert_same_results, notices
from tests.core import naive


@pytest.fixture(scope="module")
def penguins(data):
    return analyze(data / "penguins.csv")


def blobs(rows, columns=4, k=3):
    rng = np.random.default_rng(0)
    truth = rng.integers(k, size=rows)
    return 9 * np.eye(k, columns)[truth] + rng.normal(size=(rows, columns)), truth


def test_the_penguins_with_no_options(penguins):
    roles = dict(penguins.table("features").select("feature", "role").rows())
    assert {name for name, role in roles.items() if role == "label"} == {"species", "island", "sex", "year"}
    assert penguins.table("observations").filter(~pl.col("included"))["source_row"].to_list() == [4, 272]
    followed = penguins.sql(
        "select ari from label_agreement join clusterings using (method, k) where recommended and label = 'species'"
    )
    assert followed.item() > 0.6


def test_nothing_is_written_without_out(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = analyze(data / "usarrests.csv", kmeans={"k": [3]})
    assert run.sql("select count(distinct cluster) from observations").item() == 3
    assert run.folder is None
    assert not list(tmp_path.iterdir())


def test_a_stored_run_equals_one_in_memory(penguins, data, tmp_path):
    analyze(data / "penguins.csv", out=tmp_path)
    stored = screeline.open_store(tmp_path).run("penguins")
    assert_same_results(stored, penguins)
    assert stored.completed().equals(penguins.completed())
    assert Spec.from_file(stored.folder / "spec.yaml").model_dump() == stored.spec.model_dump()


@pytest.mark.parametrize("shape", [(150, 6), (12_000, 5), (30, 2500)])
def test_one_thread_and_two_give_identical_tables(shape):
    x = blobs(*shape)[0]
    x[np.random.default_rng(1).random(shape) < 0.05] = np.nan
    assert_same_results(analyze(x, threads=1), analyze(x, threads=2))


def test_every_kind_of_table_gives_the_same_components(data):
    frame = pl.read_csv(data / "usarrests.csv").drop("State")
    kinds = [frame, frame.lazy(), frame.to_arrow(), pd.DataFrame(frame.to_dict(as_series=False)), frame.to_numpy()]
    kinds.append(Spec(input={"path": data / "usarrests.csv"}))
    for kind in kinds:
        assert analyze(kind, stages="pca").table("pca_variance")["pve"][0] == pytest.approx(0.62006039)


def test_gaps_are_filled_in_the_completed_table_and_nothing_else_changes(data):
    run, given = analyze(data / "airquality.csv", stages=[]), pl.read_csv(data / "airquality.csv")
    completed = run.completed()
    assert completed.null_count().sum_horizontal().item() == 0
    assert all((completed[name] == given[name]).all() for name in given.columns)
    for row_id, feature, value in run.table("imputed_cells").select("id", "feature", "value").rows():
        assert (given[int(row_id) - 1, feature], completed[int(row_id) - 1, feature]) == (None, value)


def test_log_and_robust_scaling_come_before_the_fit(data):
    run = analyze(data / "usarrests.csv", log=["Assault"], scale="robust", stages="pca")
    x = pl.read_csv(data / "usarrests.csv").drop("State").to_numpy().astype(float)
    x[:, 1] = np.log1p(x[:, 1])
    x /= np.subtract(*np.quantile(x, [0.75, 0.25], axis=0))
    np.testing.assert_allclose(run.table("pca_variance")["variance"], np.linalg.eigvalsh(np.cov(x.T, ddof=0))[::-1])


def test_text_features_are_fitted_and_their_gaps_filled(data):
    run = analyze(data / "penguins.csv", input={"categorical": ["sex", "island"]})
    assert_finite(run)
    assert {"sex=male", "island=Dream"} <= set(run.table("pca_loadings")["feature"])
    fills = run.table("imputed_cells").filter(feature="sex")
    assert len(fills) == 11
    assert set(fills["category"]) <= {"male", "female"}
    assert run.completed()["sex"].null_count() == 0


def test_the_tree_of_features_equals_scipys(data):
    run = analyze(data / "boston.csv", stages="hierarchy", hierarchy={"linkages": "average"})
    frame = pl.read_csv(data / "boston.csv", infer_schema_length=None)
    expected = hierarchy.linkage(naive.standardised(frame.to_numpy()).T, "average")
    merges = run.table("merges").filter(axis="features").select("left_node", "right_node", "height", "size")
    np.testing.assert_allclose(merges.to_numpy(), expected)
    leaves = run.table("leaves").filter(axis="features").sort("leaf_order")["item"]
    assert leaves.to_list() == [frame.columns[leaf] for leaf in hierarchy.leaves_list(expected)]


def test_a_large_table_is_summarised_says_so_and_still_labels_every_row():
    x, truth = blobs(60_000, 20)
    run = analyze(x, stages=["kmeans", "hierarchy"], kmeans={"k": 3}, hierarchy={"k": 3, "linkages": "ward"})
    assert run.table("clusterings")["approximate"].all()
    assert run.table("merges").filter(axis="rows")["size"].max() == 60_000
    assert run.table("kmeans_starts")["n_rows"].max() < 60_000
    for method in ("kmeans", "ward"):
        assert adjusted_rand_score(run.table("assignments").filter(method=method)["cluster"], truth) > 0.99


def test_the_exact_tree_can_be_asked_for():
    x = blobs(10_500, 2, 2)[0]
    run = analyze(x, scale="none", stages="hierarchy", hierarchy={"linkages": "single", "exact": True})
    assert len(run.table("merges").filter(axis="rows", approximate=False)) == 10_499


def test_a_default_that_cannot_work_is_trimmed(data):
    run = analyze(data / "usarrests.csv", stages="hierarchy", hierarchy={"metric": "correlation"})
    assert set(run.table("clusterings")["method"]) == {"complete", "average", "single"}
    assert "ward" not in run.spec.hierarchy.linkages
    assert "Euclidean" not in notices(run)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hierarchy": {"metric": "correlation", "linkages": ["ward"]}}, "needs Euclidean"),
        ({"kmeans": {"k": 51}}, "only 50 distinct rows"),
        ({"kmeans": {"components": 5}}, "has only 4"),
        ({"pca": {"components": 10}}, "has only 4"),
        ({"kmeans": {"starts": 10**9}}, "too much work"),
        ({"grid": {"repeats": 10**9}}, "grid"),
        ({"log": "Murdr"}, 'Did you mean "Murder"'),
        ({"kmeans": {"strats": 3}}, 'Did you mean "kmeans.starts"'),
        ({"sweep": {"sede": [1, 2]}}, 'Did you mean "seed"'),
    ],
)
def test_the_same_when_asked_for_is_refused(data, settings, message):
    with pytest.raises(ScreelineError, match=message):
        analyze(data / "usarrests.csv", **settings)


def test_log_names_a_value_that_it_cannot_take():
    with pytest.raises(ScreelineError, match=r'Row 2, column "a".*not -3'):
        analyze(pl.DataFrame({"a": [1.5, -3, 2], "b": [1.0, 5, 2]}), log="a")


def test_any_column_name_comes_back_unchanged(tmp_path):
    names = ["*", "^a$", "a", "A", "it's", 'say "x"', "w[kg]", "run_id", "cluster", "feature", "</script>", "pc1"]
    frame = pl.DataFrame(blobs(40, len(names))[0], names)
    run = analyze(frame, out=tmp_path, kmeans={"k": 3})
    assert run.table("pca_loadings")["feature"].head(len(names)).to_list() == names
    assert run.completed().equals(frame)
    assert run.apply(frame).table()["cluster"].equals(run.table("observations")["cluster"])
    assert run.rerun().identical
    assert analyze(frame.reverse(), out=tmp_path, kmeans={"k": 3}).table("runs")["matched_run_id"].item() == run.run_id


@pytest.mark.parametrize("saved", [False, True])
def test_text_columns_may_be_named_like_patterns(tmp_path, saved):
    values, groups = blobs(40, 3)
    words = {
        "^id.*$": [f"row {at}" for at in range(40)],
        "^x.*$": [f"kind {group}" for group in groups],
        "^y$": ["yes", "no"] * 20,
        "^z$": ["red", "blue", "green", None] * 10,
    }
    frame = pl.DataFrame(values, ["a", "b", "c"]).hstack(pl.DataFrame(words))
    frame.write_csv(tmp_path / "named.csv")
    run = analyze(
        tmp_path / "named.csv" if saved else frame, out=tmp_path, input={"categorical": ["^z$"]}, kmeans={"k": 3}
    )
    assert run.augment().columns[: frame.width] == frame.columns
    assert run.apply(frame).table()["cluster"].equals(run.table("observations")["cluster"])
    assert run.rerun().identical


def test_a_sweep_makes_runs_that_share_an_experiment(data, tmp_path):
    sweep = {"scale": ["none", "standard"], "hierarchy": {"metric": ["euclidean", "manhattan"]}}
    first = analyze(data / "usarrests.csv", out=tmp_path, stages="hierarchy", sweep=sweep)
    store = screeline.open_store(tmp_path)
    assert store.sql("select count(distinct name), count(distinct experiment_id) from latest.runs").row(0) == (4, 1)
    members = store.run(first.run_id).experiment
    assert {(run.spec.scale, run.spec.hierarchy.metric) for run in members} == {
        (scale, metric) for scale in sweep["scale"] for metric in sweep["hierarchy"]["metric"]
    }


def test_keep_bounds_the_runs_of_a_name_and_nothing_is_deleted_without_it(data, tmp_path):
    ids = [analyze(data / "usarrests.csv", out=tmp_path, stages="pca").run_id for _ in range(3)]
    assert screeline.open_store(tmp_path).runs()["run_id"].to_list() == ids
    ids.append(analyze(data / "usarrests.csv", out=tmp_path, stages="pca", keep=2).run_id)
    assert screeline.open_store(tmp_path).runs()["run_id"].to_list() == ids[2:]

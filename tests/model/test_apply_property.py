"""A run's model gives the run's own rows the run's own results."""

import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from screeline import analyze, open_store
from screeline.schemas.spec.completion import Method
from tests.core.recommendation.planted import with_clusters

FILLS = Method.__args__
LINKAGES = ["ward", "complete", "average", "single", "centroid"]
QUICK = {"subsets": 2, "nulls": 5, "bootstraps": 20}


def table_of(seed, rows, columns, gaps, text):
    rng = np.random.default_rng(seed)
    x, groups = with_clusters(3, rows, columns, rng, unequal=True, outliers=seed % 3)
    x[:, 0] = np.exp(x[:, 0] / x[:, 0].std())
    hidden = rng.random(x.shape) < gaps
    hidden[:3] = False
    frame = pl.DataFrame(np.where(hidden, np.nan, x), [f"x{j}" for j in range(columns)], orient="row")
    if text:
        colours = pl.Series(["red", "green", "blue"]).gather(np.where(rng.random(len(x)) < 0.3, 0, groups % 3))
        frame = frame.with_columns(colour=colours.scatter(np.flatnonzero(rng.random(len(x)) < 0.2), None))
    return frame


@st.composite
def cases(draw):
    text, metric = draw(st.booleans()), draw(st.sampled_from(["euclidean", "manhattan", "cosine", "correlation"]))
    rows, columns = draw(st.sampled_from([(60, 4), (150, 6), (30, 45)]))
    frame = table_of(draw(st.integers(0, 999)), rows, columns, draw(st.sampled_from([0, 0.1, 0.6])), text)
    impute = {"method": draw(st.sampled_from(FILLS))}
    if impute["method"] in ("hard", "soft", "regularized"):
        impute["max_iter"] = draw(st.sampled_from([None, 3]))
    spec = {
        "input": {"categorical": ["colour"] * text},
        "log": ["x0"] * draw(st.booleans()),
        "scale": draw(st.sampled_from(["standard", "robust", "none"])),
        "impute": impute,
        "stages": ["kmeans", "hierarchy", *draw(st.sets(st.sampled_from(["pca", "stability"])).map(sorted))],
        "kmeans": {"k": draw(st.sampled_from([[3], [2, 3, 5]])), "components": draw(st.sampled_from([None, None, 2]))},
        "hierarchy": {
            "k": [2, 6],
            "metric": metric,
            "linkages": LINKAGES if metric == "euclidean" else LINKAGES[1:4],
            "components": draw(st.sampled_from([None, None, 3])),
        },
        "stability": QUICK,
    }
    return frame, spec


def assert_applies_to_itself(run, frame):
    applied = run.apply(frame)

    def assert_same(name, *columns, **options):
        keys = [key for key in ("method", "k", "id", "feature", "component") if key in applied.table(name)]
        ours, theirs = (each.table(name).sort(keys).select(*keys, *columns) for each in (applied, run))
        assert_frame_equal(ours, theirs, **options)

    assert_same("assignments", "cluster")
    assert_same("imputed_cells", "value", "category", "share", "std_error", rel_tol=1e-9, abs_tol=1e-9)
    assert_same("pca_scores", "score", rel_tol=1e-9, abs_tol=1e-9)
    shared = ["id", "included", "n_missing", "cluster", "outlier"]
    assert_frame_equal(applied.table().select(shared), run.table("observations").select(shared))


@given(case=cases())
@settings(max_examples=12)
def test_apply_gives_a_runs_own_rows_its_results_from_memory_the_store_and_a_pickle(case, tmp_path_factory):
    frame, spec = case
    out = tmp_path_factory.mktemp("store")
    in_memory = analyze(frame, **spec)
    analyze(frame.reverse().head(len(frame) - 4), out=out, **spec)  # so that the numbers are matched ones
    stored = open_store(out).run(analyze(frame, out=out, **spec).run_id)
    for run in (in_memory, stored, pickle.loads(pickle.dumps(in_memory))):
        assert_applies_to_itself(run, frame)


@pytest.mark.parametrize("metric", ["correlation", "manhattan"])
def test_trees_on_the_centres_of_a_large_table_give_every_row_its_cluster_again(metric):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(12_000, 5)))
    run = analyze(frame, stages=["hierarchy"], hierarchy={"metric": metric, "k": 6, "linkages": "average"})
    assert run.table("clusterings")["approximate"].all()
    assert_applies_to_itself(run, frame)


@pytest.mark.parametrize("impute", [{"method": "regularized"}, {"method": "hard", "rank": 3}])
def test_low_rank_fills_come_back_where_most_cells_are_gaps(impute):
    frame = table_of(0, 200, 8, 0.6, text=False)
    assert_applies_to_itself(analyze(frame, stages=["pca"], impute=impute), frame)


def test_a_stored_run_that_has_been_queried_and_applied_pickles(data, tmp_path):
    run = analyze(data / "usarrests.csv", out=tmp_path, stages=["kmeans"], kmeans={"k": 3})
    run.sql("from runs"), run.apply(data / "usarrests.csv").table()
    assert_applies_to_itself(pickle.loads(pickle.dumps(run)), data / "usarrests.csv")

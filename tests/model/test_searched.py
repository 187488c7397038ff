"""The methods that only compete."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from screeline import analyze, open_store
from tests.core.recommendation.planted import lattice, rings, with_clusters, with_gaps
from tests.model.test_apply_property import QUICK, assert_applies_to_itself

SETTINGS = {"stages": ["pca", "kmeans", "hierarchy", "stability"], "stability": QUICK}
SEARCHED = {"mixture", "spectral", "genie"}


def recommended(run):
    best = run.table("clusterings").filter("recommended").row(0, named=True)
    return best, run.table("assignments").filter(method=best["method"], k=best["k"])["cluster"]


@pytest.mark.parametrize("rows", [600, 12_000])
def test_linked_rings_among_stray_rows_are_recommended_and_new_rows_join_their_ring(rows):
    rng = np.random.default_rng(0)
    (x, truth), (new, new_truth) = rings(rows, rng), rings(200, rng)
    strays = rows // 20
    x[:strays] = rng.uniform(x.min(axis=0), x.max(axis=0), (strays, 3))
    run = analyze(pl.DataFrame(x), **SETTINGS)
    best, clusters = recommended(run)
    assert best["method"] in SEARCHED
    assert best["stability"] > 0.7
    assert best["approximate"] == (rows > 2000)
    assert adjusted_rand_score(truth[strays:], clusters[strays:]) > 0.98
    assert adjusted_rand_score(new_truth, run.apply(pl.DataFrame(new)).table()["cluster"]) > 0.98
    assert_applies_to_itself(run, pl.DataFrame(x))


def test_more_than_ten_groups_are_found_unless_the_range_of_k_was_narrowed():
    x, truth = lattice(4, 640, np.random.default_rng(0))
    best, clusters = recommended(analyze(x, **SETTINGS))
    assert best["k"] == 16
    assert adjusted_rand_score(truth, clusters) > 0.98
    narrowed = analyze(x, kmeans={"k": "2-4"}, **SETTINGS).table("clusterings")
    assert narrowed.filter(pl.col("method").is_in(SEARCHED))["k"].max() <= 4


def test_groups_of_amounts_that_differ_by_a_ratio_are_found():
    rng = np.random.default_rng(0)
    truth = np.arange(300) % 2
    x = np.exp(rng.normal(size=(300, 1)) + 0.15 * rng.normal(size=(300, 4)) + np.outer(truth, [0.5, 0.5, -0.5, -0.5]))
    best, clusters = recommended(analyze(x, **SETTINGS))
    assert best["method"] in SEARCHED
    assert adjusted_rand_score(truth, clusters) > 0.9


def test_each_places_rows_with_gaps_text_and_skew_from_memory_the_store_and_a_pickle(tmp_path):
    rng = np.random.default_rng(0)
    x, truth = with_clusters(3, 240, 5, rng)
    x[:, 0] = np.exp(1.5 * x[:, 0] / x[:, 0].std())
    frame = pl.DataFrame(with_gaps(x, 0.1, rng)).with_columns(colour=rng.choice(["red", "blue"], 240))
    settings = SETTINGS | {"input": {"categorical": ["colour"]}}
    run = analyze(frame, **settings)
    assert set(run.table("clusterings")["method"]) >= SEARCHED
    assert adjusted_rand_score(truth, recommended(run)[1]) > 0.9
    run_id = analyze(frame, out=tmp_path, **settings).run_id
    stored = open_store(tmp_path).run(run_id)
    for each in (run, stored, pickle.loads(pickle.dumps(run))):
        assert_applies_to_itself(each, frame)


def test_whoever_leaves_a_stage_out_gets_only_the_methods_asked_for():
    run = analyze(rings(200, np.random.default_rng(0))[0], stages=["kmeans", "stability"], stability=QUICK)
    assert set(run.table("clusterings")["method"]) == {"kmeans"}

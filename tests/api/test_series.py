"""A series keeps its published clustering, its numbers and its names."""

import numpy as np
import polars as pl
import pytest

from screeline import analyze, open_store
from tests.model.test_apply_property import QUICK, assert_applies_to_itself

STAGES = ["pca", "kmeans", "hierarchy", "stability"]
CENTRES = np.array([[0, 0, 0, 0], [9, 0, 4, 0], [0, 9, 0, 4], [9, 9, -5, -5]], float)


def customers(sizes, seed=0, centres=CENTRES):
    rng = np.random.default_rng(seed)
    groups = np.arange(len(sizes)).repeat(sizes)
    frame = pl.DataFrame(centres[groups] + rng.normal(size=(len(groups), centres.shape[1])), list("abcd"))
    ids = [f"g{group}-{seed}-{row}" for group, size in enumerate(sizes) for row in range(size)]
    return frame.with_columns(id=pl.Series(ids))


@pytest.fixture
def week(tmp_path):
    """Run the series on a frame, and give the run with each id's cluster."""

    def run(frame, with_ids=True, **settings):
        settings = {"stages": STAGES, "stability": QUICK} | settings
        made = analyze(frame if with_ids else frame.drop("id"), out=tmp_path, **settings)
        return made, dict(zip(frame["id"], made.table("observations")["cluster"], strict=True))

    return run


def status(run):
    return run.table("publication")["status"].item()


def events(run):
    return run.table("cluster_events").drop("run_id").rows()


def names(run):
    method, k = run.table("runs")["cluster_method", "cluster_k"].row(0)
    return dict(run.table("clusters").filter(method=method, k=k)["cluster", "name"].rows())


def kept(before, after):
    return np.mean([before[row] == after[row] for row in before.keys() & after.keys()])


@pytest.mark.parametrize("settings", [{"segments": {"k": "3-5"}}, {"kmeans": {"k": 4}}, {"hierarchy": {"k": 4}}])
def test_a_cut_through_one_cloud_holds_though_fresh_fits_differ(week, settings):
    cloud = customers([330])
    first, before = week(cloud.head(300), **settings)
    for step in range(1, 4):
        rows = cloud.slice(6 * step, 300).sample(fraction=1, shuffle=True, seed=step)
        run, after = week(rows, with_ids=step % 2, **settings)
        assert kept(before, after) >= 0.95
        assert (status(run), names(run)) == ("kept", names(first))
        before = after
    assert run.table("runs")["cluster_method"].item().startswith("carried_")
    assert_applies_to_itself(run, rows)
    assert run.rerun().identical


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_new_group_is_published_at_once_and_a_vanished_one_goes_for_good(week, with_ids):
    base = customers([150, 120, 90])
    first, before = week(base, with_ids)
    grown = pl.concat([base, customers([0, 0, 0, 40], seed=1)])
    second, after = week(grown, with_ids)
    assert (kept(before, after), after["g3-1-0"], events(second)) == (1, 4, [("new", 4, None)])
    assert names(second).items() > names(first).items()
    assert "Cluster 4 is new" in second.summary()
    assert second.rerun().identical

    shrunk = grown.filter(~pl.col("id").str.starts_with("g1"))
    third, last = week(shrunk, with_ids)
    assert (kept(after, last), set(last.values()), events(third)) == (1, {1, 3, 4}, [("gone", 2, None)])
    assert_applies_to_itself(third, shrunk if with_ids else shrunk.drop("id"))
    assert names(third)[4] in third.report().read_text(encoding="utf-8")

    fourth, again = week(pl.concat([shrunk, customers([0, 100], seed=2)]), with_ids)
    assert (kept(last, again), again["g1-2-0"]) == (1, 5)
    assert third.compare(fourth).filter(item="size of cluster 5")["change"].item() == 100


def test_groups_that_run_together_are_named_as_merged_and_noise_is_withdrawn(week):
    _, before = week(customers([150, 120, 90]))
    run, after = week(customers([150, 120, 90], centres=CENTRES[[0, 1, 1]]))
    assert events(run) == [("merged", 3, 2)]
    assert after["g0-0-0"] == before["g0-0-0"]
    run, after = week(customers([150, 120, 90], centres=np.zeros((3, 4))))
    assert (status(run), set(after.values())) == ("withdrawn", {None})
    assert set(run.table("cluster_moves")["status"]) == {"gone"}


def test_carried_centroids_follow_a_drift_to_within_two_percent_of_a_fresh_fit(week):
    settings = {"kmeans": {"k": 3}, "stages": ["kmeans"]}
    for step in range(10):
        rows = customers([150, 120, 90], centres=CENTRES / 3 + step * np.array([[0.1], [-0.05], [0], [0]]))
        run, _ = week(rows, **settings)
    method = run.table("runs")["cluster_method"].item()
    fresh = analyze(rows, **settings).table("clusterings")["wcss"].item()
    assert run.table("clusterings").filter(method=method)["wcss"].item() <= 1.02 * fresh


@pytest.mark.parametrize("settings", [{}, {"segments": {"k": "3-4"}}])
def test_a_feature_that_is_constant_for_a_week_does_not_break_the_series(week, settings):
    table = customers([150, 120, 90])
    first, before = week(table, **settings)
    for rows in (table.with_columns(b=0.0), table):
        run, after = week(rows.reverse(), **settings)
        assert run.table("runs")["matched_run_id"].item()
        assert (kept(before, after), names(run)) == (1, names(first))


def test_a_changed_setting_gets_a_fresh_clustering(week):
    cloud = customers([300]).with_columns(pl.col("a") * 100)
    week(cloud, kmeans={"k": 3})
    run, _ = week(cloud, kmeans={"k": 3}, scale="none")
    assert (run.table("runs")["cluster_method"].item(), status(run)) == ("kmeans", "replaced")


def test_a_carried_run_reruns_identically_once_the_run_that_it_carried_is_gone(week, tmp_path):
    cloud = customers([330])
    week(cloud.head(300), segments={"k": 4}, keep=1)
    run, _ = week(cloud.slice(6, 300), segments={"k": 4}, keep=1)
    assert len(open_store(tmp_path).runs()) == 1
    assert run.rerun().identical


def test_a_large_table_keeps_its_clusters_too(week):
    cloud = customers([12_400])
    settings = {"hierarchy": {"k": 3, "linkages": "ward"}, "stages": ["hierarchy"]}
    weeks = [week(cloud.slice(200 * step, 12_000), **settings)[1] for step in range(3)]
    assert kept(*weeks[:2]) > 0.9
    assert kept(*weeks[1:]) > 0.99

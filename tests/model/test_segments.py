"""Segments on request: usable cuts, their names and rules, and how they meet the labels."""

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy.stats import contingency, f_oneway

from screeline import analyze
from screeline.core.conjunctions import round_thresholds
from screeline.core.kmeans.balanced import settled
from screeline.errors import SpecError
from tests.checks import notices
from tests.model.test_apply_property import QUICK, assert_applies_to_itself

STAGES = ["pca", "kmeans", "hierarchy", "stability"]


def segmented(table, **settings):
    return analyze(table, **{"stages": STAGES, "stability": QUICK, "segments": {"k": "3-6"}} | settings)


def published(run, table):
    method, k = run.table("runs")["cluster_method", "cluster_k"].row(0)
    return run.table(table).filter(method=method, k=k)


@pytest.fixture(scope="module")
def shoppers():
    """No natural groups; skewed amounts, three whales, a rare flag, gap codes, words, and names that need quoting."""
    rng, n = np.random.default_rng(0), 600
    wealth, family = rng.normal(size=(2, n))
    frame = pl.DataFrame(
        {
            "income": np.round(np.exp(10 + 0.8 * wealth + 0.3 * rng.normal(size=n))),
            'it\'s "spend"': np.exp(4 + wealth + 0.5 * rng.normal(size=n)),
            "children": np.clip(np.round(family + 0.3), 0, 3),
            "visits": np.where(rng.random(n) < 0.05, -999, np.round(20 + 4 * family + rng.normal(size=n))),
            "likes": np.array(["Disagree", "Neutral", "Agree"])[
                np.digitize(wealth + rng.normal(size=n) / 3, [-0.5, 0.5])
            ],
            "town": np.where(family + rng.normal(size=n) / 3 > 0, "O'Hare", "x'; drop table t; --"),
            "complained": (rng.random(n) < 0.06).astype(int),
            "bought": np.where(wealth > 1.4, "yes", "no"),
            "points": wealth + rng.normal(size=n) / 2,
        }
    )
    frame[[0, 1, 2], "income"] = 5e7
    frame[[5, 6, 7], 'it\'s "spend"'] = None
    roles = {
        "labels": ["bought", "points"],
        "categorical": ["town"],
        "ordinal": {"likes": ["Disagree", "Neutral", "Agree"]},
    }
    return frame, segmented(frame, input=roles | {"missing": {"visits": [-999]}})


def test_a_table_with_no_natural_groups_gets_a_convenient_cut_that_no_whale_or_flag_rules(shoppers):
    frame, run = shoppers
    clusters = published(run, "clusters")
    assert 3 <= len(clusters) <= 6
    assert clusters["share"].min() >= 0.05
    assert clusters["name"].n_unique() == len(clusters)
    assert frame.group_by(run.table("observations")["cluster"]).agg(pl.mean("complained"))["complained"].max() < 0.3
    assert "convenient cut" in run.summary()
    assert_applies_to_itself(run, frame)


def test_each_rule_is_sql_with_the_precision_and_recall_that_it_states(shoppers):
    frame, run = shoppers
    rules = published(run, "cluster_rules")
    assert rules["cluster"].to_list() == published(run, "clusters")["cluster"].sort().to_list()
    with duckdb.connect() as connection:
        connection.register("t", frame.with_columns(run.table("observations")["cluster"]))
        for cluster, condition, precision, recall in rules["cluster", "condition", "precision", "recall"].rows():
            counts = f"count(*) filter ({condition}), count(*) filter (({condition}) and cluster = {cluster})"
            met, right, size = connection.sql(
                f"select {counts}, count(*) filter (cluster = {cluster}) from t"
            ).fetchall()[0]
            assert (precision, recall) == pytest.approx((right / met, right / size))
            assert min(precision, recall) > 0.6
            assert condition.count(" AND ") <= 2


def test_labels_have_cramers_v_or_the_correlation_ratio_and_lift(shoppers):
    frame, run = shoppers
    cluster = run.table("observations")["cluster"].to_numpy()
    strength = dict(published(run, "label_agreement")["label", "strength"].rows())
    counts = contingency.crosstab(cluster, frame["bought"].to_numpy()).count
    assert strength["bought"] == pytest.approx(contingency.association(counts))
    k, n = len(counts), len(frame)
    ratio = (
        f_oneway(*(frame["points"].to_numpy()[cluster == one] for one in set(cluster))).statistic * (k - 1) / (n - k)
    )
    assert strength["points"] == pytest.approx(np.sqrt(ratio / (1 + ratio)))
    top = published(run, "cluster_labels").filter(label="bought", value="yes").sort("lift").row(-1, named=True)
    assert top["lift"] == pytest.approx(top["share"] / (frame["bought"] == "yes").mean())
    assert published(run, "cluster_labels").filter(label="points")["value"].n_unique() == 4


def test_a_profile_says_a_fact_once_and_gives_medians_of_skewed_columns(shoppers):
    frame, run = shoppers
    marks = published(run, "cluster_features")
    assert marks.filter(pl.col("feature").str.starts_with("town="))["cluster"].is_unique().all()
    cluster = run.table("observations")["cluster"]
    for number, median, overall in marks.filter(feature="income")["cluster", "median", "overall_median"].rows():
        assert (median, overall) == pytest.approx(
            (frame["income"].filter(cluster == number).median(), frame["income"].median())
        )
    assert marks.filter(feature='it\'s "spend"')["median"].drop_nulls().len() > 0
    assert marks.filter(feature="visits")["median"].drop_nulls().is_empty()


def test_natural_groups_are_published_as_such_and_named_by_what_sets_them_apart():
    rng, group = np.random.default_rng(0), np.arange(300) % 3
    frame = pl.DataFrame(
        {
            "income": rng.normal(np.array([90, 40, 40])[group], 4),
            "age": rng.normal(np.array([45, 25, 65])[group], 3),
            "children": np.where(group == 0, 0, rng.integers(2, 5, 300)),
        }
    )
    run = segmented(frame, segments={"k": "2-6", "names": {2: "Young families", 9: "Nobody"}})
    names = dict(published(run, "clusters")["cluster", "name"].rows())
    assert set(names[1].split(", ")) == {"high income", "no children"}
    assert (len(names), names[2]) == (3, "Young families")
    assert "natural groups" in run.summary()
    assert "segments.names has 9" in notices(run)


def test_a_high_least_share_is_met_even_where_k_means_would_not():
    x = np.random.default_rng(0).exponential(size=(1000, 2)) ** 2
    fit = settled(x, x[[0, 1, 2, x.sum(axis=1).argmax()]], 220)
    assert np.bincount(fit.labels).min() >= 220
    squares = ((x[:, None] - fit.centroids) ** 2).sum(axis=2) + fit.handicaps
    assert (squares.argmin(axis=1) == fit.labels).all()


def test_a_named_method_gives_the_segments(data):
    run = segmented(data / "usarrests.csv", segments={"k": "3-4", "method": "ward"})
    assert run.table("runs")["cluster_method"].item() == "ward"


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ({"k": "5-6", "min_share": 0.25}, "cannot each hold 25%"),
        ({"k": 3, "method": "divination"}, "Choose from kmeans"),
        ({"method": "ward"}, "needs segments.k"),
    ],
)
def test_impossible_segments_are_refused(data, segments, message):
    with pytest.raises(SpecError, match=message):
        segmented(data / "usarrests.csv", segments=segments)


def test_thresholds_are_round():
    incomes = round_thresholds(np.random.default_rng(0).normal(52_000, 20_000, 2000))
    assert 50_000 in incomes
    assert all(threshold % 1000 == 0 for threshold in incomes)
    assert round_thresholds(np.array([0.0, 1, 0, np.nan, 1])) == [1]


@pytest.mark.parametrize(("log", "expected"), [("skewed", ["a"]), ("all", ["a", "b"]), (["skewed", "b"], ["a", "b"])])
def test_log_takes_all_or_the_skewed_columns_unless_one_has_that_name(log, expected):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"a": np.exp(rng.normal(size=200)), "b": rng.uniform(size=200)})
    assert analyze(frame, log=log, stages=[]).table("fitted_columns").filter("logged")["feature"].to_list() == expected
    named = analyze(frame.rename({"b": "all"}), log="all", stages=[])
    assert named.table("fitted_columns")["logged"].to_list() == [False, True]


def test_the_summary_says_where_the_acceptors_of_a_campaign_are(reference):
    summary = analyze(reference / "inputs/real/marketing_campaign.csv", stages=STAGES).summary()
    assert "nearly all the rows with AcceptedCmp5" in summary

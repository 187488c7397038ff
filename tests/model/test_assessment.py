import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.datasets import load_digits, load_wine

import screeline
from screeline.core.runtime.threads import using
from tests.core.recommendation.planted import SHAPES, with_clusters, with_gaps, without_clusters
from tests.model.assessed import assessed, clusterings_of, filled_of

STAGES = ["pca", "kmeans", "hierarchy", "stability"]
QUICK = {"subsets": 2, "nulls": 5}


def recommended(run):
    return run.table("clusterings").filter("recommended")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "columns"), [(300, 2), (80, 40)])
def test_a_table_with_no_clusters_gets_no_recommendation(shape, rows, columns):
    chosen, tables = assessed(filled_of(without_clusters(shape, rows, columns, np.random.default_rng(columns))))
    assert chosen is None
    assert tables["clusterings"]["score"].count() == tables["clusterings"].height >= 45
    assert not tables["clusterings"]["clear"].any()


@pytest.mark.parametrize(
    ("k", "columns", "unequal", "outliers", "gaps"),
    [(2, 2, True, 0, 0), (8, 2, False, 0, 0), (5, 200, True, 0, 0), (6, 10, True, 5, 0), (4, 8, False, 3, 0.2)],
)
def test_planted_clusters_get_their_k(k, columns, unequal, outliers, gaps):
    rng = np.random.default_rng(k)
    x, labels = with_clusters(k, 300, columns, rng, unequal=unequal, outliers=outliers)
    chosen, tables = assessed(filled_of(with_gaps(x, gaps, rng)))
    assert chosen.k == k
    assert metrics.adjusted_rand_score(labels[outliers:], chosen.labels[outliers:]) > 0.9
    assert tables["clusterings"].filter("recommended").select("k", "preference").rows() == [(k, 1)]


def test_trimmed_kmeans_is_added_only_where_outliers_take_clusters():
    x, _ = with_clusters(5, 150, 30, np.random.default_rng(0), unequal=True, outliers=5)
    chosen, _ = assessed(filled_of(x))
    assert (chosen.method, chosen.k) == ("trimmed", 5)
    for tables in (assessed(filled_of(x[5:]))[1], assessed(filled_of(x), stability={"trim": False})[1]):
        assert "trimmed" not in tables["clusterings"]["method"]


def test_the_penguins_and_the_wines_are_sorted_by_kind(data):
    run = screeline.analyze(data / "penguins.csv", stages=STAGES)
    agreement = recommended(run).join(run.table("label_agreement").filter(label="species"), on=["method", "k"])
    assert agreement["ari"].item() > 0.9
    x, cultivars = load_wine(return_X_y=True)
    assert metrics.adjusted_rand_score(cultivars, assessed(filled_of(x))[0].labels) > 0.85


def test_the_genes_and_the_three_classes_get_their_groups(reference):
    genes = np.loadtxt(reference / "reference/genes.csv", delimiter=",").T
    assert metrics.adjusted_rand_score(np.arange(40) // 20, assessed(filled_of(genes))[0].labels) == 1
    classes = pl.read_csv(reference / "reference/three_classes.csv")
    chosen, _ = assessed(filled_of(classes.drop("group").select(pl.selectors.float()).to_numpy()))
    assert chosen.k == 3
    assert metrics.adjusted_rand_score(classes["group"], chosen.labels) >= 0.9


def test_a_split_on_one_binary_column_is_named_and_not_recommended():
    rng = np.random.default_rng(0)
    chosen, tables = assessed(filled_of(np.column_stack([rng.normal(size=(400, 2)), rng.random(400) < 0.5])))
    split = tables["clusterings"].filter(method="kmeans", k=2).row(0, named=True)
    assert chosen is None
    assert (split["restates"], split["reason"]) == ("x2", 'It only restates the column "x2".')


def test_peeling_off_outliers_is_not_a_clustering():
    x = np.random.default_rng(0).normal(size=(300, 3))
    x[:3] += 15
    chosen, tables = assessed(filled_of(x))
    assert chosen is None
    assert "297 of the 300 stay" in tables["clusterings"].filter(method="complete", k=2)["reason"].item()


def test_the_indices_equal_scikit_learns_and_need_no_resampling():
    filled = filled_of(with_clusters(3, 90, 4, np.random.default_rng(0))[0])
    x, clusterings = filled.values, clusterings_of(filled.values, [2, 3, 4], ["average"])
    chosen, tables = assessed(filled, clusterings, stages=["kmeans", "hierarchy"])
    table = tables["clusterings"]
    for name in ("silhouette", "calinski_harabasz", "davies_bouldin"):
        assert table[name].to_list() == pytest.approx(
            [getattr(metrics, f"{name}_score")(x, c.labels) for c in clusterings]
        )
    between = metrics.adjusted_rand_score(clusterings[2].labels, clusterings[5].labels)
    assert tables["method_agreement"].filter(k=4)["ari"].to_list() == pytest.approx([between] * 2)
    assert chosen is None
    assert table["stability"].null_count() == table["null_z"].null_count() == 6


def test_a_dissimilarity_matrix_gets_a_recommendation_and_cuts_into_one_or_all_do_not():
    x, _ = with_clusters(3, 90, 4, np.random.default_rng(0))
    run = screeline.analyze(cdist(x, x), input={"dissimilarity": True}, hierarchy={"heights": [0, 1000]})
    assert recommended(run)["k"].item() == 3
    extremes = run.table("clusterings").filter(pl.col("k").is_in([1, 90]))
    assert set(extremes["k"]) == {1, 90}
    assert extremes["silhouette"].null_count() == extremes.height


def test_a_single_k_is_recommended_only_if_it_is_real():
    filled = filled_of(with_clusters(3, 150, 4, np.random.default_rng(0))[0])
    stages = ["kmeans", "stability"]
    assert assessed(filled, clusterings_of(filled.values, [3], []), stages=stages)[0].k == 3
    assert assessed(filled, clusterings_of(filled.values, [4], []), stages=stages)[0] is None


def test_a_large_table_is_judged_on_a_sample_and_says_so():
    filled = filled_of(with_clusters(4, 12_000, 3, np.random.default_rng(0), unequal=True)[0])
    chosen, tables = assessed(filled, clusterings_of(filled.values, [3, 4, 5], []))
    assert chosen.k == 4
    assert tables["clusterings"]["approximate"].all()
    assert tables["clusters"].filter(method="kmeans", k=4)["size"].sum() == len(filled.values)


def test_the_tables_do_not_depend_on_the_threads():
    rng = np.random.default_rng(0)
    filled = filled_of(with_gaps(with_clusters(3, 120, 5, rng)[0], 0.1, rng))
    with using(threads=1):
        alone = assessed(filled)[1]
    assert all(table.equals(alone[name]) for name, table in assessed(filled)[1].items())


def test_clusters_that_overlap_get_their_k_or_nothing_and_seldom_another():
    """The nearest two centres lie about 3 deviations apart, where a valley is barely there to be seen."""
    answers = []
    for rng in map(np.random.default_rng, range(8)):
        truth = rng.integers(8, size=3000)
        x = rng.normal(scale=0.7, size=(8, 20))[truth] + rng.normal(size=(3000, 20))
        found, _ = assessed(filled_of(x), clusterings_of(x, range(6, 11), []), stability=QUICK)
        answers.append(found and (found.k == 8 and metrics.adjusted_rand_score(truth, found.labels) > 0.7))
    assert answers.count(True) >= 6
    assert answers.count(False) <= 1


def test_the_digits_are_told_apart_though_some_overlap_and_the_reason_says_so():
    x, digits = load_digits(return_X_y=True)
    x = x[:, x.std(axis=0) > 0]
    chosen, tables = assessed(filled_of(x), clusterings_of(x, [2, 3], []), stability=QUICK)
    assert metrics.adjusted_rand_score(digits, chosen.labels) > 0.6
    assert "overlap" in tables["clusterings"].filter("recommended")["reason"].item()


def test_repeating_every_row_changes_no_verdict():
    x = load_wine(return_X_y=True)[0]
    once, twice = (assessed(filled_of(rows))[1]["clusterings"].filter("recommended") for rows in (x, np.vstack([x, x])))
    assert once.select("method", "k").equals(twice.select("method", "k"))
    assert once["score"].item() == pytest.approx(twice["score"].item(), abs=0.01)


def test_independent_text_columns_are_no_clusters():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {name: rng.choice(list("abcd")[:count], 400) for name, count in (("p", 3), ("q", 4), ("r", 2))}
    )
    run = screeline.analyze(frame.with_columns(x=rng.normal(size=400)), input={"categorical": [*"pqr"]}, stages=STAGES)
    assert not run.table("clusterings")["clear"].any()


def test_the_summary_describes_a_mere_best_candidate_and_says_how_to_get_segments():
    summary = str(screeline.analyze(np.random.default_rng(0).normal(size=(200, 3)), stages=STAGES).summary())
    assert "There are no clear clusters. The best candidate, not recommended, is" in summary
    assert "--segments.k 3-6" in summary


def test_a_k_that_is_asked_for_does_not_hide_that_another_is_clear():
    x, _ = with_clusters(2, 200, 3, np.random.default_rng(0))
    run = screeline.analyze(x, stages=["kmeans", "stability"], kmeans={"k": 4})
    assert run.table("clusterings").select("method", "k", "clear").rows() == [("kmeans", 4, False)]
    assert "but one with K = 2 is" in str(run.summary())
    assert "no clear clusters" not in str(run.summary())

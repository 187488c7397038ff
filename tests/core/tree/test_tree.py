import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import adjusted_rand_score

from screeline import core
from screeline.core.tree import clusters_at, leaf_places, node_sums
from screeline.core.tree.summary import summarise
from screeline.errors import ScreelineError
from tests.core import naive

METHODS = ["single", "complete", "average", "centroid", "ward"]


def assert_same_tree(ours, theirs):
    np.testing.assert_array_equal(ours[:, [0, 1, 3]], theirs[:, [0, 1, 3]])
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@given(x=naive.tables(max_rows=120, max_columns=150))
def test_trees_equal_scipys(method, x):
    assert_same_tree(core.linkage(x, method), hierarchy.linkage(x, method))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("columns", [1, 6, 300])
def test_trees_equal_scipys_when_the_work_is_split(method, columns):
    x = np.random.default_rng(0).lognormal(size=(1700, columns))
    assert_same_tree(core.linkage(x, method), hierarchy.linkage(x, method))


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize(("metric", "scipys"), [("manhattan", "cityblock"), ("cosine",) * 2, ("correlation",) * 2])
def test_other_metrics_and_given_matrices_equal_scipys(method, metric, scipys):
    x = np.random.default_rng(1).normal(size=(150, 7))
    expected = hierarchy.linkage(x, method, scipys)
    assert_same_tree(core.linkage(x, method, metric), expected)
    assert_same_tree(core.linkage(squareform(pdist(x, scipys)), method, "precomputed"), expected)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=15)
@given(x=naive.tables(max_rows=18, max_columns=4))
def test_with_ties_and_duplicates_every_fusion_still_joins_a_closest_pair(method, x):
    x = x.round()
    assert naive.fusions_are_greedy(x, core.linkage(x, method), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("columns", [3, 200])
def test_a_weight_counts_as_that_many_equal_rows(method, columns):
    rng = np.random.default_rng(2)
    x, weights = rng.normal(size=(40, columns)), rng.integers(1, 5, 40)
    expected = hierarchy.linkage(x.repeat(weights, axis=0), method)[-39:]
    tree = core.linkage(x, method, weights=weights)
    np.testing.assert_allclose(tree[:, 2], expected[:, 2])
    np.testing.assert_array_equal(node_sums(tree, weights), expected[:, 3])


@given(naive.tables(min_rows=3))
def test_complete_linkage_fuses_no_lower_than_single_and_both_start_alike(x):
    single, complete = core.linkage(x, "single"), core.linkage(x, "complete")
    assert single[0] == pytest.approx(complete[0])
    assert (complete[:, 2] >= single[:, 2] - 1e-12).all()


@given(naive.tables(min_rows=4), st.sampled_from(["single", "ward"]))
def test_cuts_and_leaf_order_equal_scipys(x, method):
    tree = core.linkage(x, method)
    assert adjusted_rand_score(core.cut(tree, 3), hierarchy.fcluster(tree, 3, "maxclust")) == 1
    assert clusters_at(tree, tree[-3, 2]) == hierarchy.fcluster(tree, tree[-3, 2], "distance").max()
    np.testing.assert_array_equal(leaf_places(tree).argsort(), hierarchy.leaves_list(tree))


def test_cut_gives_exactly_k_clusters_with_ties_and_inversions():
    inverted = core.linkage([[0, 0], [2, 0], [1, 1.8], [9, 9]], "centroid")
    assert inverted[1, 2] < inverted[0, 2]
    for tree in (inverted, core.linkage(np.arange(6.0)[:, None], "single"), core.linkage(np.ones((5, 2)), "ward")):
        ks = range(1, len(tree) + 2)
        assert [len(set(core.cut(tree, k))) for k in ks] == list(ks)


def test_a_summary_gives_a_lone_outlier_its_own_centre():
    x = np.vstack([np.random.default_rng(3).normal(size=(20_000, 3)), [[90, 0, 0]]])
    summary = summarise(x, 200, np.random.default_rng(0))
    centres, weights, labels = summary.means, summary.weights, summary.labels
    np.testing.assert_array_equal(labels, cdist(x, summary.centres).argmin(axis=1))
    assert 190 <= len(centres) <= 200
    np.testing.assert_array_equal(weights, np.bincount(labels))
    np.testing.assert_allclose(centres[7], x[labels == 7].mean(axis=0))
    assert weights[labels[-1]] == 1


def test_a_summary_of_few_distinct_rows_is_exact():
    x = np.random.default_rng(4).integers(3, size=(5000, 3)).astype(float)
    summary = summarise(x, 200, np.random.default_rng(0))
    assert len(summary.means) == 27
    np.testing.assert_array_equal(summary.means[summary.labels], x)


@pytest.mark.parametrize(
    ("x", "method", "metric", "message"),
    [
        (np.eye(3), "median", "euclidean", "method must be one of"),
        (np.eye(3), "ward", "cosine", "needs Euclidean"),
        ([[1, 2], [3, 3]], "single", "correlation", "Row 1 has only the value 3"),
        ([[0, 1], [2, 0]], "single", "precomputed", "symmetric"),
        ([[1, 1], [1, 0]], "single", "precomputed", "diagonal"),
        ([[1, np.nan], [3, 3]], "single", "euclidean", "nan"),
        (np.zeros((2_000_000, 1)), "average", "euclidean", "GB of memory"),
    ],
)
def test_linkage_refuses_with_the_cause(x, method, metric, message):
    with pytest.raises(ScreelineError, match=message):
        core.linkage(x, method, metric)


@pytest.mark.parametrize("method", ["complete", "average", "ward", "centroid", "single"])
@pytest.mark.parametrize(("columns", "apart"), [(3, 0), (3, 1e6), (120, 0)])
def test_a_table_too_large_for_the_cache_or_too_spread_for_float32_gives_scipys_tree(method, columns, apart):
    x = np.random.default_rng(7).normal(size=(3300, columns))
    x[::2] += apart
    ours, expected = core.linkage(x, method), hierarchy.linkage(x, method)
    assert (ours[:, :2] == expected[:, :2]).all()
    np.testing.assert_allclose(ours[:, 2], expected[:, 2], rtol=1e-7)

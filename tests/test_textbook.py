"""Known answers from chapter 12 of An Introduction to Statistical Learning. Those on completion are with its tests."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from examples.simulate import three_classes
from screeline import analyze, core
from screeline.core.kmeans import refine
from tests.core import naive


@pytest.fixture(scope="module")
def arrests(data):
    return pl.read_csv(data / "usarrests.csv").drop("State").to_numpy().astype(float)


def groups(run, method, k):
    rows = run.table("assignments").filter(method=method, k=k)
    return [set(ids) for ids in rows.group_by("cluster").agg("id").sort("cluster")["id"]]


def test_usarrests_components(data):
    run = analyze(data / "usarrests.csv", stages=["pca"])
    pve = [0.62006039, 0.24744129, 0.08914080, 0.04335752]
    loadings = [
        [0.53589947, 0.58318363, 0.27819087, 0.54343209],
        [-0.41818087, -0.18798560, 0.87280619, 0.16731864],
        [-0.34123273, -0.26814843, -0.37801579, 0.81777791],
        [-0.64922780, 0.74340748, -0.13387773, -0.08902432],
    ]
    np.testing.assert_allclose(run.table("pca_variance")["pve"], pve, atol=1e-8)
    np.testing.assert_allclose(run.table("pca_loadings")["loading"], np.ravel(loadings), atol=1e-8)


@given(naive.tables(max_columns=9).filter(lambda x: x.shape[1] > 2))
def test_between_standardised_rows_squared_distance_is_2p_times_correlation_distance(x):
    rows = naive.standardised(x.T).T
    heights = core.linkage(rows, "complete")[:, 2], core.linkage(x, "complete", "correlation")[:, 2]
    np.testing.assert_allclose(heights[0] ** 2, 2 * x.shape[1] * heights[1], atol=1e-9)


def test_for_usarrests_that_factor_is_8(arrests):
    rows = naive.standardised(arrests.T).T
    np.testing.assert_allclose(
        core.linkage(rows, "single")[:, 2] ** 2, 8 * core.linkage(rows, "single", "correlation")[:, 2]
    )


def test_six_points():
    x, start = [(1, 4), (1, 3), (0, 4), (5, 1), (6, 2), (4, 0)], [0, 1, 1, 0, 0, 1]
    np.testing.assert_allclose(refine(x, [start], max_iter=0)[0].centroids, [(4, 2.3333), (1.6667, 2.3333)], atol=1e-4)
    assert adjusted_rand_score(refine(x, [start])[0].labels, [1, 1, 1, 0, 0, 0]) == 1


def test_usarrests_lowest_wcss(data):
    run = analyze(data / "usarrests.csv", stages=["kmeans"], kmeans={"k": "2-4"})
    np.testing.assert_allclose(
        run.table("clusterings").sort("k")["wcss"], [104.961633, 79.921703, 57.554259], atol=1e-6
    )


def test_three_classes():
    x, classes = three_classes()
    two, three, four = core.kmeans(x, [2, 3, 4], starts=300)
    np.testing.assert_allclose([two.wcss, three.wcss], [714057.988, 651326.769], atol=1e-3)
    assert naive.wcss(x, four.labels) <= 626720.615  # the lowest that was known; 626595.749 exists
    assert ((two.labels == 1) != (classes == 1)).sum() == 1
    assert adjusted_rand_score(three.labels, classes) == 1
    assert sorted((np.bincount(four.labels[classes == c]) > 1).sum() for c in range(3)) == [1, 1, 2]
    [scaled] = core.kmeans(naive.standardised(x), [3])
    assert scaled.wcss == pytest.approx(2159.121, abs=1e-3)
    assert sum(np.bincount(scaled.labels[classes == c]).max() for c in range(3)) == 59


def test_three_classes_on_two_components(project):
    run = analyze(project / "examples/three_classes.yaml", stages=["kmeans"], kmeans={"k": 3, "components": 2})
    assert run.table("label_agreement")["ari"].to_list() == [1]


def test_the_lowest_wcss_is_reached_at_least_as_often_as_by_scikit_learn(arrests):
    classes = three_classes()[0]
    for x, lowest in (
        (naive.standardised(arrests), {2: 104.961633, 3: 79.921703, 4: 57.554259}),
        (classes, {2: 714057.988, 3: 651326.769, 4: 626720.615}),
        (naive.standardised(classes), {3: 2159.121}),
    ):
        for k, wcss in lowest.items():
            ours = [core.kmeans(x, [k], seed=seed)[0].wcss for seed in range(50)]
            theirs = [KMeans(k, n_init=20, random_state=seed).fit(x).inertia_ for seed in range(50)]
            assert np.less(ours, wcss + 1e-3).sum() >= np.less(theirs, wcss + 1e-3).sum()


def test_a_given_dissimilarity_matrix():
    d = [[0, 0.3, 0.4, 0.7], [0.3, 0, 0.5, 0.8], [0.4, 0.5, 0, 0.45], [0.7, 0.8, 0.45, 0]]
    run = analyze(np.array(d), input={"dissimilarity": True})
    assert run.table("merges").filter(method="complete")["height"].to_list() == [0.3, 0.45, 0.8]
    assert run.table("merges").filter(method="single")["height"].to_list() == [0.3, 0.4, 0.45]
    assert groups(run, "complete", 2) == [{"1", "2"}, {"3", "4"}]
    assert groups(run, "single", 2) == [{"1", "2", "3"}, {"4"}]


@pytest.mark.parametrize(
    ("scale", "heights", "cut", "sizes"),
    [
        ("none", [87.32634196, 102.86155744, 168.61141717, 293.62275116], 120, [20, 16, 14]),
        ("standard", [3.28848351, 4.44521834, 4.46494857, 6.13833494], 4.45, [31, 11, 8]),
    ],
)
def test_usarrests_complete_linkage(data, scale, heights, cut, sizes):
    settings = {"linkages": "complete", "k": 2, "heights": [cut]}
    run = analyze(data / "usarrests.csv", scale=scale, stages=["hierarchy"], hierarchy=settings)
    np.testing.assert_allclose(run.table("merges").filter(axis="rows")["height"][-4:], heights, atol=1e-8)
    assert run.table("clusterings").filter(height=cut)["k"].to_list() == [3]
    assert list(map(len, groups(run, "complete", 3))) == sizes
    if scale == "none":
        assert all(map(set.__contains__, groups(run, "complete", 3), ["Connecticut", "Alabama", "Arkansas"]))


def genes(reference, **settings):
    path = reference / "reference/genes.csv"
    return analyze(
        path, input={"transpose": True}, stages=["pca", "hierarchy"], hierarchy={"metric": "correlation"}, **settings
    )


def test_genes_not_scaled(reference):
    run = genes(reference, scale="none")
    sizes = {method: list(map(len, groups(run, method, 2))) for method in ("complete", "average", "single")}
    assert sizes == {"complete": [30, 10], "average": [31, 9], "single": [39, 1]}


def test_genes_standardised(reference):
    run = genes(reference)
    for method in ("complete", "average", "single"):
        assert groups(run, method, 2)[0] == {str(sample) for sample in range(1, 21)}
    top = (
        "501 588 564 589 599 550 592 537 583 508 510 569 598 534 527 591 565 563 539 507 553 10 547 535 562 587 554 "
        "519 521 557 573 558 529 568 513 14 560 512 15 574 504 502 548 581 538 12 525 514 515 561"
    )
    loadings = run.table("pca_loadings").filter(component=1)["loading"].to_numpy()
    assert np.argsort(-np.abs(loadings))[:50].tolist() == list(map(int, top.split()))

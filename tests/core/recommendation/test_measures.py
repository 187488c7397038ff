import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import metrics

from screeline.core.kmeans import kmeans
from screeline.core.metrics.agreement import cross
from screeline.core.metrics.indices import cluster_means, cluster_spreads, indices, medoids, offsets_of
from screeline.core.pca.decomposition import Source
from screeline.core.recommendation.isolated import isolated_rows
from screeline.core.recommendation.nulls import null_z, shapes, unimodal_weights
from screeline.core.recommendation.refits import Recipe, stability
from screeline.model.clusterers import METHODS


@given(st.integers(1, 60), st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_ari_and_nmi_equal_scikit_learns(rows, first_k, second_k, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(first_k, size=(3, rows)), rng.integers(second_k, size=rows)
    crossing = cross(first, second)
    assert crossing.ari() == pytest.approx([metrics.adjusted_rand_score(labels, second) for labels in first])
    expected = [metrics.normalized_mutual_info_score(labels, second) for labels in first]
    assert crossing.nmi() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("rows", [40, 40_000])
def test_indices_and_typical_rows_equal_their_definitions(rows):
    rng = np.random.default_rng(rows)
    x, ks = rng.normal(size=(rows, 3)) + 100, [2, 7]
    labelings = [rng.permutation(np.arange(rows, dtype=np.int32) % k) for k in ks]
    means = cluster_means(x, labelings, offsets_of(ks))
    spreads = cluster_spreads(x, labelings, means)
    _, calinski_harabasz, davies_bouldin = indices(means, spreads)
    assert calinski_harabasz == pytest.approx([metrics.calinski_harabasz_score(x, one) for one in labelings])
    assert davies_bouldin == pytest.approx([metrics.davies_bouldin_score(x - 100, one) for one in labelings])
    members = np.flatnonzero(labelings[1] == 6)
    nearest = np.linalg.norm(x[members] - x[members].mean(axis=0), axis=1).argsort()[:3]
    assert spreads.nearest_rows[-1].tolist() == members[nearest].tolist()


def test_a_medoid_has_the_least_mean_dissimilarity_to_its_cluster():
    points = np.array([[0.0], [1], [5], [50]])
    rows, distances = medoids(cdist(points, points), [np.array([0, 0, 0, 1], np.int32)])
    assert rows[0].tolist() == [1, 0, 2]
    assert distances.tolist() == [[5 / 3, 2, 3], [0, np.inf, np.inf]]


def test_the_fitted_null_has_one_peak_where_the_values_have_two():
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.normal(size=300), rng.normal(10, 1, 100)])
    slope = np.diff(shapes(np.linspace(0.01, 0.99, 200)) @ unimodal_weights(values))
    assert slope.min() > 0
    assert np.diff(slope, 2).min() > -1e-9


def test_clusters_beat_the_null_and_skew_does_not():
    rng = np.random.default_rng(0)
    skewed, clustered = rng.exponential(size=(400, 1)), rng.normal(size=(400, 1)) + 8 * rng.integers(2, size=(400, 1))
    z = [null_z(x, [kmeans(x, [2])[0].labels], 20, 0)[0] for x in (skewed, clustered)]
    assert abs(z[0]) < 2.5
    assert z[1] > 5


def test_jaccard_and_row_stability_show_which_cluster_is_wrong():
    x = np.random.default_rng(0).normal(size=(90, 2)) + 30 * (np.arange(90) // 30)[:, None]
    labels = (np.arange(90, dtype=np.int32) // 30)[None]
    labels[0, 30:40] = 2
    found = stability(Source(x), np.arange(90), [Recipe(METHODS["ward"].refit, 3)], labels, 90, 2, 0)
    assert found.jaccard == pytest.approx([1, 20 / 30, 30 / 40])
    assert np.flatnonzero(found.rows[0] == 0).tolist() == list(range(30, 40))
    assert found.ari[0] == pytest.approx(metrics.adjusted_rand_score(labels[0], np.arange(90) // 30))


def test_remote_rows_are_the_same_from_points_and_from_their_distances():
    x = np.random.default_rng(0).normal(size=(200, 5))
    x[:3] += 20
    assert np.flatnonzero(isolated_rows(x)).tolist() == [0, 1, 2]
    assert np.flatnonzero(isolated_rows(cdist(x, x), given=True)).tolist() == [0, 1, 2]

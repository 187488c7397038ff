"""The score and the gate, on labelings whose worth is known."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from screeline.core.kmeans import kmeans
from screeline.core.recommendation.gaussians import evidence, fit_gaussians
from screeline.core.recommendation.landscape import Cells, Landscape
from screeline.core.recommendation.mixture import fit_mixtures
from screeline.core.recommendation.policy import POLICY
from screeline.core.recommendation.repeats import independent_rows, uniform_noise
from screeline.core.recommendation.score import Flaw, clarities, rate
from screeline.core.recommendation.ties import untied
from screeline.core.recommendation.view import skewed_logs
from tests.core.recommendation.planted import rings, with_clusters, with_gaps


def ratings_of(x, *labelings):
    x = np.ascontiguousarray(x / x.std(axis=0))
    cells = Cells(x, x, x, np.arange(x.shape[1]), np.random.default_rng(0).random(x.shape))
    labelings = [np.asarray(labels, np.int32) for labels in labelings]
    return rate(Landscape.of(cells, 0).measure(labelings, [int(labels.max()) + 1 for labels in labelings]))


def test_the_planted_groups_clearly_beat_a_merge_a_split_and_chance():
    rng = np.random.default_rng(0)
    x, truth = with_clusters(4, 400, 3, rng, nearest=6)
    split = np.where((truth == 0) & (x[:, 0] > x[truth == 0, 0].mean()), 4, truth)
    ratings = ratings_of(x, truth, np.minimum(truth, 2), split, rng.permutation(truth))
    assert all(ratings[0].score > other.score + POLICY.margin for other in ratings[1:])
    assert set(ratings[2].weakest) == {0, 4}
    assert [clarity >= 1 for clarity in clarities(ratings)] == [True, ratings[1].parted, False, False]


def test_linked_rings_clearly_beat_their_compact_pieces():
    x, truth = rings(600, np.random.default_rng(0))
    own, *pieces = ratings_of(x, truth, *(fit.labels for fit in kmeans(x, [2, 6], 5)))
    assert own.parted
    assert all(own.score > other.score + POLICY.margin for other in pieces)


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_no_cut_of_a_large_flat_table_passes_the_gate(columns):
    x = np.random.default_rng(columns).random((2000, columns))
    assert max(clarities(ratings_of(x, *(fit.labels for fit in kmeans(x, range(2, 9), 3))))) < 1


def test_a_clustering_with_a_stray_cluster_is_last_and_never_clear():
    x, truth = with_clusters(2, 200, 2, np.random.default_rng(0))
    ratings = ratings_of(x, np.where(np.arange(200) < 2, 2, truth), np.arange(200) % 2)
    assert ratings[0].flaw is Flaw.TINY_CLUSTER
    assert ratings[0].score < ratings[1].score
    assert clarities(ratings)[0] == 0


def test_the_score_does_not_depend_on_how_clusters_are_numbered():
    x, truth = with_clusters(3, 150, 4, np.random.default_rng(0), nearest=4)
    first, second = ratings_of(x, truth, 2 - truth)
    assert (first.score, first.separation) == pytest.approx((second.score, second.separation), abs=0.05)


def test_the_mixture_finds_what_scikit_learns_does_across_the_main_direction():
    rng = np.random.default_rng(0)
    truth = np.arange(400, dtype=np.int32) % 2
    x = 6 * rng.normal(size=(400, 1)) + rng.normal(size=(400, 2)) + np.outer(truth, [4, -4])
    x -= x.mean(axis=0)
    start = np.where(rng.random(400) < 0.25, 1 - truth, truth)
    (ours,) = fit_mixtures(x, np.zeros((2, 2)), [start])
    means = [x[truth == group].mean(axis=0) for group in (0, 1)]
    theirs = GaussianMixture(2, covariance_type="tied", means_init=means, tol=1e-6, random_state=0).fit(x)
    assert adjusted_rand_score(theirs.predict(x), ours.labels(x)) > 0.98
    labelings = ours.labels(x)[None]
    gain = (GaussianMixture(1).fit(x).bic(x) - theirs.bic(x)) / 2
    assert evidence(x, labelings, fit_gaussians(x, labelings, np.array([0, 2])))[0] == pytest.approx(gain, rel=0.1)


def test_only_skewed_columns_are_logged_whatever_their_unit_and_origin():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(size=300), rng.normal(size=300), rng.random(300) < 0.1])
    x[:2, 1] = 50
    logs, moved = skewed_logs(x), 7 * x - 100
    assert logs.columns.tolist() == [0]
    assert abs(stats.skew(logs.of(x)[:, 0])) < 0.6
    assert logs.of(x).std(axis=0) == pytest.approx(x.std(axis=0))
    assert skewed_logs(moved).of(moved)[:, 0] == pytest.approx(7 * logs.of(x)[:, 0])


def test_the_indicators_of_a_text_column_become_independent_normals_that_favour_the_rows_category():
    rng = np.random.default_rng(0)
    categories = rng.choice(3, 3000, p=[0.6, 0.3, 0.1])
    x = np.eye(3)[categories]
    loose = untied(x, x, np.zeros(3, int), rng.random(x.shape))
    assert np.corrcoef(loose.T) == pytest.approx(np.eye(3), abs=0.05)
    assert min(stats.normaltest(loose).pvalue) > 0.01
    assert (np.diagonal(np.corrcoef(loose.T, x.T), 3) > 0.4).all()


def test_a_repeated_row_counts_once_even_with_other_gaps():
    rng = np.random.default_rng(0)
    sources = rng.integers(100, size=500)
    x = rng.normal(size=(100, 8))[sources]
    assert sorted(sources[independent_rows(x, 500, 0)[0]]) == sorted(set(sources))
    rows = independent_rows(with_gaps(x, 0.2, rng), 500, 0)[0]
    assert set(sources[rows]) == set(sources)
    assert len(rows) <= 103


def test_ratings_that_are_equal_by_chance_all_count_but_not_twice():
    x = np.random.default_rng(0).integers(1, 6, size=(300, 3)).astype(float)
    rows, keys, _ = independent_rows(x, 1000, 0)
    assert len(set(keys)) == len(rows) == 300
    assert sorted(independent_rows(np.vstack([x, x]), 1000, 0)[1]) == sorted(keys)
    assert stats.kstest(uniform_noise(keys, 40).ravel(), "uniform").pvalue > 0.01


def test_a_table_that_has_changed_a_little_gives_nearly_the_same_sample():
    x = np.random.default_rng(0).normal(size=(5100, 3))
    (before, _, more), (after, _, _) = independent_rows(x[:5000], 500, 0), independent_rows(x[100:], 500, 0)
    assert more
    assert len(np.intersect1d(before, after + 100)) > 475

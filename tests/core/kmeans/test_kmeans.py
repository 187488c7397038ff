import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from screeline import core
from screeline.core.kmeans import distinct_rows, nearest, refine
from screeline.errors import ScreelineError
from tests.core import naive

inits = st.sampled_from(["kmeans++", "random-partition"])


@given(naive.tables(min_rows=6, max_rows=45, max_columns=50), st.integers(1, 5), inits)
def test_the_result_describes_its_labels_and_no_single_move_improves_it(x, k, init):
    [found] = core.kmeans(x, [k], starts=2, init=init)
    assert set(found.labels) == set(range(k))
    assert found.wcss == pytest.approx(naive.wcss(x, found.labels))
    assert found.wcss == found.starts.wcss.min()
    np.testing.assert_allclose(found.centroids, [x[found.labels == c].mean(axis=0) for c in range(k)], atol=1e-12)
    assert naive.best_single_move(x, found.labels) >= found.wcss * (1 - 1e-9)


def test_every_row_of_a_large_table_ends_nearest_its_own_centroid():
    x = np.random.default_rng(0).normal(size=(20_000, 3))
    for found in core.kmeans(x, [2, 9, 40], starts=1):
        assert found.starts.converged.all()
        assert (((x[:, None] - found.centroids) ** 2).sum(axis=2).argmin(axis=1) == found.labels).all()


@given(naive.tables(min_rows=8))
def test_the_objective_never_rises_from_one_iteration_to_the_next(x):
    start = np.arange(len(x)) % 3
    values = [refine(x, [start], max_iter=passes)[0].wcss for passes in range(8)]
    assert values[0] == pytest.approx(naive.wcss(x, start))
    assert (np.diff(values) <= 1e-9).all()


@given(naive.tables(min_rows=4))
def test_pairwise_distances_in_the_clusters_add_up_to_twice_the_wcss(x):
    [found] = core.kmeans(x, [2], starts=1)
    clusters = (x[found.labels == c] for c in range(2))
    assert sum((naive.distances(rows) ** 2).sum() / len(rows) for rows in clusters) == pytest.approx(2 * found.wcss)


def test_wcss_is_no_higher_than_scikit_learns():
    x = np.random.default_rng(1).lognormal(size=(600, 6))
    ours = sum(found.wcss for found in core.kmeans(x, range(2, 11), starts=10))
    assert ours <= sum(KMeans(k, n_init=10, random_state=0).fit(x).inertia_ for k in range(2, 11))


@pytest.mark.parametrize("init", ["kmeans++", "random-partition"])
def test_another_k_or_start_changes_no_other_number(init):
    x = np.random.default_rng(2).normal(size=(300, 4))
    [alone], several = core.kmeans(x, [4], starts=3, init=init), core.kmeans(x, [9, 4, 2], starts=7, init=init)
    assert [found.k for found in several] == [9, 4, 2]
    assert (several[1].starts.wcss[:3] == alone.starts.wcss).all()


def test_clusters_are_numbered_by_size_and_then_by_first_row():
    [found] = core.kmeans([[50], [0], [9], [0.1], [9.1], [20], [20.1], [20.2]], [4])
    assert found.labels.tolist() == [3, 1, 2, 1, 2, 0, 0, 0]


@pytest.mark.parametrize("columns", [2, 5000])
def test_many_identical_rows_give_a_wcss_of_zero(columns):
    x = np.random.default_rng(3).normal(size=(3, columns)).repeat([3000 // columns + 4, 3, 2], axis=0)
    [found] = core.kmeans(x, [3])
    assert found.wcss == 0
    assert np.bincount(found.labels)[1:].tolist() == [3, 2]
    with pytest.raises(ScreelineError, match="only 3 distinct rows"):
        core.kmeans(x, [4])


def test_a_large_offset_changes_no_cluster():
    x = np.random.default_rng(4).integers(-500, 500, (400, 3)) / 64
    [near], [far] = core.kmeans(x, [5]), core.kmeans(x + 2.0**40, [5])
    assert (near.labels == far.labels).all()


def test_running_out_of_iterations_is_recorded():
    [found] = core.kmeans(np.random.default_rng(5).normal(size=(2000, 2)), [8], starts=3, max_iter=1)
    assert not found.starts.converged.any()
    assert (found.starts.iterations == 1).all()


@given(naive.tables())
def test_nearest_equals_a_full_search(x):
    squares = ((x[:, None] - x[::3]) ** 2).sum(axis=2)
    labels, found = nearest(x, x[::3])
    assert (labels == squares.argmin(axis=1)).all()
    np.testing.assert_allclose(found, squares.min(axis=1))


def test_negative_zero_is_not_another_row():
    assert distinct_rows(np.array([[0.0, 1], [-0.0, 1], [2, 1]]), 10) == 2


@pytest.mark.parametrize(
    "arguments", [{"ks": [0]}, {"ks": []}, {"ks": [2.5]}, {"starts": 0}, {"init": "x"}, {"seed": -1}]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ScreelineError):
        core.kmeans(np.eye(4), **{"ks": [2]} | arguments)


def test_clusters_too_close_for_float32_are_told_apart():
    rng = np.random.default_rng(6)
    truth = rng.permutation(np.arange(400) % 4)
    x = np.array([[0, 0], [0, 1], [1e9, 0], [1e9, 1]])[truth] + rng.normal(scale=0.01, size=(400, 2))
    [found] = core.kmeans(x[:, ::-1] + x[:, :1], [4])
    assert len(set(zip(truth, found.labels, strict=True))) == 4

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import laplacian
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_rand_score

from screeline.core.graph.neighbours import nearest_neighbours
from screeline.core.graph.parts import conductances, rows_above_saddle
from screeline.core.graph.spectral import spectral_labels
from screeline.core.graph.spectrum import neighbour_graph, spectrum
from tests.core.recommendation.planted import lattice, rings


def graph_of(x):
    return neighbour_graph(nearest_neighbours(x, 10), 10)


def matrix_of(graph):
    n, k = graph.ends.shape
    half = coo_array((graph.weights.ravel(), (np.arange(n).repeat(k), graph.ends.ravel())), (n, n)).toarray()
    return half + half.T


@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (33, 3), (700, 12)])
def test_neighbours_equal_a_k_d_trees(rows, columns):
    x = 1e6 + np.random.default_rng(rows).normal(size=(rows, columns))
    found = nearest_neighbours(x, 8)
    distances, expected = KDTree(x).query(x, range(2, min(8, rows - 1) + 2))
    assert found.distances == pytest.approx(distances, rel=1e-5)
    assert (found.rows == expected).all()


def test_equal_rows_are_each_others_neighbours_and_never_their_own():
    found = nearest_neighbours(np.zeros((5, 2)), 2)
    assert found.rows.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]
    assert np.isfinite(spectrum(neighbour_graph(found, 2), 3, 0).vectors).all()


@pytest.mark.parametrize(
    "x",
    [
        lattice(3, 450, np.random.default_rng(0), nearest=20)[0],
        np.random.default_rng(0).random((600, 2)),
        np.random.default_rng(0).normal(size=(20, 9)),
    ],
)
def test_the_spectrum_equals_lapacks_even_where_the_graph_is_in_pieces(x):
    graph = graph_of(x)
    matrix = laplacian(matrix_of(graph), normed=True)
    found = spectrum(graph, 16, 0)
    assert found.values == pytest.approx(np.linalg.eigvalsh(matrix)[:16], rel=0.01, abs=1e-6)
    assert matrix @ found.vectors[:, :9] == pytest.approx(found.vectors[:, :9] * found.values[:9], abs=1e-3)


def test_spectral_clustering_parts_linked_rings():
    x, truth = rings(400, np.random.default_rng(0))
    assert adjusted_rand_score(truth, spectral_labels(spectrum(graph_of(x), 3, 0), [2])[0]) == 1


def test_conductances_equal_their_definition():
    rng = np.random.default_rng(0)
    graph, labels = graph_of(rng.normal(size=(80, 2))), rng.integers(3, size=80, dtype=np.int32)
    matrix = matrix_of(graph)
    expected = [matrix[labels == c][:, labels != c].sum() / matrix[labels == c].sum() for c in range(3)]
    assert conductances(graph, labels[None], np.array([0, 4])) == pytest.approx([*expected, 1])


def test_a_ring_lies_above_its_saddle_and_most_of_a_straight_cut_does_not():
    x, truth = rings(400, np.random.default_rng(0))
    labelings = np.array([truth, x[:, 0] > 0.5], np.int32)
    above = rows_above_saddle(nearest_neighbours(x, 20), 7, 1, labelings, np.array([0, 2, 4]))
    assert above[:2].min() > 190
    assert above[2:].max() < 100

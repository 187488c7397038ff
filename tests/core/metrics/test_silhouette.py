import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import silhouette_samples

from screeline import core
from screeline.errors import ScreelineError
from tests.core import naive


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "correlation"])
@given(x=naive.tables(min_rows=6, max_columns=90).filter(lambda x: x.shape[1] > 2))
def test_widths_equal_the_definition(metric, x):
    rows = np.arange(len(x))
    labelings = [rows % 2, rows // 5 * 7, (rows == 3) - 1]
    d = naive.distances(x, metric)
    np.fill_diagonal(d, 0)
    expected = [naive.silhouettes(d, labels) for labels in labelings]
    np.testing.assert_allclose(core.silhouettes(x, labelings, metric), expected, atol=1e-9)
    np.testing.assert_allclose(core.silhouettes((d + d.T) / 2, labelings, "precomputed"), expected, atol=1e-9)


def test_widths_equal_scikit_learns_when_the_work_is_split():
    x = np.random.default_rng(0).normal(size=(3001, 5))
    labelings = [found.labels for found in core.kmeans(x, [2, 5, 11], starts=1)]
    np.testing.assert_allclose(core.silhouettes(x, labelings), [silhouette_samples(x, y) for y in labelings], atol=1e-7)


def test_one_cluster_and_identical_rows_have_width_zero():
    assert not core.silhouettes(np.ones((4, 2)), [["a", "a", "b", "b"]]).any()
    assert not core.silhouettes(np.eye(4), [[0, 0, 0, 0]]).any()


@pytest.mark.parametrize("labelings", [[[0, 1]], [[0, 1, 1], [0, 1]], [[0, 1, np.nan]], []])
def test_labels_must_cover_the_rows(labelings):
    with pytest.raises(ScreelineError, match="label"):
        core.silhouettes(np.eye(3), labelings)

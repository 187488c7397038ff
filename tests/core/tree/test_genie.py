import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from screeline.core.tree import cut
from screeline.core.tree.genie import genie_tree


def naive_genie(x, most_gini, k):
    """From the paper: fuse the nearest two clusters, one of them a smallest while the sizes are too unequal."""
    labels, distances = np.arange(len(x)), cdist(x, x)
    while len(sizes := np.unique(labels, return_counts=True)[1]) > k:
        gini = np.abs(sizes[:, None] - sizes).sum() / 2 / ((len(sizes) - 1) * len(x))
        allowed = labels[:, None] != labels
        if gini > most_gini:
            allowed &= (np.bincount(labels)[labels] == sizes.min())[:, None]
        one, other = np.unravel_index(np.where(allowed, distances, np.inf).argmin(), distances.shape)
        labels[labels == labels[other]] = labels[one]
    return labels


@pytest.mark.parametrize("k", [2, 5, 20])
def test_genie_equals_its_definition(k):
    x = np.random.default_rng(k).standard_t(3, size=(120, 3))
    assert adjusted_rand_score(naive_genie(x, 0.3, k), cut(genie_tree(x, 0.3), k)) == 1


def test_with_no_limit_genie_is_single_linkage():
    x = np.random.default_rng(0).normal(size=(60, 2))
    assert genie_tree(x, 1.0) == pytest.approx(linkage(x, "single"))

"""Which cluster of one clustering is which of another."""

import numpy as np

from screeline.core.arrays import Labels


def best_match(labels: Labels, earlier: Labels, k: int, earlier_k: int) -> Labels:
    """For each of k clusters, the earlier one that it continues, so that as many rows as possible stay.

    Both label the same rows from 0. Clusters left over take the numbers from `earlier_k` on.
    """
    size = max(k, earlier_k)
    shared = np.bincount(labels.astype(np.int64) * size + earlier, minlength=k * size).reshape(k, size)
    if len(set(favourites := shared.argmax(axis=1))) == k:
        return np.array(favourites, np.int32)
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    # Among equally good matches, a cluster keeps the number that it has.
    return linear_sum_assignment(shared + np.eye(k, size) / (k + 1), maximize=True)[1].astype(np.int32)

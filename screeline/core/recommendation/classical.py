"""Coordinates for items that are known only by their dissimilarities."""

import numpy as np
from scipy.linalg import eigh

from screeline.core.arrays import Floats


def classical_scaling(matrix: Floats, count: int) -> Floats:
    """Up to `count` coordinates whose distances best match the n × n dissimilarities, which are not all 0."""
    gram = -((matrix / matrix.max()) ** 2) / 2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    n = len(gram)
    values, vectors = eigh(gram, subset_by_index=(max(n - count, 0), n - 1))
    kept = values > 1e-10 * values[-1]
    return np.ascontiguousarray((vectors[:, kept] * np.sqrt(values[kept]))[:, ::-1])

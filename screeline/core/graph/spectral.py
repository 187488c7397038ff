"""Spectral clustering: clusters of any shape, which few edges of the neighbour graph join."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import qr

from screeline.core.arrays import Floats, Labels
from screeline.core.graph.spectrum import Spectrum
from screeline.core.labels import cluster_means

_LLOYD_STEPS = 6


def spectral_labels(spectrum: Spectrum, ks: Sequence[int]) -> Labels:
    """For each K, K-means on the directions of the rows in the first K eigenvectors (Ng and others 2001): Ks × n.

    It starts from the rows that pivoted QR picks (Damle and others 2019), so it draws nothing.
    """
    return np.array([_grouped(spectrum.vectors[:, :k]) for k in ks], np.int32)


def _grouped(vectors: Floats) -> Labels:
    k = vectors.shape[1]
    directions = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    centres = directions[qr(vectors.T, mode="r", pivoting=True, check_finite=False)[1][:k]]
    for _ in range(_LLOYD_STEPS):
        labels: Labels = (directions @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1).astype(np.int32)
        centres = cluster_means(directions, labels, k)[0]
    return labels

"""How far each row lies within the retained components and from them, and how far is too far."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Mask
from screeline.core.runtime.threads import blocks, map_threads

_Z = 3.29  # each limit flags about 1 row in 2,000 of a Gaussian table
_NORMAL_MAD = 1.4826
_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class Distances:
    """Each row's distances from the centre."""

    squared: Floats  # in all columns
    score: Floats  # within the subspace, in standard deviations
    orthogonal: Floats  # from the subspace

    def beyond(self, score_limit: float, orthogonal_limit: float) -> Mask:
        """Which rows are outliers."""
        return (self.score > score_limit) | (self.orthogonal > orthogonal_limit)


def distances(x: Floats, center: Floats, scores: Floats, variance: Floats) -> Distances:
    """`variance` is that of the retained components, whose scores are the first columns of `scores`."""
    squared, score, orthogonal = np.empty((3, len(x)))

    def measure(rows: slice) -> None:
        centred, squares = x[rows] - center, scores[rows, : len(variance)] ** 2
        squared[rows] = np.einsum("ij,ij->i", centred, centred)
        score[rows] = np.sqrt(squares @ (1 / variance))
        orthogonal[rows] = np.sqrt(np.maximum(squared[rows] - np.einsum("ij->i", squares), 0))

    map_threads(measure, blocks(len(x), max(1, _BLOCK_CELLS // x.shape[1])))
    return Distances(squared, score, orthogonal)


def limits(fitted: Distances, retained: int) -> tuple[float, float]:
    """The limits on the two distances. Both use that the cube root of a chi-square is nearly normal."""
    n = len(fitted.score)
    score_limit = (
        np.sqrt(retained * (1 - 2 / (9 * retained) + _Z * np.sqrt(2 / (9 * retained))) ** 3) if retained else 0
    )
    roots = np.cbrt(fitted.orthogonal) ** 2
    middle = np.median(roots)
    # Where most rows are alike the MAD is 0, and every other row would be an outlier.
    deviation = max(_NORMAL_MAD * np.median(np.abs(roots - middle)), roots.std() / 2)
    # New rows lie further from the subspace than those that it was fitted to.
    optimism = np.sqrt((n + 1 + retained) / max(n - 1 - retained, 1))
    rounding = 1e-6 * np.sqrt(fitted.squared.max())
    return float(score_limit), float(max((middle + _Z * deviation) ** 1.5 * optimism, rounding))

"""Varimax (Kaiser 1958) and promax (Hendrickson and White 1964): turning components so that each has few features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, check_choice
from screeline.core.pca.components import fix_signs
from screeline.core.runtime.threads import one_blas_thread

# These three are the defaults of R's `varimax` and `promax`, so that the loadings are the ones that R prints.
_LEAST_GAIN = 1e-5
_MOST_STEPS = 1_000
_PROMAX_POWER = 4


@dataclass(frozen=True)
class Rotation:
    """The first m components, turned."""

    loadings: Floats  # q × m: a column's standard deviation along each rotated component
    weights: Floats  # m × m: takes the first m scores to the rotated ones, which have variance 1
    correlations: Floats  # m × m, between the rotated scores

    @property
    def variance(self) -> Floats:
        """What each accounts for. These sum to the variance of the m components, even where they are correlated."""
        return np.asarray(((self.loadings @ self.correlations) * self.loadings).sum(axis=0))

    def scores(self, scores: Floats) -> Floats:
        """The rotated scores of rows, from their plain ones."""
        return scores[:, : len(self.weights)] @ self.weights

    def signed(self, signs: Floats) -> Self:
        """With each component multiplied by ±1."""
        return type(self)(self.loadings * signs, self.weights * signs, self.correlations * np.outer(signs, signs))


@one_blas_thread()
def rotate(loadings: Floats, variance: Floats, method: str) -> Rotation:
    """Turn q × m unit loadings, whose variances are positive. The largest comes first, its largest loading positive."""
    check_choice("rotation", method, ("varimax", "promax"))
    deviations = np.sqrt(variance)
    stretched = loadings * deviations
    turn = _varimax(stretched)
    if method == "promax":
        turn = turn @ _promax(stretched @ turn)

    def turned(turn: Floats) -> Rotation:
        back = np.linalg.inv(turn)
        return Rotation(stretched @ turn, back.T / deviations[:, None], back @ back.T)

    ordered = turned(turn[:, np.argsort(-turned(turn).variance, kind="stable")])
    return ordered.signed(fix_signs(ordered.loadings))


def _varimax(loadings: Floats) -> Floats:
    """The orthogonal turn that most spreads each component's squared loadings, with every feature at unit length."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    # A feature that the components do not reach has only rounding for a direction.
    unit = loadings / np.where(lengths > 1e-12 * lengths.max(), lengths, np.inf)
    turn, criterion = np.eye(unit.shape[1]), 0.0
    for _ in range(_MOST_STEPS):
        turned = unit @ turn
        gradient = unit.T @ (turned * (turned**2 - (turned**2).mean(axis=0)))
        left, singular, right = np.linalg.svd(gradient)
        turn = left @ right
        if singular.sum() <= criterion * (1 + _LEAST_GAIN):
            break
        criterion = singular.sum()
    return turn


def _promax(loadings: Floats) -> Floats:
    """The oblique turn that takes varimax loadings nearest to a power of themselves, and keeps variances at 1."""
    relative = loadings / np.abs(loadings).max()
    target = np.sign(relative) * np.abs(relative) ** _PROMAX_POWER
    turn = np.linalg.lstsq(relative, target / np.abs(target).max(axis=0))[0]
    return np.asarray(turn * np.linalg.norm(np.linalg.inv(turn), axis=1))

"""From the evidence on each clustering to a verdict on it, and an order of preference."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from screeline.core.arrays import Indices, Mask

FAINT_VALLEY = 2.0
CLEAR_VALLEY = 3.0
BEATS_NULL = 2.0
STABLE = 0.6
_LEAST_OUTSIDE = 0.025  # of the rows, outside the largest cluster


class Verdict(Enum):
    """The first test that a clustering fails, or that it fails none."""

    TRIVIAL = auto()
    PEELED = auto()
    UNTESTED = auto()
    RESTATES = auto()
    NO_VALLEY = auto()
    LIKE_NULL = auto()
    UNSTABLE = auto()
    REAL = auto()


@dataclass(frozen=True)
class Evidence:
    """What is known of one clustering. NaN stands for a figure that was not found."""

    sizes: Indices  # of its clusters, among the rows that were judged
    silhouette: float
    null_z: float = np.nan
    separation: float = np.nan
    stability: float = np.nan
    weakest_jaccard: float = np.nan  # among the clusters that count
    restates: bool = False

    @property
    def groups(self) -> int:
        """The clusters that are more than a few stray rows."""
        return int(counted(self.sizes).sum())

    @property
    def verdict(self) -> Verdict:
        """Whether it is real, and if not, why."""
        rows = self.sizes.sum()
        if not 1 < len(self.sizes) < rows:
            return Verdict.TRIVIAL
        if self.groups < 2 or self.sizes.max() > (1 - _LEAST_OUTSIDE) * rows:
            return Verdict.PEELED
        if self.restates and not self.separation >= CLEAR_VALLEY:
            return Verdict.RESTATES
        if np.isnan(self.separation):
            return Verdict.UNTESTED
        if self.separation < FAINT_VALLEY:
            return Verdict.NO_VALLEY
        if self.separation < CLEAR_VALLEY and not self.null_z >= BEATS_NULL:
            return Verdict.LIKE_NULL
        return Verdict.REAL if self.weakest_jaccard >= STABLE else Verdict.UNSTABLE


def counted(sizes: Indices) -> Mask:
    """Which clusters are more than a few stray rows: they hold at least 5, and at least 2% of the rows or 20."""
    return np.asarray(sizes >= np.clip(0.02 * sizes.sum(), 5, 20))


def preference(evidence: Sequence[Evidence]) -> list[int]:
    """The positions of the clusterings, best first."""

    def key(index: int) -> tuple[float, ...]:
        one = evidence[index]
        if one.verdict is Verdict.REAL:
            return (0, -one.groups, len(one.sizes), -one.silhouette)
        return (2 if one.verdict in (Verdict.TRIVIAL, Verdict.PEELED) else 1, -np.nan_to_num(one.silhouette, nan=-1))

    return sorted(range(len(evidence)), key=key)

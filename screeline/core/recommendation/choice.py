"""From the evidence on each clustering to a verdict on it, and an order of preference."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from screeline.core.arrays import Indices, Mask

FAINT_VALLEY = 2.0
CLEAR_VALLEY = 3.5
# The fainter a valley, the more a clustering must beat the nulls by, and the more surely it must come back in refits.
_DEEP_VALLEY = 4.5
_NULL_ZS, _STABILITIES = (3.0, -1.0), (0.75, 0.5)
_KEPT_SILHOUETTE, _KEPT_JACCARD = 0.78, 0.8
_LEAST_OUTSIDE = 0.025  # of the rows, outside the largest cluster
_MOST_STRAYS = 0.1
# Groups that overlap leave hardly a valley. They must be stable instead, and far tighter than the nulls:
# the cells of a flat square reach a z of 10.
_TRACE_OF_A_VALLEY, _OVERLAPPING_Z, _OVERLAPPING_STABILITY = 0.3, 12.0, 0.75


class Verdict(Enum):
    """The first test that a clustering fails, or how it passes."""

    TRIVIAL = auto()
    PEELED = auto()
    UNTESTED = auto()
    RESTATES = auto()
    NO_VALLEY = auto()
    LIKE_NULL = auto()
    UNSTABLE = auto()
    OVERLAPPING = auto()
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

    @cached_property
    def groups(self) -> int:
        """The clusters that are more than a few stray rows."""
        return int(counted(self.sizes).sum())

    @cached_property
    def verdict(self) -> Verdict:
        """Whether it is real, and if not, why."""
        rows, strays = self.sizes.sum(), self.sizes[~counted(self.sizes)].sum()
        if not 1 < len(self.sizes) < rows:
            return Verdict.TRIVIAL
        if self.groups < 2 or self.sizes.max() > (1 - _LEAST_OUTSIDE) * rows or strays > _MOST_STRAYS * rows:
            return Verdict.PEELED
        if self.restates and not self.separation >= CLEAR_VALLEY:
            return Verdict.RESTATES
        if np.isnan(self.separation):
            return Verdict.UNTESTED
        stability = min(self.weakest_jaccard, self.stability)
        if self.separation < FAINT_VALLEY:
            tight = self.null_z >= _OVERLAPPING_Z and stability >= _OVERLAPPING_STABILITY
            return Verdict.OVERLAPPING if tight and self.separation >= _TRACE_OF_A_VALLEY else Verdict.NO_VALLEY
        depths = (FAINT_VALLEY, _DEEP_VALLEY)
        if self.separation < _DEEP_VALLEY and not self.null_z >= np.interp(self.separation, depths, _NULL_ZS):
            return Verdict.LIKE_NULL
        return Verdict.REAL if stability >= np.interp(self.separation, depths, _STABILITIES) else Verdict.UNSTABLE

    @property
    def passes(self) -> bool:
        """Whether it may be recommended."""
        return self.verdict in (Verdict.REAL, Verdict.OVERLAPPING)


def least_cluster(rows: int) -> int:
    """The fewest rows that count as a cluster: 2% of all, but from 5 to 20; 4 in a table of under 30 rows."""
    return min(max(4 if rows < 30 else 5, rows // 50), 20)


def counted(sizes: Indices) -> Mask:
    """Which clusters are more than a few stray rows."""
    return sizes >= least_cluster(int(sizes.sum()))


def preference(evidence: Sequence[Evidence]) -> list[int]:
    """The positions of the clusterings, best first.

    Among real ones the finest wins, since joining real clusters gives real ones too. One whose clusters overlap
    comes before it only if it is finer still, and better in both silhouette and null z.
    """
    doubtful = _chance_splits([one for one in evidence if one.verdict is Verdict.REAL])

    def key(index: int) -> tuple[float, ...]:
        one = evidence[index]
        if one.verdict is Verdict.REAL:
            return (0, one.groups in doubtful, -one.groups, len(one.sizes), -one.silhouette)
        if one.verdict is Verdict.OVERLAPPING:
            return (0.5, -one.null_z * one.weakest_jaccard)
        if one.verdict in (Verdict.TRIVIAL, Verdict.PEELED, Verdict.UNTESTED) or np.isnan(one.separation):
            return (2 if one.verdict is Verdict.UNTESTED else 3, -np.nan_to_num(one.silhouette, nan=-1))
        # None is real, so the nearest to it: deep valleys, stable clusters, and few strays.
        merit = one.separation + 8 * np.nan_to_num(one.weakest_jaccard) - (len(one.sizes) - one.groups) / 2
        return (1, one.verdict is Verdict.RESTATES, -merit)

    order = sorted(range(len(evidence)), key=key)
    first = evidence[order[0]]
    for index in order:
        one = evidence[index]
        better = one.groups > first.groups and one.silhouette > first.silhouette and one.null_z > first.null_z
        if better and one.verdict is Verdict.OVERLAPPING:
            return [index, *(other for other in order if other != index)]
    return order


def _chance_splits(real: list[Evidence]) -> set[int]:
    """The numbers of clusters that are reached only by a faint valley, at a cost in silhouette or stability.

    Of the many ways to split a real cluster, some show such a valley by chance.
    """
    doubtful, trusted = set[int](), None
    for groups in sorted({one.groups for one in real}):
        figures = [(one.separation, one.silhouette, one.weakest_jaccard) for one in real if one.groups == groups]
        separation, silhouette, jaccard = np.max(figures, axis=0)
        costly = trusted and (silhouette < _KEPT_SILHOUETTE * trusted[0] or jaccard < _KEPT_JACCARD * trusted[1])
        if costly and separation < CLEAR_VALLEY:
            doubtful.add(groups)
        else:
            trusted = silhouette, jaccard
    return doubtful

"""One score that ranks any clusterings of the same rows, and one gate that says whether there are clusters."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from enum import Enum, auto

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.metrics.indices import offsets_of
from screeline.core.recommendation.landscape import Measures
from screeline.core.recommendation.policy import POLICY, Weights

# Two halves of a uniform lie √12 standard deviations apart; the log of that varies by about this much over √rows.
_FLAT_DISTANCE, _FLAT_DEVIATION = np.sqrt(12), 0.8
_SMALLER_SIDES = 3  # a pair's distance is no surer than this many times the rows of its smaller side make it
_DOUBTED_ROWS = 3  # a handful of rows can all lie above a saddle by chance
_FREE_CUT = 1e-4  # cuts cheaper than this are all alike


class Flaw(Enum):
    """Why a clustering cannot be used, whatever it scores."""

    TINY_CLUSTER = auto()
    RESTATES = auto()


@dataclass(frozen=True)
class Rating:
    """What the rule makes of one clustering."""

    terms: Floats  # one for each of the weights
    separation: float  # of its weakest border
    weakest: tuple[int, int]  # the labels on either side of that border
    evidence: float  # the log likelihood of its Gaussians over that of one, less their price
    flaw: Flaw | None
    restates: int  # the column that it follows, or −1
    score: float

    @property
    def parted(self) -> bool:
        """Whether every one of its borders is real."""
        return self.flaw is None and self.separation >= POLICY.gate


def least_cluster(rows: int) -> int:
    """The fewest rows that count as a cluster."""
    fewest, most = POLICY.least_rows
    return min(max(int(POLICY.least_share * rows), min(fewest, max(4, rows // 6))), most)


def too_small(sizes: Indices) -> bool:
    """Whether a clustering with these sizes has a cluster of stray rows, or only peels a few rows off."""
    rows = int(sizes.sum())
    return bool(sizes.min() < least_cluster(rows) or sizes.max() > (1 - POLICY.least_outside) * rows)


def rate(measures: Sequence[Measures]) -> list[Rating]:
    """Rate clusterings of the same rows. They depend on each other only through those that fit best."""
    if not measures:
        return []
    clusters = _Clusters(measures)
    separations = np.split(clusters.separations(), clusters.offsets[1:-1])
    weakest = np.array([own.min() for own in separations])
    flaws = [_flaw(one, separation) for one, separation in zip(measures, weakest, strict=True)]
    usable = np.array([flaw is None for flaw in flaws])
    terms = clusters.terms(weakest, usable)
    scores = terms @ astuple(POLICY.weights) - POLICY.flaw * ~usable
    ratings = []
    for index, one in enumerate(measures):
        cluster = int(separations[index].argmin())
        border = cluster, int(one.nearest[cluster])
        found = Rating(terms[index], weakest[index], border, one.evidence, flaws[index], one.restates, scores[index])
        ratings.append(found)
    return ratings


def clarities(ratings: Sequence[Rating | None]) -> list[float]:
    """For each clustering, a number that is at least 1 if it may be recommended; 0 if it cannot be used.

    One passes if all its borders are real. Groups that are there need not all lie apart, so one with an overlap may
    lean on another that passes, if it fits the rows at least as well and nothing that passes is clearly better.
    """
    usable = np.array([one is not None and one.flaw is None for one in ratings])
    figures = [(one.separation / POLICY.gate, one.evidence, one.score) if one else (0, 0, 0) for one in ratings]
    own, evidence, scores = np.array(figures, np.float64).reshape(-1, 3).T
    own = np.maximum(own, 0) * usable
    borrowed = (own * (evidence[:, None] >= evidence)).max(axis=1, initial=0) * usable
    best = scores[borrowed >= min(1, borrowed.max(initial=0))].max(initial=-np.inf)
    return list(np.maximum(own, np.minimum(borrowed, 2 - (best - scores) / POLICY.margin)).tolist())


def _flaw(measures: Measures, separation: float) -> Flaw | None:
    if too_small(measures.sizes):
        return Flaw.TINY_CLUSTER
    # No column shows a border by itself once its ties are broken, so a real one comes from the others.
    return Flaw.RESTATES if measures.restates >= 0 and separation < POLICY.gate else None


class _Clusters:
    """The clusters of many labelings, one after another."""

    def __init__(self, measures: Sequence[Measures]) -> None:
        self.measures = measures
        self.ks = np.array([len(one.sizes) for one in measures])
        self.evidence = np.array([one.evidence for one in measures])
        self.offsets = offsets_of(self.ks.tolist())
        sizes, others = self._all("sizes"), np.concatenate([one.sizes[one.nearest] for one in measures])
        self.shares = sizes / measures[0].sizes.sum()
        self.distances, self.dips = self._all("distances"), self._all("dips")
        self.gaps = self._all("above_saddle") / (sizes + _DOUBTED_ROWS)
        rows = np.minimum(sizes + others, _SMALLER_SIDES * np.minimum(sizes, others)).clip(0, POLICY.trusted_rows)
        self.beyond_flat = np.log(self.distances / _FLAT_DISTANCE) * np.sqrt(rows) / _FLAT_DEVIATION

    def separations(self) -> Floats:
        """Each cluster's border: the better of a straight valley and a gap of any shape.

        A valley that was sought in many directions counts only if the Gaussians on its sides fit better than one.
        """
        straight = self.beyond_flat + POLICY.dip_weight * self.dips
        unfounded = np.repeat(self.evidence <= 0, self.ks)
        straight[unfounded] = np.minimum(straight[unfounded], 0)
        return np.asarray(np.where(self.gaps > 0, np.maximum(straight, POLICY.gap_weight * self.gaps), straight))

    def terms(self, separations: Floats, usable: Mask) -> Floats:
        """Of each labeling's score, in the order of the weights: L × terms."""
        lost_fit = np.maximum(self.evidence[usable if usable.any() else ~usable].max() - self.evidence, 0)
        entropy = -self._total(self.shares * np.log(np.maximum(self.shares, 1e-12)))
        behind_gap = _ramp(self.gaps, POLICY.gap_share)
        borders = np.maximum(behind_gap, _ramp(np.maximum(self.beyond_flat, self.dips), POLICY.border_z))
        next_cuts = np.array([one.next_cut for one in self.measures])
        cheaper = np.log((next_cuts + _FREE_CUT) / (self._total(self._all("conductances")) / self.ks + _FREE_CUT))
        fit = -np.log1p(lost_fit / POLICY.fit_scale)
        convincing = usable * _ramp(separations, POLICY.deep_border) * (1 - _ramp(lost_fit, POLICY.better_fit))
        finer = (self.ks > self.ks[:, None]) & (entropy > entropy[:, None])
        terms = {
            "detail": entropy * np.minimum.reduceat(borders, self.offsets[:-1]),
            "pieces": entropy,
            "apart": self._total(self.shares * np.maximum(behind_gap, _ramp(self.distances, POLICY.border_distance))),
            "fit": fit,
            "excused": fit * np.minimum.reduceat(behind_gap, self.offsets[:-1]),
            "cut": np.tanh(cheaper / POLICY.cut_scale),
            "balance": entropy / np.log(self.ks),
            "coarse": (finer * convincing * _ramp(lost_fit[:, None] - lost_fit, POLICY.better_fit)).max(axis=1),
        }
        return np.column_stack([terms[weight.name] for weight in fields(Weights)])

    def _all(self, name: str) -> Floats:
        return np.asarray(np.concatenate([getattr(one, name) for one in self.measures]), np.float64)

    def _total(self, values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, self.offsets[:-1]))


def _ramp(values: Floats, bounds: tuple[float, float]) -> Floats:
    return np.interp(values, bounds, (0.0, 1.0))

"""Which of the clusterings in a range of K makes the most usable segments."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from screeline.core.arrays import Floats, Mask
from screeline.core.kmeans.balanced import is_clearly_tighter, wcss
from screeline.core.recommendation.policy import POLICY
from screeline.core.runtime.seeds import generator, sample
from screeline.errors import SpecError
from screeline.model.assessment.reasons import Judged
from screeline.model.clusterers import METHODS, Clustering
from screeline.model.clusterers.prototypes import NearestPrototype, in_user_units
from screeline.model.clusterers.segments import Segments, least_rows, segment_scale
from screeline.model.history.policy import HOLDING, USABILITY
from screeline.model.points import Coordinates, Points
from screeline.schemas.spec import Spec

_ROWS = 50_000


class Usability:
    """Judges cuts of the same rows for `segments`."""

    def __init__(self, points: Points, spec: Spec) -> None:
        self._points = points
        self._spec = spec
        self._rows = sample(generator(0, "usability"), len(points.ids), _ROWS)

    def best(self, ranked: Sequence[Judged]) -> Judged:
        """Natural groups, if the best clear clustering in the range is usable; otherwise the best convenient cut."""
        settings = self._spec.segments
        offered = [
            one
            for one in ranked
            if one.clustering.k in (settings.k or ()) and settings.method in (None, one.clustering.method)
        ]
        if not offered:
            raise SpecError(
                f"segments: with these stages, {settings.method or 'each method'} finds no clustering whose K is in "
                f"{list(settings.k or ())}. Leave segments.method out, or change segments.k or stages."
            )
        usable = [one for one in offered if self.is_usable(one.clustering)] or offered
        if natural := [one for one in usable if is_natural(one)]:
            return natural[0]
        cuts = [one for one in usable if isinstance(METHODS[one.clustering.method], Segments)] or usable
        return max(cuts, key=self.worth)

    def is_usable(self, clustering: Clustering) -> bool:
        """No segment is too small, and none is merely the rows that have a rare flag."""
        if np.bincount(clustering.labels).min() < least_rows(len(clustering.labels), clustering.k, self._spec):
            return False
        members = clustering.labels[self._rows, None] == np.arange(clustering.k)
        both = self._rare_flags.T.astype(np.float32) @ members.astype(np.float32)
        either = self._rare_flags.sum(axis=0)[:, None] + members.sum(axis=0) - both
        return not (both >= USABILITY.ruled * either).any()

    def worth(self, judged: Judged) -> float:
        """The share of the variance that it explains, less a price for each segment and for falling short of stable."""
        shortfall = max(USABILITY.stable - np.nan_to_num(judged.weakest_jaccard, nan=1), 0)
        clustering, x = judged.clustering, self._tamed
        unexplained = 0.0 if x is None else wcss(x, clustering.labels[self._rows]) / (float(np.vdot(x, x)) or 1.0)
        return 1 - unexplained - USABILITY.price_of_a_segment * clustering.k - float(shortfall)

    def is_outdone(self, held: Clustering, clusterings: Sequence[Clustering]) -> bool:
        """Whether a fresh cut into as many segments is clearly tighter."""
        fresh = [one for one in clusterings if one.key == (Segments.name, held.k) and one is not held]
        if not fresh or self._tamed is None:
            return False
        return is_clearly_tighter(
            self._tamed, fresh[0].labels[self._rows], held.labels[self._rows], HOLDING.tighter, doubt(held)
        )

    @cached_property
    def _tamed(self) -> Floats | None:
        if not isinstance(self._points, Coordinates):
            return None
        x = segment_scale(self._points, self._spec)(in_user_units(self._points)[self._rows])
        return np.asarray(x - x.mean(axis=0))

    @cached_property
    def _rare_flags(self) -> Mask:
        """Rows × the two-valued columns with a rare value: whether each row has it."""
        if not isinstance(self._points, Coordinates):
            return np.zeros((len(self._rows), 0), bool)
        x = self._points.filled.matrix.values[self._rows]
        high, low = x == np.fmax.reduce(x), x == np.fmin.reduce(x)
        rarer = np.where(high.sum(axis=0) < low.sum(axis=0), high, low)
        return np.asarray(rarer[:, (high | low | np.isnan(x)).all(axis=0) & (rarer.mean(axis=0) < USABILITY.rare_flag)])


def is_natural(judged: Judged) -> bool:
    """Whether the rows thin out at every border, and not only somewhere in the table."""
    return judged.clear and judged.rating is not None and judged.rating.separation >= POLICY.gate


def doubt(held: Clustering) -> float:
    """The standard errors by which a fresh fit must lead. With no drift, a lead may be the luck of the rows."""
    return 0 if isinstance(held.rule, NearestPrototype) and held.rule.has_drifted else HOLDING.standard_errors

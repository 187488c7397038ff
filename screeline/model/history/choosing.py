"""Which clustering a run publishes. A series keeps the one that it has until another is clearly better."""

from dataclasses import dataclass, replace

import numpy as np

from screeline.core.kmeans.balanced import is_clearly_tighter
from screeline.core.metrics.matching import best_match
from screeline.core.recommendation.policy import POLICY
from screeline.model.assessment.judging import Assessment, judge
from screeline.model.assessment.reasons import Judged
from screeline.model.clusterers import METHODS, Clustering
from screeline.model.clusterers.carried import Carried, has_centroids, origin_of
from screeline.model.clusterers.registry import published
from screeline.model.history.policy import HOLDING
from screeline.model.history.usability import Usability, doubt, is_natural
from screeline.model.points import Coordinates, Points
from screeline.model.stored import StoredRun
from screeline.schemas.spec import Spec

_KEPT = "An earlier run of this series published it, it still fits, and no other is clearly better."


@dataclass(frozen=True)
class Choice:
    """What is published, and why."""

    assessment: Assessment
    index: int | None  # among the assessment's clusterings
    basis: str | None = None  # as in the table `publication`
    status: str | None = None
    reason: str | None = None

    @property
    def published(self) -> Clustering | None:
        """The clustering for `observations.cluster`."""
        return None if self.index is None else self.assessment.clusterings[self.index]

    @property
    def foremost(self) -> Clustering:
        """The published clustering, or else the best candidate."""
        return self.published or self.assessment.clusterings[self.assessment.order[0]]


def choose(points: Points, assessment: Assessment, spec: Spec, asked: Spec, earlier: StoredRun | None) -> Choice:
    """The candidate that came with numbers, if there is one, is the series' own."""
    usability = Usability(points, spec)
    fresh = _fresh_choice(assessment, usability, spec, asked)
    index = next((at for at, one in enumerate(assessment.clusterings) if one.numbers is not None), None)
    if index is None or earlier is None:
        return fresh
    held = assessment.judged[index]
    change = _change(points, held, fresh, usability, spec, _was_apart(earlier)) if _sees_all(points, earlier) else None
    if fresh.basis == "asked for" and fresh.published and fresh.published.k != held.clustering.k:
        change = "replaced", "One of its clusters has vanished, and the spec asks for as many as before."
    if spec.segments.k and held.clustering.k not in spec.segments.k:
        change = "replaced", "One of its segments has vanished, which leaves too few."
    if change is None:
        if spec.segments.k:
            return Choice(assessment, index, _segment_basis(held), "kept")
        if fresh.basis == "asked for":
            return Choice(assessment, index, fresh.basis, "kept")
        return Choice(assessment.keeping(index, _KEPT), index, "recommended", "kept")
    # The run then holds what a first run would, whatever was carried into it.
    others = [
        replace(one, numbers=None) for one in assessment.clusterings if not isinstance(METHODS[one.method], Carried)
    ]
    assessment = judge(points, others, spec)
    fresh = _fresh_choice(assessment, usability, spec, asked)
    status, reason = change
    if status == "updated" and (successor := _successor(held, assessment)) is not None:
        fresh = replace(fresh, index=successor, basis=fresh.basis or "recommended")
        if fresh.basis == "recommended":
            fresh = replace(fresh, assessment=assessment.keeping(successor, _KEPT))
    return replace(fresh, status=status if fresh.published else "withdrawn", reason=reason)


def _sees_all(points: Points, earlier: StoredRun) -> bool:
    """A run that lacks a feature of the previous one cannot tell whether its clusters still hold, and keeps them."""
    fitted = set(points.filled.matrix.transform.sources) if isinstance(points, Coordinates) else set()
    return fitted >= set(earlier.transform.sources)


def _was_apart(earlier: StoredRun) -> bool:
    """Whether every border of its published clustering was real."""
    own = earlier.table("clusterings").filter(method=earlier.facts["cluster_method"], k=earlier.facts["cluster_k"])
    return bool((own["separation"] >= POLICY.gate).any())


def _fresh_choice(assessment: Assessment, usability: Usability, spec: Spec, asked: Spec) -> Choice:
    """What a first run would publish."""
    ranked = [assessment.judged[at] for at in assessment.order]
    ranked = [one for one in ranked if not isinstance(METHODS[one.clustering.method], Carried)]
    if spec.segments.k:
        best = usability.best(ranked)
        return Choice(assessment, _index(assessment, best.clustering), _segment_basis(best))
    if pinned := published(assessment.clusterings, None, asked):
        recommended = ranked[0].clustering if ranked[0].clear else None
        asked_for = published(assessment.clusterings, recommended, asked) or pinned
        return Choice(assessment, _index(assessment, asked_for), "asked for")
    if ranked[0].clear:
        return Choice(assessment, _index(assessment, ranked[0].clustering), "recommended")
    return Choice(assessment, None)


def _change(
    points: Points, held: Judged, fresh: Choice, usability: Usability, spec: Spec, was_apart: bool
) -> tuple[str, str] | None:
    """Whether the series gives up its clustering: the status, and the reason."""
    assessment, own = fresh.assessment, held.clustering
    rival = None if fresh.index is None else assessment.judged[fresh.index]
    if rival is held:
        return None
    origin = origin_of(METHODS[own.method])
    if rival and _is_better(points, held, rival, fresh, usability, spec):
        return "replaced", f"By now, {rival.name} fits the rows clearly better."
    if spec.segments.k and rival and usability.is_usable(rival.clustering) and not usability.is_usable(own):
        return "replaced", "One of its segments has become too small."
    if fresh.basis in (None, "recommended") and _has_dissolved(held, assessment, was_apart):
        return "replaced", "Its clusters no longer hold: the rows do not thin out between them."
    successor = None if has_centroids(origin) else _successor(held, assessment)
    if successor is not None and _is_tighter(points, assessment.clusterings[successor], own, spec, HOLDING.slack):
        return "updated", "The rows have drifted, so the same clusters were fitted afresh."
    return None


def _has_dissolved(held: Judged, assessment: Assessment, was_apart: bool) -> bool:
    """Whether a border that was real has closed, or the table shows hardly a trace of clusters any more."""
    closed = held.rating is not None and held.rating.separation < HOLDING.least_clarity * POLICY.gate
    return (was_apart and closed) or max(one.clarity for one in assessment.judged) < HOLDING.least_clarity


def _is_better(points: Points, held: Judged, rival: Judged, fresh: Choice, usability: Usability, spec: Spec) -> bool:
    """A cut that only minimises a sum of squares is judged by that, and any other clustering by its score."""
    own = held.clustering
    by_squares = has_centroids(origin_of(METHODS[own.method]))
    if fresh.basis == "convenient cut" or (spec.segments.k and by_squares and not is_natural(held)):
        return by_squares and usability.is_outdone(own, fresh.assessment.clusterings)
    if fresh.basis == "asked for" and by_squares:
        return _is_tighter(points, rival.clustering, own, spec, HOLDING.tighter)
    return rival.clear and not rival.score <= held.score + HOLDING.margins * POLICY.margin


def _successor(held: Judged, assessment: Assessment) -> int | None:
    """The fresh clustering of the same method and K, if it has much the same clusters."""
    own = held.clustering
    key = origin_of(METHODS[own.method]).name, own.k
    for index, fresh in enumerate(assessment.clusterings):
        if fresh.key == key and fresh is not own:
            agreeing = best_match(fresh.labels, own.labels, own.k, own.k)[fresh.labels] == own.labels
            return index if np.mean(agreeing) >= HOLDING.same_clusters else None
    return None


def _is_tighter(points: Points, fresh: Clustering, held: Clustering, spec: Spec, share: float) -> bool:
    return is_clearly_tighter(
        points.values(METHODS[held.method].space(spec)), fresh.labels, held.labels, share, doubt(held)
    )


def _segment_basis(judged: Judged) -> str:
    return "natural groups" if is_natural(judged) else "convenient cut"


def _index(assessment: Assessment, clustering: Clustering) -> int:
    return next(at for at, one in enumerate(assessment.clusterings) if one is clustering)

"""Methods that only compete: each adds the best clustering that the search found by it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.labels import order_by_size
from screeline.core.recommendation.layout import MOST_SOUGHT, Layout
from screeline.core.recommendation.search import Family
from screeline.model.assessment.sample import draw_sample
from screeline.model.assessment.survey import survey_of
from screeline.model.clusterers.base import Clusterer, Clustering, Found, Method
from screeline.model.clusterers.rules import Rule
from screeline.model.clusterers.view_rule import ViewRule
from screeline.model.points import Points, Space
from screeline.schemas.spec import Spec

if TYPE_CHECKING:
    from screeline.model.stored import StoredRun

_STAGES = {"kmeans", "hierarchy", "stability"}  # whoever leaves one out has chosen the methods
_ROOMY_ROWS = 10_000  # with more, placing and storing every row is worth it only for the best of all


@dataclass(frozen=True)
class Searched(Method):
    """It is fitted on the rows that are judged, in a view with skewed columns logged."""

    name: str
    title: str
    family: Family
    by_distance = False
    always_tested = False

    def ks(self, spec: Spec) -> Sequence[int]:
        """Any, unless the user has narrowed the range. One single K asks for a clustering, and narrows nothing."""
        if not {*spec.stages} >= _STAGES:
            return ()
        own = [section.k for section in (spec.kmeans, spec.hierarchy) if section.k != type(section)().k]
        narrowed = [ks for ks in own if len(ks) > 1 or len(own) > 1]
        return sorted({k for ks in narrowed for k in ks}) or range(2, MOST_SOUGHT + 1)

    def fit(self, points: Points, ks: Sequence[int], spec: Spec, so_far: Sequence[Clustering]) -> Found:
        if not (survey := survey_of(points, spec)):
            return Found()
        drawn = draw_sample(points, spec)
        # What one of these methods adds was a candidate already, so all of them can go by the first's ratings.
        rivals, ratings = points.once(
            (Searched, survey),
            lambda: survey.rate([one.labels[drawn.judged] for one in so_far], [one.k for one in so_far]),
        )
        allowed = [
            (rating.score, family, one)
            for (family, one), rating in zip(survey.candidates, ratings, strict=True)
            if one.k in ks and rating.flaw is None
        ]
        if not (own := [(score, one) for score, family, one in allowed if family is self.family]):
            return Found()
        score, best = max(own, key=lambda scored: scored[0])
        beaten = any(other > score for other, _, _ in allowed) or any(one and one.score >= score for one in rivals)
        if beaten and len(points.ids) > _ROOMY_ROWS:
            return Found()
        rule = ViewRule.of(survey.landscape.layout, best)
        numbering = order_by_size(rule.assign(points), best.k).argsort()
        return Found([Clusterer(self.name, best.k, rule.renumbered(numbering), approximate=drawn.partial)])

    def refit(self, x: Floats, ks: Sequence[int], metric: str, seed: int) -> Labels:
        """The view is found anew too. Of several mixtures with one K, the likeliest stands."""
        layout = Layout.of(x, max(ks), seed)
        possible = np.minimum(ks, layout.places).tolist()
        found = sorted(self.family(layout, possible), key=lambda one: one.mixture.gain if one.mixture else 0)
        by_k = {one.k: one.labels for one in found}
        return np.array([by_k[k] for k in possible])

    def rule(self, parameters: Mapping[str, Floats], space: Space, run: StoredRun) -> Rule:
        return ViewRule.restored(parameters)

"""K-means again, where a few isolated rows have taken clusters for themselves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.kmeans import distinct_rows, kmeans, nearest
from screeline.core.labels import order_by_size
from screeline.core.recommendation.landscape import MOST_CLUSTERS
from screeline.core.recommendation.score import too_small
from screeline.model.assessment.sample import draw_sample
from screeline.model.assessment.survey import survey_of
from screeline.model.clusterers.base import Clusterer, Clustering, Found, Method
from screeline.model.clusterers.kmeans import KMeans
from screeline.model.clusterers.rules import NearestCentroid, Rule
from screeline.model.points import Points, Space
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec

if TYPE_CHECKING:
    from screeline.model.stored import StoredRun

_MOST_STARTS = 10
_PLAIN = KMeans()
_NOTICE = Notice(
    "outliers_trimmed",
    "Some rows lie far from all others or have one observed cell, and K-means gives them clusters of their own. "
    'The method "trimmed" fits K-means without them; stability.trim turns it off.',
)


class TrimmedKMeans(Method):
    """It usually finds nothing, and only ever one clustering, whose borders are all real.

    With outliers, K-means at the right K may merge two real clusters to give the outliers one, so that no clustering
    is right. This fits the centroids without the rows that are set aside, and then gives every row its nearest.
    """

    name = "trimmed"
    title = "trimmed K-means"
    stage = "kmeans"

    def ks(self, spec: Spec) -> Sequence[int]:
        wanted = spec.stability.trim and "stability" in spec.stages
        return [k for k in _PLAIN.ks(spec) if wanted and 1 < k <= MOST_CLUSTERS]

    def space(self, spec: Spec) -> Space:
        return _PLAIN.space(spec)

    def fit(self, points: Points, ks: Sequence[int], spec: Spec, so_far: Sequence[Clustering]) -> Found:
        space, drawn = self.space(spec), draw_sample(points, spec)
        x, rows = points.values(space), drawn.judged
        plain = [one for one in so_far if one.method == _PLAIN.name and one.k in ks]
        most = distinct_rows(x[rows], max(ks))
        spoiled = [
            one.k for one in plain if one.k <= most and too_small(np.bincount(one.labels[rows], minlength=one.k))
        ]
        if not (drawn.aside and spoiled and (survey := survey_of(points, spec))):
            return Found()
        fits = kmeans(x[rows], spoiled, min(spec.kmeans.starts, _MOST_STARTS), spec.seed)
        labelings = [fit.labels for fit in fits] + [one.labels[rows] for one in plain]
        ratings, _ = survey.rate(labelings, spoiled + [one.k for one in plain])
        scores = {index: rating.score for index, rating in enumerate(ratings) if rating and rating.parted}
        if (best := max(scores, key=scores.__getitem__, default=len(fits))) >= len(fits):
            return Found()
        fit = fits[best]
        rule = NearestCentroid(fit.centroids[order_by_size(nearest(x, fit.centroids)[0], fit.k)], space)
        found = Clusterer(self.name, fit.k, rule, best_starts=fit.starts.at_best, approximate=drawn.partial)
        return Found([found], notices=[_NOTICE])

    def refit(self, x: Floats, ks: Sequence[int], metric: str, seed: int) -> Labels:
        """The rows that are judged have been trimmed already."""
        return _PLAIN.refit(x, ks, metric, seed)

    def rule(self, parameters: Mapping[str, Floats], space: Space, run: StoredRun) -> Rule:
        return NearestCentroid(parameters["centroids"], space)

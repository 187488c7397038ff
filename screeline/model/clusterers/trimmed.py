"""K-means again, where a few isolated rows have taken clusters for themselves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.kmeans import distinct_rows, kmeans, nearest
from screeline.core.labels import order_by_size
from screeline.core.recommendation.choice import CLEAR_VALLEY, FAINT_VALLEY, counted
from screeline.core.recommendation.views import MOST_CLUSTERS, valleys
from screeline.model.assessment.sample import draw_sample, views_of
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
    """It usually finds nothing, and only ever clusterings with valleys between their clusters.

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
        labelings = {one.k: one.labels[rows] for one in reversed(so_far) if one.method == _PLAIN.name and one.k in ks}
        most = distinct_rows(x[rows], max(ks))
        spoiled = [k for k, labels in labelings.items() if counted(np.bincount(labels)).sum() < k <= most]
        if not (drawn.aside and spoiled):
            return Found()
        fits = {fit.k: fit for fit in kmeans(x[rows], spoiled, min(spec.kmeans.starts, _MOST_STARTS), spec.seed)}
        labelings |= {k: fit.labels for k, fit in fits.items() if counted(np.bincount(fit.labels)).all()}
        nothing = [np.empty(0, np.int64)] * len(labelings)
        shallowest = valleys(views_of(points, rows, spec.seed), np.array(list(labelings.values())), nothing)
        found, sampled = [], drawn.size < len(x)
        for (k, labels), valley in zip(labelings.items(), shallowest, strict=True):
            if valley is None or valley.z < FAINT_VALLEY or counted(np.bincount(labels)).sum() < k:
                continue
            if fit := fits.get(k):
                rule = NearestCentroid(fit.centroids[order_by_size(nearest(x, fit.centroids)[0], k)], space)
                found.append(Clusterer(self.name, k, rule, best_starts=fit.starts.at_best, approximate=sampled))
            if valley.z >= CLEAR_VALLEY:  # anything coarser would not be preferred
                break
        return Found(found[::-1], notices=[_NOTICE] if found else [])

    def refit(self, x: Floats, ks: Sequence[int], metric: str, seed: int) -> Labels:
        """The rows that are judged have been trimmed already."""
        return _PLAIN.refit(x, ks, metric, seed)

    def rule(self, parameters: Mapping[str, Floats], space: Space, run: StoredRun) -> Rule:
        return NearestCentroid(parameters["centroids"], space)

"""Segments: K-means that a few extreme rows or a rare flag cannot rule, with no cluster too small to use."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.kmeans import distinct_rows, kmeans
from screeline.core.kmeans.balanced import Balanced, settled, with_least_size
from screeline.core.labels import order_by_size
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads
from screeline.core.taming import FixedScale, taming
from screeline.model.clusterers.base import Clusterer, Clustering, Found, Method
from screeline.model.clusterers.kmeans import KMeans
from screeline.model.clusterers.prototypes import NearestPrototype, in_user_units, plain_scale, tamed_scale
from screeline.model.clusterers.rules import Rule
from screeline.model.cutbacks import Cutbacks
from screeline.model.points import Coordinates, Points, Space
from screeline.schemas.spec import Spec

if TYPE_CHECKING:
    from screeline.model.stored import StoredRun

_MOST_CELLS = 400_000
_FEWEST_SAMPLED_ROWS = 5_000


class Segments(Method):
    """It runs only for `segments.k`."""

    name = "segments"
    title = "balanced K-means"
    by_distance = False

    def ks(self, spec: Spec) -> Sequence[int]:
        return (spec.segments.k or ()) if spec.segments.method in (None, self.name) else ()

    def fit(self, points: Points, ks: Sequence[int], spec: Spec, so_far: Sequence[Clustering]) -> Found:
        if not isinstance(points, Coordinates):
            return Found()
        scale, cutbacks = segment_scale(points, spec), Cutbacks()
        x = scale(in_user_units(points))
        most = max(_FEWEST_SAMPLED_ROWS, _MOST_CELLS // x.shape[1])
        tried = x[sample(generator(spec.seed, "segment rows"), len(x), most)]
        ks = cutbacks.ks("segments", ks, distinct_rows(tried, ks[-1]))

        def balanced(centroids: Floats) -> Balanced:
            fit = settled(tried, centroids, least_rows(len(tried), len(centroids), spec))
            return with_least_size(x, fit.centroids, least_rows(len(x), len(centroids), spec))

        clusterers = []
        for fit in map_threads(balanced, [one.centroids for one in kmeans(tried, ks, spec.kmeans.starts, spec.seed)]):
            k = len(fit.centroids)
            if np.bincount(fit.labels, minlength=k).all():
                labels = order_by_size(fit.labels, k).argsort().astype(np.int32)
                rule = NearestPrototype(scale, fit.centroids, labels, fit.handicaps)
                clusterers.append(Clusterer(self.name, k, rule, approximate=len(tried) < len(x)))
        return Found(clusterers, notices=cutbacks.notices, resolved=cutbacks.resolved)

    def refit(self, x: Floats, ks: Sequence[int], metric: str, seed: int) -> Labels:
        return KMeans().refit(taming(x, x)(x), ks, metric, seed)

    def rule(self, parameters: Mapping[str, Floats], space: Space, run: StoredRun) -> Rule:
        return NearestPrototype.from_parameters(parameters)


def segment_scale(points: Coordinates, spec: Spec) -> FixedScale:
    """Whoever turns scaling off means the columns' own units to count."""
    return plain_scale(points.filled.matrix.transform) if spec.scale == "none" else tamed_scale(points)


def least_rows(rows: int, k: int, spec: Spec) -> int:
    """The fewest rows that one of k segments may have."""
    return max(1, min(math.ceil(spec.segments.min_share * rows - 1e-9), rows // k))

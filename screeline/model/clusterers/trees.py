"""Hierarchical clustering: a tree of the rows for each linkage, and its cuts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.labels import order_by_size
from screeline.core.tree import clusters_at, cuts, linkage
from screeline.model.clusterers.base import Clusterer, Clustering, Found, Method
from screeline.model.clusterers.forest import Forest, forest_tables, grow
from screeline.model.clusterers.rules import Landmarks, NearestLandmark
from screeline.model.cutbacks import Cutbacks
from screeline.model.points import Points, Space
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Tables, merged

_MOST_EXACT_ROWS = 10_000
_CENTRES = 2_000


@dataclass(frozen=True)
class _Grown:
    """All the trees of a run. They share their leaves, and grow side by side."""

    forest: Forest
    landmarks: Landmarks
    distinct: int  # a cut between rows that the metric cannot tell apart could not be made again for new rows
    tables: Tables


class Tree(Method):
    """One linkage."""

    stage = "hierarchy"
    on_request = True

    def __init__(self, name: str) -> None:
        self.name = name
        self.title = "Ward linkage" if name == "ward" else f"{name} linkage"

    def ks(self, spec: Spec) -> Sequence[int]:
        return spec.hierarchy.k if "hierarchy" in spec.stages and self.name in spec.hierarchy.linkages else ()

    def place(self, spec: Spec) -> int:
        return spec.hierarchy.linkages.index(self.name)

    def is_tested(self, spec: Spec) -> bool:
        """Refits are dear, so they are for whoever has shown an interest in trees."""
        return spec.hierarchy != type(spec.hierarchy)() or "kmeans" not in spec.stages

    def space(self, spec: Spec) -> Space:
        return Space(spec.hierarchy.metric, spec.hierarchy.components)

    def fit(self, points: Points, ks: Sequence[int], spec: Spec, so_far: Sequence[Clustering]) -> Found:
        grown, cutbacks = points.once(spec.hierarchy, lambda: _grow_all(points, self.space(spec), spec)), Cutbacks()
        forest, landmarks = grown.forest, grown.landmarks
        chosen = bool(spec.hierarchy.model_fields_set)  # whoever never chose trees needs no notice about them
        if forest.approximate and chosen:
            message = (
                f"The trees are built on {len(landmarks.values):,} weighted centres, and each row takes its centre's "
                "cluster. Set hierarchy.exact to use every row."
            )
            cutbacks.notices.append(Notice("tree_summarised", message))
        ks = cutbacks.ks("hierarchy", ks, min(grown.distinct, len(landmarks.values)))
        tree = forest.trees[self.name]
        # levels[k] is the last fusion that stands with k clusters, and levels[k − 1] the first that is undone.
        levels = np.concatenate([tree[-1:, 2], tree[::-1, 2], [0.0]])
        heights = {k: float(levels[k - 1] + levels[k]) / 2 for k in ks}
        heights |= {clusters_at(tree, height): height for height in reversed(spec.hierarchy.heights)}
        ks, clusterers = sorted(heights), []
        for k, labels in zip(ks, cuts(tree, ks), strict=True):
            rule = NearestLandmark(landmarks, order_by_size(labels[forest.leaves], k).argsort()[labels])
            clusterers.append(Clusterer(self.name, k, rule, height=heights[k], approximate=forest.approximate))
        cautions = self._cautions(tree, ks) if chosen else ()
        return Found(clusterers, grown.tables, [*cutbacks.notices, *cautions], cutbacks.resolved)

    def refit(self, x: Floats, ks: Sequence[int], metric: str, seed: int) -> Labels:
        return cuts(linkage(x, self.name, metric), ks)

    def _cautions(self, tree: Floats, ks: Sequence[int]) -> Iterator[Notice]:
        heights = tree[::-1, 2]
        inner = [k for k in ks if 1 < k <= len(tree)]
        if tied := [k for k in inner if np.isclose(heights[k - 2], heights[k - 1], rtol=1e-9, atol=0)]:
            yield Notice(
                "tied_heights",
                f"{self.name} linkage: fusions tie in height at K = {', '.join(map(str, tied))}. The cut goes by their "
                "order, and another cut would be as good.",
            )
        if inversions := int((np.diff(heights) > 0).sum()):
            message = f"{self.name} linkage has {inversions:,} inversions, fusions lower than the one before."
            yield Notice("inversions", f"{message} Cuts go by the order of the fusions.")


def _grow_all(points: Points, space: Space, spec: Spec) -> _Grown:
    settings, metric = spec.hierarchy, points.metric(space)
    if len(points.ids) <= _MOST_EXACT_ROWS or settings.exact or metric == "precomputed":
        landmarks = Landmarks.of_rows(points, space)
        trees = grow(landmarks.values, settings.linkages, metric)
    else:
        landmarks, summary = Landmarks.of_summary(points, space, max(_CENTRES, 2 * settings.k[-1]), spec.seed)
        trees = grow(summary.means, settings.linkages, metric, summary.weights)
    forest = Forest("rows", trees, points.ids, landmarks.nearest(points), landmarks.are_centres)
    tables = merged([forest_tables(forest, points, spec), landmarks.tables()])
    return _Grown(forest, landmarks, points.distinct(space, settings.k[-1]), tables)

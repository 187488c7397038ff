"""Measuring and testing every clustering, and putting them in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.metrics.indices import offsets_of
from screeline.core.metrics.silhouette import silhouettes
from screeline.core.recommendation.choice import Evidence, counted, preference
from screeline.core.recommendation.refits import Recipe, Stability, stability
from screeline.core.recommendation.separation import Valley
from screeline.core.recommendation.views import null_comparison, valleys
from screeline.core.runtime.threads import map_threads
from screeline.model.assessment.reasons import Judged
from screeline.model.assessment.sample import Sample, draw_sample, views_of
from screeline.model.clusterers import METHODS, Clustering
from screeline.model.points import Points, Space
from screeline.schemas.spec import Spec


@dataclass(frozen=True)
class Tests:
    """What resampling found, on the rows that were judged."""

    valleys: list[Valley | None]
    null_z: Floats
    stability: Stability


@dataclass(frozen=True)
class Assessment:
    """All that is known of L clusterings."""

    judged: list[Judged]
    order: list[int]  # their positions, best first
    sample: Sample
    widths: Floats  # L × the measured rows: silhouettes
    indices: Floats  # 3 × L: WCSS, Calinski–Harabasz and Davies–Bouldin
    tests: Tests | None  # without the stability stage, there are none
    kept: str | None = None  # why the first is recommended whether or not it passes, as a series may rule

    @property
    def clusterings(self) -> list[Clustering]:
        """In the order in which they were given."""
        return [one.clustering for one in self.judged]

    @property
    def recommended(self) -> Judged | None:
        """The best, if it passes."""
        best = self.judged[self.order[0]]
        return best if self.kept or best.evidence.passes else None

    def numbered(self, clusterings: Sequence[Clustering]) -> Self:
        """The same, once the clusters have their final numbers and names."""
        return replace(
            self, judged=[replace(one, clustering=own) for one, own in zip(self.judged, clusterings, strict=True)]
        )

    def keeping(self, index: int, reason: str) -> Self:
        """With this clustering first and recommended."""
        return replace(self, order=[index, *(other for other in self.order if other != index)], kept=reason)


def judge(points: Points, clusterings: Sequence[Clustering], spec: Spec) -> Assessment:
    """Each clustering is measured in the space that it was fitted in."""
    drawn, spaces = draw_sample(points, spec), [METHODS[one.method].space(spec) for one in clusterings]
    measured_labels = np.array([one.labels[drawn.measured] for one in clusterings], np.int32)
    labelings = np.ascontiguousarray(measured_labels[:, drawn.places])
    widths, indices = _measure(points, clusterings, spaces, drawn.measured, measured_labels)
    restated = points.restated(drawn.judged, labelings)
    tests = None
    if "stability" in spec.stages:
        recipes = [
            Recipe(METHODS[one.method].refit, one.k, points.metric(space), space.components)
            for one, space in zip(clusterings, spaces, strict=True)
        ]
        tests = _test(points, recipes, drawn.judged, labelings, [columns for _, columns in restated], spec)
    sizes = map_threads(lambda one: np.bincount(one.labels, minlength=one.k), clusterings)
    offsets, judged = offsets_of([one.k for one in clusterings]), []
    for index, (clustering, (column, _)) in enumerate(zip(clusterings, restated, strict=True)):
        judged_sizes = np.bincount(labelings[index], minlength=clustering.k)
        evidence = Evidence(judged_sizes, widths[index].mean(), restates=bool(column))
        valley = tests.valleys[index] if tests else None
        if tests:
            jaccards = tests.stability.jaccard[offsets[index] : offsets[index + 1]][counted(evidence.sizes)]
            evidence = replace(
                evidence,
                null_z=tests.null_z[index],
                separation=valley.z if valley else np.nan,
                stability=tests.stability.ari[index],
                weakest_jaccard=np.fmin.reduce(jaccards, initial=np.nan),
            )
        judged.append(Judged(clustering, sizes[index], evidence, valley, column))
    return Assessment(judged, preference([one.evidence for one in judged]), drawn, widths, indices, tests)


def _measure(
    points: Points, clusterings: Sequence[Clustering], spaces: list[Space], rows: Indices, labelings: Labels
) -> tuple[Floats, Floats]:
    """The silhouette widths of the given rows, and the indices of all rows."""
    widths, indices = np.full(labelings.shape, np.nan), np.full((3, len(clusterings)), np.nan)
    for space in dict.fromkeys(spaces):
        members = [index for index, own in enumerate(spaces) if own == space]
        defined = [i for i in members if clusterings[i].k < len(points.ids) and np.ptp(labelings[i])]
        if defined:
            widths[defined] = silhouettes(points.values(space, rows), labelings[defined], points.metric(space))
        own = [clusterings[index] for index in members]
        indices[:, members] = points.indices(space, [one.labels for one in own], [one.k for one in own])
    return widths, indices


def _test(
    points: Points, recipes: list[Recipe], rows: Indices, labelings: Labels, restated: list[Indices], spec: Spec
) -> Tests:
    settings = spec.stability
    size = points.refit_rows(len(rows), settings.rows)
    refits = stability(points.source, rows, recipes, labelings, size, settings.subsets, spec.seed)
    views, null_z = views_of(points, rows, spec.seed), np.full(len(recipes), np.nan)
    if views:
        null_z = null_comparison(views[0], labelings, points.retained, settings.nulls, spec.seed)
    return Tests(valleys(views, labelings, restated), null_z, refits)

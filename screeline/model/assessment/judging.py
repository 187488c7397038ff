"""Measuring and testing every clustering, and putting them in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.metrics.indices import offsets_of
from screeline.core.metrics.silhouette import silhouettes
from screeline.core.recommendation.landscape import MOST_CLUSTERS
from screeline.core.recommendation.nulls import null_comparison
from screeline.core.recommendation.refits import Recipe, Stability, stability
from screeline.core.recommendation.score import Rating, clarities, too_small
from screeline.core.recommendation.view import modelled
from screeline.core.runtime.threads import map_threads
from screeline.model.assessment.reasons import Judged
from screeline.model.assessment.sample import Sample, draw_sample
from screeline.model.assessment.survey import Survey, survey_of
from screeline.model.clusterers import METHODS, Clustering
from screeline.model.points import Points, Space
from screeline.schemas.spec import Spec


@dataclass(frozen=True)
class Assessment:
    """All that is known of L clusterings."""

    judged: list[Judged]
    order: list[int]  # their positions, best first
    sample: Sample
    widths: Floats  # L × the measured rows: silhouettes
    indices: Floats  # 3 × L: WCSS, Calinski–Harabasz and Davies–Bouldin
    refits: Stability | None  # without the stability stage, there are none
    missed: int | None  # the K of a clear clustering that the search found, if none of these is clear
    kept: str | None = None  # why the first is recommended whether or not it is clear, as a series may rule

    @property
    def clusterings(self) -> list[Clustering]:
        """In the order in which they were given."""
        return [one.clustering for one in self.judged]

    @property
    def recommended(self) -> Judged | None:
        """The best, if it is clear."""
        best = self.judged[self.order[0]]
        return best if self.kept or best.clear else None

    def numbered(self, clusterings: Sequence[Clustering]) -> Self:
        """The same, once the clusters have their final numbers and names."""
        return replace(
            self, judged=[replace(one, clustering=own) for one, own in zip(self.judged, clusterings, strict=True)]
        )

    def keeping(self, index: int, reason: str) -> Self:
        """With this clustering first and recommended."""
        return replace(self, order=[index, *(other for other in self.order if other != index)], kept=reason)


def judge(points: Points, clusterings: Sequence[Clustering], spec: Spec) -> Assessment:
    """Indices are measured in the space that a clustering was fitted in, and every score in the same one."""
    drawn, spaces = draw_sample(points, spec), [METHODS[one.method].space(spec) for one in clusterings]
    measured_labels = np.array([one.labels[drawn.measured] for one in clusterings], np.int32)
    labelings, ks = np.ascontiguousarray(measured_labels[:, drawn.places]), [one.k for one in clusterings]
    widths, indices = _measure(points, clusterings, spaces, drawn.measured, measured_labels)
    sizes = map_threads(lambda one: np.bincount(one.labels, minlength=one.k), clusterings)

    survey = survey_of(points, spec) if "stability" in spec.stages else None
    ratings, clarity, missed = _rate(survey, labelings, ks)
    null_z = np.full(len(ks), np.nan)
    if survey:
        scores = modelled(survey.landscape.tested)
        null_z = null_comparison(scores, list(labelings), MOST_CLUSTERS, spec.stability.nulls, spec.seed)
    sources = points.sources
    judged = [
        Judged(
            clusterings[index],
            sizes[index],
            widths[index].mean(),
            rating,
            clarity[index],
            sources[rating.restates] if rating and rating.restates >= 0 and sources else None,
            null_z[index],
        )
        for index, rating in enumerate(ratings)
    ]
    order = sorted(range(len(judged)), key=lambda index: _rank(judged[index]))
    refits = None
    if "stability" in spec.stages:
        refits = _refit(points, clusterings, labelings, order[0], spec)
        weakest = np.fmin.reduceat(refits.jaccard, offsets_of(ks)[:-1])
        judged = [replace(one, weakest_jaccard=jaccard) for one, jaccard in zip(judged, weakest, strict=True)]
    return Assessment(judged, order, drawn, widths, indices, refits, missed)


def _rate(
    survey: Survey | None, labelings: Labels, ks: list[int]
) -> tuple[list[Rating | None], list[float], int | None]:
    """Each labeling's rating, its clarity, and `Assessment.missed`."""
    if survey is None:
        return [None] * len(ks), [0.0] * len(ks), None
    own, others = survey.rate(list(labelings), ks)
    every = clarities([*own, *others])
    listed, found = every[: len(ks)], zip(others, survey.candidates, every[len(ks) :], strict=True)
    clear = [(rating.score, candidate.k) for rating, (_, candidate), clarity in found if clarity >= 1]
    return own, listed, max(clear)[1] if clear and max(listed) < 1 else None


def _rank(one: Judged) -> tuple[bool, bool, bool, float]:
    """Lowest for the best. Without a score, the silhouette decides among those that peel no rows off."""
    if one.rating:
        return not one.clear, one.rating.flaw is not None, False, -one.score
    return True, too_small(one.sizes), True, -np.nan_to_num(one.silhouette, nan=-1)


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


def _refit(points: Points, clusterings: Sequence[Clustering], labelings: Labels, best: int, spec: Spec) -> Stability:
    recipes = []
    for one in clusterings:
        method = METHODS[one.method]
        space, tested = method.space(spec), one.method == clusterings[best].method or method.is_tested(spec)
        refit = method.refit if tested else None
        recipes.append(Recipe(refit, one.k, points.metric(space), space.components, method.by_distance))
    rows, settings = draw_sample(points, spec).judged, spec.stability
    size = points.refit_rows(len(rows), settings.rows)
    return stability(points.source, rows, recipes, labelings, size, settings.subsets, spec.seed)

"""Fitting the spec to the table before any costly work: defaults are cut back, and impossible requests refused."""

from functools import partial

import numpy as np

from screeline.core.kmeans import distinct_rows
from screeline.core.tree import CENTROID_LINKAGES
from screeline.errors import SpecError
from screeline.model.clusterers import METHODS
from screeline.model.clusterers.carried import Carried
from screeline.model.cutbacks import Cutbacks
from screeline.model.points import Dissimilarities
from screeline.model.transform import Matrix
from screeline.schemas.spec import Spec
from screeline.schemas.spec.structure import HierarchySpec, KmeansSpec
from screeline.tasks.stage import Outcome, stage

# About an hour of K-means on two cores, in rows × columns × centroids.
_MOST_KMEANS_WORK = 1e12
_MOST_KMEANS_FITS = 1_000_000
_MOST_ASSIGNMENTS = 2e9
_MOST_CLUSTERS = 50_000


@stage("plan")
def plan(table: Matrix | Dissimilarities, spec: Spec) -> Outcome[Spec]:
    """The spec with the stages, linkages and Ks that this table can support."""
    cutbacks, n = Cutbacks(), len(table.ids)
    if isinstance(table, Dissimilarities):
        stages, q, distance = _stages_without_features(spec, cutbacks), 0, "a given dissimilarity"
        distinct = partial(min, n)
    else:
        stages, q, distance = _stages(spec, cutbacks), table.values.shape[1], f"{spec.hierarchy.metric} distance"
        distinct = partial(distinct_rows, table.values)
    spec = _for_segments(spec, stages, cutbacks)
    ks: list[int] = []
    for name, section in (("kmeans", spec.kmeans), ("hierarchy", spec.hierarchy)):
        if name not in stages:
            continue
        possible = cutbacks.ks(name, section.k, distinct(section.k[-1]))
        if section.components and section.components > (most := min(n - 1, q)):
            raise SpecError(f"{name}.components = {section.components} is impossible: this table has only {most}.")
        if isinstance(section, KmeansSpec):
            _check_kmeans_work(n * min(n, q), possible, section.starts)
            ks += possible
        else:
            ks += possible * len(_linkages(section, distance, cutbacks))
    if n * len(ks) > _MOST_ASSIGNMENTS or sum(ks) > _MOST_CLUSTERS:
        raise SpecError(
            f"{len(ks):,} clusterings of {n:,} rows, with {sum(ks):,} clusters in all, are too many: the limits are "
            f"{_MOST_ASSIGNMENTS:,.0f} assignments and {_MOST_CLUSTERS:,} clusters. Ask for fewer values of K."
        )
    return Outcome(spec.updated(cutbacks.resolved), notices=cutbacks.notices, resolved=cutbacks.resolved)


def _for_segments(spec: Spec, stages: tuple[str, ...], cutbacks: Cutbacks) -> Spec:
    """Refuse segments that cannot be. A method that is named for them must try their Ks."""
    settings = spec.segments
    if not settings.k:
        if settings.method:
            raise SpecError("segments.method needs segments.k, such as 3-6.")
        return spec
    if not (possible := tuple(k for k in settings.k if k * settings.min_share <= 1)):
        raise SpecError(
            f"{settings.k[0]} segments cannot each hold {settings.min_share:.0%} of the rows. "
            "Lower segments.min_share or segments.k."
        )
    if possible != settings.k:
        cutbacks.add(
            "segments.k",
            possible,
            f"segments.k stops at {possible[-1]}: each must hold segments.min_share of the rows.",
        )
    offered = [name for name, method in METHODS.items() if not isinstance(method, Carried)]
    if settings.method not in (None, *offered):
        raise SpecError(f'segments.method cannot be "{settings.method}". Choose from {", ".join(offered)}.')
    for name, section in (("kmeans", spec.kmeans), ("hierarchy", spec.hierarchy)):
        if name in stages and not section.asked("k") and not set(possible) <= set(section.k):
            cutbacks.resolved[f"{name}.k"] = sorted({*section.k, *possible})
    return spec.updated(cutbacks.resolved)


def _stages(spec: Spec, cutbacks: Cutbacks) -> tuple[str, ...]:
    on_scores = any(getattr(spec, name).components for name in ("kmeans", "hierarchy") if name in spec.stages)
    if on_scores and "pca" not in spec.stages:  # users will want to see what the clusters were found on
        cutbacks.resolved["stages"] = ("pca", *spec.stages)
    return spec.stages


def _stages_without_features(spec: Spec, cutbacks: Cutbacks) -> tuple[str, ...]:
    needs_features = [name for name in ("grid", "pca", "kmeans") if name in spec.stages]
    asked = [f"stages: {name}" for name in needs_features if spec.asked("stages")]
    asked += (
        ["log"] * bool(spec.log)
        + ["normalize"] * (spec.normalize != "none")
        + ["hierarchy.components"] * bool(spec.hierarchy.components)
    )
    asked += ["hierarchy.metric"] * (spec.hierarchy.metric != "euclidean")
    if asked:
        raise SpecError(
            f"A dissimilarity matrix has no features, so it cannot take {', '.join(asked)}. Leave that out."
        )
    stages = tuple(name for name in spec.stages if name not in needs_features)
    if needs_features:
        cutbacks.resolved["stages"] = stages
    return stages


def _linkages(section: HierarchySpec, distance: str, cutbacks: Cutbacks) -> tuple[str, ...]:
    unfit = [name for name in section.linkages if name in CENTROID_LINKAGES]
    if not unfit or distance == "euclidean distance":
        return section.linkages
    why = f"{unfit[0]} linkage needs Euclidean distance between features, not {distance}"
    if section.asked("linkages"):
        raise SpecError(f"hierarchy.linkages: {why}. Use complete, average or single.")
    linkages = tuple(name for name in section.linkages if name not in unfit)
    cutbacks.resolved["hierarchy.linkages"] = linkages
    return linkages


def _check_kmeans_work(cells: int, ks: tuple[int, ...], starts: int) -> None:
    if starts * len(ks) > _MOST_KMEANS_FITS or float(cells) * starts * np.sum(ks) > _MOST_KMEANS_WORK:
        raise SpecError(
            f"{starts:,} starts for each of {len(ks):,} values of K up to {ks[-1]:,} is too much work for this table. "
            "Lower kmeans.starts or kmeans.k."
        )

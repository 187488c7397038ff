"""Fitting the spec to the table before any costly work: defaults are trimmed, and impossible requests refused."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from screeline.core.kmeans import distinct_rows
from screeline.core.tree import CENTROID_LINKAGES
from screeline.errors import SpecError
from screeline.model.transform import Matrix
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.spec.structure import HierarchySpec, KmeansSpec
from screeline.tasks.stage import Outcome, stage

# About an hour of K-means on two cores, in rows × columns × centroids.
_MOST_KMEANS_WORK = 1e12
_MOST_KMEANS_FITS = 1_000_000
_MOST_ASSIGNMENTS = 2e9
_MOST_CLUSTERS = 50_000


@dataclass
class Trims:
    """The keys that were trimmed, and why."""

    resolved: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def add(self, key: str, value: Any, message: str) -> None:
        """Record one."""
        self.resolved[key] = value
        self.notices.append(Notice("trimmed", message))

    def ks(self, name: str, section: KmeansSpec | HierarchySpec, distinct: int) -> tuple[int, ...]:
        """The Ks that this many distinct rows allow."""
        possible = tuple(k for k in section.k if k <= distinct)
        why = f"there are only {distinct} distinct rows"
        if not possible:
            raise SpecError(f"{name}.k = {section.k[0]} is impossible: {why}. Ask for at most {distinct}.")
        if possible != section.k:
            self.add(f"{name}.k", possible, f"{name}.k stops at {possible[-1]}: {why}.")
        return possible


@stage("plan")
def plan(matrix: Matrix, spec: Spec) -> Outcome[Spec]:
    """The spec with the stages, linkages and Ks that this table can support."""
    trims = Trims()
    stages = _stages(matrix, spec, trims)
    n, q = matrix.values.shape
    ks: list[int] = []
    for name, section in (("kmeans", spec.kmeans), ("hierarchy", spec.hierarchy)):
        if name not in stages:
            continue
        possible = trims.ks(name, section, n if matrix.dissimilarity else distinct_rows(matrix.values, section.k[-1]))
        if section.components and section.components > (most := min(n - 1, q)):
            raise SpecError(f"{name}.components = {section.components} is impossible: this table has only {most}.")
        if isinstance(section, KmeansSpec):
            _check_kmeans_work(n * min(n, q), possible, section.starts)
            ks += possible
        else:
            ks += possible * len(_linkages(matrix, section, trims))
    if n * len(ks) > _MOST_ASSIGNMENTS or sum(ks) > _MOST_CLUSTERS:
        raise SpecError(
            f"{len(ks):,} clusterings of {n:,} rows, with {sum(ks):,} clusters in all, are too many: the limits are "
            f"{_MOST_ASSIGNMENTS:,.0f} assignments and {_MOST_CLUSTERS:,} clusters. Ask for fewer values of K."
        )
    return Outcome(spec.updated(trims.resolved), notices=trims.notices, resolved=trims.resolved)


def _stages(matrix: Matrix, spec: Spec, trims: Trims) -> tuple[str, ...]:
    if not matrix.dissimilarity:
        on_scores = any(getattr(spec, name).components for name in ("kmeans", "hierarchy") if name in spec.stages)
        if on_scores and "pca" not in spec.stages:  # new rows will need the components
            trims.resolved["stages"] = ("pca", *spec.stages)
        return spec.stages
    needs_features = [name for name in ("grid", "pca", "kmeans") if name in spec.stages]
    asked = [f"stages: {name}" for name in needs_features if spec.asked("stages")]
    asked += [name for name in ("log",) if spec.log] + ["hierarchy.components"] * bool(spec.hierarchy.components)
    asked += ["hierarchy.metric"] * (spec.hierarchy.metric != "euclidean")
    if asked:
        raise SpecError(
            f"A dissimilarity matrix has no features, so it cannot take {', '.join(asked)}. Leave that out."
        )
    stages = tuple(name for name in spec.stages if name not in needs_features)
    if needs_features:
        trims.add("stages", stages, "A dissimilarity matrix has no features, so only the trees are built.")
    return stages


def _linkages(matrix: Matrix, section: HierarchySpec, trims: Trims) -> tuple[str, ...]:
    unfit = [name for name in section.linkages if name in CENTROID_LINKAGES]
    if not unfit or (section.metric == "euclidean" and not matrix.dissimilarity):
        return section.linkages
    given = "a given dissimilarity" if matrix.dissimilarity else f"{section.metric} distance"
    why = f"{unfit[0]} linkage needs Euclidean distance between features, not {given}"
    if section.asked("linkages"):
        raise SpecError(f"hierarchy.linkages: {why}. Use complete, average or single.")
    linkages = tuple(name for name in section.linkages if name not in unfit)
    trims.add("hierarchy.linkages", linkages, f"{why.capitalize().replace('euclidean', 'Euclidean')}: it is left out.")
    return linkages


def _check_kmeans_work(cells: int, ks: tuple[int, ...], starts: int) -> None:
    if starts * len(ks) > _MOST_KMEANS_FITS or float(cells) * starts * np.sum(ks) > _MOST_KMEANS_WORK:
        raise SpecError(
            f"{starts:,} starts for each of {len(ks):,} values of K up to {ks[-1]:,} is too much work for this table. "
            "Lower kmeans.starts or kmeans.k."
        )

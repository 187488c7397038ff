"""The PCA stage: components, how many are real, how sure each is, and which rows lie far from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Mask
from screeline.core.pca import outliers
from screeline.core.pca.bootstrap import Intervals, bootstrap
from screeline.core.pca.decomposition import Decomposition, Source, decompose, signs_like
from screeline.core.pca.gram import project
from screeline.core.pca.retention import Retention, parallel_analysis
from screeline.core.runtime.threads import blocks, one_blas_thread
from screeline.errors import InputError, SpecError
from screeline.model.imputer import Filled
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Content, Table
from screeline.schemas.tables.components import (
    PcaCenters,
    PcaDistances,
    PcaLimits,
    PcaLoadings,
    PcaScores,
    PcaVariance,
)
from screeline.tasks.stage import Outcome, stage

_ROWS_A_PART = 1_000_000


@dataclass(frozen=True)
class Components:
    """The first M components of the filled table."""

    loadings: Floats  # q × M
    scores: Floats  # n × M
    center: Floats
    retained: int
    outliers: Mask


@dataclass(frozen=True)
class Projection:
    """New rows on the components of a stored run."""

    scores: Floats  # n × M
    score_distance: Floats
    orthogonal_distance: Floats
    outliers: Mask


@stage("pca")
def fit_pca(filled: Filled, spec: Spec, earlier_loadings: Floats | None = None) -> Outcome[Components]:
    """Fit the components, and test them by parallel analysis and by resampling."""
    count, notices = _component_count(filled, spec)
    source, transform = Source(filled.values, filled.redraw), filled.matrix.transform
    standardised = np.flatnonzero(transform.categories.is_null().to_numpy() & (spec.scale == "standard"))
    fit = decompose(source, count, standardised, spec.seed)
    if earlier_loadings is not None:
        signs = signs_like(fit.loadings, earlier_loadings)
        fit = replace(fit, loadings=fit.loadings * signs, scores=fit.scores * signs)
    retention = parallel_analysis(
        source, filled.matrix.values, transform.groups, count, spec.stability.nulls, spec.seed
    )
    distances = outliers.distances(filled.values, fit.center, fit.scores, fit.variance[: retention.count])
    limits = outliers.limits(distances, retention.count)
    components = Components(fit.loadings, fit.scores, fit.center, retention.count, distances.beyond(*limits))
    resolved = {"pca.components": count} if count != spec.pca.components else {}
    if "pca" not in spec.stages:
        return Outcome(components, resolved=resolved)
    if retention.count == count < min(len(filled.values) - 1, len(fit.center)):
        message = f"All {count} components that were computed are retained. Raise pca.components to look for more."
        notices.append(Notice("all_components_retained", message))
    resample = "stability" in spec.stages
    intervals = bootstrap(source, fit, standardised, spec.stability.bootstraps, spec.seed) if resample else None
    tables: dict[type[Table], Content] = {
        PcaVariance: _variance_table(fit, retention, intervals),
        PcaLoadings: _loadings_table(fit, transform.features, intervals),
        PcaScores: partial(_score_parts, filled.matrix.ids, fit.scores, distances.squared),
        PcaDistances: PcaDistances.build(
            id=filled.matrix.ids,
            score_distance=distances.score,
            orthogonal_distance=distances.orthogonal,
            outlier=components.outliers,
        ),
        PcaLimits: PcaLimits.build(components=retention.count, score_limit=limits[0], orthogonal_limit=limits[1]),
        PcaCenters: PcaCenters.build(feature=transform.features, center=fit.center),
    }
    return Outcome(components, tables, notices, resolved)


def fitted_space(filled: Filled, components: Components | None, count: int | None) -> Floats:
    """What a clustering is fitted on: the first `count` scores, or the features where that is None."""
    return np.ascontiguousarray(components.scores[:, :count]) if components and count else filled.values


@one_blas_thread()
def project_new_rows(table: Callable[[str], pl.DataFrame], values: Floats) -> Projection:
    """Place scaled, filled rows on the components of the run whose tables `table` reads. It must have run PCA."""
    center = table("pca_centers")["center"].to_numpy(writable=True)
    loadings = table("pca_loadings").sort("component", maintain_order=True)["loading"].to_numpy()
    retained, *limits = table("pca_limits").select("components", "score_limit", "orthogonal_limit").row(0)
    variance = table("pca_variance").sort("component")["variance"].to_numpy()[:retained]
    values = np.require(values, requirements=["C", "W"])
    scores = project(values, center, np.ascontiguousarray(loadings.reshape(-1, len(center)).T))
    distances = outliers.distances(values, center, scores, variance)
    return Projection(scores, distances.score, distances.orthogonal, distances.beyond(*limits))


def _component_count(filled: Filled, spec: Spec) -> tuple[int, list[Notice]]:
    n, q = filled.values.shape
    most = min(n - 1, q)
    if most < 1:
        raise InputError("Principal components need at least two rows.")
    limit = f"a table of {n:,} rows and {q:,} fitted columns has only {most:,}"
    wanted = [spec.pca.components]
    for name in ("pca", "kmeans", "hierarchy"):
        section = getattr(spec, name)
        if section.asked("components") and section.components and (name == "pca" or name in spec.stages):
            if section.components > most:
                raise SpecError(f"{name}.components is {section.components}, but {limit}. Ask for {most} or fewer.")
            wanted.append(section.components)
    if max(wanted) <= most:
        return max(wanted), []
    return most, [Notice("pca_components_trimmed", f"pca.components is {most}, not {spec.pca.components}: {limit}.")]


def _variance_table(fit: Decomposition, retention: Retention, intervals: Intervals | None) -> pl.DataFrame:
    numbers = np.arange(1, len(fit.variance) + 1)
    return PcaVariance.build(
        component=numbers,
        variance=fit.variance,
        pve=fit.pve,
        cumulative_pve=np.minimum(fit.pve.cumsum(), 1),
        retained=numbers <= retention.count,
        null_variance=retention.hurdles * fit.variance,
        pve_low=intervals and intervals.pve_low,
        pve_high=intervals and intervals.pve_high,
        stability=intervals and intervals.stability,
        approximate=retention.approximate or bool(intervals and intervals.approximate),
    )


def _loadings_table(fit: Decomposition, features: pl.Series, intervals: Intervals | None) -> pl.DataFrame:
    loadings, (q, count) = fit.loadings.T.ravel(), fit.loadings.shape
    correlations = fit.correlations.T.ravel()
    reach = intervals.loading_reach.T.ravel() if intervals else np.nan
    return PcaLoadings.build(
        component=np.arange(1, count + 1).repeat(q),
        feature=pl.concat([features] * count),
        loading=loadings,
        loading_low=np.maximum(loadings - reach, -1),
        loading_high=np.minimum(loadings + reach, 1),
        correlation=correlations,
        cos2=correlations**2,
        contribution=100 * loadings**2,
        feature_rank=(np.argsort(-np.abs(fit.loadings.T), axis=1, kind="stable").argsort(axis=1) + 1).ravel(),
    )


def _score_parts(ids: pl.Series, scores: Floats, squared_distances: Floats) -> Iterator[pl.DataFrame]:
    n, count = scores.shape
    for part in blocks(count, max(1, _ROWS_A_PART // n)):
        values = np.ascontiguousarray(scores[:, part].T)
        squares = values**2
        totals = squares.sum(axis=1, keepdims=True)
        yield PcaScores.build(
            id=pl.concat([ids] * len(values)),
            component=np.arange(part.start + 1, part.stop + 1, dtype=np.int32).repeat(n),
            score=values.ravel(),
            cos2=(squares / np.where(squared_distances > 0, squared_distances, np.nan)).ravel(),
            contribution=(squares * (100 / np.where(totals > 0, totals, np.nan))).ravel(),
        )

"""The tables of the pca stage."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices
from screeline.core.pca.bootstrap import Intervals, bootstrap
from screeline.core.pca.decomposition import Decomposition, Source
from screeline.core.pca.rotation import Rotation
from screeline.core.runtime.threads import blocks
from screeline.model.components import Components, ComponentsFit, Projection
from screeline.model.imputer import Filled
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Tables, in_parts
from screeline.schemas.tables.components import (
    PcaCenters,
    PcaDistances,
    PcaLimits,
    PcaLoadings,
    PcaRotatedCorrelations,
    PcaRotatedLoadings,
    PcaRotatedScores,
    PcaRotatedVariance,
    PcaScores,
    PcaVariance,
)

_ROWS_A_PART = 1_000_000
_CELLS_A_BLOCK = 1 << 16


def component_tables(
    filled: Filled, components: Components, fit: ComponentsFit, projection: Projection, spec: Spec
) -> Tables:
    """With the stability stage, they have intervals from resampled rows."""
    ids, features, distances = filled.matrix.ids, filled.matrix.transform.features, projection.distances
    intervals = None
    if "stability" in spec.stages:
        source = Source(filled.values, filled.redraw)
        intervals = bootstrap(source, fit.decomposition, fit.standardised, spec.stability.bootstraps, spec.seed)
    rotated = _rotated_tables(components.rotation, fit.decomposition, filled, projection) if components.rotation else {}
    return {
        PcaVariance: _variance_table(fit, intervals),
        PcaLoadings: _loadings_table(fit.decomposition, features, intervals),
        PcaScores: partial(_score_parts, ids, projection.scores, filled.values, components.center),
        PcaDistances: PcaDistances.build(
            id=ids,
            score_distance=distances.score,
            orthogonal_distance=distances.orthogonal,
            outlier=projection.outliers,
        ),
        PcaLimits: PcaLimits.build(
            components=len(components.region.variance),
            score_limit=components.region.score_limit,
            orthogonal_limit=components.region.orthogonal_limit,
        ),
        PcaCenters: PcaCenters.build(feature=features, center=components.center),
        **rotated,
        **components.tables_beside_pca(),
    }


def _variance_table(found: ComponentsFit, intervals: Intervals | None) -> pl.DataFrame:
    fit, retention = found.decomposition, found.retention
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
        total_correlation=found.total_correlations,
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
        feature_rank=_ranks(fit.loadings),
    )


def _ranks(loadings: Floats) -> Indices:
    return (np.argsort(-np.abs(loadings.T), axis=1, kind="stable").argsort(axis=1) + 1).ravel()


def _rotated_tables(rotation: Rotation, fit: Decomposition, filled: Filled, projection: Projection) -> Tables:
    ids, features = filled.matrix.ids, filled.matrix.transform.features
    q, count = rotation.loadings.shape
    numbers, pve = np.arange(1, count + 1), rotation.variance / fit.column_variance.sum()

    def scores() -> Iterator[dict[str, Any]]:
        for number, values in enumerate(rotation.scores(projection.scores).T, 1):
            yield {"id": ids, "component": number, "score": values}

    return {
        PcaRotatedVariance: PcaRotatedVariance.build(
            component=numbers, variance=rotation.variance, pve=pve, cumulative_pve=np.minimum(pve.cumsum(), 1)
        ),
        PcaRotatedLoadings: PcaRotatedLoadings.build(
            component=numbers.repeat(q),
            feature=pl.concat([features] * count),
            loading=rotation.loadings.T.ravel(),
            feature_rank=_ranks(rotation.loadings),
        ),
        PcaRotatedScores: in_parts(PcaRotatedScores, scores),
        PcaRotatedCorrelations: PcaRotatedCorrelations.build(
            component=numbers.repeat(count),
            other_component=np.tile(numbers, count),
            correlation=rotation.correlations.round(12).ravel() + 0.0,
        ),
    }


def _score_parts(ids: pl.Series, scores: Floats, x: Floats, center: Floats) -> Iterator[pl.DataFrame]:
    n, count = scores.shape
    centred = (x[rows] - center for rows in blocks(n, max(1, _CELLS_A_BLOCK // len(center))))
    squared_distances = np.concatenate([np.einsum("ij,ij->i", rows, rows) for rows in centred])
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

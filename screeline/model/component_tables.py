"""The tables of the pca stage."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from screeline.core.arrays import Floats
from screeline.core.pca.bootstrap import Intervals, bootstrap
from screeline.core.pca.decomposition import Decomposition, Source
from screeline.core.pca.retention import Retention
from screeline.core.runtime.threads import blocks
from screeline.model.components import Components, ComponentsFit, Projection
from screeline.model.imputer import Filled
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.components import PcaCenters, PcaDistances, PcaLimits, PcaLoadings, PcaScores, PcaVariance

_ROWS_A_PART = 1_000_000


def component_tables(
    filled: Filled, components: Components, fit: ComponentsFit, projection: Projection, spec: Spec
) -> Tables:
    """With the stability stage, they have intervals from resampled rows."""
    ids, features, distances = filled.matrix.ids, filled.matrix.transform.features, projection.distances
    intervals = None
    if "stability" in spec.stages:
        source = Source(filled.values, filled.redraw)
        intervals = bootstrap(source, fit.decomposition, fit.standardised, spec.stability.bootstraps, spec.seed)
    return {
        PcaVariance: _variance_table(fit.decomposition, fit.retention, intervals),
        PcaLoadings: _loadings_table(fit.decomposition, features, intervals),
        PcaScores: partial(_score_parts, ids, projection.scores, distances.squared),
        PcaDistances: PcaDistances.build(
            id=ids,
            score_distance=distances.score,
            orthogonal_distance=distances.orthogonal,
            outlier=projection.outliers,
        ),
        PcaLimits: PcaLimits.build(
            components=components.retained,
            score_limit=components.score_limit,
            orthogonal_limit=components.orthogonal_limit,
        ),
        PcaCenters: PcaCenters.build(feature=features, center=components.center),
    }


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

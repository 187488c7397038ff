"""How each way of filling did on the cells that were held out."""

import numpy as np
import polars as pl

from screeline.core.completion.ensemble.candidates import Setting
from screeline.core.completion.ensemble.learn import HeldOutResult, Learned
from screeline.model.imputer.cells import in_user_units
from screeline.model.transform import Transform
from screeline.schemas.spec.completion import ImputeSpec
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.completion import FillCandidates, FillErrors


def held_out_tables(learned: Learned, transform: Transform, impute: ImputeSpec) -> Tables:
    """`fill_candidates` and `fill_errors`."""
    results, columns = dict(learned.results), learned.columns
    if impute.method in ("auto", "mixture"):
        results["blend"] = HeldOutResult(Setting(), np.nan, learned.blended)
    predictions = np.array([result.predictions for result in results.values()])
    squares = ((predictions - learned.truth) / learned.model.scale[columns]) ** 2
    candidates = FillCandidates.build(
        candidate=list(results),
        rank=[result.setting.rank for result in results.values()],
        penalty=[result.setting.penalty for result in results.values()],
        n_cells=len(columns),
        mse=squares.mean(axis=1) if len(columns) else None,
        weight=[result.weight for result in results.values()],
        chosen=[result.weight != 0 for result in results.values()],
    )
    tested, slots, counts = np.unique(columns, return_inverse=True, return_counts=True)
    units = np.where(transform.logged, 1, transform.scale * learned.model.scale)[tested]  # so that squares stay finite
    errors = in_user_units(predictions, transform, columns) - in_user_units(learned.truth, transform, columns)
    totals = np.array([np.bincount(slots, row**2) for row in errors / units[slots]])
    by_feature = FillErrors.build(
        candidate=pl.Series(list(results)).gather(np.arange(len(results)).repeat(len(tested))),
        feature=transform.features.gather(np.tile(tested, len(results))),
        n_cells=np.tile(counts, len(results)),
        rmse=(np.sqrt(totals / counts) * units).ravel(),
    )
    return {FillCandidates: candidates, FillErrors: by_feature}

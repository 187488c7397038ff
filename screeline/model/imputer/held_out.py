"""How each way of filling did on the cells that were held out, and so the error to expect on the table's own gaps."""

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.ensemble.candidates import Setting
from screeline.core.completion.ensemble.learn import BLENDS, HeldOutResult, Learned
from screeline.model.imputer.cells import in_user_units
from screeline.model.transform import Transform
from screeline.schemas.spec.completion import ImputeSpec
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.completion import FillCandidates, FillErrors


def held_out_tables(learned: Learned, transform: Transform, impute: ImputeSpec) -> Tables:
    """`fill_candidates` and `fill_errors`."""
    results, gaps = dict(learned.results), learned.gaps
    if impute.method in BLENDS:
        results["blend"] = HeldOutResult(Setting(), np.nan, learned.blended)
    predictions = np.array([result.predictions for result in results.values()])
    # Column means use nothing else in a row, so they do not care how much else a row has lost.
    of_means = {"mean": 1.0, "blend": results["mean"].weight}
    hardness = np.array([learned.hardness ** (1 - of_means.get(name, 0)) for name in results])
    mse = learned.expected_mse(predictions) * hardness if len(learned.columns) else None
    candidates = FillCandidates.build(
        candidate=list(results),
        rank=[result.setting.rank for result in results.values()],
        penalty=[result.setting.penalty for result in results.values()],
        n_cells=len(learned.columns),
        mse=mse,
        weight=[result.weight for result in results.values()],
        chosen=[result.weight != 0 for result in results.values()],
    )
    tested, counts = np.unique(learned.columns, return_counts=True)
    rmse = _by_column(predictions, learned, transform, tested) / np.sqrt(counts)
    rmse[:, gaps[tested] > 0] *= np.sqrt(hardness)[:, None]
    by_feature = FillErrors.build(
        candidate=pl.Series(list(results)).gather(np.arange(len(results)).repeat(len(tested))),
        feature=transform.features.gather(np.tile(tested, len(results))),
        n_cells=np.tile(counts, len(results)),
        rmse=rmse.ravel(),
        n_gaps=np.tile(gaps[tested], len(results)),
        rmse_of_mean=np.tile(rmse[list(results).index("mean")], len(results)),
    )
    return {FillCandidates: candidates, FillErrors: by_feature}


def _by_column(predictions: Floats, learned: Learned, transform: Transform, tested: Indices) -> Floats:
    """The root of each candidate's sum of squared errors in each tested column, in the user's units."""
    columns, slots = learned.columns, np.searchsorted(tested, learned.columns)
    units = np.where(transform.logged, 1, transform.scale * learned.model.scale)[tested]  # so that squares stay finite
    errors = in_user_units(predictions, transform, columns) - in_user_units(learned.truth, transform, columns)
    roots: Floats = np.sqrt([np.bincount(slots, row**2) for row in errors / units[slots]]) * units
    return roots

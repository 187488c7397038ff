"""Fill the gaps of the matrix, and later those of new rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from screeline.core.arrays import Floats
from screeline.core.completion.ensemble.candidates import Request, Setting
from screeline.core.completion.ensemble.learn import HeldOutResult, Learned, learn
from screeline.core.completion.ensemble.redraw import predictive_draws
from screeline.core.completion.fill import checked
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS
from screeline.errors import SpecError
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.spec.completion import ImputeSpec
from screeline.schemas.tables.base import Content, Table
from screeline.schemas.tables.completion import FillCandidates, FillErrors, ImputedCells
from screeline.tasks.completion_cells import bounds_of, in_user_units, place
from screeline.tasks.completion_model import model_tables, stored_model
from screeline.tasks.matrix import Encoding, Filled, Matrix
from screeline.tasks.stage import Outcome, stage

_USED_BY = {
    "rank": (*LOW_RANK_METHODS, "auto"),
    "penalty": ("soft", "regularized"),
    "max_iter": tuple(LOW_RANK_METHODS),
    "tol": tuple(LOW_RANK_METHODS),
}


@dataclass(frozen=True)
class NewFills:
    """New rows with their gaps filled."""

    values: Floats  # scaled, as `Filled.values`
    cells: pl.DataFrame  # their rows of `imputed_cells`


@stage("complete")
def complete(matrix: Matrix, spec: Spec) -> Outcome[Filled]:
    """Learn a model of the table, and fill the gaps with it. A table with none still gets one, for new rows."""
    x, encoding, impute = matrix.values, matrix.encoding, spec.impute
    if matrix.dissimilarity:
        return Outcome(Filled(matrix, x, None))
    try:
        request = checked(Request(**impute.model_dump(exclude={"bounds"})), x.shape)
    except SpecError as error:
        raise SpecError(f"impute.rank: {error}") from None
    bounds = bounds_of(matrix, impute.bounds, natural=impute.method != "hard")
    learned = learn(x, request, spec.seed, encoding.groups)
    tables: dict[type[Table], Content] = {
        **model_tables(learned.model, bounds, encoding.features),
        **_held_out_tables(learned, encoding, impute),
    }
    notices = list(_unused_settings(impute))
    if not np.isnan(x).any():
        return Outcome(Filled(matrix, x, None), {ImputedCells: ImputedCells.empty(), **tables}, notices)

    values, cells = place(matrix, *learned.fill(x), bounds)
    if learned.low_rank and not learned.low_rank.converged:
        message = (
            f"The {impute.method} fills were still changing after {learned.low_rank.iterations:,} iterations. "
            "Lower impute.rank, raise impute.max_iter, or use the method auto."
        )
        notices.append(Notice("fills_not_converged", message))
    filled = Filled(matrix, values, predictive_draws(x, learned, spec.seed))
    return Outcome(filled, {ImputedCells: cells.content(), **tables}, notices)


def fill_new_rows(table: Callable[[str], pl.DataFrame], matrix: Matrix) -> NewFills:
    """Fill rows that are encoded as a run's were, from that run's tables. Each row's fills depend on it alone."""
    if not np.isnan(matrix.values).any():
        return NewFills(matrix.values, ImputedCells.empty())
    model, bounds = stored_model(table)
    values, cells = place(matrix, *model.predict(matrix.values), bounds)
    return NewFills(values, cells.table())


def _unused_settings(impute: ImputeSpec) -> Iterator[Notice]:
    for key, methods in _USED_BY.items():
        if getattr(impute, key) is not None and impute.method not in methods:
            message = f"impute.{key} has no effect on the method {impute.method}; it is for {', '.join(methods)}."
            yield Notice("impute_setting_unused", message)


def _held_out_tables(learned: Learned, encoding: Encoding, impute: ImputeSpec) -> dict[type[Table], pl.DataFrame]:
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
    units = np.where(encoding.logged, 1, encoding.scale * learned.model.scale)[tested]  # so that squares stay finite
    errors = in_user_units(predictions, encoding, columns) - in_user_units(learned.truth, encoding, columns)
    totals = np.array([np.bincount(slots, row**2) for row in errors / units[slots]])
    by_feature = FillErrors.build(
        candidate=pl.Series(list(results)).gather(np.arange(len(results)).repeat(len(tested))),
        feature=encoding.features.gather(np.tile(tested, len(results))),
        n_cells=np.tile(counts, len(results)),
        rmse=(np.sqrt(totals / counts) * units).ravel(),
    )
    return {FillCandidates: candidates, FillErrors: by_feature}

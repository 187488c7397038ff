"""The stage that fills the gaps."""

from collections.abc import Iterator
from dataclasses import replace

from screeline.core.completion.ensemble.redraw import predictive_draws
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS
from screeline.model.imputer import Filled, Imputer
from screeline.model.imputer.held_out import held_out_tables
from screeline.model.transform import Matrix
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.spec.completion import ImputeSpec
from screeline.schemas.tables.completion import ImputedCells
from screeline.tasks.stage import Outcome, stage

_USED_BY = {
    "rank": (*LOW_RANK_METHODS, "auto"),
    "penalty": ("soft", "regularized"),
    "max_iter": tuple(LOW_RANK_METHODS),
    "tol": tuple(LOW_RANK_METHODS),
}


@stage("complete")
def complete(matrix: Matrix, spec: Spec) -> Outcome[Filled]:
    """Learn a model of the table, and fill the gaps with it."""
    imputer, learned = Imputer.fit(matrix, spec)
    tables = {**imputer.tables(), **held_out_tables(learned, matrix.transform, spec.impute)}
    notices = list(_unused_settings(spec.impute))
    filled = imputer.fill(matrix)
    if filled.cells is None:
        return Outcome(filled, {ImputedCells: ImputedCells.empty(), **tables}, notices)
    if learned.low_rank and not learned.low_rank.converged:
        message = (
            f"The {spec.impute.method} fills were still changing after {learned.low_rank.iterations:,} iterations. "
            "Lower impute.rank, raise impute.max_iter, or use the method auto."
        )
        notices.append(Notice("fills_not_converged", message))
    redraw = predictive_draws(matrix.values, learned, spec.seed)
    return Outcome(replace(filled, redraw=redraw), {ImputedCells: filled.cells.content(), **tables}, notices)


def _unused_settings(impute: ImputeSpec) -> Iterator[Notice]:
    for key, methods in _USED_BY.items():
        if getattr(impute, key) is not None and impute.method not in methods:
            message = f"impute.{key} has no effect on the method {impute.method}; it is for {', '.join(methods)}."
            yield Notice("impute_setting_unused", message)

"""The stage that fills the gaps."""

from dataclasses import replace

from screeline.core.completion.ensemble.redraw import predictive_draws
from screeline.model.imputer import Filled, Imputer
from screeline.model.imputer.draws import draws_table
from screeline.model.imputer.held_out import held_out_tables
from screeline.model.imputer.limits import limits_table
from screeline.model.imputer.notices import fill_notices
from screeline.model.transform import Matrix
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.completion import FillLimits, ImputedCells, ImputedDraws
from screeline.tasks.stage import Outcome, stage


@stage("complete")
def complete(matrix: Matrix, spec: Spec) -> Outcome[Filled]:
    """Learn a model of the table, and fill the gaps with it."""
    imputer, learned = Imputer.fit(matrix, spec)
    filled = imputer.fill(matrix)
    if filled.cells:
        filled = replace(filled, redraw=predictive_draws(matrix.values, learned, spec.seed))
    tables: Tables = {
        ImputedCells: filled.cells.content() if filled.cells else ImputedCells.empty(),
        ImputedDraws: draws_table(matrix, spec),
        FillLimits: limits_table(matrix),
        **imputer.tables(),
        **held_out_tables(learned, matrix.transform, spec.impute),
    }
    return Outcome(filled, tables, list(fill_notices(learned, matrix, spec.impute)))

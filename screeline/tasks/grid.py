"""The stage that measures how well each completion method recovers hidden cells."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from screeline.core.completion.grid import trials as grid
from screeline.errors import SpecError
from screeline.model.transform import Matrix
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.grid import CompletionGrid, CompletionTrials
from screeline.tasks.stage import Outcome, stage


@stage("grid")
def error_grid(matrix: Matrix, spec: Spec) -> Outcome[None]:
    """Run the error grid, on samples if the table is large."""
    settings = spec.grid
    try:
        trials = grid.error_grid(
            matrix.values,
            **settings.model_dump(),
            scale=spec.scale,
            seed=spec.seed,
            groups=matrix.transform.groups,
            scaled=True,
        )
    except grid.NothingToHideError as error:
        return _skipped(spec, str(error))

    cells = trials.cells()
    tables = {
        CompletionTrials: CompletionTrials.build(**_with_null_ranks(vars(trials)), pattern=settings.pattern),
        CompletionGrid: CompletionGrid.build(**_with_null_ranks(cells), pattern=settings.pattern),
    }
    notices, resolved = [], {}
    rows, columns = trials.n_rows.max(), trials.n_features.max()
    ranks = sorted(set(tables[CompletionGrid]["rank"].drop_nulls()))
    if ranks and len(ranks) < len(settings.ranks):
        resolved["grid.ranks"] = ranks
        message = f"The error grid stops at rank {ranks[-1]}: it works on {rows:,} rows and {columns:,} columns."
        notices.append(Notice("grid_ranks_trimmed", message))
    if trials.approximate.any():
        message = (
            f"Each repeat of the error grid used its own sample of {rows:,} of the {len(matrix.values):,} rows and "
            f"{columns:,} of the {matrix.values.shape[1]:,} columns. A fit has less to learn from in a sample, "
            "so errors run higher and the best rank lower. Set grid.exact to use the whole table."
        )
        notices.append(Notice("grid_sampled", message))
    return Outcome(None, tables, notices, resolved)


def _skipped(spec: Spec, reason: str) -> Outcome[None]:
    """A default grid that is impossible is left out. One with settings of the user's own is refused."""
    if spec.grid.model_dump() != type(spec.grid)().model_dump():
        raise SpecError(f"{reason} Remove the grid settings, or leave grid out of stages.")
    return Outcome(None, notices=[Notice("grid_skipped", f"{reason} It was skipped.")])


def _with_null_ranks(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {**columns, "rank": pl.Series(columns["rank"], nan_to_null=True)}

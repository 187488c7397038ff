"""The stage that measures how well each completion method recovers hidden cells."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from screeline.core.completion.grid import trials as grid
from screeline.errors import SpecError
from screeline.model.imputer.quoted import Quoted
from screeline.model.transform import Matrix
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.spec.grid import GridSpec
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

    cells = CompletionGrid.build(**_with_nulls(trials.cells()), pattern=settings.pattern)
    tables = {
        CompletionTrials: CompletionTrials.build(**_with_nulls(vars(trials)), pattern=settings.pattern),
        CompletionGrid: cells,
    }
    ranks = sorted(set(cells["rank"].drop_nulls()))
    resolved = {"grid.ranks": ranks} if ranks and len(ranks) < len(settings.ranks) else {}
    return Outcome(None, tables, list(_notices(cells, ranks, matrix, settings)), resolved)


def _notices(cells: pl.DataFrame, ranks: list[int], matrix: Matrix, settings: GridSpec) -> Iterator[Notice]:
    rows, columns = cells.select(pl.max("n_rows", "n_features")).row(0)
    if ranks and len(ranks) < len(settings.ranks) and settings.ranks != GridSpec().ranks:
        message = f"The error grid stops at rank {ranks[-1]}: it works on {rows:,} rows and {columns:,} columns."
        yield Notice("grid_ranks_trimmed", message)
    if cells["approximate"].any():
        n, p = matrix.values.shape
        sides = [f"{rows:,} of the {n:,} rows"] * (rows < n) + [f"{columns:,} of the {p:,} columns"] * (columns < p)
        message = f"Each repeat of the error grid used its own sample of {' and '.join(sides)}."
        yield Notice("grid_sampled", f"{message} Set grid.exact to use the whole table.")
    if settings.methods is None and "hard" not in cells["method"]:
        message = "The error grid leaves out hard, which is slow on a table this large. To add it, set grid.methods."
        yield Notice("grid_hard_left_out", message)
    quoted = Quoted.of(cells)
    if quoted.at_last_rank:
        message = (
            f"In the error grid, the best rank is {ranks[-1]}, the last one tried. Extend grid.ranks to find the turn."
        )
        yield Notice("grid_best_rank_is_last", message)
    if noisy := quoted.noisy:
        message = (
            f"The error grid is uncertain: its standard error is {noisy['mse_se'] / noisy['mse']:.0%} of its value, "
            "because a few cells hold most of the error. Look for mistyped values, or raise grid.repeats."
        )
        yield Notice("grid_uncertain", message)


def _skipped(spec: Spec, reason: str) -> Outcome[None]:
    """A default grid that is impossible is left out. One with settings of the user's own is refused."""
    if spec.grid.model_dump() != type(spec.grid)().model_dump():
        raise SpecError(f"{reason} Remove the grid settings, or leave grid out of stages.")
    return Outcome(None, notices=[Notice("grid_skipped", f"{reason} It was skipped.")])


def _with_nulls(columns: Mapping[str, Any]) -> dict[str, Any]:
    """NaN has to be null before a column is made whole or boolean."""
    return {name: pl.Series(values, nan_to_null=True) for name, values in columns.items()}

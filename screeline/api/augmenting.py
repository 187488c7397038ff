"""The user's own table, in its own kind of frame, with its gaps filled and what the run makes of each row."""

import sys
from typing import Any

import polars as pl

from screeline.api.applying import new_rows
from screeline.inputs.source import narrowed
from screeline.model.augmenting import added_to_new_rows, added_to_own_rows, beside
from screeline.model.levels import in_words
from screeline.model.placed import Placed, yielding
from screeline.model.stored import StoredRun


def augmented(run: StoredRun, given: Any, new: Any, key: tuple[str, int] | None) -> Any:
    """Of `new`, or else of the run's own input, which is `given` if that was a frame."""
    if new is None:
        completed, added = run.completed(), added_to_own_rows(run, key)
        gappy = run.table("features").filter(pl.col("n_missing") > 0, role="feature")["feature"]
    else:
        placed = Placed(run, new_rows(run, new), key)
        given, completed, added = new, placed.completed(), added_to_new_rows(placed)
        gappy = placed.imputed_cells()["feature"].unique()
    completed = in_words(completed, run.table("feature_levels"))
    filled = {name: completed[name] for name in gappy}
    if not run.spec.input.transpose:
        if isinstance(given, pl.DataFrame) and len(given) == len(added):
            return beside(
                given.with_columns(_like(given[name], column) for name, column in filled.items() if name in given),
                added,
            )
        if _is_a(given, "pandas", "DataFrame") and len(given) == len(added):
            return _as_pandas(given, filled, added)
    table = beside(pl.DataFrame([narrowed(column) for column in completed]), added)
    return table.to_arrow() if _is_a(given, "pyarrow", "Table") else table


def _is_a(value: Any, module: str, kind: str) -> bool:
    """Whoever has such a value has imported its module."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def _like(given: pl.Series, filled: pl.Series) -> pl.Series:
    """Words go back into their own type. Whole numbers cannot, since a fill need not be one."""
    return filled if filled.dtype.is_float() else filled.cast(given.dtype)


def _as_pandas(given: Any, filled: dict[str, pl.Series], added: pl.DataFrame) -> Any:
    """Rows go by position, so the index may be anything. A column with no gaps keeps its type."""
    pandas, table = sys.modules["pandas"], given.copy()
    for place, label in enumerate(given.columns):
        if (column := filled.get(str(label))) is not None:
            values = pandas.Series(column.to_numpy(), index=given.index)
            table.isetitem(place, values.astype(given.dtypes.iloc[place]) if not column.dtype.is_float() else values)
    table = table.rename(columns=yielding(map(str, given.columns), added.columns))
    nullable = {"cluster": "Int64", "outlier": "boolean"}
    for column in added:
        is_masked = column.name in nullable and column.has_nulls()
        table[column.name] = pandas.array(column.to_list(), nullable[column.name]) if is_masked else column.to_numpy()
    return table

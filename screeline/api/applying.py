"""New rows, placed by a finished run with no refit."""

from collections.abc import Callable
from typing import Any

import polars as pl

from screeline import inputs
from screeline.errors import QueryError
from screeline.flows.forks import refuse_if_forked
from screeline.inputs.dataset import Dataset
from screeline.model.placed import Placed
from screeline.model.stored import StoredRun

_TABLES: dict[str, Callable[[Placed], pl.DataFrame]] = {
    table.__name__: table
    for table in (
        Placed.rows,
        Placed.assignments,
        Placed.pca_scores,
        Placed.imputed_cells,
        Placed.completed,
        Placed.notices,
    )
}


class Applied:
    """The tables of `Run.apply`."""

    def __init__(self, run: StoredRun, data: Any, method: str | None = None, k: int | None = None) -> None:
        refuse_if_forked()
        self._placed = Placed(run, new_rows(run, data), run.find_clustering(method, k))

    def table(self, name: str = "rows") -> pl.DataFrame:
        """`rows`, `assignments`, `pca_scores`, `imputed_cells`, `completed` or `notices`."""
        if name not in _TABLES:
            raise QueryError(f'New rows have no table "{name}". They have: {", ".join(_TABLES)}.')
        return _TABLES[name](self._placed)

    def __repr__(self) -> str:
        rows, run_id = len(self._placed.dataset.ids), self._placed.run.tables.run_id
        return f"<{rows:,} rows applied to {run_id}; tables: {', '.join(_TABLES)}>"


def new_rows(run: StoredRun, data: Any) -> Dataset:
    """Read rows as a run read its own."""
    transform = run.model.transform
    asked = run.requested.input
    detected = {key: value for key, value in run.spec.input if value != getattr(asked, key)}
    settings = asked.model_copy(update=detected)
    return inputs.read_new_rows(
        data, settings, transform.numeric_features, transform.text_features, run.facts["id_column"]
    )

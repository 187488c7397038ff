"""Stored runs, as Python users hold them."""

import warnings
from pathlib import Path

import polars as pl

from screeline.api.run import Run
from screeline.flows.forks import refuse_if_forked
from screeline.model.stored import StoredRun
from screeline.store import Store


class Results:
    """A store. It always shows the runs that are there now, also those that arrived after it was opened."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def path(self) -> Path:
        """The store's folder."""
        return self._store.root

    def run(self, run: str) -> Run:
        """The run that an id, a unique prefix of one, or a name (its newest run) stands for."""
        return Run(StoredRun(self._store.find(run)))

    def runs(self) -> pl.DataFrame:
        """The `runs` table, oldest first. Runs that failed are in the table `failed_runs`."""
        return self._store.runs()

    def sql(self, query: str, run: str | None = None) -> pl.DataFrame:
        """The rows of a DuckDB query over every run, or over one."""
        return self._store.sql(query, run)

    def delete(self, run: str | Run) -> str:
        """Remove one run for good, and return its id. A name stands for its newest run."""
        run_id = self._store.identify(run.run_id if isinstance(run, Run) else run)
        self._store.delete(run_id)
        if behind := self._store.catch_up():
            warnings.warn(behind.message, stacklevel=2)
        return run_id

    def __repr__(self) -> str:
        return f"<Results in {self.path}>"


def open_store(path: str | Path = "results") -> Results:
    """Open the folder that `screeline run --out` or `analyze(out=...)` wrote to."""
    refuse_if_forked()
    store = Store(path)
    store.open()
    return Results(store)

"""One analysis, as Python users hold it."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from screeline.schemas.spec import Spec
from screeline.store import RunTables


class Run:
    """The results of one analysis, stored or in memory."""

    def __init__(self, tables: RunTables) -> None:
        self.tables = tables

    @property
    def run_id(self) -> str:
        """The id, which is the first column of every table."""
        return self.tables.run_id

    @property
    def name(self) -> str:
        """The name that the runs of its series share."""
        return str(self._facts["name"])

    @property
    def folder(self) -> Path | None:
        """Where it is stored, if it is."""
        return self.tables.folder

    @property
    def spec(self) -> Spec:
        """The resolved spec: every key, with defaults trimmed to the table."""
        return Spec.of(json.loads(self._facts["spec"]))

    def table(self, name: str) -> pl.DataFrame:
        """One of the tables that `screeline tables` lists."""
        return self.tables.table(name)

    def sql(self, query: str) -> pl.DataFrame:
        """The rows of a DuckDB query over this run's tables."""
        return self.tables.sql(query)

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return self.table("runs").row(0, named=True)

    def __repr__(self) -> str:
        size = "{n_rows:,} rows × {n_features:,} features, {n_missing:,} gaps".format_map(self._facts)
        return f"<Run {self.run_id}: {size}, in {self.folder or 'memory'}>"

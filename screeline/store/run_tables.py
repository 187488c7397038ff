"""The tables of one run, on disk or in memory."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from screeline.errors import QueryError
from screeline.store.declared import declared_table, declared_tables
from screeline.store.engine import identifier, literal, no_rows, read_files
from screeline.store.files import with_run_id
from screeline.store.layout import table_file, table_files
from screeline.store.session import Session

if TYPE_CHECKING:
    import polars as pl

    from screeline.schemas.tables.base import Content


class RunTables(ABC):
    """Every declared table of one run. A table that the run lacks is empty, and a column that it lacks is null."""

    def __init__(self, run_id: str, folder: Path | None) -> None:
        self.run_id = run_id
        self.folder = folder
        self._one_query_at_a_time = threading.Lock()

    def scan(self, name: str) -> pl.LazyFrame:
        """A table, not yet read, with `run_id` first."""
        import polars as pl

        empty = declared_table(name).model.empty()
        stored = self._stored(name)
        rows = empty.lazy() if stored is None else stored
        return with_run_id(pl.concat([empty.lazy(), rows], how="diagonal_relaxed"), self.run_id)

    def table(self, name: str) -> pl.DataFrame:
        """A table, with `run_id` first."""
        return self.scan(name).collect()

    def sql(self, query: str) -> pl.DataFrame:
        """The rows of a query that sees this run alone, under the plain names and under `latest`."""
        with self._one_query_at_a_time:
            return self._session.query(query).frame()

    @cached_property
    def _session(self) -> Session:
        return _RunSession(self)

    @abstractmethod
    def _stored(self, name: str) -> pl.LazyFrame | None:
        """A table as the run has it, without `run_id`."""

    @abstractmethod
    def _rows(self, connection: duckdb.DuckDBPyConnection, name: str, types: Mapping[str, str]) -> str:
        """A query for a table."""


class FolderTables(RunTables):
    """A run's folder, which is named after its id."""

    folder: Path

    def __init__(self, folder: Path) -> None:
        super().__init__(folder.name, folder.absolute())

    def __reduce__(self) -> tuple[Any, ...]:
        return FolderTables, (self.folder,)

    def _stored(self, name: str) -> pl.LazyFrame | None:
        import polars as pl

        if not self._files(name):
            return None
        return pl.scan_parquet(table_file(self.folder, name), glob=False, hive_partitioning=False).drop("run_id")

    def _rows(self, connection: duckdb.DuckDBPyConnection, name: str, types: Mapping[str, str]) -> str:
        return read_files(self._files(name), types)

    def _files(self, name: str) -> list[Path]:
        if not self.folder.is_dir():
            raise QueryError(f"The run {self.run_id} is no longer in {self.folder.parent}: it was deleted or moved.")
        return table_files([self.folder], name)


class MemoryTables(RunTables):
    """A run that was not stored. Its contents are validated, and have no `run_id`."""

    def __init__(self, run_id: str, tables: Mapping[str, Content]) -> None:
        super().__init__(run_id, None)
        self._contents = dict(tables)

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryTables, (self.run_id, {name: self._whole(name) for name in self._contents})

    def _stored(self, name: str) -> pl.LazyFrame:
        return self._whole(name).lazy()

    def _rows(self, connection: duckdb.DuckDBPyConnection, name: str, types: Mapping[str, str]) -> str:
        import polars as pl

        if name not in self._contents:
            return no_rows(types)
        # In Arrow's newest layout the parts go on sharing one copy of the ids.
        arrow = self._whole(name).to_arrow(compat_level=pl.CompatLevel.newest())
        connection.register(f"_{name}", arrow)
        return f"select {literal(self.run_id)} as run_id, * from {identifier(f'_{name}')}"

    def _whole(self, name: str) -> pl.DataFrame:
        import polars as pl

        content = self._contents.get(name)
        if not isinstance(content, pl.DataFrame):
            parts = list(content()) if content else []
            content = pl.concat(parts, rechunk=False) if parts else declared_table(name).model.empty()
            self._contents[name] = content
        return content


class _RunSession(Session):
    def __init__(self, tables: RunTables) -> None:
        super().__init__()
        self._tables = tables

    def types(self, table: str) -> Mapping[str, str] | None:
        return declared_tables()[table].types if table in declared_tables() else None

    def rows(self, schema: str, table: str, types: Mapping[str, str]) -> str:
        return self._tables._rows(self.connection, table, types)

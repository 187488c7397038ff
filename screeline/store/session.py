"""SQL over runs, in a database in memory. It takes no lock, so it is always current and never waits."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import duckdb

from screeline.errors import QueryError
from screeline.store.declared import declared_tables
from screeline.store.engine import connect, identifier, interruptibly, literal, query_errors, read_file, read_files
from screeline.store.guard import check_query
from screeline.store.ids import series_of
from screeline.store.layout import FAILED_RUNS, NOT_TABLES, table_file, table_files
from screeline.store.result import Result

_MENTION = re.compile(r'(\blatest"?\s*\.\s*"?)?(\w+)')
_ASKS_WHAT_EXISTS = re.compile(r"\b(show|information_schema|(duckdb|pg|pragma|sqlite)_\w+)\b")


class Session(ABC):
    """A connection that makes a view of a table only once a query mentions it."""

    def __init__(self) -> None:
        self.connection = connect().execute("create schema latest")
        self._views: set[tuple[str, str]] = set()

    @abstractmethod
    def types(self, table: str) -> Mapping[str, str] | None:
        """The columns of the table that a word names, if it names one."""

    @abstractmethod
    def rows(self, schema: str, table: str, types: Mapping[str, str]) -> str:
        """A query for a table's rows in the schema `main` or `latest`."""

    def query(self, query: str) -> Result:
        """Check and bind a query."""
        with query_errors():
            check_query(self.connection, query)
            # Binding a PIVOT runs a query, to find its columns.
            return Result(self.connection, interruptibly(self.connection, lambda: self._define_and_bind(query)))

    def _define_and_bind(self, query: str) -> duckdb.DuckDBPyRelation:
        if not _ASKS_WHAT_EXISTS.search(query.lower()):
            self._define_mentioned(query)
            with suppress(duckdb.CatalogException, duckdb.BinderException):
                return self.connection.sql(query)
        # It may name a table or column that no stored run has yet. If not, DuckDB can now suggest the nearest.
        self._define_all()
        return self._bind(query)

    def _bind(self, query: str) -> duckdb.DuckDBPyRelation:
        return self.connection.sql(query)

    def _define_mentioned(self, query: str) -> None:
        for latest, word in set(_MENTION.findall(query.lower())):
            schema = "latest" if latest else "main"
            if (schema, word) not in self._views and (types := self.types(word)):
                self._define(schema, word, types)

    def _define_all(self) -> None:
        for table in declared_tables().values():
            for schema in ("main", "latest"):
                if self._define(schema, table.name, table.types):
                    self.connection.execute(table.comments("view", schema))

    def _define(self, schema: str, table: str, types: Mapping[str, str]) -> bool:
        if (schema, table) == ("latest", FAILED_RUNS):
            return False
        rows = self.rows(schema, table, types)
        self.connection.execute(f"create or replace view {schema}.{identifier(table)} as {rows}")
        self._views.add((schema, table))
        return True


class StoreSession(Session):
    """Many runs, and whatever else the user keeps in the store's database."""

    def __init__(self, runs: list[Path], failures: list[Path], database: Path) -> None:
        """The folders come oldest first."""
        super().__init__()
        self._runs, self._failures, self._database = runs, failures, database

    def types(self, table: str) -> Mapping[str, str] | None:
        """The columns that the newest run gave it, which saves importing the contracts."""
        for folder in self._folders("main", table)[-1:]:
            if table not in NOT_TABLES and table_file(folder, table) in folder.iterdir():
                stored = self.connection.sql(read_file(table_file(folder, table)))
                return dict(zip(stored.columns, map(str, stored.types), strict=True))
        return None

    def rows(self, schema: str, table: str, types: Mapping[str, str]) -> str:
        """The table's file in every run, or in the newest of each name."""
        return read_files(table_files(self._folders(schema, table), table), types)

    def _folders(self, schema: str, table: str) -> list[Path]:
        if table == FAILED_RUNS:
            return self._failures
        return list({series_of(run.name): run for run in self._runs}.values()) if schema == "latest" else self._runs

    def _bind(self, query: str) -> duckdb.DuckDBPyRelation:
        """Look in the database only for what is not ours, since even a reader keeps a run from writing to it."""
        try:
            return self.connection.sql(query)
        except duckdb.CatalogException as unknown:
            if not self._database.exists():
                raise
            try:
                self.connection.execute(f"attach {literal(str(self._database))} as results (read_only)")
            except duckdb.Error:
                raise QueryError(
                    f"{unknown}\nIf that is your own, in {self._database}, close the program that has the file open."
                ) from None
        return self.connection.execute("set search_path = 'memory.main,results.main'").sql(query)

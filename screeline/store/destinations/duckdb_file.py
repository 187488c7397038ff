"""A table in a DuckDB file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import polars as pl

from screeline.errors import StoreError
from screeline.store.destinations.base import MARK, STAGING, Destination
from screeline.store.engine import literal

_EXISTING = """
    select any_value(table_comment), list(column_name) from information_schema.tables
    join information_schema.columns using (table_catalog, table_schema, table_name)
    where table_catalog = current_database() and lower(table_schema) = lower(?) and lower(table_name) = lower(?)
    group by table_name
"""


class DuckDb(Destination):
    """The file is made if it is not there. No other process may have it open."""

    def __init__(self, path: Path, table: str) -> None:
        super().__init__(str(path), table)
        self._path = path

    @staticmethod
    def is_one(path: Path) -> bool:
        """Whether the file begins as DuckDB's do."""
        with suppress(OSError), path.open("rb") as file:
            return file.read(12)[8:] == b"DUCK"
        return False

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # The caller may have the file open, and a second connection must have the settings of the first.
        settings = {} if self._path.exists() else {"storage_compatibility_version": "v1.0.0"}
        try:
            with duckdb.connect(self._path, config=dict(settings)) as self._connection:
                self.execute("begin")
                yield
                self.execute("commit")
        except duckdb.Error as error:
            raise StoreError(f"Cannot export to {self.shown}, whose rows are as they were: {error}") from None

    def execute(self, statement: str) -> None:
        self._connection.execute(statement)

    def stage(self, rows: pl.DataFrame) -> Mapping[str, str]:
        staged = self._connection.register(STAGING, rows.to_arrow()).table(STAGING)
        return dict(zip(staged.columns, map(str, staged.types), strict=True))

    def existing(self) -> tuple[bool, list[str]] | None:
        found = self._connection.execute(_EXISTING, [self.schema or "main", self.table]).fetchall()
        return (found[0][0] == MARK, found[0][1]) if found else None

    def create(self, columns: str) -> None:
        self.execute(f"create table {self.name} ({columns}); comment on table {self.name} is {literal(MARK)}")

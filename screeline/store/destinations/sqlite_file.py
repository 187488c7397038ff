"""A table in a SQLite file."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs

from screeline.errors import StoreError
from screeline.store.destinations.base import MARK, STAGING, Destination
from screeline.store.engine import identifier

_SECONDS_TO_WAIT = 60


class Sqlite(Destination):
    """The file is made if it is not there. SQLite has no comments on tables, but keeps those in their definitions."""

    def __init__(self, path: Path, table: str) -> None:
        super().__init__(str(path), table)
        self._path = path

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with closing(sqlite3.connect(self._path, _SECONDS_TO_WAIT, isolation_level=None)) as self._connection:
                self.execute("begin immediate")
                yield
                self.execute("commit")
        except sqlite3.Error as error:
            raise StoreError(f"Cannot export to {self.shown}, whose rows are as they were: {error}.") from None

    def execute(self, statement: str) -> None:
        self._connection.execute(statement)

    def stage(self, rows: pl.DataFrame) -> Mapping[str, str]:
        """Dates, decimals and integers too large for it become text."""
        plain = rows.with_columns(
            cs.temporal().dt.to_string(), (cs.decimal() | cs.by_dtype(pl.UInt64, pl.Int128)).cast(pl.String)
        )
        types = {name: _type(kind) for name, kind in plain.schema.items()}
        self.execute(f"create temporary table {STAGING} ({', '.join(map(identifier, types))})")
        self._connection.executemany(f"insert into {STAGING} values ({', '.join('?' * len(types))})", plain.iter_rows())
        return types

    def existing(self) -> tuple[bool, list[str]] | None:
        found = self._connection.execute(
            "select sql from sqlite_master where name = ? collate nocase", [self.table]
        ).fetchone()
        columns = self._connection.execute("select name from pragma_table_info(?)", [self.table]).fetchall()
        return (MARK in (found[0] or ""), [name for (name,) in columns]) if found else None

    def create(self, columns: str) -> None:
        self.execute(f"create table {self.name} (/* {MARK} */ {columns})")


def _type(kind: pl.DataType) -> str:
    return "real" if kind.is_float() else "integer" if kind.is_integer() or kind == pl.Boolean else "text"

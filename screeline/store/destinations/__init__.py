"""Databases that a run's rows are exported to. A new kind is one file here and one line below."""

import re
from pathlib import Path

import polars as pl

from screeline.errors import QueryError
from screeline.schemas.urls import is_postgres, without_password
from screeline.store.destinations.base import Destination, replace_rows
from screeline.store.destinations.duckdb_file import DuckDb
from screeline.store.destinations.postgres import Postgres
from screeline.store.destinations.sqlite_file import Sqlite
from screeline.store.layout import refuse_if_stored

_BY_SUFFIX: dict[str, type[DuckDb | Sqlite]] = {
    ".duckdb": DuckDb,
    ".ddb": DuckDb,
    ".sqlite": Sqlite,
    ".sqlite3": Sqlite,
}


def destination(to: str, table: str) -> Destination:
    """The table of that name, which may be `schema.table`, in the database at a URL or in a file."""
    if is_postgres(to):
        return Postgres(to, table)
    path = Path(re.sub(r"^(sqlite|duckdb):///", "", to)).expanduser()
    if "://" in str(to) and not to.startswith(("sqlite:///", "duckdb:///")):
        raise QueryError(
            f"Cannot export to {without_password(to)}. Give a postgresql:// URL, or a SQLite or DuckDB file."
        )
    refuse_if_stored(path)
    kind = (
        DuckDb
        if to.startswith("duckdb:")
        else Sqlite
        if to.startswith("sqlite:")
        else _BY_SUFFIX.get(path.suffix.lower())
    )
    if kind is None and path.suffix.lower() == ".db":  # which both use
        kind = DuckDb if DuckDb.is_one(path) else Sqlite
    if kind is None:
        raise QueryError(
            f"{path} has no tables. Give a postgresql:// URL, or a file that ends in .sqlite, .db or .duckdb."
        )
    return kind(path, table)


def export_rows(rows: pl.DataFrame, to: str, table: str) -> None:
    """Make these the table's rows, in one transaction."""
    replace_rows(destination(to, table), rows)

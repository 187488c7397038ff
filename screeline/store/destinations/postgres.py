"""A table in Postgres, through ADBC."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import polars as pl
import polars.selectors as cs

from screeline.errors import SpecError, StoreError
from screeline.schemas.urls import scrubbed, without_password
from screeline.store.destinations.base import MARK, STAGING, Destination
from screeline.store.engine import literal

_LONGEST_NAME = 63  # bytes
_COLUMNS = """
    select attname::text, format_type(atttypid, atttypmod), obj_description(attrelid, 'pg_class')
    from pg_attribute where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum
"""


class Postgres(Destination):
    """Credentials come from the URL, or as libpq finds them: PGPASSWORD, .pgpass and so on."""

    def __init__(self, url: str, table: str) -> None:
        super().__init__(without_password(url), table)
        self._url = url
        self._cursor: Any = None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            from adbc_driver_postgresql import dbapi
        except ImportError:
            raise SpecError('Postgres needs the extra "postgres". Install it with: pip install ".[postgres]"') from None
        try:
            with dbapi.connect(self._url) as connection, connection.cursor() as self._cursor:
                self._cursor.execute("select pg_advisory_xact_lock(hashtext($1))::text", (self.table,))
                self._cursor.fetchall()
                yield
                connection.commit()
        except dbapi.Error as error:
            reason = scrubbed(" ".join(str(error).split()), self._url)
        else:
            return
        # Raised out here, it does not keep the driver's own error, which may hold the password.
        raise StoreError(f"Cannot export to {self.shown}, whose rows are as they were: {reason}")

    def execute(self, statement: str) -> None:
        self._cursor.execute(statement)

    def stage(self, rows: pl.DataFrame) -> Mapping[str, str]:
        """Postgres has no unsigned or one-byte integers."""
        signed = rows.with_columns(
            cs.by_dtype(pl.Int8, pl.UInt8, pl.UInt16, pl.UInt32).cast(pl.Int64),
            cs.by_dtype(pl.UInt64, pl.Int128).cast(pl.Decimal(38)),
        )
        self._cursor.adbc_ingest(STAGING, signed.to_arrow(compat_level=pl.CompatLevel.oldest()), temporary=True)
        return {name: kind for name, kind, _ in self._columns(f"pg_temp.{STAGING}")}

    def existing(self) -> tuple[bool, list[str]] | None:
        columns = self._columns(self.name)
        return (columns[0][2] == MARK, [name for name, _, _ in columns]) if columns else None

    def create(self, columns: str) -> None:
        self.execute(f"create table {self.name} ({columns})")
        self.execute(f"comment on table {self.name} is {literal(MARK)}")

    def folded(self, column: str) -> str:
        return column.encode()[:_LONGEST_NAME].decode(errors="ignore")

    def _columns(self, name: str) -> list[tuple[str, str, str | None]]:
        self._cursor.execute(_COLUMNS, (name,))
        return list(self._cursor.fetchall())

"""The rows of a query, and the ways to take them out."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import duckdb

from screeline.store.engine import connect, identifier, query_errors

if TYPE_CHECKING:
    import polars as pl

_NUMBER = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")


@dataclass(frozen=True)
class Result:
    """A query that is bound but has not run. Each way of taking its rows runs it once."""

    connection: duckdb.DuckDBPyConnection  # the relation lives only as long as it does
    relation: duckdb.DuckDBPyRelation

    @classmethod
    def of(cls, frame: pl.DataFrame) -> Result:
        """The rows of a frame."""
        connection = connect()
        return cls(connection, connection.from_arrow(frame.to_arrow())).named(frame.columns)

    def named(self, names: list[str]) -> Result:
        """The same rows under other column names. DuckDB renames a frame's columns that differ only by case."""
        columns = ", ".join(f"#{place} as {identifier(name or ' ')}" for place, name in enumerate(names, 1))
        return Result(self.connection, self.relation.project(columns))

    @property
    def columns(self) -> list[str]:
        """The names of the columns. One that repeats, as after a join, gets a number."""
        names: dict[str, None] = {}
        for name in self.relation.columns:
            distinct, repeat = name, 0
            while distinct in names:
                repeat += 1
                distinct = f"{name}_{repeat}"
            names[distinct] = None
        return list(names)

    @property
    def numeric(self) -> list[bool]:
        """Whether each column holds numbers."""
        return [bool(_NUMBER.fullmatch(kind.id)) for kind in self.relation.types]

    @property
    def inexact(self) -> list[bool]:
        """Whether each column holds floating-point numbers."""
        return [kind.id in ("float", "double") for kind in self.relation.types]

    def head(self, rows: int) -> Result:
        """The first rows only."""
        return Result(self.connection, self.relation.limit(rows))

    def frame(self) -> pl.DataFrame:
        """All the rows, in memory."""
        with query_errors():
            return self._narrowed().pl()

    def write_parquet(self, path: Path) -> None:
        """Stream the rows to a Parquet file."""
        with query_errors():
            self._narrowed().write_parquet(str(path), compression="zstd", use_tmp_file=False)

    @contextmanager
    def lines(self, expression: str) -> Iterator[BinaryIO]:
        """A temporary UTF-8 file with one line for each row: a SQL expression of the columns `#1`, `#2` and so on.

        DuckDB holds a whole result in memory to hand it to Python, but streams it to a file. A query that fails
        halfway has then also printed nothing.
        """
        with tempfile.TemporaryDirectory(prefix="screeline-") as folder:
            path = Path(folder) / "lines"
            with query_errors():
                self.relation.project(f"{expression} as line").write_csv(
                    str(path), header=False, quotechar="", escapechar=""
                )
            with path.open("rb") as file:
                yield file

    def _narrowed(self) -> duckdb.DuckDBPyRelation:
        """A sum of integers has 128 bits, which Polars would take as a decimal and Parquet as a float."""
        kinds = [kind.id for kind in self.relation.types]
        if "hugeint" not in kinds:
            return self.relation
        return self.relation.project(
            ", ".join(
                f"#{place}{'::bigint' if kind == 'hugeint' else ''} as {identifier(name)}"
                for place, (name, kind) in enumerate(zip(self.columns, kinds, strict=True), 1)
            )
        )

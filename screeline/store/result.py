"""The rows of a query, and the ways to take them out."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import duckdb

from screeline.store.engine import connect, identifier, query_errors

if TYPE_CHECKING:
    import polars as pl

Taken = TypeVar("Taken")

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
        # DuckDB renames columns that differ only by case as it reads a frame, but not in a projection.
        names = ", ".join(f"#{place} as {identifier(name or ' ')}" for place, name in enumerate(frame.columns, 1))
        return cls(connection, connection.from_arrow(frame.to_arrow()).project(names))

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
        frame: pl.DataFrame = self._take(lambda relation: relation.pl())
        return frame

    def write_parquet(self, path: Path) -> None:
        """Stream the rows to a Parquet file."""
        self._take(lambda relation: relation.write_parquet(str(path), compression="zstd"))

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

    def _take(self, take: Callable[[duckdb.DuckDBPyRelation], Taken]) -> Taken:
        """A sum of integers has 128 bits, which Polars takes as a decimal and Parquet as a float. Use 64 if it fits."""
        casts = ["::bigint" if kind.id == "hugeint" else "" for kind in self.relation.types]
        with query_errors():
            if any(casts):
                columns = (f"#{i + 1}{casts[i]} as {identifier(name)}" for i, name in enumerate(self.columns))
                with suppress(duckdb.ConversionException):
                    return take(self.relation.project(", ".join(columns)))
            return take(self.relation)

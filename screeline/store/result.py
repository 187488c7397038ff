"""The rows of a query, and the ways to take them out."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import duckdb

from screeline.store.engine import Value, connect, identifier, interruptibly, query_errors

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
        relation = connection.from_arrow(frame.to_arrow())
        if relation.columns != frame.columns:  # it renames those that differ only by case, though not in a projection
            names = (f"#{place} as {identifier(name or ' ')}" for place, name in enumerate(frame.columns, 1))
            relation = relation.project(", ".join(names))
        return cls(connection, relation)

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
        import polars as pl

        # Polars cannot take an interval, such as the time between two runs.
        frame: pl.DataFrame = self._converted("interval", "epoch_us({})")._take(lambda rows: rows.pl())
        intervals = [place for place, kind in enumerate(self.relation.types) if kind.id == "interval"]
        return frame.with_columns(pl.nth(intervals).cast(pl.Duration("us"))) if intervals else frame

    def write_parquet(self, path: Path) -> None:
        """Stream the rows to a Parquet file."""
        self._take(lambda rows: rows.write_parquet(str(path), compression="zstd"))

    @contextmanager
    def lines(self, expression: str) -> Iterator[BinaryIO]:
        """A temporary UTF-8 file with one line for each row: a SQL expression of the columns `#1`, `#2` and so on.

        DuckDB holds a whole result in memory to hand it to Python, but streams it to a file. A query that fails
        halfway has then also printed nothing.
        """
        with tempfile.TemporaryDirectory(prefix="screeline-") as folder:
            path = Path(folder) / "lines"
            with query_errors():
                lines = self.relation.project(f"{expression} as line")
                interruptibly(
                    self.connection, lambda: lines.write_csv(str(path), header=False, quotechar="", escapechar="")
                )
            with path.open("rb") as file:
                yield file

    def _take(self, take: Callable[[duckdb.DuckDBPyRelation], Value]) -> Value:
        """A sum of integers has 128 bits, which Polars takes as a decimal and Parquet as a float. Use 64 if it fits."""
        with query_errors():
            if (narrowed := self._converted("hugeint", "{}::bigint")) is not self:
                with suppress(duckdb.ConversionException):
                    return interruptibly(self.connection, lambda: take(narrowed.relation))
            return interruptibly(self.connection, lambda: take(self.relation))

    def _converted(self, kind: str, template: str) -> Result:
        """The rows with a SQL template applied to each column of one type."""
        templates = [template if found.id == kind else "{}" for found in self.relation.types]
        if template not in templates:
            return self
        columns = (f"{templates[i].format(f'#{i + 1}')} as {identifier(name)}" for i, name in enumerate(self.columns))
        return Result(self.connection, self.relation.project(", ".join(columns)))

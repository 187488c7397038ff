"""Replacing a table's rows, so that a reader sees the old rows or the new, and its views and grants survive."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from contextlib import AbstractContextManager

import polars as pl
import polars.selectors as cs

from screeline.errors import QueryError
from screeline.store.engine import identifier

MARK = "Exported by screeline, which replaces its rows."
STAGING = "screeline_staging"


class Destination(ABC):
    """One table of one database."""

    def __init__(self, shown: str, table: str) -> None:
        schema, _, self.table = table.rpartition(".")
        self.schema = schema or None
        self.name = ".".join(map(identifier, filter(None, [schema, self.table])))
        self.shown = f"{table} in {shown}"

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Connect, and wait for any other export. Commit only if the block succeeds; report faults as ours."""

    @abstractmethod
    def execute(self, statement: str) -> None:
        """Within the transaction."""

    @abstractmethod
    def stage(self, rows: pl.DataFrame) -> Mapping[str, str]:
        """Put the rows in the temporary table STAGING, and give its columns with their types."""

    @abstractmethod
    def existing(self) -> tuple[bool, list[str]] | None:
        """Whether the table bears MARK, and its columns; None if nothing has its name."""

    @abstractmethod
    def create(self, columns: str) -> None:
        """Make the table, with MARK."""

    def folded(self, column: str) -> str:
        """A column's name, in the form in which this database tells names apart."""
        return column.lower()


def replace_rows(destination: Destination, rows: pl.DataFrame) -> None:
    """A column that is new is added. One that is no longer exported stays, and is null."""
    counts = Counter(map(destination.folded, rows.columns))
    if alike := [name for name in rows.columns if counts[destination.folded(name)] > 1]:
        raise QueryError(
            f"{destination.shown} cannot have both {' and '.join(map(identifier, alike[:2]))}. Rename one."
        )
    with destination.transaction():
        existing = destination.existing()
        if existing and not existing[0]:
            raise QueryError(
                f"{destination.shown} was not made by screeline, so it is left alone. Choose another table."
            )
        types = destination.stage(
            rows.with_columns(
                cs.categorical().cast(pl.String), cs.enum().cast(pl.String), cs.by_dtype(pl.Null).cast(pl.String)
            )
        )
        definitions = {name: f"{identifier(name)} {kind}" for name, kind in types.items()}
        if existing is None:
            destination.create(", ".join(definitions.values()))
        else:
            there = set(map(destination.folded, existing[1]))
            for name in (name for name in types if destination.folded(name) not in there):
                destination.execute(f"alter table {destination.name} add column {definitions[name]}")
            # After TRUNCATE, a reader whose transaction had begun would see no rows at all.
            destination.execute(f"delete from {destination.name}")
        columns = ", ".join(map(identifier, types))
        destination.execute(f"insert into {destination.name} ({columns}) select {columns} from {STAGING}")

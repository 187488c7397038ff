"""The table contracts in SQL's terms."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from inspect import cleandoc
from typing import TYPE_CHECKING

from screeline.errors import QueryError
from screeline.store.engine import connect, identifier, literal

if TYPE_CHECKING:
    from screeline.schemas.tables.base import Table


@dataclass(frozen=True)
class DeclaredColumn:
    """A column, with DuckDB's name for its type."""

    name: str
    type: str
    nullable: bool
    description: str


@dataclass(frozen=True)
class DeclaredTable:
    """A table as this version declares it. An older run may lack it, or some of its columns."""

    name: str
    description: str
    columns: tuple[DeclaredColumn, ...]
    model: type[Table]

    @property
    def types(self) -> dict[str, str]:
        """The type of each column, `run_id` first."""
        return {column.name: column.type for column in self.columns}

    def comments(self, kind: str, schema: str) -> str:
        """The statements that describe it, as a `table` or a `view` in a schema."""
        name = f"{schema}.{identifier(self.name)}"
        return f"comment on {kind} {name} is {literal(self.description)};" + "".join(
            f"comment on column {name}.{identifier(column.name)} is {literal(column.description)};"
            for column in self.columns
        )


@cache
def declared_tables() -> dict[str, DeclaredTable]:
    """Every table of a run, then `failed_runs`. This imports Pandera, which takes longer than a small query."""
    import polars as pl

    from screeline.schemas.tables import TABLES
    from screeline.schemas.tables.failures import FailedRuns

    models: list[type[Table]] = [*TABLES.values(), FailedRuns]
    schemas = {model: model.to_schema().columns for model in models}
    dtypes = list({column.dtype.type for columns in schemas.values() for column in columns.values()})
    with connect() as connection:
        sample = pl.DataFrame(schema={str(place): dtype for place, dtype in enumerate(dtypes)})
        types = dict(zip(dtypes, map(str, connection.from_arrow(sample.__arrow_c_stream__()).types), strict=True))
    return {
        model.table_name(): DeclaredTable(
            model.table_name(),
            " ".join(cleandoc(model.__doc__ or "").split()),
            tuple(DeclaredColumn(name, types[c.dtype.type], c.nullable, c.description) for name, c in columns.items()),
            model,
        )
        for model, columns in schemas.items()
    }


def declared_table(name: str) -> DeclaredTable:
    """The table of that name, or an error that suggests the nearest."""
    tables = declared_tables()
    if name not in tables:
        nearest = get_close_matches(name, tables, 1, 0)[0]
        raise QueryError(f'There is no table "{name}". Did you mean "{nearest}"? `screeline tables` lists them all.')
    return tables[name]

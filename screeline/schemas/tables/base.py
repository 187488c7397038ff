"""What every table has in common."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, ClassVar, TypeAlias, get_args

import numpy as np
import pandera.polars as pa
import polars as pl

from screeline.schemas.checking import validated
from screeline.schemas.spec.structure import Linkage

# A table too large to hold at once is a function that yields it in validated parts.
Parts: TypeAlias = Callable[[], Iterator[pl.DataFrame]]
Content: TypeAlias = pl.DataFrame | Parts
Tables: TypeAlias = Mapping[type["Table"], Content]
Reader: TypeAlias = Callable[[str], pl.DataFrame]  # gives a run's table by its name

_ROWS_IN_A_PART = 500_000

# Those that the spec can name. The registry of methods adds the others.
CLUSTERING_METHODS = {"kmeans", *get_args(Linkage)}


def column(description: str, **checks: Any) -> Any:
    """Declare a column. Its description is what users read in SQL and in the docs."""
    return pa.Field(description=description, **checks)


class Table(pa.DataFrameModel):
    """A stored table, named after its class. Stages build it without `run_id`, which the store puts first."""

    run_id: str = column("The run that the row belongs to.")

    # A table that grows with the input's rows is a view over Parquet in the database, not a copy.
    _per_row: ClassVar[bool] = False
    _key: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, key: Sequence[str] = (), **options: Any) -> None:
        """`key` names the columns that tell one run's rows apart, after those of the base class's key."""
        cls._key = (*cls._key, *key)
        cls.Config = type("Config", (), {"unique": ["run_id", *cls._key]})
        super().__init_subclass__(**options)  # type: ignore[no-untyped-call]

    @classmethod
    def key_columns(cls) -> tuple[str, ...]:
        """The columns after `run_id` that no two rows share."""
        return cls._key

    @classmethod
    def table_name(cls) -> str:
        """`PcaScores` is `pca_scores`."""
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def is_per_row(cls) -> bool:
        """Whether the table grows with the rows of the input."""
        return cls._per_row

    @classmethod
    def dtypes(cls) -> dict[str, pl.DataType]:
        """The type of each column but `run_id`, in order."""
        return {name: declared.dtype.type for name, declared in _contract(cls).columns.items()}

    @classmethod
    def empty(cls) -> pl.DataFrame:  # type: ignore[override]
        """The columns with no rows."""
        return pl.DataFrame(schema=cls.dtypes())

    @classmethod
    def build(cls, **columns: Any) -> pl.DataFrame:
        """Make and validate the table. A scalar is repeated; NaN, and a column left out, are null."""
        return _validated(cls, _frame(cls, columns))


class PerClustering(Table, key=["method", "k"]):
    """The key that names a clustering."""

    method: str = column("The method of clustering, such as kmeans or ward.")
    k: pl.Int32 = column("The number of clusters.", ge=1)

    @pa.check("method")
    @classmethod
    def is_a_method(cls, data: pa.PolarsData) -> pl.LazyFrame:
        """Only a method that exists."""
        return data.lazyframe.select(pl.col("method").is_in(sorted(CLUSTERING_METHODS)))


def in_parts(table: type[Table], pieces: Callable[[], Iterator[Mapping[str, Any]]]) -> Parts:
    """A table from pieces that each hold the arguments of `build`. Small pieces are validated and written together."""

    def parts() -> Iterator[pl.DataFrame]:
        waiting: list[pl.DataFrame] = []
        for columns in pieces():
            waiting.append(_frame(table, columns))
            if sum(map(len, waiting)) >= _ROWS_IN_A_PART:
                yield _validated(table, pl.concat(waiting))
                waiting = []
        if waiting:
            yield _validated(table, pl.concat(waiting))

    return parts


def _validated(table: type[Table], frame: pl.DataFrame) -> pl.DataFrame:
    return validated(_contract(table), frame)


def _frame(table: type[Table], columns: Mapping[str, Any]) -> pl.DataFrame:
    dtypes = table.dtypes()
    if unknown := columns.keys() - dtypes.keys():
        raise TypeError(f"{table.table_name()} has no column {sorted(unknown)}")
    series = {
        name: _series(name, values, dtypes[name])
        for name, values in columns.items()
        if isinstance(values, pl.Series | np.ndarray | list | tuple | range)
    }
    height = len(next(iter(series.values()))) if series else 1
    for name in dtypes.keys() - series.keys():
        series[name] = _series(name, [columns.get(name)], dtypes[name]).new_from_index(0, height)
    return pl.DataFrame([series[name] for name in dtypes])


def _series(name: str, values: Any, dtype: pl.DataType) -> pl.Series:
    if isinstance(values, pl.Series | np.ndarray):
        series = pl.Series(name, values).cast(dtype)
    else:
        series = pl.Series(name, [v.item() if isinstance(v, np.generic) else v for v in values], dtype)
    if dtype.is_float() and not series.is_finite().all():
        if series.is_infinite().any():  # Pandera lets infinity through
            raise ValueError(f"column {name} holds infinity")
        return series.fill_nan(None)
    return series


@cache
def _contract(table: type[Table]) -> Any:
    schema = table.to_schema().remove_columns(["run_id"])
    schema.unique = list(table.key_columns()) or None
    if not schema.unique:
        schema.checks.append(pa.Check(lambda data: data.lazyframe.select(pl.len() <= 1), name="one row for each run"))
    return schema


def merged(several: Iterable[Tables]) -> Tables:
    """All the tables. Where a table comes in several contents, it has the rows of each."""
    contents: dict[type[Table], dict[int, Content]] = {}
    for tables in several:
        for table, content in tables.items():
            contents.setdefault(table, {})[id(content)] = content

    def chained(own: list[Content]) -> Content:
        return own[0] if len(own) == 1 else lambda: chain.from_iterable(map(parts_of, own))

    return {table: chained(list(own.values())) for table, own in contents.items()}


def parts_of(content: Content) -> Iterator[pl.DataFrame]:
    """A table's rows, in one part or many."""
    return iter([content]) if isinstance(content, pl.DataFrame) else content()

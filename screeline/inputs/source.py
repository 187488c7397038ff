"""A table that has been read and typed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices
from screeline.inputs.dataset import Level
from screeline.schemas.notice import Notice

Item = TypeVar("Item")
_FEW_WORDS = 30  # a scale, in a few spellings, with the ways of not answering
EXACT = 2**53  # up to here a float holds every whole number


@dataclass(frozen=True)
class Strays:
    """The cells that keep a column from being numeric."""

    rows: list[int]  # the first few, from 0
    count: int
    numbers: int  # how many of the other cells are numbers
    few: bool  # so few that the column must be meant as numbers


@dataclass(frozen=True)
class Limits:
    """The cells of a column that give only a limit, such as `<1.34`."""

    rows: list[int]
    limits: list[float]
    below: list[bool]


@dataclass(frozen=True)
class Source:
    """A typed table. Its numeric columns are one matrix, so that a wide table costs no more than a tall one."""

    name: str  # for messages; it has no folder
    columns: pl.Series  # every name, in order
    numbers: Floats  # n × the columns that are in neither `others` nor `excluded`, NaN for a gap
    # The Series are nameless, so that Polars takes no name for a pattern.
    others: dict[str, pl.Series]  # text, dates, and whatever must stay as it was written
    sha256: str = ""
    labels_sha256: str | None = None  # of input.labels_file
    notices: tuple[Notice, ...] = ()
    layout: dict[str, str | int] = field(default_factory=dict)  # the spec keys that were detected
    strays: dict[str, Strays] = field(default_factory=dict)
    row_names: str | None = None  # a first column that came with no name, or a frame's index
    joined: tuple[str, ...] = ()  # columns from input.labels_file
    bare: bool = False  # an array: every column is a measurement
    lines: Indices | None = None  # where each row is in the file, for errors alone
    excluded: dict[str, int] = field(default_factory=dict)  # columns of which only the number of gaps is left
    truths: tuple[str, ...] = ()  # numeric columns that came as true and false
    dressed: tuple[str, ...] = ()  # those that came with units or flags, or as text in a typed table
    limits: dict[str, Limits] = field(default_factory=dict)
    orders: dict[str, list[str]] = field(default_factory=dict)  # the levels of ordered categoricals
    exact: dict[str, pl.Series] = field(default_factory=dict)  # numeric columns with integers that a float rounds
    given: dict[str, pl.Series] = field(default_factory=dict)  # a typed table's id column, if reading changed it
    index: tuple[Level, ...] = ()  # a pandas index as it came
    index_columns: tuple[str, ...] = ()  # the columns that hold its levels, if it has several

    @cached_property
    def height(self) -> int:
        """The number of rows."""
        return len(self.numbers)

    @cached_property
    def numeric(self) -> dict[str, int]:
        """The place in `numbers` of each numeric column."""
        names = (name for name in self.columns.to_list() if name not in self.others and name not in self.excluded)
        return {name: at for at, name in enumerate(names)}

    def column(self, name: str) -> pl.Series:
        """One column, with null for a gap. Whole numbers are integers."""
        if name in self.others:
            return self.others[name]
        if name in self.exact:
            return self.exact[name]
        return narrowed(pl.Series(np.ascontiguousarray(self.numbers[:, self.numeric[name]]), nan_to_null=True))

    def words(self, name: str) -> list[str]:
        """The distinct values of a column of text, or none if they are many."""
        if name not in self._words:
            column = self.others[name]
            is_few = column.dtype == pl.String and column.head(1000).n_unique() <= _FEW_WORDS
            self._words[name] = column.unique().drop_nulls().to_list() if is_few else []
        return self._words[name]

    @cached_property
    def _words(self) -> dict[str, list[str]]:
        return {}

    def text(self, name: str) -> pl.Series:
        """One column as text: 1, not 1.0; and true, if it came so."""
        column = narrowed(self.column(name))
        text = as_string(column.cast(pl.Boolean) if name in self.truths and name in self.numeric else column)
        return text.str.replace(r"(?: 00:00:00)?\.0+$", "") if column.dtype == pl.Datetime else text

    def without(self, names: Iterable[str]) -> Self:
        """The table with nothing left of these columns but their names, and how many gaps they had."""
        gone = [name for name in names if name in self.others or name in self.numeric]
        if not gone:
            return self
        by_name = ("others", "strays", "limits", "orders", "exact", "given")
        kept: dict[str, Any] = {key: _less(getattr(self, key), gone) for key in by_name}
        return replace(
            self,
            numbers=np.delete(self.numbers, [self.numeric[name] for name in gone if name in self.numeric], axis=1),
            excluded=self.excluded | {name: self.column(name).null_count() for name in gone},
            index=tuple(level for level in self.index if level[0] not in gone),
            **kept,
        )

    def with_gaps(self, codes: Mapping[str, Sequence[float]]) -> Self:
        """The table with these values of these numeric columns made gaps."""
        numbers, exact = self.numbers.copy(), dict(self.exact)
        for name, values in codes.items():
            gaps = np.isin(numbers[:, self.numeric[name]], values)
            numbers[gaps, self.numeric[name]] = np.nan
            if name in exact:
                exact[name] = exact[name].set(pl.Series(gaps), None)
        return replace(self, numbers=numbers, exact=exact)

    def with_numbers(self, columns: Mapping[str, Floats]) -> Self:
        """The table with these numbers in place of what the columns held."""
        if not columns:
            return self
        places = replace(self, others=_less(self.others, columns)).numeric
        numbers = np.empty((self.height, len(places)))
        numbers[:, [places[name] for name in self.numeric]] = self.numbers
        for name, values in columns.items():
            numbers[:, places[name]] = values
        return replace(self, numbers=numbers, others=_less(self.others, columns), strays=_less(self.strays, columns))


def _less(columns: dict[str, Item], names: Iterable[str]) -> dict[str, Item]:
    gone = {*names}
    return {name: item for name, item in columns.items() if name not in gone}


def as_string(column: pl.Series) -> pl.Series:
    """Any column as text."""
    return column.dt.to_string("iso") if column.dtype == pl.Duration else column.cast(pl.String)


def narrowed(column: pl.Series) -> pl.Series:
    """The column as integers, if it holds floats that are all whole and exact."""
    if column.dtype.is_float():
        values = column.drop_nulls().to_numpy()
        if len(values) and (values == np.rint(values)).all() and np.abs(values).max() <= EXACT:
            return column.cast(pl.Int64)
    return column


def matrix_of(columns: list[pl.Series], height: int) -> Floats:
    """Columns of floats as a new float64 matrix in row order, NaN for null."""
    if not columns:
        return np.empty((height, 0))
    return np.require(pl.DataFrame(columns).to_numpy(order="c", writable=True), np.float64, ["C", "W"])

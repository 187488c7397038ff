"""A table whose shape is settled, but whose text is not yet typed."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices
from screeline.errors import InputError
from screeline.inputs.dataset import Level
from screeline.inputs.limits import check_shape
from screeline.inputs.names import is_unnamed, listed, names_id, positions
from screeline.inputs.text.numbers import Kind, parse
from screeline.schemas.notice import Notice


@dataclass(frozen=True)
class Cells:
    """Each column is in one of three places. Text is one long Series, so that one call parses any number of columns."""

    name: str
    names: list[str]  # as written: some may be empty or repeated
    text: pl.Series  # the columns `text_at`, one after another
    text_at: list[int]
    numbers: Floats  # n × the columns that are in neither `text_at` nor `typed`
    typed: dict[int, pl.Series] = field(default_factory=dict)  # dates and ids that came with a type
    notices: tuple[Notice, ...] = ()
    layout: dict[str, str | int] = field(default_factory=dict)
    lines: Indices | None = None
    indexed: int = 0  # the first columns, from an index: one that names the rows, then any levels that it joins
    factors: tuple[int, ...] = ()  # columns that came as categories, though they may read as numbers
    bare: bool = False  # an array, which is transposed as it is read
    sha256: str = ""
    orders: dict[str, list[str]] = field(default_factory=dict)  # the levels of ordered categoricals, by name
    exact: dict[int, pl.Series] = field(default_factory=dict)  # numbers with integers that a float rounds
    given: list[pl.Series] = field(default_factory=list)  # every column of a typed table, as it came
    index: tuple[Level, ...] = ()

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(self.numbers)

    def text_column(self, index: int) -> pl.Series:
        """The column `text_at[index]`."""
        return self.text.slice(index * self.height, self.height)

    def rows(self, kept: Indices) -> "Cells":
        """Only these rows."""
        starts = np.arange(len(self.text_at)) * self.height
        return replace(
            self,
            text=self.text.gather(np.add.outer(starts, kept).ravel()),
            numbers=self.numbers[kept],
            typed={at: column.gather(kept) for at, column in self.typed.items()},
            lines=None if self.lines is None else self.lines[kept],
        )

    def noting(self, code: str, message: str) -> "Cells":
        """These cells with one more notice."""
        return replace(self, notices=(*self.notices, Notice(code, message)))


def stacked(columns: list[pl.Series]) -> pl.Series:
    """Text columns, one after another."""
    return pl.concat(columns, rechunk=False) if columns else pl.Series(dtype=pl.String)


def turned(text: pl.Series, runs: int) -> pl.Series:
    """Cells that are held in `runs` equal runs, such as rows, held the other way."""
    return text.rechunk().gather(np.arange(len(text), dtype=np.uint32).reshape(runs, -1).T.ravel())


def transposed(cells: Cells, id_name: str | None) -> Cells:
    """Swap the rows and columns of a table that is all text. The header gives the ids, and a first column the names."""
    check_shape(cells.name, len(cells.names), cells.height)
    kinds = parse(cells.text).kinds.reshape(-1, cells.height)
    wordy = (kinds == Kind.TEXT).any(axis=1) & ((kinds > Kind.TEXT).sum(axis=1) <= (kinds == Kind.TEXT).sum(axis=1) / 9)
    first = cells.names[0]
    wordy[0] |= bool(cells.indexed) or is_unnamed(first) or names_id(first) or first == id_name
    wordy[0] |= (kinds[0] == Kind.TEXT).mean() > 0.5
    kept = np.flatnonzero(~wordy)
    if not kept.size:
        raise InputError(f"{cells.name} has no numeric column to transpose. Check input.separator and input.transpose.")
    if notes := [cells.names[at] for at in np.flatnonzero(wordy) if at]:
        cells = cells.noting("text_not_transposed", f"Columns of text were left out in transposing: {listed(notes)}.")
    names = cells.text_column(0).fill_null("").str.strip_chars().to_list() if wordy[0] else positions(cells.height)
    text = cells.text.rechunk().gather(np.add.outer(np.arange(cells.height), kept * cells.height).ravel())
    has_ids = cells.layout.get("header") != 0
    if has_ids:
        text = stacked([pl.Series([cells.names[at] for at in kept], dtype=pl.String), text])
        names = [id_name if id_name and id_name in (first, "id") and id_name not in names else "", *names]
        names[0] = names[0] or ("" if "id" in names else "id")
    return replace(
        cells,
        names=names,
        text=text,
        text_at=list(range(len(names))),
        numbers=np.empty((len(kept), 0)),
        lines=None,
        indexed=int(has_ids),
        orders={},
        given=[],
        index=(),
        factors=(),
    )

"""A table that has been read and typed, and its copy in a stored run."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices
from screeline.errors import StoreError
from screeline.inputs.dataset import assembled
from screeline.schemas.notice import Notice

_METADATA_KEY = "screeline.source"


@dataclass(frozen=True)
class Strays:
    """The cells that keep a column from being numeric."""

    rows: list[int]  # the first few, from 0
    count: int
    numbers: int  # how many of the other cells are numbers
    few: bool  # so few that the column must be meant as numbers


@dataclass(frozen=True)
class Source:
    """A typed table. Its numeric columns are one matrix, so that a wide table costs no more than a tall one."""

    name: str  # for messages; it has no folder
    columns: pl.Series  # every name, in order
    numbers: Floats  # n × the columns that are not in `others`, NaN for a gap
    others: dict[str, pl.Series]  # text, dates, and whatever must stay as it was written
    sha256: str = ""
    labels_sha256: str | None = None  # of input.labels_file
    notices: tuple[Notice, ...] = ()
    layout: dict[str, str | bool] = field(default_factory=dict)  # the spec keys that were detected
    strays: dict[str, Strays] = field(default_factory=dict)
    row_names: str | None = None  # a first column that came with no name, or a frame's index
    joined: tuple[str, ...] = ()  # columns from input.labels_file
    bare: bool = False  # an array: every column is a measurement
    lines: Indices | None = None  # where each row is in the file, for errors alone

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(self.numbers)

    @cached_property
    def numeric(self) -> dict[str, int]:
        """The place in `numbers` of each numeric column."""
        return {name: at for at, name in enumerate(name for name in self.columns if name not in self.others)}

    def column(self, name: str) -> pl.Series:
        """One column, with null for a gap. Whole numbers are integers."""
        if name in self.others:
            return self.others[name]
        return narrowed(pl.Series(name, np.ascontiguousarray(self.numbers[:, self.numeric[name]]), nan_to_null=True))

    def text(self, name: str) -> pl.Series:
        """One column as text: 1, not 1.0."""
        column = narrowed(self.column(name))
        text = column.cast(pl.String)
        return text.str.replace(r"(?: 00:00:00)?\.0+$", "") if column.dtype == pl.Datetime else text


def narrowed(column: pl.Series) -> pl.Series:
    """The column as integers, if it holds floats that are all whole and exact."""
    if column.dtype.is_float():
        values = column.drop_nulls().to_numpy()
        if len(values) and (values == np.rint(values)).all() and np.abs(values).max() <= 2**53:
            return column.cast(pl.Int64)
    return column


def keep(source: Source, path: Path) -> None:
    """Write the table as one Parquet file, with all else that `validate` needs in its metadata."""
    plain = ("name", "sha256", "labels_sha256", "layout", "row_names", "joined", "bare")
    facts = {key: getattr(source, key) for key in plain} | {
        "others": list(source.others),
        "notices": [asdict(notice) for notice in source.notices],
        "strays": {name: asdict(strays) for name, strays in source.strays.items()},
    }
    table = assembled(source.columns, pl.Series(list(source.numeric), dtype=pl.String), source.numbers, source.others)
    with Path(path).open("wb") as file:
        table.write_parquet(file, compression="lz4", statistics=False, metadata={_METADATA_KEY: json.dumps(facts)})


def restore(path: Path) -> Source:
    """Read back what `keep` wrote."""
    try:
        content = Path(path).read_bytes()
        facts = json.loads(pl.read_parquet_metadata(content)[_METADATA_KEY])
        table = pl.read_parquet(content)
    except (OSError, KeyError, pl.exceptions.PolarsError) as error:
        raise StoreError(f"{path}: the run's copy of its input cannot be read: {error}") from None
    columns = {column.name: column for column in table.get_columns()}
    others = {name: columns.pop(name) for name in facts.pop("others")}
    return Source(
        columns=pl.Series(table.columns),
        numbers=matrix_of(list(columns.values()), table.height),
        others=others,
        notices=tuple(Notice(**notice) for notice in facts.pop("notices")),
        strays={name: Strays(**strays) for name, strays in facts.pop("strays").items()},
        joined=tuple(facts.pop("joined")),
        **facts,
    )


def matrix_of(columns: list[pl.Series], height: int) -> Floats:
    """Numeric columns as a new float64 matrix in row order, NaN for null."""
    if not columns:
        return np.empty((height, 0))
    floats = [column if column.dtype == pl.Float64 else column.cast(pl.Float64) for column in columns]
    return np.require(pl.DataFrame(floats).to_numpy(order="c", writable=True), np.float64, ["C", "W"])

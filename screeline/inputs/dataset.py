"""What reading and validating hand on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Mask
from screeline.schemas.notice import Notice

Role = Literal["feature", "id", "label", "dropped"]
Level = tuple[str | None, pl.Series]  # of a pandas index: its name, if it has one, and its values


@dataclass(frozen=True)
class Censored:
    """Gaps whose values are known to lie within limits, as that of `<1.34` is."""

    rows: Indices
    columns: Indices  # among the numeric features
    lowest: Floats  # in the user's units; one of the two may be infinite
    highest: Floats

    def among(self, kept: Mask) -> Self:
        """Those in the kept rows, which are numbered anew."""
        cells = kept[self.rows]
        rows = (np.cumsum(kept) - 1)[self.rows[cells]]
        return type(self)(rows, self.columns[cells], self.lowest[cells], self.highest[cells])


@dataclass(frozen=True)
class Dataset:
    """A validated table whose columns have roles. Everything per row covers all n rows, included or not."""

    columns: pl.DataFrame  # feature, role, reason, n_missing: one row for each input column, in order
    ids: pl.Series  # unique text
    id_column: str | None  # None when the ids are positions
    included: Mask  # False for a row with no observed feature
    numeric: pl.Series  # the names of the p numeric features
    values: Floats  # n × p in the user's units, NaN for a gap; n × n for a dissimilarity matrix
    categorical: dict[str, pl.Series]  # text features, null for a gap
    labels: dict[str, pl.Series]  # as text, null for a gap
    others: dict[str, pl.Series]  # every column that is neither a feature nor excluded, as it was read
    notices: tuple[Notice, ...]
    dissimilarity: bool = False  # `values` is a dissimilarity matrix, whether that was asked for or detected
    # Dotted spec keys that were settled from the table. A run stores them in its spec, to read new rows the same way.
    detected: Mapping[str, Any] = field(default_factory=dict)
    # For a feature that the input holds as words or truths: each of its values there, with its score.
    scales: Mapping[str, Sequence[tuple[str | bool, float]]] = field(default_factory=dict)
    converted: frozenset[str] = frozenset()  # other features that it does not hold as plain numbers: 0:34:25, $5, <1.3
    censored: Censored | None = None
    exact: dict[str, pl.Series] = field(default_factory=dict)  # the features whose integers are too large for `values`
    given_ids: pl.Series | None = None  # the id column with the name, type and values that it came with
    index: tuple[Level, ...] = ()  # of a pandas frame; empty for 0, 1, 2, ...


def completed(dataset: Dataset, values: Floats, categorical: dict[str, pl.Series]) -> pl.DataFrame:
    """The input's columns in their order, with the features taken from `values` (n × p) and `categorical`."""
    places = {name: at for at, name in enumerate(dataset.numeric)} if dataset.exact else {}
    exact = {name: _with_fills(column, values[:, places[name]]) for name, column in dataset.exact.items()}
    ids = {} if dataset.given_ids is None else {dataset.given_ids.name: dataset.given_ids}
    return assembled(dataset.columns["feature"], dataset.numeric, values, dataset.others | ids | categorical | exact)


def assembled(
    order: Iterable[str], numeric: Iterable[str], values: Floats, others: dict[str, pl.Series]
) -> pl.DataFrame:
    """One frame from a matrix and the columns that are held beside it, which come first. NaN becomes null."""
    columns = {name: column.alias(name) for name, column in others.items()}
    for name, column in zip(numeric, values.T, strict=True):
        if name not in columns:
            columns[name] = pl.Series(name, np.ascontiguousarray(column), nan_to_null=True)
    return pl.DataFrame([columns[name] for name in order if name in columns])


def _with_fills(integers: pl.Series, values: Floats) -> pl.Series:
    """The integers, with the nearest that their type holds to each value that fills a gap."""
    least, most = pl.select(least=integers.dtype.min(), most=integers.dtype.max()).row(0)  # type: ignore[attr-defined]
    fills = np.rint(values).clip(float(least), np.nextafter(float(most), 0))
    return integers.zip_with(integers.is_not_null(), pl.Series(fills, nan_to_null=True).cast(integers.dtype))

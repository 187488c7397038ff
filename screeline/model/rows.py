"""Rows in the user's units: what the model is fitted on, and what it meets."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices
from screeline.inputs.dataset import Censored, Dataset, completed


@dataclass(frozen=True)
class Rows:
    """The features of some rows."""

    ids: pl.Series
    values: Floats  # the numeric features, in the transform's order; NaN for a gap
    texts: dict[str, pl.Series]
    censored: Censored | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """The rows that have any feature."""
        keep = dataset.included
        texts = {name: column.filter(keep) for name, column in dataset.categorical.items()}
        values = dataset.values if keep.all() else dataset.values[keep]
        return cls(dataset.ids.filter(keep), values, texts, dataset.censored and dataset.censored.among(keep))


def gaps_by_row(dataset: Dataset) -> Indices:
    """How many features each row lacks."""
    texts = (column.is_null().to_numpy() for column in dataset.categorical.values())
    return sum(texts, np.count_nonzero(np.isnan(dataset.values), axis=1))


def positions(names: pl.Series, among: pl.Series) -> Indices:
    """Where each name stands in a series of distinct names; −1 where it does not."""
    index = among.to_frame("name").with_row_index("place")
    found = names.to_frame("name").join(index, "name", "left", maintain_order="left")["place"]
    return found.cast(pl.Int64).fill_null(-1).to_numpy()


def with_fills(dataset: Dataset, imputed_cells: pl.LazyFrame) -> pl.DataFrame:
    """The input with the cells of `imputed_cells`, which are in row order, in its gaps."""
    cells = imputed_cells.select("feature", "value", "category").collect()
    values, texts = dataset.values, {}
    if len(fills := cells["value"].drop_nulls()):
        values = values.copy()
        values[np.isnan(values) & dataset.included[:, None]] = fills.to_numpy()
    for name, column in dataset.categorical.items():
        gaps = np.flatnonzero(column.is_null().to_numpy() & dataset.included)
        texts[name] = column.clone().scatter(gaps, cells.filter(feature=name)["category"])
    return completed(dataset, values, texts)

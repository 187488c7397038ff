"""What reading and validating hand on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Mask
from screeline.schemas.notice import Notice

Role = Literal["feature", "id", "label", "dropped"]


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
    others: dict[str, pl.Series]  # every column that is not a feature, as it was read
    notices: tuple[Notice, ...]
    dissimilarity: bool = False  # `values` is a dissimilarity matrix, whether that was asked for or detected
    # Dotted spec keys that were settled from the table. A run stores them in its spec, to read new rows the same way.
    detected: Mapping[str, Any] = field(default_factory=dict)


def completed(dataset: Dataset, values: Floats, categorical: dict[str, pl.Series]) -> pl.DataFrame:
    """The input's columns in their order, with the features taken from `values` (n × p) and `categorical`."""
    return assembled(dataset.columns["feature"], dataset.numeric, values, dataset.others | categorical)


def assembled(order: pl.Series, numeric: pl.Series, values: Floats, others: dict[str, pl.Series]) -> pl.DataFrame:
    """One frame from a matrix and the columns that are held beside it. NaN becomes null."""
    columns = {name: column.alias(name) for name, column in others.items()}
    for name, column in zip(numeric, values.T, strict=True):
        columns[name] = pl.Series(name, np.ascontiguousarray(column), nan_to_null=True)
    return pl.DataFrame([columns[name] for name in order])

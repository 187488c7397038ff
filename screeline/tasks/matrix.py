"""The arrays that pass from stage to stage. Rows are the included rows of the input, in order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Labels, Redraw


@dataclass(frozen=True)
class Encoding:
    """How the user's columns become the q fitted columns: numeric features first, then categories as 0/1."""

    features: pl.Series  # the name of each fitted column
    sources: pl.Series  # the input column that it comes from
    categories: pl.Series  # the category that it indicates; null for a numeric feature
    logged: np.typing.NDArray[np.bool_]
    center: Floats
    scale: Floats

    @cached_property
    def groups(self) -> Indices:
        """For each fitted column, the number of its input column. The indicators of one text column share one."""
        return self.sources.rle_id().to_numpy().astype(np.int64)

    @cached_property
    def numeric_features(self) -> list[str]:
        """The input's numeric features, in order."""
        return self.sources.filter(self.categories.is_null()).to_list()

    @cached_property
    def text_features(self) -> list[str]:
        """The input's text features, in order."""
        return self.sources.filter(self.categories.is_not_null()).unique(maintain_order=True).to_list()

    def to_user_units(self, scaled: Floats, columns: Indices | slice = slice(None)) -> Floats:
        """Undo scaling and the log. The last axis of `scaled` runs over `columns`."""
        values: Floats = scaled * self.scale[columns] + self.center[columns]
        return np.expm1(values, out=values, where=self.logged[columns])


@dataclass(frozen=True)
class Matrix:
    """The table as it is fitted."""

    values: Floats  # n × q, scaled, NaN for a gap
    ids: pl.Series
    encoding: Encoding
    lowest: Floats  # each fitted column's least observed value, in the user's units
    highest: Floats
    dissimilarity: bool = False  # values is then n × n, as given, and the encoding has no columns


@dataclass(frozen=True)
class Filled:
    """The matrix with its gaps filled."""

    matrix: Matrix
    values: Floats  # n × q, scaled; the matrix's own array when it has no gaps
    redraw: Redraw | None  # None when there are no gaps


@dataclass(frozen=True)
class Clustering:
    """One partition of the rows, with what is needed to find it again on other rows."""

    method: str  # kmeans, or a linkage
    k: int
    labels: Labels  # from 0 to k − 1
    metric: str = "euclidean"  # or a hierarchy.metric, or precomputed
    components: int | None = None  # it was fitted on this many scores, not on the features
    height: float | None = None  # of the cut, for a tree
    best_starts: int | None = None  # starts that reached the lowest WCSS, for K-means
    approximate: bool = False  # found with a sample or summary of the rows
    numbers: Labels | None = None  # what users call each label, where matching has changed it from label + 1

    @property
    def cluster_numbers(self) -> Labels:
        """The number that tables give to each label."""
        return np.arange(1, self.k + 1, dtype=np.int32) if self.numbers is None else self.numbers

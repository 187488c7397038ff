"""The rows as clustering sees them: by their coordinates, or only by their dissimilarities."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import polars as pl

from screeline.core.arrays import Array, Floats, Indices, Labels, Mask
from screeline.core.kmeans import distinct_rows
from screeline.core.metrics.distance import ANGULAR, directions
from screeline.core.metrics.indices import cluster_means, cluster_spreads, indices, medoids, offsets_of
from screeline.core.pca.decomposition import Source
from screeline.core.recommendation.classical import classical_scaling
from screeline.core.recommendation.isolated import isolated_rows
from screeline.core.recommendation.landscape import Cells
from screeline.core.recommendation.policy import POLICY
from screeline.core.recommendation.refits import subset_size
from screeline.core.recommendation.repeats import uniform_noise
from screeline.core.recommendation.view import skewed_logs
from screeline.core.runtime.seeds import generator
from screeline.model.components import Components, Projection
from screeline.model.imputer import Filled

Value = TypeVar("Value")

_EXACT_WORK = 3e10  # rows × rows × columns
_SCALED_ROWS = 1_000  # of a dissimilarity matrix, whose eigenvectors cost the cube


@dataclass(frozen=True)
class Space:
    """Where a method measures the distance between rows."""

    metric: str = "euclidean"  # or a hierarchy.metric
    components: int | None = None  # on this many scores, not on the features


@dataclass(frozen=True)
class Points(ABC):
    """Everything that depends on which of the two kinds the rows are."""

    _made: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Something about these rows that several methods need, made for the first of them."""
        if key not in self._made:
            self._made[key] = make()
        made: Value = self._made[key]
        return made

    @property
    @abstractmethod
    def ids(self) -> pl.Series:
        """Of the rows, in order."""

    @abstractmethod
    def values(self, space: Space, rows: Indices | None = None) -> Floats:
        """The rows, or some of them, as the functions of the core take them along with `metric(space)`."""

    @abstractmethod
    def metric(self, space: Space) -> str:
        """The core's name for the distance."""

    @property
    @abstractmethod
    def source(self) -> Source:
        """What resampling draws from."""

    @property
    @abstractmethod
    def outliers(self) -> Mask | None:
        """Which rows lie far from the components, if there are any."""

    @abstractmethod
    def distinct(self, space: Space, most: int) -> int:
        """How many rows a rule for new rows could tell apart, counted no further than `most`."""

    @abstractmethod
    def indices(self, space: Space, labelings: Sequence[Labels], ks: Sequence[int]) -> Floats:
        """WCSS, Calinski–Harabasz and Davies–Bouldin for each labeling (3 × L); NaN where one is undefined."""

    @abstractmethod
    def typical_rows(self, labelings: Sequence[Labels], ks: Sequence[int]) -> tuple[Indices, Floats]:
        """The few rows nearest the middle of each cluster of each labeling, and how near."""

    @property
    @abstractmethod
    def all_pairs_are_cheap(self) -> bool:
        """Whether the width of the table allows comparing every pair of rows."""

    @abstractmethod
    def rows_to_judge(self, wanted: int, asked: bool) -> int:
        """How many rows the tests of clusters can take."""

    @abstractmethod
    def refit_rows(self, judged: int, most: int) -> int:
        """How many of the rows that are judged each refit takes."""

    @abstractmethod
    def misleading(self, rows: Indices) -> Mask:
        """Which of these rows would mislead the tests of clusters."""

    @abstractmethod
    def observed(self, rows: Indices) -> Floats:
        """What tells these rows apart, in the user's units, with NaN for a gap."""

    @abstractmethod
    def cells(self, rows: Indices, keys: Array, seed: int) -> Cells:
        """Some rows, not all alike, as the tests of clusters take them. Each has a random key."""

    @property
    @abstractmethod
    def sources(self) -> Sequence[str]:
        """The input column behind each column of its cells; none if those are not the user's."""


@dataclass(frozen=True)
class Coordinates(Points):
    """Rows with features, filled and, where the model has components, projected."""

    filled: Filled
    components: Components | None = None
    projection: Projection | None = None

    @property
    def ids(self) -> pl.Series:
        return self.filled.matrix.ids

    def values(self, space: Space, rows: Indices | None = None) -> Floats:
        x = self.filled.values
        if space.components and self.projection:
            x = np.ascontiguousarray(self.projection.scores[:, : space.components])
        return x if rows is None or len(rows) == len(x) else x[rows]

    def metric(self, space: Space) -> str:
        return space.metric

    @property
    def source(self) -> Source:
        return Source(self.filled.values, self.filled.redraw)

    @property
    def outliers(self) -> Mask | None:
        return self.projection.outliers if self.projection else None

    def distinct(self, space: Space, most: int) -> int:
        x = self.values(space)
        return distinct_rows(directions(x, space.metric) if space.metric in ANGULAR else x, most)

    def indices(self, space: Space, labelings: Sequence[Labels], ks: Sequence[int]) -> Floats:
        x = self.values(space)
        means = cluster_means(x, labelings, offsets_of(ks))
        return indices(means, cluster_spreads(x, labelings, means))

    def typical_rows(self, labelings: Sequence[Labels], ks: Sequence[int]) -> tuple[Indices, Floats]:
        x = self.filled.values
        spreads = cluster_spreads(x, labelings, cluster_means(x, labelings, offsets_of(ks)))
        return spreads.nearest_rows, spreads.nearest_distances

    @property
    def all_pairs_are_cheap(self) -> bool:
        return len(self.ids) * self.filled.values.size <= _EXACT_WORK

    def rows_to_judge(self, wanted: int, asked: bool) -> int:
        return wanted

    def refit_rows(self, judged: int, most: int) -> int:
        return subset_size(judged, self.filled.values.shape[1], most)

    def misleading(self, rows: Indices) -> Mask:
        """Isolated rows; and those with one observed cell, whose fills pile up between the clusters."""
        gaps = np.isnan(self.filled.matrix.values[rows]).sum(axis=1)
        vague = (gaps > 0) & (gaps == self.filled.values.shape[1] - 1)
        x = self.filled.values[rows]
        return np.asarray(isolated_rows(skewed_logs(x).of(x)) | (vague & (vague.mean() < 0.5)))

    def observed(self, rows: Indices) -> Floats:
        matrix = self.filled.matrix
        return matrix.transform.to_user_units(matrix.values[rows])

    def cells(self, rows: Indices, keys: Array, seed: int) -> Cells:
        matrix, x = self.filled.matrix, self.filled.values[rows]
        drawn = self.source.draw(generator(seed, "view"), rows) if self.filled.redraw else x
        return Cells(x, matrix.values[rows], drawn, matrix.transform.groups, uniform_noise(keys, x.shape[1]))

    @property
    def sources(self) -> Sequence[str]:
        return self.filled.matrix.transform.sources.to_list()


@dataclass(frozen=True)
class Dissimilarities(Points):
    """Items that are known only by how much each differs from each other."""

    items: pl.Series
    matrix: Floats  # n × n

    @property
    def ids(self) -> pl.Series:
        return self.items

    def values(self, space: Space, rows: Indices | None = None) -> Floats:
        return self.matrix if rows is None or len(rows) == len(self.matrix) else self.matrix[np.ix_(rows, rows)]

    def metric(self, space: Space) -> str:
        return "precomputed"

    @property
    def source(self) -> Source:
        return Source(self.matrix)

    @property
    def outliers(self) -> Mask | None:
        return None

    def distinct(self, space: Space, most: int) -> int:
        return min(len(self.matrix), most)

    def indices(self, space: Space, labelings: Sequence[Labels], ks: Sequence[int]) -> Floats:
        return np.full((3, len(ks)), np.nan)

    def typical_rows(self, labelings: Sequence[Labels], ks: Sequence[int]) -> tuple[Indices, Floats]:
        return medoids(self.matrix, labelings)

    @property
    def all_pairs_are_cheap(self) -> bool:
        return True

    def rows_to_judge(self, wanted: int, asked: bool) -> int:
        return wanted if asked else _SCALED_ROWS

    def refit_rows(self, judged: int, most: int) -> int:
        return subset_size(judged, 1, most)

    def misleading(self, rows: Indices) -> Mask:
        return isolated_rows(self.values(Space(), rows), given=True)

    def observed(self, rows: Indices) -> Floats:
        return self.matrix[rows]

    def cells(self, rows: Indices, keys: Array, seed: int) -> Cells:
        x = classical_scaling(self.values(Space(), rows), POLICY.coordinates)
        return Cells(x, x, x, np.arange(x.shape[1]), uniform_noise(keys, x.shape[1]))

    @property
    def sources(self) -> Sequence[str]:
        return ()

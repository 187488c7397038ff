"""The ways in which a clusterer meets rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Array, Floats, Labels
from screeline.core.kmeans import nearest
from screeline.core.metrics.distance import ANGULAR, directions, nearest_rows, undefined_rows
from screeline.core.runtime.seeds import generator
from screeline.core.tree.summary import Summary, summarise
from screeline.errors import InputError
from screeline.model.parameters import parameter_tables
from screeline.model.points import Points, Space
from screeline.schemas.tables.base import Tables


class Rule(Protocol):
    """Plain data that gives any row a label."""

    @property
    def description(self) -> str:
        """What a new row is given, for people."""

    def assign(self, points: Points) -> Labels:
        """Each row's label, from 0."""

    def parameters(self) -> Mapping[str, ArrayLike]:
        """The arrays to store, each of at most two axes."""


@dataclass(frozen=True)
class NearestCentroid:
    """A row goes with the centroid that is nearest."""

    centroids: Floats  # K × the columns of the space
    space: Space
    description: ClassVar[str] = "its nearest centroid"

    def assign(self, points: Points) -> Labels:
        return nearest(points.values(self.space), self.centroids)[0]

    def parameters(self) -> Mapping[str, ArrayLike]:
        return {"centroids": self.centroids}


@dataclass(frozen=True, eq=False)
class Landmarks:
    """What rows are placed by: the fitted rows, or the centres that stand in for a large table."""

    values: Floats
    space: Space
    are_centres: bool = False

    @classmethod
    def of_rows(cls, points: Points, space: Space) -> Self:
        """The rows themselves. Each is its own nearest, which saves the search."""
        landmarks = cls(_measurable(points, space), space)
        points.once(landmarks, lambda: np.arange(len(points.ids)))
        return landmarks

    @classmethod
    def of_summary(cls, points: Points, space: Space, count: int, seed: int) -> tuple[Self, Summary]:
        """Up to `count` centres, with the mean and the weight of each one's rows."""
        summary = summarise(_euclidean(points, space), count, generator(seed, "centres"))
        landmarks = cls(summary.centres, space, are_centres=True)
        points.once(landmarks, lambda: summary.labels)
        return landmarks, summary

    def nearest(self, points: Points) -> Array:
        """Each row's landmark."""

        def search() -> Array:
            if self.are_centres:
                return nearest(_euclidean(points, self.space), self.values)[0]
            return nearest_rows(_measurable(points, self.space), self.values, self.space.metric)

        return points.once(self, search)

    def tables(self) -> Tables:
        """Centres are stored once, for all the clusterings that go by them. Rows are in the run already."""
        return parameter_tables(
            {(summary_part(self.space), None): {"centres": self.values}} if self.are_centres else {}
        )


@dataclass(frozen=True)
class NearestLandmark:
    """A row goes with the landmark that is nearest."""

    landmarks: Landmarks
    labels: Array  # of the landmarks

    @property
    def description(self) -> str:
        return f"the cluster of the nearest {'centre' if self.landmarks.are_centres else 'fitted row'}"

    def assign(self, points: Points) -> Labels:
        return self.labels.astype(np.int32)[self.landmarks.nearest(points)]

    def parameters(self) -> Mapping[str, ArrayLike]:
        return {"labels": self.labels} if self.landmarks.are_centres else {}


def summary_part(space: Space) -> str:
    """The name under which `model_parameters` holds the centres in a space."""
    return f"{space.metric} summary" + (f" of {space.components} components" if space.components else "")


def _measurable(points: Points, space: Space) -> Floats:
    x, metric = points.values(space), points.metric(space)
    if metric in ANGULAR and len(flat := undefined_rows(x, metric)):
        rows = ", ".join(points.ids.gather(flat[:5])) + (f" and {len(flat) - 5:,} more" if len(flat) > 5 else "")
        raise InputError(
            f"Row {rows}: its values, as fitted, are all {'equal' if metric == 'correlation' else 'zero'}, so its "
            f"{metric} distance is undefined. Remove the row, or change hierarchy.metric."
        )
    return x


def _euclidean(points: Points, space: Space) -> Floats:
    """The rows, placed so that those that are near by the space's metric are near by Euclid's."""
    x = _measurable(points, space)
    return directions(x, space.metric) if space.metric in ANGULAR else x

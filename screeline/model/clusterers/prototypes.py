"""A rule in the user's own units, which means the same whatever scaling a later run fits."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.kmeans.balanced import Balanced, handicapped_nearest
from screeline.core.runtime.seeds import generator, sample
from screeline.core.taming import UNLIMITED, FixedScale, taming
from screeline.model.points import Coordinates, Points
from screeline.model.transform import Transform

_CELLS_TO_TAME = 2_000_000
_FEWEST_TO_TAME = 1_000


@dataclass(frozen=True)
class NearestPrototype:
    """A row goes with the nearest of a few points: the centroids, or some labelled rows."""

    scale: FixedScale  # from the user's units
    prototypes: Floats  # m × q
    labels: Labels  # m
    handicaps: Floats  # m, added to the squared distances
    has_drifted: bool = False  # whether a series has had to move the prototypes after the rows
    description: ClassVar[str] = "the cluster of the nearest stored centre"

    @classmethod
    def of_centroids(cls, scale: FixedScale, fit: Balanced) -> Self:
        """Each centroid is a cluster."""
        return cls(scale, fit.centroids, np.arange(len(fit.centroids), dtype=np.int32), fit.handicaps)

    @classmethod
    def from_parameters(cls, stored: Mapping[str, Floats]) -> Self:
        """The rule whose `parameters()` these are."""
        arrays = [stored[field.name] for field in fields(FixedScale)]
        scale = FixedScale(arrays[0] > 0, *arrays[1:])
        return cls(
            scale,
            stored["prototypes"],
            stored["labels"].astype(np.int32),
            stored["handicaps"],
            bool(stored["has_drifted"]),
        )

    @property
    def has_centroids(self) -> bool:
        """Whether each cluster has just one prototype."""
        return len(self.labels) == int(self.labels.max()) + 1

    def assign(self, points: Points) -> Labels:
        return self.labels[handicapped_nearest(self.scale(in_user_units(points)), self.prototypes, self.handicaps)]

    def parameters(self) -> Mapping[str, ArrayLike]:
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "scale"}
        return asdict(self.scale) | own

    def take(self, columns: Indices) -> Self:
        """For a run whose fitted columns are these of its own; −1 stands for one that it lacks."""
        prototypes = np.where(columns < 0, 0.0, self.prototypes[:, columns])
        return replace(self, scale=self.scale.take(columns), prototypes=prototypes)


def in_user_units(points: Points) -> Floats:
    """The filled rows. A category is a column of 0 and 1, or of shares where it was filled."""
    assert isinstance(points, Coordinates)
    return points.once(in_user_units, lambda: points.filled.matrix.transform.to_user_units(points.filled.values))


def plain_scale(transform: Transform) -> FixedScale:
    """The scaling that a run fitted."""
    ones = np.ones(len(transform.center))
    return FixedScale(transform.logged, ones, transform.center, transform.scale, UNLIMITED * ones)


def tamed_scale(points: Coordinates) -> FixedScale:
    """The scaling in which segments are cut and clusters are named."""

    def make() -> FixedScale:
        matrix, transform = points.filled.matrix, points.filled.matrix.transform
        most = max(_FEWEST_TO_TAME, _CELLS_TO_TAME // len(transform.center))
        rows = sample(generator(0, "taming"), len(points.ids), most)
        tamed = taming(
            transform.to_user_units(matrix.values[rows]), transform.to_user_units(points.filled.values[rows])
        )
        # A change of category moves two indicators, and should count as much as a change of one flag.
        scale = np.where(transform.categories.is_null().to_numpy(), tamed.scale, np.sqrt(2) * tamed.scale)
        return FixedScale(tamed.logged, tamed.offset, tamed.center, scale, tamed.reach)

    return points.once(tamed_scale, make)

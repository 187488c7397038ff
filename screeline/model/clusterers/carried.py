"""The entry for a clustering that an earlier run of the series published, and that this run has kept."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from screeline.core.arrays import Floats, Labels
from screeline.model.clusterers.base import Clustering, Found, Method
from screeline.model.clusterers.kmeans import KMeans
from screeline.model.clusterers.prototypes import NearestPrototype
from screeline.model.clusterers.rules import Rule
from screeline.model.clusterers.segments import Segments
from screeline.model.points import Points, Space
from screeline.schemas.spec import Spec

if TYPE_CHECKING:
    from screeline.model.stored import StoredRun


class Carried(Method):
    """Every method has one. It is never fitted: `history/carrying.py` makes it from the earlier run."""

    def __init__(self, origin: Method) -> None:
        self.origin = origin
        self.by_distance = origin.by_distance
        self.name = carried_name(origin)
        self.title = f"{origin.title} (carried forward)"

    def ks(self, spec: Spec) -> Sequence[int]:
        return ()

    def space(self, spec: Spec) -> Space:
        return self.origin.space(spec)

    def fit(self, points: Points, ks: Sequence[int], spec: Spec, so_far: Sequence[Clustering]) -> Found:
        return Found()

    def refit(self, x: Floats, ks: Sequence[int], metric: str, seed: int) -> Labels:
        return self.origin.refit(x, ks, metric, seed)

    def rule(self, parameters: Mapping[str, Floats], space: Space, run: StoredRun) -> Rule:
        return NearestPrototype.from_parameters(parameters)


def carried_name(origin: Method) -> str:
    """The name in the tables of what a method found in an earlier run."""
    return f"carried_{origin.name}"


def origin_of(method: Method) -> Method:
    """The method that first found a clustering."""
    return method.origin if isinstance(method, Carried) else method


def has_centroids(method: Method) -> bool:
    """Whether it minimises a sum of squares, so that its clusters can follow a drift by moving their centroids."""
    return isinstance(method, KMeans | Segments)

"""What a method of clustering is, and what it gives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Labels
from screeline.model.clusterers.rules import NearestLandmark, Rule
from screeline.model.parameters import parameter_tables
from screeline.model.points import Points, Space
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Tables

if TYPE_CHECKING:
    from screeline.model.stored import StoredRun


@dataclass(frozen=True)
class Clusterer:
    """What one method has learned at one K."""

    method: str
    k: int
    rule: Rule
    numbers: Labels | None = None  # what users call each label, where that is not label + 1
    height: float | None = None  # of the cut, for a tree
    best_starts: int | None = None  # starts that reached the lowest WCSS, for K-means
    approximate: bool = False  # found with a sample or summary of the rows

    @property
    def key(self) -> tuple[str, int]:
        """What names it in the tables."""
        return self.method, self.k

    @property
    def cluster_numbers(self) -> Labels:
        """The number that tables give to each label."""
        return np.arange(1, self.k + 1, dtype=np.int32) if self.numbers is None else self.numbers


@dataclass(frozen=True, kw_only=True)
class Clustering(Clusterer):
    """A clusterer, and what it makes of the run's own rows."""

    labels: Labels  # from 0 to k − 1
    names: Sequence[str] = ()  # for each label, once they are made

    @property
    def clusters(self) -> Labels:
        """Each row's cluster number."""
        return self.cluster_numbers[self.labels]


@dataclass(frozen=True)
class Found:
    """What a method's fit gives."""

    clusterers: Sequence[Clusterer] = ()
    tables: Tables = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    resolved: Mapping[str, Any] = field(default_factory=dict)  # dotted spec keys that had to give way


class Method(ABC):
    """An entry of the registry. It holds no state, so Dask's workers can be sent it."""

    name: str  # in the tables
    title: str  # for people
    stage = "candidates"  # that runs it: kmeans, hierarchy, or this one for methods that only compete
    on_request = False  # whether a single K in its stage's settings asks for it to be published
    by_distance = True  # whether `refit` needs only the distances between rows, and not their columns
    always_tested = True  # see `is_tested`

    def ks(self, spec: Spec) -> Sequence[int]:
        """The numbers of clusters to try; none if the spec does not call for this method."""
        return spec.kmeans.k if "kmeans" in spec.stages else ()

    def place(self, spec: Spec) -> int:
        """Where it comes among the methods of its stage, if the spec gives them an order."""
        return 0

    def space(self, spec: Spec) -> Space:
        """Where it measures distances."""
        return Space()

    def is_tested(self, spec: Spec) -> bool:
        """Whether its clusterings are refitted in this run even when none of them is the best candidate."""
        return self.always_tested

    @abstractmethod
    def fit(self, points: Points, ks: Sequence[int], spec: Spec, so_far: Sequence[Clustering]) -> Found:
        """A clusterer for each K that it can find. `so_far` is what the methods before it found."""

    @abstractmethod
    def refit(self, x: Floats, ks: Sequence[int], metric: str, seed: int) -> Labels:
        """Labels for a few hundred rows, given in its space, at each K: Ks × rows. It may be rougher than `fit`."""

    def assign(self, clusterer: Clusterer, points: Points) -> Labels:
        """The label of each row, fitted or new."""
        return clusterer.rule.assign(points)

    def tables(self, points: Points, clusterings: Sequence[Clustering]) -> Tables:
        """What `restore` needs, once the clusters have their final numbers."""
        learned = {one.key: (one.rule.parameters(), one.cluster_numbers) for one in clusterings}
        return parameter_tables({key: {**own, "numbers": numbers} for key, (own, numbers) in learned.items() if own})

    def restore(self, run: StoredRun, k: int) -> Clusterer:
        """A clusterer of a finished run. One that stored no parameters goes by the nearest fitted row."""
        space = self.space(run.spec)
        if parameters := run.parameters(self.name, k):
            numbers = parameters.pop("numbers").astype(np.int32)
            return Clusterer(self.name, k, self.rule(parameters, space, run), numbers)
        rows, landmarks = run.landmarks(space, self.name, k)
        numbers = np.unique(clusters := run.clusters(self.name, k))
        return Clusterer(self.name, k, NearestLandmark(landmarks, np.searchsorted(numbers, clusters[rows])), numbers)

    def rule(self, parameters: Mapping[str, Floats], space: Space, run: StoredRun) -> Rule:
        """The rule whose `parameters()` these are."""
        return NearestLandmark(run.summary(space), parameters["labels"].astype(np.int32))


def cluster_keys(clusterings: Sequence[Clustering], clusters: Indices | slice = slice(None)) -> dict[str, Any]:
    """The method, k and cluster columns for some of the clusters, which are numbered through the clusterings."""
    ks = np.array([clustering.k for clustering in clusterings], np.int32)
    owners = np.arange(len(ks)).repeat(ks)[clusters]
    return {
        "method": pl.Series([clustering.method for clustering in clusterings]).gather(owners),
        "k": ks[owners],
        "cluster": np.concatenate([clustering.cluster_numbers for clustering in clusterings])[clusters],
    }

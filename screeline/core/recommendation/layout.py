"""Rows made ready for the search: their coordinates in a view, and their neighbour graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.graph.neighbours import Neighbours, nearest_neighbours
from screeline.core.graph.spectrum import Graph, Spectrum, neighbour_graph, spectrum
from screeline.core.recommendation.policy import POLICY
from screeline.core.recommendation.ties import steps
from screeline.core.recommendation.view import View, fit_view, modelled, skewed_logs
from screeline.core.tree import linkage

MOST_SOUGHT = 32  # clusters
NEIGHBOURS = 2 * POLICY.neighbours  # the way out of a cluster is sought among more than the graph joins
_ROWS_A_NEIGHBOUR = 6  # in a small table, more neighbours would reach out of any cluster
_LEAST_NEIGHBOURS = 3


@dataclass(frozen=True)
class Layout:
    """n rows in m coordinates. Each part is made when it is first needed."""

    view: View
    coordinates: Floats  # n × m, centred
    blur: Floats  # q × q: the covariance that rounding hides, in the modelled coordinates
    most: int  # clusters that will be sought
    seed: int

    @classmethod
    def of(cls, x: Floats, most: int, seed: int) -> Self:
        """From complete rows that are not all alike."""
        view = fit_view(x, skewed_logs(x))
        coordinates, logged = view.of(x), view.logs.of(x)
        loadings = view.loadings[:, : modelled(coordinates).shape[1]]
        hidden = np.minimum(steps(logged) ** 2 / 12, logged.var(axis=0))
        return cls(view, coordinates, loadings.T @ (hidden[:, None] * loadings), most, seed)

    @cached_property
    def first_equal(self) -> Indices:
        """For each row, the first row that lies in the same place."""
        rows = self.coordinates.view(f"V{self.coordinates.strides[0]}").ravel()
        _, first, places = np.unique(rows, return_index=True, return_inverse=True)
        return first[places]

    @property
    def places(self) -> int:
        """How many different places the rows lie in."""
        return len(np.unique(self.first_equal))

    @cached_property
    def ward(self) -> Floats:
        """Ward's tree, whose cuts start K-means well at any K."""
        return linkage(self.coordinates, "ward")

    @cached_property
    def neighbours(self) -> Neighbours:
        """Of each row."""
        return nearest_neighbours(self.coordinates, NEIGHBOURS)

    @cached_property
    def graph(self) -> Graph:
        """That joins each row to its nearest."""
        most = max(_LEAST_NEIGHBOURS, len(self.coordinates) // _ROWS_A_NEIGHBOUR)
        return neighbour_graph(self.neighbours, min(POLICY.neighbours, most))

    @cached_property
    def spectrum(self) -> Spectrum:
        """With one eigenpair more than the most clusters, which tells the cost of the next cut."""
        return spectrum(self.graph, self.most + 1, self.seed)

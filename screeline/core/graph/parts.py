"""How well the clusters of many labelings are parted in the neighbour graph, whatever their shapes.

Clusters are numbered through all the labelings: those of labeling l run from `offsets[l]` to `offsets[l + 1]`.
"""

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.graph.neighbours import Neighbours
from screeline.core.graph.spectrum import Graph
from screeline.core.runtime.jit import kernel


def conductances(graph: Graph, labelings: Labels, offsets: Indices) -> Floats:
    """The share of each cluster's edges, by weight, that leave it; 1 for an empty cluster."""
    leaving, _ = _crossings(graph.ends, graph.weights, labelings, offsets)
    volumes = np.bincount((labelings + offsets[:-1, None]).ravel(), np.tile(graph.degrees, len(labelings)), offsets[-1])
    return np.asarray(np.divide(leaving, volumes, out=np.ones_like(leaving), where=volumes > 0))


def rows_above_saddle(
    neighbours: Neighbours, rank: int, thin_gap: float, labelings: Labels, offsets: Indices
) -> Floats:
    """How many of each cluster's rows lie where it is denser than anywhere on the best way out of the cluster.

    That is nearly all of them behind a gap, and nearly none for a cut through a cloud. A row's density is told by
    the distance to its neighbour of this rank. Rows along a line leave wide gaps by chance, so there the way out must
    be `thin_gap` times sparser; on a surface, chance gaps close up.
    """
    radii = neighbours.distances[:, :rank][:, -1]
    sparseness = np.maximum(np.maximum(radii[:, None], radii[neighbours.rows]), neighbours.distances)
    _, saddles = _crossings(neighbours.rows, sparseness, labelings, offsets)
    saddles /= thin_gap ** np.clip(2 / neighbours.dimension - 1, 0, 1)
    clusters = labelings + offsets[:-1, None]
    return np.bincount(clusters[radii < saddles[clusters]], minlength=offsets[-1]).astype(np.float64)


def _crossings(ends: Indices, values: Floats, labelings: Labels, offsets: Indices) -> tuple[Floats, Floats]:
    sums, least = np.zeros(offsets[-1]), np.full(offsets[-1], np.inf)
    _scan_edges(ends, values, labelings, offsets, sums, least)
    return sums, least


@kernel
def _scan_edges(
    ends: Indices, values: Floats, labelings: Labels, offsets: Indices, sums: Floats, least: Floats
) -> None:
    """The sum and the least of the values on the edges that join each cluster to another.

    ends, values: n × k. labelings: L × n. offsets: L + 1. sums, least: one for each cluster, updated.
    """
    for labeling in range(len(labelings)):
        labels, first = labelings[labeling], offsets[labeling]
        for row in range(len(ends)):
            for edge in range(ends.shape[1]):
                other = labels[np.uint64(ends[row, edge])]
                if other != labels[row]:
                    for cluster in (first + labels[row], first + other):
                        sums[cluster] += values[row, edge]
                        least[cluster] = min(least[cluster], values[row, edge])

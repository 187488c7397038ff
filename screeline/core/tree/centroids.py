"""Ward and centroid linkage on the clusters' centroids, with no matrix of distances.

It is the generic algorithm of Müllner (2011). Each cluster keeps the distance to its nearest neighbour. When that
neighbour fuses, the distance is kept as a bound, and the cluster looks again only once its bound is the least of all.
"""

from typing import NamedTuple

import numpy as np

from screeline.core import parallel
from screeline.core.arrays import Floats, Indices
from screeline.core.distance import SQUARED, distances, pack, read_packed, remove_packed, write_packed
from screeline.core.jit import kernel
from screeline.core.parallel import StopFlag
from screeline.core.simd import WIDTH, below, first_lane, load, splat, store
from screeline.core.tree.spanning import find_least


class _Clusters(NamedTuple):
    """The live clusters fill the first slots of each array. A node is a leaf, or n + the fusion that made it."""

    packed: Floats  # centroids
    sizes: Floats
    divisors: Floats  # a pair's squared height is its squared distance over the sum of these
    bounds: Floats  # squared heights
    neighbours: Indices  # nodes
    nodes: Indices
    rows: Indices  # one row of each cluster
    slots: Indices  # for each node, its slot; −1 once it has fused


def centroid_tree(points: Floats, weights: Floats, *, ward: bool) -> Floats:
    """The n − 1 fusions as (row, row, squared height), in the order in which they happen."""
    n, p = points.shape
    points = points - points[0]  # centroids are exact only near the origin
    packed, fusions = pack(points), np.empty((n - 1, 3))
    divisors, bounds = np.full(len(packed) * WIDTH, 0.5), np.full(len(packed) * WIDTH, np.inf)
    if ward:
        divisors[:n] /= weights
    slots = np.arange(2 * n)
    neighbours, nodes, rows = np.zeros(n, np.int64), np.arange(n), np.arange(n)
    clusters = _Clusters(packed, weights.copy(), divisors, bounds, neighbours, nodes, rows, slots)

    def start(part: slice) -> None:
        # Each pair needs a bound at only one of its two ends, so a row looks only at the rows before it.
        _find_neighbours(clusters, points[part], slots[part], part.stop, np.empty(WIDTH))

    parallel.share(start, parallel.blocks(n, 128)[::-1], n * n * p)
    parallel.alone(
        lambda stop: _fuse_all(clusters, ward, np.empty((2, p)), np.empty(1, np.int64), np.empty(WIDTH), fusions, stop)
    )
    return fusions


@kernel
def _find_neighbours(clusters: _Clusters, centroids: Floats, slots: Indices, count: int, lanes: Floats) -> None:
    """Find the nearest neighbour of some clusters among the first `count`."""
    for offset in range(0, count, WIDTH):
        block = clusters.packed[offset // WIDTH]
        for i in range(len(slots)):
            slot = np.uint64(slots[i])
            found, divisor = distances(block, centroids[i], SQUARED), clusters.divisors[slot]
            bits = below(found, splat(clusters.bounds[slot]) * (load(clusters.divisors, offset) + splat(divisor)))
            if bits:
                store(lanes, 0, found)
            while bits:
                lane = first_lane(bits)
                bits &= bits - 1
                square = lanes[lane] / (clusters.divisors[offset + lane] + divisor)
                if square < clusters.bounds[slot] and offset + lane != slots[i]:
                    clusters.bounds[slot], clusters.neighbours[slot] = square, clusters.nodes[offset + lane]


@kernel
def _fuse_all(
    clusters: _Clusters, ward: bool, pair: Floats, query: Indices, lanes: Floats, fusions: Floats, stop: StopFlag
) -> None:
    packed, sizes, divisors, bounds, neighbours, nodes, rows, slots = clusters
    n = count = len(sizes)
    while count > 1 and not stop[0]:
        square, slot = find_least(bounds, count)
        other = slots[neighbours[slot]]
        read_packed(packed, slot, pair[0])
        if other >= 0:
            fusions[n - count, 0], fusions[n - count, 1], fusions[n - count, 2] = rows[slot], rows[other], square
            read_packed(packed, other, pair[1])
            size = sizes[slot] + sizes[other]
            for j in range(pair.shape[1]):
                pair[0, j] += (pair[1, j] - pair[0, j]) * (sizes[other] / size)
            slot, other, last = min(slot, other), max(slot, other), count - 1
            write_packed(packed, slot, pair[0])
            slots[nodes[last]] = other
            slots[nodes[slot]] = slots[nodes[other]] = -1
            nodes[slot], slots[2 * n - count] = 2 * n - count, slot
            sizes[slot], divisors[slot] = size, 0.5 / size if ward else 0.5
            remove_packed(packed, other, last)
            sizes[other], divisors[other], bounds[other] = sizes[last], divisors[last], bounds[last]
            neighbours[other], nodes[other], rows[other] = neighbours[last], nodes[last], rows[last]
            bounds[last], count = np.inf, last
        bounds[slot], query[0] = np.inf, slot
        _find_neighbours(clusters, pair[:1], query, count, lanes)

"""Ward and centroid linkage on the clusters' centroids, with no matrix of distances.

It is the generic algorithm of Müllner (2011). Each cluster keeps the distance to its nearest neighbour. When that
neighbour fuses, the distance is kept as a bound, and the cluster looks again only once its bound is the least of all.
"""

from typing import NamedTuple

import numpy as np

from screeline.core.arrays import Floats, Indices, Singles
from screeline.core.metrics.distance import SQUARED, distances, exact_square, remove_packed, sketch, write_packed
from screeline.core.runtime.jit import kernel, routine
from screeline.core.runtime.simd import WIDTH, below, first_lane, load, splat, store
from screeline.core.runtime.threads import StopFlag, blocks, map_threads, run_interruptibly
from screeline.core.tree.spanning import find_least

# A squared distance in float32 is too high by less than this factor, plus this share of the centroid's squared length.
_STRETCH, _SLACK = 1.002, 2e-11


class _Clusters(NamedTuple):
    """The live clusters fill the first slots of each array. A node is a leaf, or n + the fusion that made it."""

    centroids: Floats
    packed: Singles  # their sketch
    sizes: Floats
    divisors: Floats  # a pair's squared height is its squared distance over the sum of these
    rough_divisors: Singles
    bounds: Floats  # squared heights
    neighbours: Indices  # nodes
    nodes: Indices
    rows: Indices  # one row of each cluster
    slots: Indices  # for each node, its slot; −1 once it has fused


def centroid_tree(points: Floats, weights: Floats, *, ward: bool) -> Floats:
    """The n − 1 fusions as (row, row, squared height), in the order in which they happen."""
    (n, p), table = points.shape, sketch(points)
    divisors, bounds = np.full(len(table.packed) * WIDTH, 0.5), np.full(len(table.packed) * WIDTH, np.inf)
    if ward:
        divisors[:n] /= weights
    slots, fusions = np.arange(2 * n), np.empty((n - 1, 3))
    clusters = _Clusters(
        table.points, table.packed, weights.copy(), divisors, divisors.astype(np.float32), bounds,
        np.zeros(n, np.int64), np.arange(n), np.arange(n), slots,
    )  # fmt: skip

    def start(part: slice) -> None:
        _look_back(clusters, part.start, part.stop, np.empty(p, np.float32), np.empty(WIDTH, np.float32))

    map_threads(start, blocks(n, 256)[::-1])
    point, lanes = np.empty(p, np.float32), np.empty(WIDTH, np.float32)
    run_interruptibly(lambda stop: _fuse_all(clusters, ward, point, lanes, fusions, stop))
    fusions[:, 2] *= table.unit**2
    return fusions


@routine
def _find_neighbour(clusters: _Clusters, slot: int, count: int, point: Singles, lanes: Singles) -> None:
    """Find a cluster's nearest neighbour among the first `count`."""
    centroids, divisors, slack = clusters.centroids, clusters.rough_divisors, np.float32(1e-33)
    for j in range(len(point)):
        point[j] = centroids[slot, j]
        slack += np.float32(_SLACK) * point[j] ** 2
    least, nearest, reach, own = np.inf, 0, np.float32(np.inf), divisors[slot]
    for offset in range(0, count, WIDTH):
        found = distances(clusters.packed[offset // WIDTH], point, SQUARED) - splat(slack)
        bits = below(found, splat(reach) * (load(divisors, offset) + splat(own)))
        if bits:
            store(lanes, 0, found)
        while bits and least > 0:
            lane = first_lane(bits)
            bits &= bits - 1
            other = offset + lane
            if lanes[lane] < reach * (divisors[other] + own) and other != slot:
                divisor = clusters.divisors[other] + clusters.divisors[slot]
                square = exact_square(centroids, slot, centroids, other) / divisor
                if square < least:
                    least, nearest, reach = square, other, np.float32(square * _STRETCH)
        if least == 0:
            break
    clusters.bounds[slot], clusters.neighbours[slot] = least, clusters.nodes[nearest]


@kernel
def _look_back(
    clusters: _Clusters,  # in and out: the bounds and neighbours from `start` to `stop`
    start: int,
    stop: int,
    point: Singles,  # work: p
    lanes: Singles,  # work: 32
) -> None:
    """Each pair needs a bound at only one of its two ends, so at first a row looks only at the rows before it."""
    for slot in range(start, stop):
        _find_neighbour(clusters, slot, slot, point, lanes)


@kernel
def _fuse_all(
    clusters: _Clusters,  # in and out
    ward: bool,
    point: Singles,  # work: p
    lanes: Singles,  # work: 32
    fusions: Floats,  # out: (n − 1) × 3
    stop: StopFlag,
) -> None:
    centroids, packed, sizes, divisors, rough_divisors, bounds, neighbours, nodes, rows, slots = clusters
    n = count = len(sizes)
    while count > 1 and not stop[0]:
        square, slot = find_least(bounds, count)
        other = slots[neighbours[slot]]
        if other >= 0:
            fusions[n - count, 0], fusions[n - count, 1], fusions[n - count, 2] = rows[slot], rows[other], square
            slot, other, last = min(slot, other), max(slot, other), count - 1
            size = sizes[slot] + sizes[other]
            for j in range(len(point)):
                centroids[slot, j] += (centroids[other, j] - centroids[slot, j]) * (sizes[other] / size)
                centroids[other, j] = centroids[last, j]
            write_packed(packed, slot, centroids[slot, : len(point)])
            slots[nodes[last]] = other
            slots[nodes[slot]] = slots[nodes[other]] = -1
            nodes[slot], slots[2 * n - count] = 2 * n - count, slot
            sizes[slot], divisors[slot] = size, 0.5 / size if ward else 0.5
            remove_packed(packed, other, last)
            sizes[other], divisors[other], bounds[other] = sizes[last], divisors[last], bounds[last]
            rough_divisors[slot], rough_divisors[other] = divisors[slot], divisors[other]
            neighbours[other], nodes[other], rows[other] = neighbours[last], nodes[last], rows[last]
            bounds[last], count = np.inf, last
        _find_neighbour(clusters, slot, count, point, lanes)

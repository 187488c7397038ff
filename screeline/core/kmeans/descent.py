"""From a starting partition to a local optimum of WCSS, by Hartigan's single-row moves (Hartigan and Wong 1979).

A row moves when that lowers the WCSS, counting the shift of both centroids. No move empties a cluster, and where no
row can move, each is also nearest to its own centroid: Lloyd's algorithm would stop there too, but it stops sooner.

Each row remembers by what margin it stayed. A pass skips it until the centroids have drifted enough to use that up,
as in Hamerly (2010), but counting only part of the drift, since little of it is towards any one row. A pass over every
row has the last word, so skipping never decides convergence. Rows are looked at in float32, and moved in float64.
"""

from typing import NamedTuple

import numpy as np

from screeline.core.arrays import Floats, Index, Indices, Labels, Singles
from screeline.core.kmeans.seeding import assign
from screeline.core.labels import find_means
from screeline.core.metrics.distance import SQUARED, Sketch, distances, exact_square
from screeline.core.runtime.jit import inlined, kernel, routine
from screeline.core.runtime.simd import (
    WIDTH,
    aligned,
    below,
    count_lanes,
    first_lane,
    load,
    load4,
    prefetch,
    splat,
    splat4,
    sqrt,
    store,
    where_below,
)
from screeline.core.runtime.threads import StopFlag

_DRIFT_SHARE = 0.5


class Workspace(NamedTuple):
    """What one thread needs to fit up to K clusters."""

    centroids: Floats  # K × padded columns
    rough: Singles  # the same, in float32
    previous: Singles  # and before this pass
    sizes: Indices
    first_rows: Indices
    joining: Floats  # K: a row that joins adds this share of its squared distance to the WCSS
    leaving: Floats  # K: a row that leaves takes this multiple of its squared distance away
    margins: Singles  # n: the drift at which each row is due for another look
    due: Labels  # n: the rows of this pass
    block: Singles  # p × 32: the next of them, packed
    costs: Singles  # K × 32: their squared distances
    lanes: Singles  # 32


def workspace(table: Sketch, k: int) -> Workspace:
    """Allocate for the kernel, which cannot."""
    (n, width), (blocks, p, _) = table.points.shape, table.packed.shape
    singles = aligned(blocks + p + k + 1, WIDTH, dtype=np.float32)
    singles[:blocks], singles[blocks:] = np.inf, 0
    margins, block, costs = singles[:blocks].ravel(), singles[blocks : blocks + p], singles[blocks + p : -1]
    rough, previous = np.empty((2, k, width), np.float32)
    (sizes, first_rows), (joining, leaving) = np.empty((2, k), np.int64), np.empty((2, k))
    due = np.zeros(n + 2 * WIDTH, np.int32)  # with room to read and write past the end
    return Workspace(
        aligned(k, width), rough, previous, sizes, first_rows, joining, leaving, margins, due, block, costs, singles[-1]
    )


@kernel
def descend(
    table: Sketch,
    centres: Indices,  # fits × the largest K, or fits × 0
    ks: Indices,  # fits
    max_passes: int,
    labels: Labels,  # in and out: fits × n
    outcomes: Floats,  # out: fits × 3
    work: Workspace,  # work
    stop: StopFlag,
) -> None:
    """Make several fits. Each starts from its row of `centres` or, if that is empty, from its row of `labels`.

    Each row of `outcomes` gets the WCSS, the passes made, and 1 if the fit converged.
    """
    for fit in range(len(ks)):
        k, fitted = ks[fit], labels[fit]
        if centres.shape[1]:
            assign(table.packed, table.rows, centres[fit, :k], fitted, work.margins, work.lanes)
            for c in range(k):  # float32 may not tell two centres apart
                fitted[centres[fit, c]] = c
        find_means(table.points, fitted, work.centroids[:k], work.sizes[:k], work.first_rows[:k])
        for c in range(k):
            _reweigh(work, c)
        _round_centroids(work, k)
        every_row, passes, drift, converged = True, 0, 0.0, False
        while passes < max_passes and not converged and not stop[0]:
            count = len(fitted) if every_row else _find_due(work.margins, drift, work.due)
            moves = _pass(table, fitted, k, work, count, every_row, drift)
            drift += _DRIFT_SHARE * _largest_shifts(work, k)
            passes, converged, every_row = passes + 1, every_row and moves == 0, moves == 0
        wcss = 0.0
        for i in range(len(fitted)):
            wcss += exact_square(table.points, i, work.centroids, np.uint32(fitted[i]))
        outcomes[fit, 0], outcomes[fit, 1], outcomes[fit, 2] = wcss * table.unit**2, passes, converged


@inlined
def _reweigh(work: Workspace, c: Index) -> None:
    size = work.sizes[c]
    work.joining[c] = size / (size + 1)
    work.leaving[c] = size / (size - 1) if size > 1 else 0.0


@inlined
def _round_centroids(work: Workspace, k: int) -> None:
    for cell in range(np.uint64(k * work.rough.shape[1])):
        work.rough.flat[cell] = work.centroids.flat[cell]


@routine
def _find_due(margins: Singles, drift: float, due: Labels) -> int:
    count = 0
    for offset in range(0, len(margins), WIDTH):
        bits = below(load(margins, offset), splat(np.float32(drift)))
        place, count = np.uint64(count), count + count_lanes(bits)
        while True:  # four at a time, needed or not, so that the CPU can foresee how many turns it takes
            for _ in range(4):
                due[place] = offset + first_lane(bits)
                bits &= bits - 1
                place += np.uint64(1)
            if not bits:
                break
    return count


@routine
def _pass(table: Sketch, labels: Labels, k: int, work: Workspace, count: int, every_row: bool, drift: float) -> int:
    """Look at each row that is due, and return how many moved."""
    costs, lanes, due, p = work.costs, work.lanes, work.due, table.rows.shape[1]
    for cell in range(np.uint64(k * work.rough.shape[1])):
        work.previous.flat[cell] = work.rough.flat[cell]
    moves = 0
    for first in range(0, count, WIDTH):
        size, rows = min(WIDTH, count - first), due[first:]
        block = table.packed[first // WIDTH] if every_row else work.block
        if every_row:
            for lane in range(WIDTH):
                rows[lane] = first + lane
        else:
            _gather(table.rows, labels, rows, size, block)
        for c in range(k):
            store(costs, c * WIDTH, distances(block, work.rough[c, :p], SQUARED))
        for lane in range(size):
            own = np.uint32(labels[np.uint32(rows[lane])])
            lanes[lane] = costs[own, lane] * np.float32(work.leaving[own])
            costs[own, lane] = np.inf
        added = splat(np.float32(np.inf))
        for c in range(k):
            cost = load(costs, c * WIDTH) * splat(np.float32(work.joining[c]))
            store(costs, c * WIDTH, cost)
            added = where_below(cost, added, cost, added)
        margins = sqrt(added) - sqrt(load(lanes, 0))
        movers = below(margins, splat(np.float32(3 * table.slack))) & ((1 << size) - 1)
        store(lanes, 0, abs(margins) + splat(np.float32(drift)))
        for lane in range(size):
            work.margins[np.uint32(rows[lane])] = lanes[lane]
        if movers:
            while movers:
                lane = first_lane(movers)
                movers &= movers - 1
                moves += _move(table, labels, k, work, np.uint32(rows[lane]), np.uint64(lane))
            _round_centroids(work, k)
    return moves


@inlined
def _gather(x: Singles, labels: Labels, rows: Labels, size: int, block: Singles) -> None:
    """Pack the first rows, and send for those that come next."""
    p = x.shape[1]
    for lane in range(size):
        ahead = rows[lane + WIDTH]
        prefetch(x, ahead * p)
        prefetch(x, ahead * p + p - 1)
        prefetch(labels, ahead)
        row = x[np.uint32(rows[lane])]
        for j in range(p):
            block[j, lane] = row[j]


@inlined
def _move(table: Sketch, labels: Labels, k: int, work: Workspace, i: Index, lane: Index) -> bool:
    """Move a row to its best other cluster, if that pays now that the rows before it have moved."""
    points, centroids, source = table.points, work.centroids, np.uint32(labels[i])
    first, least, second = 0, np.float32(np.inf), np.float32(np.inf)
    for c in range(k):
        cost = work.costs[c, lane]
        first = c if cost < least else first
        least, second = min(cost, least), min(second, max(cost, least))
    start, stop = (first, first + 1) if second - least > 10 * table.slack else (0, k)
    target: Index = source
    added = np.inf
    for c in range(np.uint32(start), np.uint32(stop)):
        cost = exact_square(points, i, centroids, c) * work.joining[c]
        if cost < added and c != source:
            target, added = c, cost
    # A gain within rounding could send a row back and forth for ever.
    if added >= exact_square(points, i, centroids, source) * work.leaving[source] * (1 - 1e-12) - 1e-28:
        return False
    work.sizes[source] -= 1
    work.sizes[target] += 1
    width, at = points.shape[1], 0
    push, pull = splat4(1 / work.sizes[source]), splat4(1 / work.sizes[target])
    while at < width:
        row = load4(points, i * width + at)
        old, new = load4(centroids, source * width + at), load4(centroids, target * width + at)
        store(centroids, source * width + at, old - (row - old) * push)
        store(centroids, target * width + at, new + (row - new) * pull)
        at += 4
    _reweigh(work, source)
    _reweigh(work, target)
    labels[i] = target
    return True


@inlined
def _largest_shifts(work: Workspace, k: int) -> float:
    """No margin has shrunk by more than the two largest shifts of a centroid in this pass."""
    largest = second = np.float32(0)
    for c in range(k):
        square = np.float32(0)
        for j in range(work.rough.shape[1]):
            square += (work.rough[c, j] - work.previous[c, j]) ** 2
        largest, second = max(largest, square), max(second, min(largest, square))
    return float(np.sqrt(largest) + np.sqrt(second))

"""From a starting partition to a local optimum of WCSS, by Hartigan's single-row moves (Hartigan and Wong 1979).

A row moves when that lowers the WCSS, counting the shift of both centroids. No move empties a cluster, and where no
row can move, each is also nearest to its own centroid: Lloyd's algorithm would stop there too, but it stops sooner.

Each row remembers by what margin it stayed. A pass skips it until the centroids have drifted enough to use that up,
as in Hamerly (2010), but counting only part of the drift, since little of it is towards any one row. A pass over every
row has the last word, so skipping never decides convergence.
"""

from typing import NamedTuple

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.distance import SQUARED, distances
from screeline.core.jit import inlined, kernel, routine
from screeline.core.labels import find_means
from screeline.core.parallel import StopFlag
from screeline.core.partition.seeding import assign
from screeline.core.simd import WIDTH, aligned, below, first_lane, load, splat, sqrt, store, where_below

_DRIFT_SHARE = 0.35


class Workspace(NamedTuple):
    """What one thread needs to fit up to K clusters of n × p rows."""

    centroids: Floats  # K × p
    previous: Floats  # K × p: the centroids before this pass
    sizes: Indices
    first_rows: Indices
    drift: Floats  # K: how much margin the rows of each cluster have lost since the start
    joining: Floats  # K: a row that joins adds this share of its squared distance to the WCSS
    leaving: Floats  # K: a row that leaves takes this multiple of its squared distance away
    margins: Floats  # n: the drift at which each row is due for another look
    due: Indices  # n: the rows of this pass
    block: Floats  # p × 32: the next of them, packed
    costs: Floats  # K × 32: their squared distances
    lanes: Floats  # 2 × 32


def workspace(n: int, p: int, k: int) -> Workspace:
    """Allocate for the kernel, which cannot."""
    floats = aligned(p + k + 2, WIDTH)
    floats.fill(0)
    return Workspace(
        np.empty((k, p)), np.empty((k, p)), np.empty(k, np.int64), np.empty(k, np.int64),
        np.empty(k), np.empty(k), np.empty(k), np.empty(n), np.empty(n + 1, np.int64),
        floats[:p], floats[p : p + k], floats[p + k :].ravel(),
    )  # fmt: skip


@kernel
def descend(
    x: Floats, packed: Floats, centres: Indices, ks: Indices, max_passes: int,
    labels: Labels, outcomes: Floats, work: Workspace, stop: StopFlag,
) -> None:  # fmt: skip
    """Make several fits. Each starts from its row of `centres` or, if that is empty, from its row of `labels`.

    Each row of `outcomes` gets the WCSS, the passes made, and 1 if the fit converged.
    """
    for fit in range(len(ks)):
        k, fitted = ks[fit], labels[fit]
        if centres.shape[1]:
            for c in range(k):
                for j in range(x.shape[1]):
                    work.centroids[c, j] = x[centres[fit, c], j]
            assign(packed, work.centroids[:k], fitted, work.margins, work.lanes)
        find_means(x, fitted, work.centroids[:k], work.sizes[:k], work.first_rows[:k])
        for c in range(k):
            work.drift[c] = 0.0
            _reweigh(work, c)
        every_row, passes = True, 0
        while not stop[0]:
            last = passes >= max_passes
            wcss, moves = _pass(x, packed, fitted, k, work, every_row or last, not last)
            passes += not last
            if last or (every_row and moves == 0):
                outcomes[fit, 0], outcomes[fit, 1], outcomes[fit, 2] = wcss, passes, moves == 0
                break
            every_row = moves == 0


@inlined
def _reweigh(work: Workspace, c: int) -> None:
    size = work.sizes[c]
    work.joining[c] = size / (size + 1)
    work.leaving[c] = size / (size - 1) if size > 1 else 0.0


@routine
def _pass(
    x: Floats, packed: Floats, labels: Labels, k: int, work: Workspace, every_row: bool, may_move: bool
) -> tuple[float, int]:
    """Look at each row that is due. Return their squared distances to their centroids, and how many moved."""
    centroids, costs, lanes, due = work.centroids, work.costs, work.lanes, work.due
    count = 0
    for i in range(len(x)):
        due[np.uint64(count)] = i
        count += every_row | (work.margins[i] < work.drift[np.uint32(labels[i])])
    for c in range(k):
        for j in range(x.shape[1]):
            work.previous[c, j] = centroids[c, j]
    wcss, moves = 0.0, 0
    for first in range(0, count, WIDTH):
        rows = due[first : min(first + WIDTH, count)]
        block = packed[first // WIDTH] if every_row else work.block
        if not every_row:
            _gather(x, rows, block)
        for c in range(k):
            store(costs, c * WIDTH, distances(block, centroids[c], SQUARED))
        for lane in range(len(rows)):
            own = np.uint32(labels[np.uint64(rows[lane])])
            wcss += costs[own, lane]
            lanes[lane] = costs[own, lane] * work.leaving[own]
            costs[own, lane] = np.inf
        saved, added = load(lanes, 0), splat(np.inf)
        for c in range(k):
            cost = load(costs, c * WIDTH) * splat(work.joining[c])
            added = where_below(cost, added, cost, added)
        store(lanes, 0, sqrt(added) - sqrt(saved))
        for lane in range(len(rows)):
            row = np.uint64(rows[lane])
            work.margins[row] = lanes[lane] + work.drift[np.uint32(labels[row])]
        movers = below(added, saved) & ((1 << len(rows)) - 1)
        while movers:
            lane = first_lane(movers)
            movers &= movers - 1
            moves += _move(x, labels, k, work, rows[lane], lane, may_move)
    _add_drift(k, work)
    return wcss, moves


@inlined
def _gather(x: Floats, rows: Indices, block: Floats) -> None:
    for lane in range(len(rows)):
        row = x[np.uint64(rows[lane])]
        for j in range(len(row)):
            block[j, lane] = row[j]


@inlined
def _move(x: Floats, labels: Labels, k: int, work: Workspace, i: int, lane: int, may_move: bool) -> bool:
    """Move a row to its best other cluster, if that still pays now that the rows before it have moved."""
    row, source, target, least = x[np.uint64(i)], labels[np.uint64(i)], 0, np.inf
    for c in range(k):
        cost = work.costs[c, np.uint64(lane)] * work.joining[c]
        target = c if cost < least else target
        least = min(cost, least)
    old, new = work.centroids[source], work.centroids[target]
    saved, added, length = 0.0, 0.0, 0.0
    for j in range(len(row)):
        saved += (row[j] - old[j]) ** 2
        added += (row[j] - new[j]) ** 2
        length += row[j] ** 2
    # A gain within rounding could send a row back and forth for ever.
    if added * work.joining[target] >= saved * work.leaving[source] * (1 - 1e-12) - 1e-28 * length:
        return False
    if may_move:
        work.sizes[source] -= 1
        work.sizes[target] += 1
        push, pull = 1 / work.sizes[source], 1 / work.sizes[target]
        for j in range(len(row)):
            old[j] -= (row[j] - old[j]) * push
            new[j] += (row[j] - new[j]) * pull
        _reweigh(work, source)
        _reweigh(work, target)
        labels[i], work.margins[i] = target, work.drift[target] - work.lanes[lane]
    return True


@inlined
def _add_drift(k: int, work: Workspace) -> None:
    """A row's margin shrinks by the shift of its own centroid and the largest shift of any other."""
    largest, second, farthest = 0.0, 0.0, 0
    for c in range(k):
        square = 0.0
        for j in range(work.centroids.shape[1]):
            square += (work.centroids[c, j] - work.previous[c, j]) ** 2
        shift = _DRIFT_SHARE * np.sqrt(square)
        work.drift[c] += shift
        second = max(second, min(shift, largest))
        if shift > largest:
            largest, farthest = shift, c
    for c in range(k):
        work.drift[c] += second if c == farthest else largest

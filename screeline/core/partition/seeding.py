"""Starting centres by greedy k-means++ (Arthur and Vassilvitskii 2007), and the nearest centre of each row."""

import numpy as np

from screeline.core import parallel
from screeline.core.arrays import Floats, Indices, Labels, as_points
from screeline.core.distance import SQUARED, distances, pack
from screeline.core.jit import inlined, kernel
from screeline.core.parallel import StopFlag
from screeline.core.seeds import generator
from screeline.core.simd import WIDTH, aligned, load, splat, store, total, where_below

# Candidates for each new centre. It does not depend on K, so the centres for K are the first of those for K + 1.
TRIALS = 4


def plus_plus(x: Floats, packed: Floats, k: int, seed: int, starts: range, trials: int = TRIALS) -> Indices:
    """The rows that each start takes as its centres, in the order chosen: starts × k."""
    draws = np.stack([generator(seed, "kmeans++", start).random((k, trials)) for start in starts])
    chosen = np.zeros((len(starts), k), np.int64)
    work = aligned(trials + 1, len(packed) * WIDTH)
    _choose_centres(x, packed, draws, chosen, work, np.empty((trials + 1, len(packed))), parallel.stop_flag())
    return chosen


def nearest(x: Floats, centroids: Floats) -> tuple[Labels, Floats]:
    """For each row, the nearest centroid (the first, if several tie) and the squared distance to it."""
    x, centroids = as_points(x), as_points(centroids)
    labels, squares = np.empty(len(x), np.int32), np.empty(len(x))

    def fill(rows: slice) -> None:
        assign(pack(x[rows]), centroids, labels[rows], squares[rows], np.empty(2 * WIDTH))

    parallel.share(fill, parallel.blocks(len(x), max(WIDTH, min((1 << 18) // x.shape[1], (1 << 27) // centroids.size))))
    return labels, squares


@kernel
def assign(packed: Floats, centroids: Floats, labels: Labels, squares: Floats, lanes: Floats) -> None:
    """Give each packed row its nearest centroid and the squared distance to it."""
    for b in range(len(packed)):
        least, label = splat(np.inf), splat(0.0)
        for c in range(len(centroids)):
            found = distances(packed[b], centroids[c], SQUARED)
            label = where_below(found, least, splat(c), label)
            least = where_below(found, least, found, least)
        store(lanes, 0, label)
        store(lanes, WIDTH, least)
        block_labels, block_squares = labels[b * WIDTH :], squares[b * WIDTH :]
        for lane in range(min(WIDTH, len(block_labels))):
            block_labels[lane] = lanes[lane]
            block_squares[lane] = lanes[WIDTH + lane]


@inlined
def _draw_row(weights: Floats, block_weights: Floats, target: float) -> int:
    """The row at which the running sum of weights passes the target. Rounding never gives a row of weight 0."""
    block, before, running = 0, 0.0, 0.0
    for b in range(len(block_weights)):
        if block_weights[b] > 0:
            block, before = b, running
            running += block_weights[b]
            if running > target:
                break
    row = 0
    for i in range(block * WIDTH, (block + 1) * WIDTH):
        if weights[i] > 0:
            row = i
            before += weights[i]
            if before > target:
                break
    return row


@kernel
def _choose_centres(
    x: Floats, packed: Floats, draws: Floats, chosen: Indices, work: Floats, block_sums: Floats, stop: StopFlag
) -> None:
    """One row of `work` holds each row's squared distance to the centres so far; the others try out candidates."""
    n, slots = len(x), len(work)
    for start in range(len(chosen)):
        current, potential = 0, 0.0
        for i in range(work.shape[1]):
            work[0, i] = np.inf if i < n else 0.0
        for c in range(chosen.shape[1]):
            best, least = current, np.inf
            for trial in range(slots - 1 if c else 1):
                draw, slot = draws[start, c, trial], (current + 1 + trial) % slots
                row = _draw_row(work[current], block_sums[current], draw * potential) if c else int(draw * n)
                remaining = 0.0
                for b in range(len(packed)):
                    found, known = distances(packed[b], x[row], SQUARED), load(work[current], b * WIDTH)
                    found = where_below(found, known, found, known)
                    store(work[slot], b * WIDTH, found)
                    block_sums[slot, b] = total(found)
                    remaining += block_sums[slot, b]
                if remaining < least:
                    best, least, chosen[start, c] = slot, remaining, row
            current, potential = best, least
            if stop[0]:
                return

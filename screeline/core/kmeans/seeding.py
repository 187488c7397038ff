"""Starting centres by greedy k-means++ (Arthur and Vassilvitskii 2007), and the nearest centre of each row."""

import numpy as np

from screeline.core.arrays import Array, Floats, Indices, Labels, Singles, as_points
from screeline.core.metrics.distance import SQUARED, Sketch, distances, exact_square, pack
from screeline.core.runtime.jit import inlined, kernel
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.simd import (
    WIDTH,
    aligned,
    below,
    first_lane,
    load,
    splat,
    store,
    total,
    where_below,
    zeros_like,
)
from screeline.core.runtime.threads import StopFlag, blocks, map_threads, stop_flag

# Candidates for each new centre. It does not depend on K, so the centres for K are the first of those for K + 1.
_TRIALS = 8


def plus_plus(table: Sketch, k: int, seed: int, starts: range) -> Indices:
    """The rows that each start takes as its centres, in the order chosen: starts × k."""
    draws = np.stack([generator(seed, "kmeans++", start).random((k, _TRIALS)) for start in starts])
    chosen = np.zeros((len(starts), k), np.int64)
    blocks = len(table.packed)
    work, block_sums = aligned(_TRIALS + 1, blocks * WIDTH, dtype=np.float32), np.empty((_TRIALS + 1, blocks))
    _choose_centres(table, draws, chosen, work, block_sums, stop_flag())
    return chosen


def nearest(x: Floats, centroids: Floats) -> tuple[Labels, Floats]:
    """For each row, the nearest centroid (the first, if several tie) and the squared distance to it."""
    x, centroids = as_points(x), as_points(centroids)
    labels, squares = np.empty(len(x), np.int32), np.empty(len(x))

    def fill(rows: slice) -> None:
        assign(pack(x[rows]), centroids, np.arange(len(centroids)), labels[rows], squares[rows], np.empty(WIDTH))

    map_threads(fill, blocks(len(x), max(WIDTH, min((1 << 18) // x.shape[1], (1 << 27) // centroids.size))))
    return labels, squares


@kernel
def assign(
    packed: Array,  # blocks × p × 32
    points: Array,  # any × p
    centres: Indices,  # K rows of `points`
    labels: Labels,  # out: n
    squares: Array,  # out: n
    lanes: Array,  # work: 32
) -> None:
    """Give each packed row the nearest of the points that are centres, and the squared distance to it."""
    for b in range(len(packed)):
        least, label = splat(lanes.dtype.type(np.inf)), zeros_like(lanes)
        for c in range(len(centres)):
            found = distances(packed[b], points[centres[c]], SQUARED)
            label = where_below(found, least, splat(lanes.dtype.type(c)), label)
            least = where_below(found, least, found, least)
        block_labels, block_squares = labels[b * WIDTH :], squares[b * WIDTH :]
        store(lanes, 0, label)
        for lane in range(min(WIDTH, len(block_labels))):
            block_labels[lane] = lanes[lane]
        store(lanes, 0, least)
        for lane in range(min(WIDTH, len(block_labels))):
            block_squares[lane] = lanes[lane]


@inlined
def _draw_row(weights: Singles, block_weights: Floats, target: float) -> int:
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
    table: Sketch,
    draws: Floats,  # starts × K × trials, uniform
    chosen: Indices,  # out: starts × K
    work: Singles,  # work: (trials + 1) × (blocks × 32)
    block_sums: Floats,  # work: (trials + 1) × blocks
    stop: StopFlag,
) -> None:
    """One row of `work` holds each row's squared distance to the centres so far; the others try out candidates."""
    x, packed = table.rows, table.packed
    n, slots, blurred = len(x), len(work), splat(np.float32((16 * table.slack) ** 2))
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
                    bits = below(found, blurred) & below(zeros_like(work), known)
                    if bits:  # too close for float32 to measure
                        store(work[slot], b * WIDTH, found)
                        while bits:
                            i = b * WIDTH + first_lane(bits)
                            work[slot, i] = exact_square(table.points, i, table.points, row)
                            bits &= bits - 1
                        found = load(work[slot], b * WIDTH)
                    found = where_below(found, known, found, known)
                    store(work[slot], b * WIDTH, found)
                    block_sums[slot, b] = total(found)
                    remaining += block_sums[slot, b]
                if remaining < least:
                    best, least, chosen[start, c] = slot, remaining, row
            current, potential = best, least
            if stop[0]:
                return

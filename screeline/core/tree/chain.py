"""Linkage on rows of distances, by the nearest-neighbour chain (Müllner 2011).

A fusion changes one row and one column of the matrix, and writing down a column misses the cache at every cell. So
columns are never written: a row catches up on the fusions that it missed when the chain next reads it.
"""

from typing import NamedTuple

import numpy as np

from screeline.core import parallel
from screeline.core.arrays import Floats, Indices
from screeline.core.distance import GIVEN, ROWS_AT_ONCE, Space, distance_rows, pack
from screeline.core.jit import inlined, kernel, routine
from screeline.core.parallel import StopFlag
from screeline.core.simd import WIDTH, aligned
from screeline.core.tree.spanning import find_least

COMPLETE, AVERAGE, SINGLE, WARD = range(4)
RULES = {"complete": COMPLETE, "average": AVERAGE, "single": SINGLE, "ward": WARD}

# All threads compute some rows beforehand. The chain computes the rest, a few at a time, where fusions have left room.
_BYTES_IN_ADVANCE = 1 << 28
_ROWS_ON_DEMAND = 16


class _Matrix(NamedTuple):
    """A cluster goes by the index of one of its points. For Ward, it holds squared distances between centroids."""

    pool: Floats  # rows of distances; only the pages that are touched take memory
    slots: Indices  # each cluster's row of the pool; −1 if it has none yet
    free: Indices  # a stack of rows that fusions have freed
    counters: Indices  # the height of that stack, the first row never used, and the first cluster that may lack a row
    wanted: Indices  # the clusters whose rows are being computed
    seen: Indices  # how many fusions each cluster's row has caught up on
    kept: Indices  # for each fusion, the cluster that goes on,
    gone: Indices  # the one that ends,
    shares: Floats  # the latter's share of their weight,
    spreads: Floats  # and for Ward, the mean squared distance of the two centroids from the new one


def chain_tree(space: Space, rule: int, weights: Floats) -> Floats:
    """The n − 1 fusions as (row, row, height), each after those that it builds on."""
    points, n = space.points, len(space.points)
    pool, slots = aligned(n, -(-n // WIDTH) * WIDTH), np.arange(n)
    packed, ready = np.empty((0, 0, WIDTH)), 0
    if space.form != GIVEN:
        packed, ready = pack(points), n if n <= 1024 else min(n * 7 // 8, _BYTES_IN_ADVANCE // (8 * n))
        jobs = parallel.blocks(ready, min(ROWS_AT_ONCE, max(8, ready // 2)))
        parallel.share(
            lambda rows: distance_rows(packed, points, slots[rows], slots, space.form, pool), jobs, packed.size * ready
        )
    slots[ready:] = -1
    free, wanted, seen, kept, gone, chain, depths = np.zeros((7, n), np.int64)
    shares, spreads, links, heights = np.zeros((4, n))
    matrix = _Matrix(pool, slots, free, np.array([0, ready, ready]), wanted, seen, kept, gone, shares, spreads)
    sizes, costs, fusions = weights.copy(), np.full(pool.shape[1], np.inf), np.empty((n - 1, 3))
    parallel.alone(
        lambda stop: _follow_chain(
            points, packed, space.form, rule, matrix, sizes, heights, costs, chain, depths, links, fusions, stop
        ),
        8 * n * n,
    )
    return fusions


@inlined
def _combine(rule: int, to_kept: float, to_gone: float, share: float, spread: float) -> float:
    """The distance to a fused cluster, from the distances to its two parts."""
    if rule == COMPLETE:
        return max(to_kept, to_gone)
    return min(to_kept, to_gone) if rule == SINGLE else (1 - share) * to_kept + share * to_gone - spread


@routine
def _compute_rows(x: Floats, packed: Floats, form: int, matrix: _Matrix, cluster: int) -> None:
    """Give a cluster its row. Rows cost less together, so others that lack theirs come along while there is room."""
    freed, unused, lacking = matrix.counters[0], matrix.counters[1], matrix.counters[2]
    count, most = 0, 1 if form == GIVEN else max(1, min(freed, _ROWS_ON_DEMAND))
    while count < most and cluster < len(x):
        if freed:
            freed -= 1
            matrix.slots[cluster] = matrix.free[freed]
        else:
            matrix.slots[cluster] = unused
            unused += 1
        matrix.wanted[count] = cluster
        count += 1
        while lacking < len(x) and matrix.slots[lacking] >= 0:
            lacking += 1
        cluster = lacking
    matrix.counters[0], matrix.counters[1], matrix.counters[2] = freed, unused, lacking
    if form != GIVEN:
        distance_rows(packed, x, matrix.wanted[:count], matrix.slots, form, matrix.pool)
        return
    given, row = x[matrix.wanted[0]], matrix.pool[matrix.slots[matrix.wanted[0]]]
    for i in range(len(row)):
        row[i] = given[i] if i < len(given) else np.inf


@routine
def _catch_up(x: Floats, packed: Floats, form: int, rule: int, matrix: _Matrix, cluster: int, done: int) -> int:
    """The slot of a cluster's distances after `done` fusions. Itself and ended clusters are infinitely far."""
    if matrix.slots[cluster] < 0:
        _compute_rows(x, packed, form, matrix, cluster)
    row = matrix.pool[matrix.slots[cluster]]
    for step in range(np.uint64(matrix.seen[cluster]), np.uint64(done)):
        kept, gone = np.uint64(matrix.kept[step]), np.uint64(matrix.gone[step])
        row[kept] = _combine(rule, row[kept], row[gone], matrix.shares[step], matrix.spreads[step])
        row[gone] = np.inf
    matrix.seen[cluster], row[cluster] = done, np.inf
    return int(matrix.slots[cluster])


@kernel
def _follow_chain(
    x: Floats, packed: Floats, form: int, rule: int, matrix: _Matrix, sizes: Floats, heights: Floats, costs: Floats,
    chain: Indices, depths: Indices, links: Floats, fusions: Floats, stop: StopFlag,
) -> None:  # fmt: skip
    """Step from neighbour to nearest neighbour until two are each other's nearest, and fuse those."""
    depth, done, fresh = np.int64(0), np.int64(0), np.int64(0)
    while done < len(fusions) and not stop[0]:
        if depth == 0:
            while heights[fresh] < 0:
                fresh += 1
            chain[0], links[0], depths[fresh] = fresh, np.inf, 1
            depth += 1
        top = chain[depth - 1]
        row = matrix.pool[_catch_up(x, packed, form, rule, matrix, top, done)]
        for i in range(len(x) if rule == WARD else 0):
            costs[i] = row[i] * (2 * sizes[i] * sizes[top] / (sizes[i] + sizes[top]))
        scanned = costs if rule == WARD else row
        least, neighbour = find_least(scanned, len(x))
        # Rounding can make d(a, b) differ from d(b, a), so a neighbour already in the chain also ends it.
        if least < links[depth - 1] and depths[neighbour] == 0:
            chain[depth], links[depth], depths[neighbour] = neighbour, least, depth + 1
            depth += 1
            continue
        partner = chain[depth - 2]
        other = matrix.pool[_catch_up(x, packed, form, rule, matrix, partner, done)]
        height = max(scanned[partner], heights[top], heights[partner])
        share = sizes[top] / (sizes[top] + sizes[partner])
        spread = share * (1 - share) * row[partner] if rule == WARD else 0.0
        for i in range(len(other)):
            other[i] = _combine(rule, other[i], row[i], share, spread)
        other[top] = np.inf
        matrix.kept[done], matrix.gone[done], matrix.shares[done], matrix.spreads[done] = partner, top, share, spread
        fusions[done, 0], fusions[done, 1], fusions[done, 2] = partner, top, height
        matrix.free[matrix.counters[0]] = matrix.slots[top]
        matrix.counters[0] += 1
        sizes[partner] += sizes[top]
        heights[partner], heights[top] = height, -1.0  # which marks a cluster that has ended
        depths[top], depths[partner], depth, done = 0, 0, depth - 2, done + 1
        matrix.seen[partner] = done

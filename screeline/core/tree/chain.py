"""Linkage on rows of distances, by the nearest-neighbour chain (Müllner 2011).

A fusion changes one row and one column of the matrix, and writing down a column misses the cache at every cell. So
columns are never written: a row catches up on the fusions that it missed when the chain next reads it. Whenever half
the clusters have ended, all threads bring the rest up to date and close the gaps in their rows.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from screeline.core.arrays import Floats, Index, Indices
from screeline.core.metrics.distance import GIVEN, ROWS_AT_ONCE, Space, distance_rows, pack
from screeline.core.runtime.jit import inlined, kernel, routine
from screeline.core.runtime.simd import WIDTH, aligned, prefetch
from screeline.core.runtime.threads import StopFlag, blocks, map_threads, run_interruptibly
from screeline.core.tree.spanning import find_least

COMPLETE, AVERAGE, SINGLE, WARD = range(4)
RULES = {"complete": COMPLETE, "average": AVERAGE, "single": SINGLE, "ward": WARD}

# All threads compute some rows beforehand. The chain computes the rest, a few at a time, where fusions have left room.
_BYTES_IN_ADVANCE = 1 << 28
_ROWS_ON_DEMAND = 16
_CLUSTERS_IN_THE_CACHE = 1500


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
    scatters: Floats  # and for Ward, the mean squared distance of the two centroids from the new one


def chain_tree(space: Space, rule: int, weights: Floats) -> Floats:
    """The n − 1 fusions as (row, row, height), each after those that it builds on."""
    points, n, given = space.points, len(space.points), space.form == GIVEN
    pool, slots = aligned(n, -(-n // WIDTH) * WIDTH), np.arange(n)
    packed = np.empty((0, 0, WIDTH)) if given else pack(points)
    ready = n if given or n <= _CLUSTERS_IN_THE_CACHE else min(n * 7 // 8, _BYTES_IN_ADVANCE // (8 * n))

    def compute(rows: Indices) -> None:
        if given:
            pool[rows[0] : rows[-1] + 1, :n], pool[rows, n:] = points[rows[0] : rows[-1] + 1], np.inf
        else:
            distance_rows(packed, points, rows, slots, space.form, pool)

    map_threads(compute, _in_jobs(slots[:ready]))
    slots[ready:] = -1
    names, sizes, heights, stretches = np.arange(n), weights.copy(), np.zeros(n), list[Floats]()
    while True:
        count = len(names)
        free, wanted, seen, kept, gone, chain, depths = np.zeros((7, count), np.int64)
        shares, scatters, links = np.zeros((3, count))
        matrix = _Matrix(pool, slots, free, np.array([0, ready, ready]), wanted, seen, kept, gone, shares, scatters)
        fusions = np.empty((count - 1 if count <= _CLUSTERS_IN_THE_CACHE else count // 2, 3))
        work = sizes, heights, np.full(pool.shape[1], np.inf), chain, depths, links, fusions
        run_interruptibly(partial(_follow_chain, points, packed, space.form, rule, matrix, *work))
        fusions[:, :2] = names[fusions[:, :2].astype(np.int64)]
        stretches.append(fusions)
        if len(fusions) == count - 1:
            return np.concatenate(stretches)
        live = np.flatnonzero(heights >= 0)
        _close_gaps(rule, matrix, live, compute)
        names, sizes, heights, slots = names[live], sizes[live], heights[live], slots[live]


def _in_jobs(clusters: Indices) -> list[Indices]:
    return [clusters[part] for part in blocks(len(clusters), min(ROWS_AT_ONCE, max(8, len(clusters) // 2)))]


def _close_gaps(rule: int, matrix: _Matrix, live: Indices, compute: Callable[[Indices], None]) -> None:
    """Give every live cluster a row that is up to date, with columns for the live clusters alone."""
    lacks, (freed, unused, _) = matrix.slots < 0, matrix.counters
    spare = np.append(matrix.free[:freed], np.arange(unused, len(matrix.pool)))
    matrix.slots[lacks] = spare[: lacks.sum()]

    def shorten(clusters: Indices) -> None:
        if lacks[clusters].any():
            compute(clusters[lacks[clusters]])
        _shorten_rows(rule, matrix, clusters, live)

    map_threads(shorten, _in_jobs(live))


@inlined
def _combine(rule: int, to_kept: float, to_gone: float, share: float, scatter: float) -> float:
    """The distance to a fused cluster, from the distances to its two parts."""
    if rule == COMPLETE:
        return max(to_kept, to_gone)
    return min(to_kept, to_gone) if rule == SINGLE else (1 - share) * to_kept + share * to_gone - scatter


@routine
def _compute_rows(x: Floats, packed: Floats, form: int, matrix: _Matrix, cluster: int) -> None:
    """Give a cluster its row. Rows cost less together, so others that lack theirs come along while there is room."""
    freed, unused, lacking = matrix.counters[0], matrix.counters[1], matrix.counters[2]
    count, most = 0, max(1, min(freed, _ROWS_ON_DEMAND))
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
    distance_rows(packed, x, matrix.wanted[:count], matrix.slots, form, matrix.pool)


@routine
def _catch_up(rule: int, matrix: _Matrix, cluster: int, done: Index) -> None:
    """Bring a cluster's row to where it is after `done` fusions. Itself and ended clusters are infinitely far."""
    row = matrix.pool[matrix.slots[cluster]]
    if 8 * (done - matrix.seen[cluster]) > len(matrix.slots):  # memory is faster to read in order
        for cell in range(0, len(matrix.slots), 8):
            prefetch(row, cell)
    for step in range(np.uint64(matrix.seen[cluster]), np.uint64(done)):
        kept, gone = np.uint64(matrix.kept[step]), np.uint64(matrix.gone[step])
        row[kept] = _combine(rule, row[kept], row[gone], matrix.shares[step], matrix.scatters[step])
        row[gone] = np.inf
    matrix.seen[cluster], row[cluster] = done, np.inf


@kernel
def _shorten_rows(
    rule: int,
    matrix: _Matrix,  # in and out
    clusters: Indices,  # those whose rows are shortened
    live: Indices,  # the clusters that keep a column
) -> None:
    for cluster in clusters:
        _catch_up(rule, matrix, cluster, len(matrix.slots) - len(live))
        row = matrix.pool[matrix.slots[cluster]]
        for i in range(len(live)):
            row[i] = row[np.uint64(live[i])]
        for i in range(len(live), min(len(live) + WIDTH, len(row))):
            row[i] = np.inf


@kernel
def _follow_chain(
    x: Floats,  # n × p
    packed: Floats,  # blocks × p × 32
    form: int,
    rule: int,
    matrix: _Matrix,  # in and out
    sizes: Floats,  # in and out: one for each cluster
    heights: Floats,  # in and out: at which each was made
    costs: Floats,  # work: a row of the pool
    chain: Indices,  # work: one for each cluster
    depths: Indices,  # work: likewise, given as zeros
    links: Floats,  # work: likewise
    fusions: Floats,  # out: the fusions to make × 3
    stop: StopFlag,
) -> None:
    """Step from neighbour to nearest neighbour until two are each other's nearest, and fuse those."""
    depth, done, fresh = np.int64(0), np.int64(0), np.int64(0)
    while done < len(fusions) and not stop[0]:
        if depth == 0:
            while heights[fresh] < 0:
                fresh += 1
            chain[0], links[0], depths[fresh] = fresh, np.inf, 1
            depth += 1
        top = chain[depth - 1]
        if matrix.slots[top] < 0:
            _compute_rows(x, packed, form, matrix, top)
        _catch_up(rule, matrix, top, done)
        row = matrix.pool[matrix.slots[top]]
        for i in range(len(sizes) if rule == WARD else 0):
            costs[i] = row[i] * (2 * sizes[i] * sizes[top] / (sizes[i] + sizes[top]))
        scanned = costs if rule == WARD else row
        least, neighbour = find_least(scanned, len(sizes))
        # Rounding can make d(a, b) differ from d(b, a), so a neighbour already in the chain also ends it.
        if least < links[depth - 1] and depths[neighbour] == 0:
            chain[depth], links[depth], depths[neighbour] = neighbour, least, depth + 1
            depth += 1
            continue
        partner = chain[depth - 2]
        _catch_up(rule, matrix, partner, done)
        other = matrix.pool[matrix.slots[partner]]
        height = max(scanned[partner], heights[top], heights[partner])
        share = sizes[top] / (sizes[top] + sizes[partner])
        scatter = share * (1 - share) * row[partner] if rule == WARD else 0.0
        for i in range(len(sizes)):
            other[i] = _combine(rule, other[i], row[i], share, scatter)
        other[top] = np.inf
        matrix.kept[done], matrix.gone[done], matrix.shares[done], matrix.scatters[done] = partner, top, share, scatter
        fusions[done, 0], fusions[done, 1], fusions[done, 2] = partner, top, height
        matrix.free[matrix.counters[0]] = matrix.slots[top]
        matrix.counters[0] += 1
        sizes[partner] += sizes[top]
        heights[partner], heights[top] = height, -1.0  # which marks a cluster that has ended
        depths[top], depths[partner], depth, done = 0, 0, depth - 2, done + 1
        matrix.seen[partner] = done

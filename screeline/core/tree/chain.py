"""Complete, average and single linkage on rows of distances, by the nearest-neighbour chain (Müllner 2011).

A fusion changes one row and one column of the matrix, and writing down a column misses the cache at every cell. So
columns are never written: a row catches up on the fusions that it missed when the chain next reads it.
"""

from typing import NamedTuple

import numpy as np

from screeline.core import parallel
from screeline.core.arrays import Floats, Indices
from screeline.core.distance import GIVEN, Space, distance_rows, fill_distances, pack
from screeline.core.jit import inlined, kernel, routine
from screeline.core.parallel import StopFlag
from screeline.core.simd import WIDTH, aligned
from screeline.core.tree.spanning import find_least

COMPLETE, AVERAGE, SINGLE = range(3)

# All threads compute this share of the rows beforehand. The chain computes the rest into rows that fusions have freed.
_SHARE_IN_ADVANCE = 0.875


class _Matrix(NamedTuple):
    """A cluster goes by the index of one of its points."""

    pool: Floats  # rows of distances; only the pages that are touched take memory
    slots: Indices  # each cluster's row of the pool; −1 if it has none yet
    free: Indices  # a stack of unused rows, whose height is its last cell
    seen: Indices  # how many fusions each cluster's row has caught up on
    kept: Indices  # for each fusion, the cluster that goes on,
    gone: Indices  # the one that ends,
    shares: Floats  # and the latter's share of their weight


def chain_tree(space: Space, rule: int, weights: Floats) -> Floats:
    """The n − 1 fusions as (row, row, height), each after those that it builds on."""
    n = len(space.points)
    pool, slots = aligned(n, -(-n // WIDTH) * WIDTH), np.arange(n)
    packed, ready = np.empty((0, 0, WIDTH)), 0
    if space.form != GIVEN:
        packed, ready = pack(space.points), int(n * _SHARE_IN_ADVANCE) if n > 1024 else n
        fill_distances(packed, space.points[:ready], space.form, pool)
    slots[ready:] = -1
    free = np.append(np.arange(n)[::-1], n - ready)
    seen, kept, gone, chain, depths = np.zeros((5, n), np.int64)
    matrix, fusions = _Matrix(pool, slots, free, seen, kept, gone, np.empty(n)), np.empty((n - 1, 3))
    sizes, links, heights = weights.copy(), np.empty(n), np.zeros(n)
    parallel.alone(
        lambda stop: _follow_chain(
            space.points, packed, space.form, rule, matrix, sizes, heights, chain, depths, links, fusions, stop
        )
    )
    return fusions


@inlined
def _combine(rule: int, to_kept: float, to_gone: float, share: float) -> float:
    """The distance to a fused cluster, from the distances to its two parts."""
    if rule == AVERAGE:
        return (1 - share) * to_kept + share * to_gone
    return max(to_kept, to_gone) if rule == COMPLETE else min(to_kept, to_gone)


@routine
def _catch_up(x: Floats, packed: Floats, form: int, rule: int, matrix: _Matrix, cluster: int, done: int) -> int:
    """The slot of a cluster's distances after `done` fusions. Itself and ended clusters are infinitely far."""
    if matrix.slots[cluster] < 0:
        matrix.free[-1] -= 1
        slot = matrix.slots[cluster] = matrix.free[matrix.free[-1]]
        if form == GIVEN:
            for i in range(len(x)):
                matrix.pool[slot, i] = x[cluster, i]
            for i in range(len(x), matrix.pool.shape[1]):
                matrix.pool[slot, i] = np.inf
        else:
            distance_rows(packed, x[cluster : cluster + 1], form, matrix.pool[slot : slot + 1])
    row = matrix.pool[matrix.slots[cluster]]
    for step in range(np.uint64(matrix.seen[cluster]), np.uint64(done)):
        kept, gone = np.uint64(matrix.kept[step]), np.uint64(matrix.gone[step])
        row[kept] = _combine(rule, row[kept], row[gone], matrix.shares[step])
        row[gone] = np.inf
    matrix.seen[cluster], row[cluster] = done, np.inf
    return int(matrix.slots[cluster])


@kernel
def _follow_chain(
    x: Floats, packed: Floats, form: int, rule: int, matrix: _Matrix, sizes: Floats, heights: Floats,
    chain: Indices, depths: Indices, links: Floats, fusions: Floats, stop: StopFlag,
) -> None:  # fmt: skip
    """Step from neighbour to nearest neighbour until two are each other's nearest, and fuse those."""
    depth, done, fresh = 0, 0, 0
    while done < len(fusions) and not stop[0]:
        if depth == 0:
            while sizes[fresh] == 0:
                fresh += 1
            chain[0], links[0], depths[fresh], depth = fresh, np.inf, 1, 1
        top = chain[depth - 1]
        row = matrix.pool[_catch_up(x, packed, form, rule, matrix, top, done)]
        least, neighbour = find_least(row, len(x))
        # Rounding can make d(a, b) differ from d(b, a), so a neighbour already in the chain also ends it.
        if least < links[depth - 1] and depths[neighbour] == 0:
            chain[depth], links[depth], depths[neighbour] = neighbour, least, depth + 1
            depth += 1
            continue
        partner = chain[depth - 2]
        other = matrix.pool[_catch_up(x, packed, form, rule, matrix, partner, done)]
        height = max(row[partner], heights[top], heights[partner])
        share = sizes[top] / (sizes[top] + sizes[partner])
        for i in range(len(other)):
            other[i] = _combine(rule, other[i], row[i], share)
        other[top] = np.inf
        matrix.kept[done], matrix.gone[done], matrix.shares[done] = partner, top, share
        fusions[done, 0], fusions[done, 1], fusions[done, 2] = partner, top, height
        matrix.free[matrix.free[-1]] = matrix.slots[top]
        matrix.free[-1] += 1
        sizes[partner], sizes[top], heights[partner] = sizes[partner] + sizes[top], 0.0, height
        depths[top], depths[partner], depth, done = 0, 0, depth - 2, done + 1
        matrix.seen[partner] = done

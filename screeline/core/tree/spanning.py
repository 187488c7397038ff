"""Single linkage as a minimum spanning tree, by Prim's algorithm. It needs no matrix of distances."""

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.metrics.distance import GIVEN, Space, distances, pack, remove_packed
from screeline.core.runtime.jit import inlined, kernel
from screeline.core.runtime.simd import WIDTH, below, first_lane, load, splat, store, where_below
from screeline.core.runtime.threads import StopFlag, run_interruptibly


def spanning_tree(space: Space) -> Floats:
    """The n − 1 edges as (row, row, distance), in no order."""
    n = len(space.points)
    packed, edges = pack(space.points[:, :1] if space.form == GIVEN else space.points), np.empty((n - 1, 3))
    reach, links = np.full(len(packed) * WIDTH, np.inf), np.zeros(len(packed) * WIDTH)
    run_interruptibly(lambda stop: _prim(space.points, packed, space.form, np.arange(n), reach, links, edges, stop))
    return edges


@inlined
def lower_least(values: Floats, offset: int, bits: int, least: float, position: int) -> tuple[float, int]:
    """Go through the lanes that may beat the least value so far."""
    while bits:
        i = offset + first_lane(bits)
        bits &= bits - 1
        if values[i] < least:
            least, position = values[i], i
    return least, position


@inlined
def find_least(values: Floats, count: int) -> tuple[float, int]:
    """The first least of the values, which are infinite from `count` to the end of that block."""
    least, position = np.inf, 0
    for offset in range(0, count, WIDTH):
        least, position = lower_least(values, offset, below(load(values, offset), splat(least)), least, position)
    return least, position


@kernel
def _prim(
    x: Floats,  # n × p, or the n × n matrix
    packed: Floats,  # work: blocks × p × 32, given as x packed
    form: int,
    rows: Indices,  # work: n, given as 0 to n − 1
    reach: Floats,  # work: blocks × 32, given as infinity
    links: Floats,  # work: blocks × 32
    edges: Floats,  # out: (n − 1) × 3
    stop: StopFlag,
) -> None:
    """The first slots hold the rows outside the tree, each with its distance to the tree and its link there."""
    slot = 0
    for outside in range(len(x) - 1, 0, -1):
        newest = rows[slot]
        remove_packed(packed, slot, outside)
        rows[slot], reach[slot], links[slot] = rows[outside], reach[outside], links[outside]
        reach[outside], least = np.inf, np.inf
        for i in range(outside if form == GIVEN else 0):  # the one packed column then holds the distances
            packed.flat[i] = x[newest, np.uint64(rows[i])]
        for offset in range(0, outside, WIDTH):
            block, known = packed[offset // WIDTH], load(reach, offset)
            found = load(block, 0) if form == GIVEN else distances(block, x[newest], form)
            if below(found, known):
                store(links, offset, where_below(found, known, splat(newest), load(links, offset)))
                known = where_below(found, known, found, known)
                store(reach, offset, known)
            least, slot = lower_least(reach, offset, below(known, splat(least)), least, slot)
        edge = edges[len(x) - 1 - outside]
        edge[0], edge[1], edge[2] = links[slot], rows[slot], least
        if stop[0]:
            return

"""Each row's nearest other rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screeline.core.arrays import Floats, Indices, Singles
from screeline.core.metrics.distance import SQUARED, distances, pack
from screeline.core.runtime.jit import kernel
from screeline.core.runtime.simd import WIDTH, below, first_lane, splat, store
from screeline.core.runtime.threads import blocks, map_threads

_ROWS_IN_A_JOB = 500


@dataclass(frozen=True)
class Neighbours:
    """The k nearest to each of n rows, nearest first."""

    rows: Indices  # n × k
    distances: Floats  # n × k

    @cached_property
    def dimension(self) -> float:
        """In how many directions the rows spread, seen from close by (Levina and Bickel 2004)."""
        logs = np.log(np.maximum(self.distances, 1e-300))
        return float(1 / max(np.median((logs[:, -1:] - logs).sum(axis=1)) / max(logs.shape[1] - 1, 1), 1e-9))


def nearest_neighbours(x: Floats, count: int) -> Neighbours:
    """Up to `count` for each of a few thousand rows, in single precision. Among equals, the earlier row comes first."""
    centred = x - x.mean(axis=0)
    unit = np.abs(centred).max() or 1.0
    points = np.ascontiguousarray(centred / unit, np.float32)
    packed = pack(points)
    shape = len(x), min(count, len(x) - 1)
    rows, squares = np.zeros(shape, np.int64), np.full(shape, np.inf, np.float32)

    def search(part: slice) -> None:
        _keep_nearest(points, packed, part.start, rows[part], squares[part], np.empty(WIDTH, np.float32))

    map_threads(search, blocks(len(x), _ROWS_IN_A_JOB))
    return Neighbours(rows, np.sqrt(squares, dtype=np.float64) * unit)


@kernel
def _keep_nearest(points: Singles, packed: Singles, start: int, rows: Indices, squares: Singles, work: Singles) -> None:
    """Insert each closer row into a sorted list, for the m points from `start` on.

    points: n × p. packed: the same, in blocks. rows, squares: m × k, written; squares starts infinite. work: 32.
    """
    last = rows.shape[1] - 1
    for i in range(len(rows)):
        for block in range(len(packed)):
            found = distances(packed[block], points[start + i], SQUARED)
            closer = below(found, splat(squares[i, last]))
            store(work, 0, found)
            while closer:
                lane = first_lane(closer)
                closer &= closer - 1
                other, square = block * WIDTH + lane, work[lane]
                if other == start + i or square >= squares[i, last]:
                    continue
                place = last
                while place and squares[i, place - 1] > square:
                    rows[i, place], squares[i, place] = rows[i, place - 1], squares[i, place - 1]
                    place -= 1
                rows[i, place], squares[i, place] = other, square

"""Operations on four rows at once. Rows of a dozen cells are too short for Numba's own vector loops."""

from typing import Any

import numpy as np

from screeline.core.arrays import Floats
from screeline.core.runtime.jit import inlined
from screeline.core.runtime.simd import load4, splat4, store, totals

ZERO: Any = np.int64(0)  # a literal 0 would compile the routine that it is passed to a second time
Four = tuple[int, int, int, int]


@inlined
def dot_four(
    matrix: Floats,  # any rows × w
    rows: Four,
    other: Floats,  # any rows × w
    row: int,
    start: int,
    stop: int,
) -> Any:
    """The products of four rows of `matrix` with one of `other`, over some columns. Rows are given by offset."""
    a = b = c = d = splat4(0.0)
    while start < stop:
        shared = load4(other, row + start)
        a += load4(matrix, rows[0] + start) * shared
        b += load4(matrix, rows[1] + start) * shared
        c += load4(matrix, rows[2] + start) * shared
        d += load4(matrix, rows[3] + start) * shared
        start += 4
    return totals(a, b, c, d)


@inlined
def add_four(
    matrix: Floats,  # any rows × width
    rows: Four,
    weights: tuple[float, float, float, float],
    other: Floats,  # added to: any rows × width
    row: int,
    width: int,
) -> None:
    """Add a weighted sum of four rows of `matrix` to one of `other`."""
    a, b, c, d = splat4(weights[0]), splat4(weights[1]), splat4(weights[2]), splat4(weights[3])
    at = 0
    while at < width:
        total = load4(matrix, rows[1] + at) * b + load4(matrix, rows[0] + at) * a
        total = load4(matrix, rows[3] + at) * d + (load4(matrix, rows[2] + at) * c + total)
        # The target joins last, so that successive calls on one row hardly wait for each other.
        store(other, row + at, total + load4(other, row + at))
        at += 4

"""The one distance kernel: a point against 32 packed rows at a time.

Distances come from differences. The shortcut through dot products loses small distances and breaks ties at random.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from screeline.core import parallel
from screeline.core.arrays import Floats, Indices, as_points, check_choice
from screeline.core.jit import inlined, kernel, routine
from screeline.core.simd import WIDTH, aligned, load, splat, sqrt, store
from screeline.errors import InputError

METRICS = ("euclidean", "manhattan", "cosine", "correlation", "precomputed")
SQUARED, EUCLIDEAN, MANHATTAN, GIVEN = range(4)

# Rows of one job. They are compared with each packed block while it is in the cache.
ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Space:
    """Rows made ready for the kernel, and the form of distance to take. For GIVEN, the points are the n × n matrix."""

    points: Floats
    form: int


def prepare(x: ArrayLike, metric: str, *, min_rows: int = 1) -> Space:
    """Check x, and reduce the metric to one of the kernel's forms."""
    check_choice("metric", metric, METRICS)
    points = as_points(x, min_rows=min_rows)
    if metric == "precomputed":
        _check_dissimilarities(points)
        return Space(points, GIVEN)
    if metric in ("cosine", "correlation"):
        return Space(directions(points, metric), SQUARED)
    return Space(points, MANHATTAN if metric == "manhattan" else EUCLIDEAN)


def undefined_rows(x: Floats, metric: str) -> Any:
    """The rows that have no direction: all zero for cosine distance, all equal for correlation distance."""
    return np.flatnonzero((x == (x[:, :1] if metric == "correlation" else 0)).all(axis=1))


def directions(x: Floats, metric: str) -> Floats:
    """Rows of length √½, between which squared Euclidean distance is cosine or correlation distance."""
    if len(flat := undefined_rows(x, metric)):
        raise InputError(f"Row {flat[0]} has only the value {x[flat[0], 0]:g}, so its {metric} distance is undefined.")
    rows: Floats = x - x.mean(axis=1, keepdims=True) if metric == "correlation" else x.copy()
    rows /= np.abs(rows).max(axis=1, keepdims=True)
    rows /= np.sqrt(2 * np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


def _check_dissimilarities(matrix: Floats) -> None:
    n = len(matrix)
    if matrix.shape != (n, n):
        raise InputError(f"A dissimilarity matrix must be square, but its shape is {matrix.shape}.")
    if matrix.min() < 0 or matrix.diagonal().any():
        raise InputError("A dissimilarity matrix must have no negative value, and zeros on its diagonal.")
    if max(parallel.share(lambda rows: _asymmetry(matrix, rows.start, rows.stop), parallel.blocks(n, 128))) > 1e-8:
        raise InputError("A dissimilarity matrix must be symmetric.")


@kernel
def _asymmetry(matrix: Floats, start: int, stop: int) -> float:
    worst = 0.0
    for first in range(start, stop, 16):
        for column in range(first, len(matrix)):
            for row in range(first, min(first + 16, stop)):
                upper, lower = matrix[row, column], matrix[column, row]
                if upper != lower:
                    worst = max(worst, abs(upper - lower) / (upper + lower))
    return worst


def pack(points: Floats) -> Floats:
    """Transpose n × p rows into blocks × p × 32. Spare lanes are infinitely far from everything."""
    n, p = points.shape
    packed = aligned(-(-n // WIDTH), p, WIDTH)
    whole = n // WIDTH
    packed[:whole] = points[: whole * WIDTH].reshape(whole, WIDTH, p).transpose(0, 2, 1)
    packed[whole:] = np.inf
    packed[whole:, :, : n % WIDTH] = points[whole * WIDTH :].T
    return packed


@inlined
def distances(block: Floats, point: Floats, form: int) -> Any:
    """The distances from a point to the 32 rows of a packed block, as lanes."""
    sums = splat(0.0)
    if form == MANHATTAN:
        for j in range(len(point)):
            sums += abs(load(block, j * WIDTH) - splat(point[j]))
        return sums
    for j in range(len(point)):
        gap = load(block, j * WIDTH) - splat(point[j])
        sums += gap * gap
    return sqrt(sums) if form == EUCLIDEAN else sums


@inlined
def read_packed(packed: Floats, row: int, point: Floats) -> None:
    """Copy one row out of the blocks."""
    block, lane = packed[np.uint64(row // WIDTH)], np.uint64(row % WIDTH)
    for j in range(len(point)):
        point[j] = block[j, lane]


@inlined
def write_packed(packed: Floats, row: int, point: Floats) -> None:
    """Copy one row into the blocks."""
    block, lane = packed[np.uint64(row // WIDTH)], np.uint64(row % WIDTH)
    for j in range(len(point)):
        block[j, lane] = point[j]


@routine
def remove_packed(packed: Floats, row: int, last: int) -> None:
    """Close the gap that a row leaves with the last row, so that scans get shorter."""
    for j in range(packed.shape[1]):
        packed[row // WIDTH, j, row % WIDTH] = packed[last // WIDTH, j, last % WIDTH]
        packed[last // WIDTH, j, last % WIDTH] = np.inf


@kernel
def distance_rows(packed: Floats, points: Floats, rows: Indices, slots: Indices, form: int, out: Floats) -> None:
    """For each i in `rows`, fill out[slots[i]] with the distances from point i to every packed row."""
    # A stretch of blocks that fits the cache, so that each row of `out` is written in long runs.
    stretch = max(1, 512 // packed.shape[1])
    for first in range(0, len(packed), stretch):
        for i in rows:
            for b in range(first, min(first + stretch, len(packed))):
                store(out[slots[i]], b * WIDTH, distances(packed[b], points[i], form))


def nearest_rows(x: Floats, others: Floats, metric: str) -> Indices:
    """For each row of x, the nearest row of `others`."""
    space, packed = prepare(x, metric), pack(prepare(others, metric).points)
    form = MANHATTAN if space.form == MANHATTAN else SQUARED

    def search(part: slice) -> Indices:
        rows = np.arange(part.stop - part.start)
        found = aligned(len(rows), len(packed) * WIDTH)
        distance_rows(packed, space.points[part], rows, rows, form, found)
        return found.argmin(axis=1)

    return np.concatenate(parallel.share(search, parallel.blocks(len(x), ROWS_AT_ONCE)))

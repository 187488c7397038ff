"""The one distance kernel: a point against 32 packed rows at a time.

Distances come from differences. The shortcut through dot products loses small distances and breaks ties at random.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Array, Floats, Index, Indices, Singles, as_points, check_choice
from screeline.core.runtime.jit import inlined, kernel, routine
from screeline.core.runtime.simd import (
    WIDTH,
    aligned,
    load,
    load4,
    prefetch,
    splat,
    splat4,
    sqrt,
    store,
    total,
    zeros_like,
)
from screeline.core.runtime.threads import blocks, map_threads
from screeline.errors import InputError

ANGULAR = ("cosine", "correlation")
METRICS = ("euclidean", "manhattan", *ANGULAR, "precomputed")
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
    if metric in ANGULAR:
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
    if max(map_threads(lambda rows: _asymmetry(matrix, rows.start, rows.stop), blocks(n, 128))) > 1e-8:
        raise InputError("A dissimilarity matrix must be symmetric.")


@kernel
def _asymmetry(
    matrix: Floats,  # n × n
    start: int,
    stop: int,
) -> float:
    worst = 0.0
    for first in range(start, stop, 16):
        for column in range(first, len(matrix)):
            for row in range(first, min(first + 16, stop)):
                upper, lower = matrix[row, column], matrix[column, row]
                if upper != lower:
                    worst = max(worst, abs(upper - lower) / (upper + lower))
    return worst


def pack(points: Array) -> Array:
    """Transpose n × p rows into blocks × p × 32. Spare lanes are infinitely far from everything."""
    n, p = points.shape
    packed = aligned(-(-n // WIDTH), p, WIDTH, dtype=points.dtype)
    whole = n // WIDTH
    if whole:
        packed[:whole] = points[: whole * WIDTH].reshape(whole, WIDTH, p).transpose(0, 2, 1)
    packed[whole:] = np.inf
    packed[whole:, :, : n % WIDTH] = points[whole * WIDTH :].T
    return packed


class Sketch(NamedTuple):
    """Rows in float32, which rule out most candidates at half the cost. Whatever comes close is measured exactly."""

    points: Floats  # the rows, moved to the origin and divided by a power of two; padded to a multiple of 4 columns
    rows: Singles  # the same, in float32 and not padded
    packed: Singles
    slack: float  # no Euclidean distance between rows or their means is further out than this in float32
    unit: float  # the power of two


def sketch(x: Floats) -> Sketch:
    """Running means are exact only near the origin, and float32 only near 1. The centre need not be exact."""
    n, p = x.shape
    points = aligned(n, p + -p % 4)
    points[:, p:] = 0
    some = np.sort(x[:: -(-n // 15)], axis=0)
    np.subtract(x, some[len(some) // 2], out=points[:, :p])
    radius, exponent = math.frexp(math.sqrt(np.einsum("ij,ij->i", points, points).max()))
    points *= 2.0**-exponent
    rows = points[:, :p].astype(np.float32)
    return Sketch(points, rows, pack(rows), radius * (16 + p / 2) * 2.0**-24, 2.0**exponent)


@inlined
def distances(block: Array, point: Array, form: int) -> Any:
    """The distances from a point to the 32 rows of a packed block, as lanes."""
    sums = zeros_like(block)  # the block is subtracted, not the point, which spares the CPU a register for each load
    if form == MANHATTAN:
        for j in range(len(point)):
            sums += abs(splat(point[j]) - load(block, j * WIDTH))
        return sums
    for j in range(len(point)):
        gap = splat(point[j]) - load(block, j * WIDTH)
        sums += gap * gap
    return sqrt(sums) if form == EUCLIDEAN else sums


@inlined
def exact_square(points: Floats, row: Index, others: Floats, other: Index) -> float:
    """The squared distance between two rows that are padded like a sketch's points."""
    width, sums, at = points.shape[1], splat4(0.0), 0
    while at < width:
        gap = load4(points, row * width + at) - load4(others, other * width + at)
        sums += gap * gap
        at += 4
    return float(total(sums))


@inlined
def write_packed(packed: Array, row: int, point: Array) -> None:
    """Copy one row into the blocks."""
    block, lane = packed[np.uint64(row // WIDTH)], np.uint64(row % WIDTH)
    for j in range(len(point)):
        block[j, lane] = point[j]


@routine
def remove_packed(packed: Array, row: int, last: int) -> None:
    """Close the gap that a row leaves with the last row, so that scans get shorter."""
    for j in range(packed.shape[1]):
        packed[row // WIDTH, j, row % WIDTH] = packed[last // WIDTH, j, last % WIDTH]
        packed[last // WIDTH, j, last % WIDTH] = np.inf


@kernel
def distance_rows(
    packed: Floats,  # blocks × p × 32
    points: Floats,  # n × p
    rows: Indices,  # some of those n
    slots: Indices,  # n
    form: int,
    out: Floats,  # out: any × (blocks × 32)
) -> None:
    """For each i in `rows`, fill out[slots[i]] with the distances from point i to every packed row."""
    for b in range(len(packed)):
        for i in rows:
            for ahead in range(WIDTH, 2 * WIDTH, 8):  # the CPU does not foresee writes to this many rows in turn
                prefetch(out[slots[i]], b * WIDTH + ahead)
            store(out[slots[i]], b * WIDTH, distances(packed[b], points[i], form))


def nearest_rows(x: Floats, others: Floats, metric: str) -> Indices:
    """For each row of x, the nearest row of `others`."""
    space, packed = prepare(x, metric), pack(prepare(others, metric).points)
    form = MANHATTAN if space.form == MANHATTAN else SQUARED

    def search(part: slice) -> Indices:
        rows = np.arange(part.stop - part.start)
        found = aligned(len(rows), len(packed) * WIDTH)
        distance_rows(packed, space.points[part], rows, rows, form, found)
        return np.asarray(found.argmin(axis=1))

    return np.concatenate(map_threads(search, blocks(len(x), ROWS_AT_ONCE)))

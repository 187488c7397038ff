"""A value of four float64 lanes, for kernels only, and the two row operations that are built on it.

Rows of a dozen cells are too short for Numba's own vector loops, and for the 32 lanes of `core.simd`. This is generic
LLVM IR, so it compiles for any CPU. Offsets are flat positions in a contiguous array, and nothing checks them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from screeline.core.arrays import Floats
from screeline.core.jit import inlined

ZERO: Any = np.int64(0)  # a literal 0 would compile the routine that it is passed to a second time
Four = tuple[int, int, int, int]
_VECTOR = ir.VectorType(ir.DoubleType(), 4)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _QuadType(types.Type):  # type: ignore[misc]
    pass


_QUAD = _QuadType("Quad")
register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, array).data
    return builder.bitcast(builder.gep(start, [offset]), _VECTOR.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), 4)(lanes))


@_intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), values[0], ir.IntType(32)(0))
        return _shuffle(builder, first, first, [0, 0, 0, 0])

    return _QUAD(types.float64), emit


@_intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Four cells from an offset."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, *values), align=8)

    return _QUAD(array, types.intp), emit


@_intrinsic
def store(typing: Any, array: Any, offset: Any, quad: Any) -> Any:
    """Write what `load` reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, *values[:2]), align=8)

    return types.void(array, types.intp, _QUAD), emit


@_intrinsic
def times(typing: Any, left: Any, right: Any) -> Any:
    """left × right."""
    return _QUAD(_QUAD, _QUAD), lambda _, builder, __, values: builder.fmul(*values)


@_intrinsic
def fma(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """left × right + addend."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(builder.fmul(*values[:2], flags=["contract"]), values[2], flags=["contract"])

    return _QUAD(_QUAD, _QUAD, _QUAD), emit


@_intrinsic
def totals(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four quads, one in each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def fold(left: Any, right: Any, first: list[int], second: list[int]) -> Any:
            return builder.fadd(_shuffle(builder, left, right, first), _shuffle(builder, left, right, second))

        low, high = (fold(values[pair], values[pair + 1], [0, 4, 2, 6], [1, 5, 3, 7]) for pair in (0, 2))
        return fold(low, high, [0, 1, 6, 7], [2, 3, 4, 5])

    return _QUAD(_QUAD, _QUAD, _QUAD, _QUAD), emit


@inlined
def dot_four(matrix: Floats, rows: Four, other: Floats, row: int, start: int, stop: int) -> Any:
    """The products of four rows of `matrix` with one of `other`, over some columns. Rows are given by offset."""
    a = b = c = d = splat(0.0)
    while start < stop:
        shared = load(other, row + start)
        a = fma(load(matrix, rows[0] + start), shared, a)
        b = fma(load(matrix, rows[1] + start), shared, b)
        c = fma(load(matrix, rows[2] + start), shared, c)
        d = fma(load(matrix, rows[3] + start), shared, d)
        start += 4
    return totals(a, b, c, d)


@inlined
def add_four(
    matrix: Floats, rows: Four, weights: tuple[float, float, float, float], other: Floats, row: int, width: int
) -> None:
    """Add a weighted sum of four rows of `matrix` to one of `other`."""
    a, b, c, d = splat(weights[0]), splat(weights[1]), splat(weights[2]), splat(weights[3])
    at = 0
    while at < width:
        total = fma(load(matrix, rows[1] + at), b, times(load(matrix, rows[0] + at), a))
        total = fma(load(matrix, rows[3] + at), d, fma(load(matrix, rows[2] + at), c, total))
        # The target joins last, so that successive calls on one row hardly wait for each other.
        store(other, row + at, fma(splat(1.0), total, load(other, row + at)))
        at += 4

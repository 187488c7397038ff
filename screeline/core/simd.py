"""A value of 32 float64 lanes, for kernels only.

Numba's loops keep an array of running totals in memory; this type keeps them in registers. It is generic LLVM IR,
which LLVM splits into whatever vectors the CPU has: eight on AVX2, sixteen on Arm. It takes +, −, × and abs.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from screeline.core.arrays import Floats

WIDTH = 32
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_CACHE_LINE = 64


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def aligned(*shape: int) -> Floats:
    """An empty array that starts on a cache line, so that no load of lanes straddles two."""
    size = int(np.multiply.reduce(shape))
    spare = np.empty(size + _CACHE_LINE // 8)
    start = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[start : start + size].reshape(shape)


def _call(builder: Any, name: str, *operands: Any, returns: Any = _VECTOR, **options: Any) -> Any:
    signature = ir.FunctionType(returns, [operand.type for operand in operands])
    return builder.call(get_or_insert_function(builder.module, signature, name), operands, **options)


def _address(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, array).data
    return builder.bitcast(builder.gep(start, [offset]), _VECTOR.as_pointer())


def _operator(symbols: list[Any], operands: int, emit: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any = _LANES) -> Any:
        return _LANES if left == right == _LANES else None

    for symbol in symbols:
        type_callable(symbol)(lambda _: typer if operands == 2 else lambda value: typer(value))
        lower_builtin(symbol, *[_LANES] * operands)(lambda _, builder, __, values: emit(builder, *values))


_operator([operator.add, operator.iadd], 2, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_operator([operator.sub], 2, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_operator([operator.mul], 2, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_operator([abs], 1, lambda builder, a: _call(builder, f"llvm.fabs.v{WIDTH}f64", a))

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


@_intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LANES(types.float64), emit


@_intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The 32 cells of a contiguous array from a flat offset. Nothing checks that they exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, *values), align=8)

    return _LANES(array, types.intp), emit


@_intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write what `load` reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, *values[:2]), align=8)

    return types.void(array, types.intp, _LANES), emit


@_intrinsic
def sqrt(typing: Any, lanes: Any) -> Any:
    """The square root of each lane."""
    return _LANES(_LANES), lambda _, builder, __, values: _call(builder, f"llvm.sqrt.v{WIDTH}f64", *values)


@_intrinsic
def where_below(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where left < right, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), emit


@_intrinsic
def below(typing: Any, left: Any, right: Any) -> Any:
    """An integer with one bit set for each lane where left < right."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(_LANES, _LANES), emit


@_intrinsic
def first_lane(typing: Any, bits: Any) -> Any:
    """The lowest lane in a result of `below`. `bits &= bits - 1` then clears it."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))


@_intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{WIDTH}f64", ir.DoubleType()(0)
        return _call(builder, name, zero, *values, returns=ir.DoubleType(), fastmath=["reassoc"])

    return types.float64(_LANES), emit

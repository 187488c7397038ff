"""A value of many lanes, for kernels only: 32 of float64 or float32, or for short rows a quad of four float64.

Numba's loops keep an array of running totals in memory; this type keeps them in registers. It is generic LLVM IR,
which LLVM splits into whatever vectors the CPU has. It takes +, −, × and abs.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

WIDTH = 32
_CACHE_LINE = 64


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, width: int = WIDTH) -> None:
        super().__init__(f"Lanes({element}, {width})")
        self.element = element
        self.vector = ir.VectorType(ir.FloatType() if element == types.float32 else ir.DoubleType(), width)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def aligned(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An empty array that starts on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, spare.data, -spare.ctypes.data % _CACHE_LINE)


def _call(builder: Any, name: str, *operands: Any, returns: Any = None, **options: Any) -> Any:
    """An LLVM intrinsic whose last operand is a vector."""
    vector = operands[-1].type
    signature = ir.FunctionType(returns or vector, [operand.type for operand in operands])
    name = f"{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(get_or_insert_function(builder.module, signature, name), operands, **options)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    """Of the cell that the first two values name: an array and a flat offset."""
    start = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(start, [values[1]]), kind.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _emit_splat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = signature.return_type.vector
    first = builder.insert_element(vector(ir.Undefined), values[0], ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * vector.count)


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values, signature.return_type.vector), align=4)


def _operator(symbols: list[Any], operands: int, emit: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, _Lanes) and left == right else None

    for symbol in symbols:
        type_callable(symbol)(lambda _: typer if operands == 2 else lambda value: typer(value, value))
        lower_builtin(symbol, *[_Lanes] * operands)(lambda _, builder, __, values: emit(builder, *values))


_operator([operator.add, operator.iadd], 2, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_operator([operator.sub], 2, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_operator([operator.mul], 2, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_operator([abs], 1, lambda builder, a: _call(builder, "llvm.fabs", a))

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


@_intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same number in every lane. The lanes are float32 only if the number is."""
    element = value if value == types.float32 else types.float64
    return _Lanes(element)(element), _emit_splat


@_intrinsic
def splat4(typing: Any, value: Any) -> Any:
    """The same number in every lane of a quad."""
    return _Lanes(types.float64, 4)(types.float64), _emit_splat


@_intrinsic
def zeros_like(typing: Any, array: Any) -> Any:
    """Lanes of 0, of the array's type."""
    return _Lanes(array.dtype)(array), lambda _, __, signature, ___: signature.return_type.vector(None)


@_intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The 32 cells of a contiguous array from a flat offset. Nothing checks that they exist."""
    return _Lanes(array.dtype)(array, types.intp), _emit_load


@_intrinsic
def load4(typing: Any, array: Any, offset: Any) -> Any:
    """As `load`, for a quad."""
    return _Lanes(array.dtype, 4)(array, types.intp), _emit_load


@_intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write what `load` reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values, values[2].type), align=4)

    return (types.void(array, types.intp, lanes), emit) if lanes.element == array.dtype else None


@_intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the cache line at a flat offset, which need not exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, whole = _address(context, builder, signature, values, ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(whole, (0, 3, 1))])  # to read, into every cache, as data

    return types.void(array, types.intp), emit


@_intrinsic
def sqrt(typing: Any, lanes: Any) -> Any:
    """The square root of each lane."""
    return lanes(lanes), lambda _, builder, __, values: _call(builder, "llvm.sqrt", *values)


@_intrinsic
def where_below(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where left < right, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return then(left, left, then, then), emit


@_intrinsic
def below(typing: Any, left: Any, right: Any) -> Any:
    """An integer with one bit set for each lane where left < right."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(left, left), emit


@_intrinsic
def first_lane(typing: Any, bits: Any) -> Any:
    """The lowest lane in a result of `below`, or 64 if there is none. `bits &= bits - 1` then clears it."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(0))


@_intrinsic
def count_lanes(typing: Any, bits: Any) -> Any:
    """How many lanes a result of `below` has."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@_intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = lanes.vector.element
        added = _call(builder, "llvm.vector.reduce.fadd", element(0), *values, returns=element, fastmath=["reassoc"])
        return builder.fpext(added, ir.DoubleType())

    return types.float64(lanes), emit


@_intrinsic
def totals(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four quads, one in each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def fold(left: Any, right: Any, first: list[int], second: list[int]) -> Any:
            return builder.fadd(_shuffle(builder, left, right, first), _shuffle(builder, left, right, second))

        low, high = (fold(values[pair], values[pair + 1], [0, 4, 2, 6], [1, 5, 3, 7]) for pair in (0, 2))
        return fold(low, high, [0, 1, 6, 7], [2, 3, 4, 5])

    return a(a, a, a, a), emit

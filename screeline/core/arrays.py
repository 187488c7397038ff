"""Array types, and the checks that public functions make so that kernels need not."""

from collections.abc import Callable, Collection
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from screeline.errors import InputError, SpecError

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Array: TypeAlias = NDArray[Any]  # of either
Indices: TypeAlias = NDArray[np.int64]
Labels: TypeAlias = NDArray[np.int32]
Index: TypeAlias = Any  # an integer of any width; in a kernel, an unsigned one needs no check for wrapping round
Mask: TypeAlias = NDArray[np.bool_]

# The given rows of a completed table, with each fill drawn anew from its predictive distribution.
Redraw: TypeAlias = Callable[[np.random.Generator, Indices], Floats]


def as_floats(x: ArrayLike, *, min_rows: int = 1) -> Floats:
    """x as a non-empty matrix, in the one layout that the kernels are compiled for. It may be x itself."""
    try:
        if np.iscomplexobj(x):
            raise TypeError("it is complex")
        matrix = np.asarray(x, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"x must hold real numbers: {error}.") from None
    if matrix.ndim != 2:
        raise InputError(f"x must have rows and columns, but its shape is {matrix.shape}.")
    if matrix.shape[0] < min_rows or matrix.shape[1] == 0:
        raise InputError(f"x needs at least {min_rows} row(s) and one column, but its shape is {matrix.shape}.")
    return np.require(matrix, requirements=["C", "W", "A"])


def check_values(x: Floats, *, gaps: bool = False) -> None:
    """Refuse infinity, and NaN too unless gaps are allowed."""
    bad = np.isinf(x) if gaps else ~np.isfinite(x)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        remedy = "Fill the gaps first, with core.complete." if np.isnan(x[row, column]) else "Correct or remove it."
        raise InputError(f"x[{row}, {column}] is {x[row, column]}. {remedy}")


def as_matrix(x: ArrayLike, *, gaps: bool = False, min_rows: int = 1) -> Floats:
    """As `as_floats`, with its values checked."""
    matrix = as_floats(x, min_rows=min_rows)
    check_values(matrix, gaps=gaps)
    return matrix


def as_points(x: ArrayLike, *, min_rows: int = 1) -> Floats:
    """As `as_matrix`, for rows whose squared distances are taken, which must neither overflow nor vanish."""
    matrix = as_floats(x, min_rows=min_rows)
    if not 1e-280 < np.vdot(matrix, matrix) < 1e280:
        check_magnitude(matrix)
    return matrix


def check_magnitude(x: Floats) -> None:
    """Refuse values that are not finite, or whose squares float64 cannot hold."""
    check_values(x)
    largest = max(x.max(), -x.min())
    if largest > 1e140 or 0 < largest < 1e-140:
        raise InputError(f"The largest value is {largest:g}, too extreme to square. Scale the columns first.")


def as_count(name: str, value: object, *, least: int = 1) -> int:
    """Check a whole-number argument."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise SpecError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Check an argument that names one of a few alternatives."""
    if value not in choices:
        raise SpecError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

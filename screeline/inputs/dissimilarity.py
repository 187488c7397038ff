"""Checks a given dissimilarity matrix."""

from collections.abc import Sequence

import numpy as np

from screeline.core.arrays import Floats, Mask
from screeline.errors import InputError
from screeline.inputs.names import quoted

_ROUNDING = 1e-7  # relative to the largest entry: 1 − correlation is seldom exactly symmetric, or 0 on the diagonal


def checked_matrix(name: str, values: Floats, columns: Sequence[str]) -> Floats:
    """The matrix, exactly symmetric and with a zero diagonal, if it is so within rounding."""
    rows, width = values.shape
    if rows != width:
        raise InputError(
            f"{name} has {rows:,} rows and {width:,} numeric columns, but a dissimilarity matrix is square. "
            "Check input.header and input.id, or leave input.dissimilarity out."
        )

    def refuse(bad: Mask, fault: str) -> None:
        if bad.any():
            row, column = divmod(int(np.argmax(bad)), width)
            cell = fault.format(value=values[row, column], mirror=values[column, row])
            raise InputError(f"{name}, row {row + 1}, column {quoted(columns[column])}: {cell}")

    refuse(np.isnan(values), "a dissimilarity is missing. Give the full matrix, with both triangles and the diagonal.")
    slack = _ROUNDING * values.max()
    refuse(values < -abs(slack), "{value:g} is negative, which a dissimilarity cannot be. Correct it.")
    refuse(
        np.diag(np.diagonal(values) > slack),
        "the diagonal holds {value:g}, not 0. Put rows and columns in one order; turn a similarity s into 1 − s.",
    )
    refuse(
        np.abs(values - values.T) > slack,
        "{value:.15g} differs from {mirror:.15g} across the diagonal. Make the matrix symmetric.",
    )
    matrix: Floats = np.ascontiguousarray(np.maximum(values, values.T).clip(min=0))
    np.fill_diagonal(matrix, 0)
    return matrix

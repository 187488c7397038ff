"""Recognises and checks a dissimilarity matrix."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from screeline.core.arrays import Floats, Mask
from screeline.errors import InputError
from screeline.inputs.columns.ids import find_id, is_distinct
from screeline.inputs.names import quoted
from screeline.inputs.source import Source
from screeline.schemas.spec.input import InputSpec

_ROUNDING = 1e-7  # relative to the largest entry: 1 − correlation is seldom exactly symmetric, or 0 on the diagonal


def square_columns(source: Source, spec: InputSpec) -> tuple[str | None, list[str]]:
    """The column that names the rows of a matrix, if one does, and the columns of the matrix itself."""
    id_column = find_id(replace(source, bare=not source.others), spec)
    square = [name for name in source.numeric if name not in (id_column, *(spec.labels or ()))]
    if id_column is None and len(square) == source.height + 1 and not (np.diagonal(source.numbers, 1) > 0).any():
        id_column = square.pop(0) if is_distinct(source, square[0]) else None
    return id_column, square


def is_dissimilarity(source: Source, spec: InputSpec) -> bool:
    """Whether a table whose spec leaves it open passes every check of a dissimilarity matrix."""
    is_open = spec.dissimilarity is None and spec.features is None and not spec.categorical
    spare = len(source.numeric) - source.height
    if not is_open or source.height < 3 or not 0 <= spare <= 1 + len(spec.labels or ()):
        return False
    _, square = square_columns(source, spec)
    try:
        matrix = checked_matrix(source.name, source.numbers[:, [source.numeric[name] for name in square]], square)
    except InputError:
        return False
    return bool(matrix.any())


def checked_matrix(name: str, values: Floats, columns: Sequence[str]) -> Floats:
    """The matrix, exactly symmetric and with a zero diagonal, if it is so within rounding. One triangle will do."""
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

    gaps = np.isnan(values)
    upper = ~np.tri(rows, dtype=bool)
    if gaps[upper].all() or gaps[upper.T].all():
        values = np.where(gaps, values.T, values)
        np.fill_diagonal(values, np.nan_to_num(np.diagonal(values)))
    refuse(np.isnan(values), "a dissimilarity is missing. Give the full matrix, or all of one triangle.")
    refuse(np.isinf(values), "{value:g} is infinite. Correct it.")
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

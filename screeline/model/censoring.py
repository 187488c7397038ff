"""Fills for the cells that give only a limit, such as `<1.34`."""

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.model.transform import Matrix

_LEAST_SPREAD = 0.05  # of a column's range: a model that has seen no value past the limit cannot be surer than this
_ABOVE_MINUS_1 = -1 + 1e-9  # the least value that has a log(1 + x)


def limits_of(matrix: Matrix, rows: Indices, columns: Indices) -> tuple[Floats, Floats]:
    """The least and greatest value, in the user's units, that the input allows in all the gaps, in row order."""
    lowest, highest = np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
    if (censored := matrix.censored) is not None:
        width = matrix.values.shape[1]
        at = np.searchsorted(rows * width + columns, censored.rows * width + censored.columns)
        floor = np.where(matrix.transform.logged[censored.columns], _ABOVE_MINUS_1, -np.inf)
        lowest[at], highest[at] = np.maximum(censored.lowest, floor), np.maximum(censored.highest, floor)
    return lowest, highest


def keep_to_limits(
    matrix: Matrix, filled: Floats, rows: Indices, columns: Indices, values: Floats, errors: Floats
) -> None:
    """Make the fill of each such cell the mean of its prediction, given that it lies within its limits.

    To clip would pile the fills up at the limit. `rows` and `columns` list the gaps in row order. This writes their
    `values` and `errors`, which are in the user's units, and the scaled n × q matrix `filled`.
    """
    if matrix.censored is None:
        return
    lowest, highest = limits_of(matrix, rows, columns)
    at = np.flatnonzero(np.isfinite(lowest) | np.isfinite(highest))
    transform, own = matrix.transform, columns[at]
    spread = np.fmax(errors[at], _LEAST_SPREAD * (transform.highest - transform.lowest)[own])
    values[at], spread = _truncated(values[at], spread, lowest[at], highest[at])
    errors[at] = np.where(np.isnan(errors[at]), np.nan, spread)
    plain = values[at] if matrix.sizes is None else values[at] / matrix.sizes[rows[at]]
    np.log1p(plain, out=plain, where=transform.logged[own])
    filled[rows[at], own] = (plain - transform.center[own]) / transform.scale[own]


def _truncated(mean: Floats, sd: Floats, lowest: Floats, highest: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of normal distributions that are cut off at these limits."""
    from scipy.special import log_ndtr

    # The share that is left is exact only in the lower tail, so an interval above the mean is mirrored.
    sign = np.where(lowest > mean, -1, 1)
    ends = np.sort(sign * (np.stack([lowest, highest]) - mean) / sd, axis=0)
    with np.errstate(all="ignore"):
        below, up_to = log_ndtr(ends)
        log_share = up_to + np.log1p(-np.exp(below - up_to))
        density = np.exp(-0.5 * ends**2 - log_share) / np.sqrt(2 * np.pi)
        shift = np.nan_to_num(density[0] - density[1], posinf=0, neginf=0)
        moments = np.nan_to_num(ends * density, posinf=0, neginf=0)
    variance = (1 + moments[0] - moments[1] - shift**2).clip(0, 1)
    return (mean + sign * shift * sd).clip(lowest, highest), np.minimum(sd * np.sqrt(variance), (highest - lowest) / 2)

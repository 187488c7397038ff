"""Centres and scales of columns, from their observed cells."""

import math

import numpy as np

from screeline.core.arrays import Floats, Mask, as_floats, check_choice
from screeline.core.runtime.jit import kernel

SCALINGS = ("standard", "robust", "none")
_NORMAL_IQR = 1.3489795003921634
_SKEWED = 1.0  # the usual bound for a strong skewness
_FEW_VALUES = 10
_ROWS_FOR_SKEWNESS = 100_000


def extremes(x: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest observed value. Every column needs one."""
    low, high = np.full(x.shape[1], np.inf), np.full(x.shape[1], -np.inf)
    _widen(as_floats(x), low, high)
    return low, high


def moments(x: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation (divisor n), over its observed cells. Every column needs one.

    Cells are first brought into [−1, 1], so that large offsets, huge units and tiny units lose nothing.
    """
    low, high = extremes(x := as_floats(x))
    middle = low / 2 + high / 2
    reach = np.where(high > low, np.maximum(high - middle, middle - low), 1.0)
    for _ in range(2):  # about the middle of the range, and then about the mean that this gives
        count, sums, squares = totals = np.zeros((3, x.shape[1]))
        _add_powers(x, middle, reach, totals)
        middle = middle + sums / count * reach
    return middle, np.sqrt(np.maximum(squares / count - (sums / count) ** 2, 0)) * reach


@kernel
def _widen(
    x: Floats,  # n × p
    low: Floats,  # in and out: p
    high: Floats,  # in and out: p
) -> None:
    for row in x:
        for j in range(len(row)):
            low[j] = row[j] if row[j] < low[j] else low[j]
            high[j] = row[j] if row[j] > high[j] else high[j]


@kernel
def _add_powers(
    x: Floats,  # n × p
    middle: Floats,  # p
    reach: Floats,  # p
    totals: Floats,  # in and out: 3 × p
) -> None:
    count, sums, squares = totals[0], totals[1], totals[2]
    for row in x:
        for j in range(len(row)):
            observed = not math.isnan(row[j])
            value = (row[j] - middle[j]) / reach[j] if observed else 0.0
            count[j] += observed
            sums[j] += value
            squares[j] += value * value


def center_and_scale(x: Floats, method: str) -> tuple[Floats, Floats]:
    """What to subtract from each column, and what to divide it by. The scale is always positive.

    `robust` takes the median and the interquartile range. Where most values are equal and that range is 0, it takes
    the range that a normal column of the same standard deviation would have.
    """
    check_choice("scale", method, SCALINGS)
    if method == "none":
        return np.zeros(x.shape[1]), np.ones(x.shape[1])
    center, scale = moments(x)
    if method == "robust":
        lower, center, upper = _quartiles(x)
        scale = np.where(upper > lower, upper - lower, _NORMAL_IQR * scale)
    return center, np.where(scale > 0, scale, 1.0)


def indicator_scale(shares: Floats) -> Floats:
    """What a category's 0/1 column is divided by: the root of its share, as for mixed data in Pagès (2004)."""
    return np.sqrt(shares)


def skewed_amounts(x: Floats) -> Mask:
    """Which columns have no negative value, more than a few values, and a long upper tail. NaN is a gap."""
    if not x.size:
        return np.zeros(x.shape[1], bool)
    mean, deviation = moments(x)
    rows = x[:: -(-len(x) // _ROWS_FOR_SKEWNESS)]
    cubes = np.nansum(((rows - mean) / np.where(deviation > 0, deviation, 1)) ** 3, axis=0)
    values = 1 + (np.diff(np.sort(rows, axis=0), axis=0) > 0).sum(axis=0)
    return np.asarray(
        (cubes > _SKEWED * (~np.isnan(rows)).sum(axis=0)) & (values > _FEW_VALUES) & (extremes(x)[0] >= 0)
    )


def _quartiles(x: Floats) -> Floats:
    """As `np.nanquantile`, which loops over the columns in Python."""
    ordered = np.sort(x, axis=0)
    position = np.array([[0.25], [0.5], [0.75]]) * (np.count_nonzero(~np.isnan(x), axis=0) - 1)
    below = np.take_along_axis(ordered, np.floor(position).astype(np.int64), axis=0)
    above = np.take_along_axis(ordered, np.ceil(position).astype(np.int64), axis=0)
    quartiles: Floats = below + (above - below) * (position % 1)
    return quartiles

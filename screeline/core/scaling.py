"""Centres and scales of columns, from their observed cells."""

import numpy as np

from screeline.core.arrays import Floats, check_choice

SCALINGS = ("standard", "robust", "none")
_NORMAL_IQR = 1.3489795003921634
_BLOCK_CELLS = 1 << 18


def moments(x: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation (divisor n), over its observed cells. Every column needs one.

    Cells are first brought into [−1, 1], so that large offsets, huge units and tiny units lose nothing.
    """
    low, high = np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)
    middle = low / 2 + high / 2
    reach = np.where(high > low, np.maximum(high - middle, middle - low), 1.0)
    count, mean, squares = np.zeros((3, x.shape[1]))
    step = max(16, _BLOCK_CELLS // x.shape[1])
    for start in range(0, len(x), step):
        block = (x[start : start + step] - middle) / reach
        gaps = np.isnan(block)
        block[gaps] = 0
        added = len(block) - gaps.sum(axis=0)
        block_mean = block.sum(axis=0) / np.maximum(added, 1)
        block -= block_mean
        block[gaps] = 0
        shift, share = block_mean - mean, added / np.maximum(count + added, 1)
        squares += np.einsum("ij,ij->j", block, block) + shift**2 * count * share
        mean += shift * share
        count += added
    return middle + mean * reach, np.sqrt(squares / count) * reach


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


def _quartiles(x: Floats) -> Floats:
    """As `np.nanquantile`, which loops over the columns in Python."""
    ordered = np.sort(x, axis=0)
    position = np.array([[0.25], [0.5], [0.75]]) * (np.count_nonzero(~np.isnan(x), axis=0) - 1)
    below = np.take_along_axis(ordered, np.floor(position).astype(np.int64), axis=0)
    above = np.take_along_axis(ordered, np.ceil(position).astype(np.int64), axis=0)
    quartiles: Floats = below + (above - below) * (position % 1)
    return quartiles

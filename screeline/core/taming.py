"""A scaling of the columns that stays fixed once it is made, and one in which no few rows or rare flag can rule."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.scaling import extremes, moments, skewed_amounts

UNLIMITED = 1e140
_REACH = 3.0  # standard deviations; a value further out counts as this far
_TAIL = 0.01  # of the rows at each end, which do not count towards a standard deviation
_OFFSET = 0.1  # of the median positive value, added before a logarithm so that zeros stay near the rest
# K-means can explain all of a flag's variance with one cut, but only 64% of a bell curve's. At this scale a balanced
# flag offers a little less than a measurement does, and a rare flag far less.
_FLAG_SCALE = 0.7


@dataclass(frozen=True)
class FixedScale:
    """Maps x to (g(x) − center) / scale, within ± reach. g is log(x + offset) where `logged`, and otherwise x."""

    logged: Mask
    offset: Floats
    center: Floats
    scale: Floats
    reach: Floats

    def __call__(self, x: Floats) -> Floats:
        scaled = _logarithms(x, self.logged, self.offset)
        scaled -= self.center
        scaled /= self.scale
        return scaled.clip(-self.reach, self.reach, out=scaled)

    def take(self, columns: Indices) -> Self:
        """For these columns, in this order. One that is −1 is new, and counts for nothing."""
        taken = {field.name: getattr(self, field.name)[columns] for field in fields(self)}
        return type(self)(**taken | {"reach": np.where(columns < 0, 0.0, taken["reach"])})


def taming(observed: Floats, filled: Floats) -> FixedScale:
    """Logarithms of skewed amounts, standardised, with extremes reined in. `observed` has NaN for the fills."""
    known = np.where(np.isnan(observed).all(axis=0), filled, observed)
    lowest, highest = extremes(known)
    flags = ((known == lowest) | (known == highest) | np.isnan(known)).all(axis=0) & (highest > lowest)
    logged = skewed_amounts(known - lowest)
    offset = np.zeros(len(lowest))
    for column in np.flatnonzero(logged):
        floor = min(lowest[column], 0)
        amounts = known[:, column] - floor
        offset[column] = _OFFSET * np.median(amounts[amounts > 0]) - floor
    bent = _logarithms(filled, logged, offset)
    center, deviation = moments(bent.clip(*np.quantile(bent, [_TAIL, 1 - _TAIL], axis=0)))
    scale = np.where(flags, _FLAG_SCALE * (highest - lowest), np.where(deviation > 0, deviation, highest - lowest))
    return FixedScale(logged, offset, center, np.where(scale > 0, scale, 1.0), np.full(len(center), _REACH))


def _logarithms(x: Floats, logged: Mask, offset: Floats) -> Floats:
    """A new array."""
    bent = np.array(x, order="C")
    bent[:, logged] = np.log(np.maximum(x[:, logged] + offset[logged], np.finfo(float).tiny))
    return bent

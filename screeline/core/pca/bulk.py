"""The centre and spread of the bulk of some values, which a quarter of them cannot move by lying far away.

Values join the bulk in order of their distance from the median, until those that are left lie far from it, as in the
forward search of Billor, Hadi and Velleman (2000). So a long tail widens the spread, and a distant group does not.
"""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Mask


@dataclass(frozen=True)
class _Tuning:
    least_share: float = 0.75  # of the values are in the bulk; a larger group than the rest is a cluster
    nearest: float = 4.0  # spreads to the nearest value that is left out: few Gaussian values lie beyond
    gap: float = 1.5  # three in four of those left out lie this many times as far; in a long tail they crowd the edge
    doubt: float = 5.0  # a spread from k values may be too low by chance, so it counts as 1 + doubt / k times itself


_TUNING = _Tuning()


@dataclass(frozen=True)
class Bulk:
    """For each of p columns."""

    center: Floats  # the median
    spread: Floats  # the root mean square distance from it, of the bulk's values that differ from it
    reach: Floats  # the furthest of those
    two_valued: Mask  # or constant

    def holds(self, x: Floats) -> Mask:
        """Which cells are in the bulk."""
        return np.abs(x - self.center) <= self.reach


def bulk_of(x: Floats, least_spread: float = 0) -> Bulk:
    """The bulk of each column, in which NaN is a gap.

    Values that equal the median do not count towards the spread, so that in a column of mostly zeros it is the size of
    the other values.
    """
    ordered = np.sort(x.T)
    columns, observed = np.arange(len(ordered)), np.count_nonzero(~np.isnan(ordered), axis=1)
    center = np.nan_to_num(ordered[columns, (observed - 1) // 2])
    two_valued = np.count_nonzero(np.diff(ordered) > 0, axis=1) < 2

    distances = np.abs(ordered - center[:, None])
    distances[distances == 0] = np.nan
    distances.sort()
    differing = np.count_nonzero(~np.isnan(distances), axis=1)[:, None]
    sizes = np.arange(1, len(x) + 1)
    spreads = np.sqrt(np.cumsum(distances**2, axis=1) / sizes)
    edge = _TUNING.nearest * np.maximum(spreads, least_spread) * (1 + _TUNING.doubt / sizes)
    nearest = np.roll(distances, -1, axis=1)
    quartile = np.take_along_axis(distances, np.minimum((3 * sizes + differing) // 4, len(x) - 1), axis=1)
    enough = differing - sizes <= np.minimum((1 - _TUNING.least_share) * observed[:, None], differing / 2)
    apart = (nearest > edge) & (quartile > _TUNING.gap * np.maximum(edge, distances))
    last = ((enough & apart) | (sizes >= differing)).argmax(axis=1)
    return Bulk(center, np.nan_to_num(spreads[columns, last]), np.nan_to_num(distances[columns, last]), two_valued)

"""The range and the gaps of every numeric column, in one pass."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices

_FOLD = 128


@dataclass(frozen=True)
class Extremes:
    """The lowest and highest value of each numeric column, NaN if it has none, and its number of gaps."""

    low: Floats
    high: Floats
    gaps: Indices

    @classmethod
    def of(cls, numbers: Floats) -> "Extremes":
        """Measure a matrix."""
        gaps = np.isnan(numbers)
        counts = gaps.sum(axis=0) if gaps.any() else np.zeros(numbers.shape[1], np.int64)
        return cls(_down_columns(np.fmin, numbers), _down_columns(np.fmax, numbers), counts)


def _down_columns(extreme: np.ufunc, numbers: Floats) -> Floats:
    """NumPy reduces one row at a time, so a narrow matrix is first viewed as fewer, longer rows."""
    rows, width = numbers.shape
    if rows > _FOLD > width > 0:
        whole = rows - rows % _FOLD
        folded = extreme.reduce(numbers[:whole].reshape(-1, _FOLD * width)).reshape(_FOLD, width)
        numbers = np.vstack([folded, numbers[whole:]])
    reduced: Floats = extreme.reduce(numbers)
    return reduced

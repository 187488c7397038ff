"""A logarithm for each skewed column, so that some candidates see a table that is closer to Gaussian."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.scaling import extremes

# In standard deviations. The first is as good as a straight line.
_WIDTHS = np.array([1e4, 8, 4, 2, 1, 0.5, 0.25, 0.12])
_GAIN_WORTH_A_BEND = 0.1
_NODES = ((-np.sqrt(3), 1 / 6), (0.0, 2 / 3), (np.sqrt(3), 1 / 6))  # Gauss–Hermite


@dataclass(frozen=True)
class LogTransform:
    """Maps t = (x − origin) / width to log(1 + t), or to t itself below the origin, and standardises the result."""

    origin: Floats  # the end of the column's short tail
    width: Floats  # negative where the long tail is the lower one
    center: Floats
    scale: Floats
    ceiling: Floats  # of log(1 + t) in a prediction, since the exponential would magnify a wild one

    def forward(self, x: Floats) -> Floats:
        return (_bend((x - self.origin) / self.width) - self.center) / self.scale

    def back(self, mean: Floats, variance: Floats, columns: Indices) -> tuple[Floats, Floats]:
        """The mean and variance of x, from those of the logged value."""
        scale, ceiling, width = self.scale[columns], self.ceiling[columns], self.width[columns]
        middle, deviation = mean * scale + self.center[columns], np.sqrt(variance) * scale
        first, second = np.zeros((2, len(mean)))
        for node, weight in _NODES:
            bent = np.minimum(middle + node * deviation, ceiling)
            value = np.maximum(np.expm1(bent), 0) + np.minimum(bent, 0)
            first += weight * value
            second += weight * value**2
        return first * width + self.origin[columns], (second - first**2).clip(0) * width**2


def fit_log_transform(x: Floats, least_gain: float) -> LogTransform | None:
    """The logarithm that leaves each standardised column least skewed; None unless skewness falls enough."""
    observed = ~np.isnan(x)
    skew = _moments(x, observed)[2]
    if np.abs(skew).mean() < least_gain:
        return None
    low, high = extremes(x)
    origin = np.where(skew < 0, high, low)
    widths = _WIDTHS[:, None] * np.where(skew < 0, -1, 1)
    centers, scales, skews = np.stack([_moments(_bend((x - origin) / width), observed) for width in widths], axis=1)
    left = np.abs(skews)
    gains = left[0] - left.min(axis=0)
    if gains.mean() < least_gain:
        return None
    best = np.where(gains > _GAIN_WORTH_A_BEND, left.argmin(axis=0), 0), np.arange(x.shape[1])
    return LogTransform(
        origin, widths[best], centers[best], scales[best], np.log1p(1.5 * (high - low) / np.abs(widths[best]))
    )


def _bend(t: Floats) -> Floats:
    return np.log1p(np.maximum(t, 0)) + np.minimum(t, 0)


def _moments(x: Floats, observed: Mask) -> Floats:
    """Each column's mean, standard deviation (1 for a constant) and skewness."""
    count, zeroed = observed.sum(axis=0), np.where(observed, x, 0)
    mean = zeroed.sum(axis=0) / count
    centred = (zeroed - mean) * observed
    squares = centred * centred
    deviation = np.sqrt(squares.sum(axis=0) / count)
    deviation[deviation == 0] = 1
    return np.array([mean, deviation, (squares * centred).sum(axis=0) / count / deviation**3])

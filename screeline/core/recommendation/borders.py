"""What lies between each cluster and the one nearest to it, along the straight line that best tells them apart.

Any table can be cut into compact, stable pieces. Only in a table with clusters do the pieces lie further apart than
the halves of a flat one, with fewer rows at their border than inside them.
"""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.recommendation.gaussians import Gaussians
from screeline.core.runtime.jit import kernel

_BINS = 192  # from one step before the first mean to one step beyond the second, which is a step away
_VALLEY_EDGES = np.array([0, 0.03, 0.07, 0.12, 0.2])  # shares of a cluster's rows that the valley may take in
_PEAK_EDGES = np.array([0.5, 0.7, 0.9])  # and that lie between the border and the far end of its peak
_RIDGE = 2.0  # times the pair's total variance; it steadies the direction where rows are few


@dataclass(frozen=True)
class Borders:
    """One for each of C clusters."""

    neighbours: Indices  # the nearest cluster, numbered through the labelings
    distances: Floats  # between the two means, in standard deviations
    dips: Floats  # the z of the density at the border, against the lower of the peaks beside it


def find_borders(x: Floats, labelings: Labels, gaussians: Gaussians) -> Borders:
    """For labelings of the n × q rows into at least two clusters."""
    neighbours = _nearest_clusters(gaussians)
    count = len(neighbours)
    ends = np.sort([np.arange(count), neighbours], axis=0)
    keys, places = np.unique(ends[0] * count + ends[1], return_inverse=True)
    pairs = np.column_stack(np.divmod(keys, count))
    directions, origins, distances = _discriminants(gaussians, pairs)
    owners = gaussians.owners[pairs[:, 0]]
    counts = np.zeros((len(pairs), 2, _BINS), np.int64)
    _count_along(x, labelings, owners, pairs - gaussians.offsets[owners, None], directions, origins, counts)
    return Borders(neighbours, distances[places], _dips(counts[:, 0], counts[:, 1])[places])


def _nearest_clusters(gaussians: Gaussians) -> Indices:
    """Nearest in the standard deviations that the two have along the line between their means."""
    offsets, owners = gaussians.offsets, gaussians.owners
    clusters, numbers = np.arange(len(owners))[:, None], np.arange(np.diff(offsets).max())
    others = np.minimum(offsets[owners, None] + numbers, offsets[owners + 1, None] - 1)
    lines = gaussians.means[others] - gaussians.means[:, None]
    variances = ((lines @ gaussians.scatters) * lines).sum(axis=2) / np.maximum(gaussians.sizes, 1)[:, None]
    deviations = np.sqrt(np.maximum(variances, 1e-24))
    apart = (lines**2).sum(axis=2) / (deviations + deviations[others, clusters - offsets[owners, None]])
    apart[gaussians.sizes[others] == 0] = np.finfo(np.float64).max
    apart[others == clusters] = np.inf
    return np.asarray(others[clusters[:, 0], apart.argmin(axis=1)])


def _discriminants(gaussians: Gaussians, pairs: Indices) -> tuple[Floats, Floats, Floats]:
    """For P pairs: the direction that puts their means a step apart, each side's origin on it, and their distance.

    A direction is fitted to the rows that it parts, so many coordinates alone would open a gap. The origins move the
    two sides together by as much as leaving each row out would, on average.
    """
    sizes, means, scatters = np.maximum(gaussians.sizes[pairs], 1), gaussians.means[pairs], gaussians.scatters[pairs]
    rows, within, line = sizes.sum(axis=1), scatters.sum(axis=1), means[:, 1] - means[:, 0]
    ridge = _RIDGE * np.maximum(np.trace(within, axis1=1, axis2=2), 1e-6) / rows
    inverse = np.linalg.inv(within + ridge[:, None, None] * np.eye(line.shape[1]))
    directions = np.einsum("pij,pj->pi", inverse, line)
    lengths = (directions * line).sum(axis=1) + 1e-12
    directions /= lengths[:, None]
    freedom = np.einsum("pij,pji->p", inverse, within)
    spare = np.maximum(rows - freedom, 1)
    shifts = np.minimum((np.maximum(freedom - 1, 0) / (spare * lengths))[:, None] / sizes, 0.5)
    origins = (directions * means[:, 0]).sum(axis=1)[:, None] + shifts * [-1, 1]
    variances = np.einsum("pi,psij,pj->ps", directions, scatters, directions) / np.maximum(sizes - 1, 0.5)
    distances = (
        np.maximum(1 - shifts.sum(axis=1), 0.01) / np.sqrt(np.maximum(variances.mean(axis=1), 1e-6)) * spare / rows
    )
    return directions, origins, distances


@kernel
def _count_along(
    x: Floats, labelings: Labels, owners: Indices, pairs: Indices, directions: Floats, origins: Floats, counts: Indices
) -> None:
    """A histogram of each side of each pair along its direction.

    x: n × q. labelings: L × n. owners: P, each pair's labeling. pairs: P × 2 labels. directions: P × q.
    origins: P × 2. counts: P × 2 × bins, added to.
    """
    for pair in range(len(pairs)):
        labels, low, high = labelings[owners[pair]], pairs[pair, 0], pairs[pair, 1]
        for row in range(len(x)):
            if (labels[row] == low) | (labels[row] == high):
                side = 1 if labels[row] == high else 0
                position = 1 - origins[pair, side]
                for j in range(x.shape[1]):
                    position += directions[pair, j] * x[row, j]
                counts[pair, side, int(min(max(position * (_BINS / 3), 0.0), _BINS - 1.0))] += 1


def _dips(low: Indices, high: Indices) -> Floats:
    """The z of the best valley between each pair of histograms, against the lower of the peaks beside it."""
    running = np.pad((low + high).cumsum(axis=1), ((0, 0), (1, 0)))
    starts, ends = _BINS - _bins_holding(low[:, ::-1]), _bins_holding(high)
    before, upto = (np.take_along_axis(running, edges, axis=1) for edges in (starts, ends))
    # Axes: the pair, the valley's lower edge, its upper edge, and the far edge of a peak.
    near, far = slice(len(_VALLEY_EDGES)), slice(len(_VALLEY_EDGES), None)
    widths = ends[:, None, near, None] - starts[:, near, None, None]
    counts = np.maximum(upto[:, None, near, None] - before[:, near, None, None] - 1, 1)
    below, below_widths = (edges[:, near, None, None] - edges[:, None, None, far] for edges in (before, starts))
    above, above_widths = (edges[:, None, None, far] - edges[:, None, near, None] for edges in (upto, ends))
    z = np.minimum(
        _denser(below, below_widths, counts, np.maximum(widths, 1)).max(axis=3),
        _denser(above, above_widths, counts, np.maximum(widths, 1)).max(axis=3),
    )
    return np.asarray(np.where(widths[..., 0] > 0, z, -1).max(axis=(1, 2)), np.float64)


def _bins_holding(counts: Indices) -> Indices:
    """How many bins, from the first, hold more than each of the shares that are edges."""
    running = counts.cumsum(axis=1, dtype=np.int32)
    wanted = (np.concatenate([_VALLEY_EDGES, _PEAK_EDGES]) * running[:, -1:]).astype(np.int32)
    return np.asarray((running[:, None] > wanted[:, :, None]).argmax(axis=2) + 1)


def _denser(count: Indices, width: Indices, other_count: Indices, other_width: Indices) -> Floats:
    """The signed root of the likelihood ratio that one stretch is denser than another."""
    rows, width = np.maximum(count, 1e-9), np.maximum(width, 1)
    rate, other_rate, pooled = rows / width, other_count / other_width, (rows + other_count) / (width + other_width)
    ratio = 2 * (rows * np.log(rate) + other_count * np.log(other_rate) - (rows + other_count) * np.log(pooled))
    return np.asarray(np.copysign(np.sqrt(np.maximum(ratio, 0)), rate - other_rate))

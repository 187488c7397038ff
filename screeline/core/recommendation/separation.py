"""Whether the rows thin out between neighbouring clusters.

Any table can be cut into compact, stable pieces; only a table with clusters has valleys between them. For two
clusters, take every row in a tube around the line that joins them, and compare the density at their border with that
inside each. Along any such tube a log-concave density has one mode, however skewed, correlated or flat it is.
"""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels

_TUBE = 0.9  # the share of each cluster's rows that the tube is wide enough for
_VALLEY_EDGES = np.array([0, 0.03, 0.07, 0.12, 0.2])  # shares of a cluster's rows that the valley may take in
_PEAK_EDGES = np.array([0.5, 0.7, 0.9])  # and that lie between the border and the far end of its peak
# Two halves of a uniform lie √12 standard deviations apart; the log of that varies by about this much over √rows.
_FLAT_DISTANCE, _FLAT_DEVIATION = np.sqrt(12), 0.8
_MOST_TRUSTED_ROWS = 60


@dataclass(frozen=True)
class Valley:
    """The shallowest valley found between neighbouring clusters."""

    z: float
    first: int
    second: int


def shallowest_valley(views: list[Floats], labels: Labels, clusters: Indices, enough: float) -> Valley:
    """Test the neighbours among `clusters`, closest first, and stop at the first pair whose z is under `enough`.

    The views are the same rows in a few coordinates, with fills drawn anew in each; z is their mean.
    """
    members = [np.flatnonzero(labels == cluster) for cluster in clusters]
    centres = [np.array([view[rows].mean(axis=0) for rows in members]) for view in views]
    # Other clusters are told from the pair in the span of the centres; further directions add only noise.
    spans = [view @ np.linalg.qr((c[1:] - c[0]).T)[0] for view, c in zip(views, centres, strict=True)]
    least = Valley(np.inf, 0, 0)
    for a, b in _neighbours(views[0], members, centres[0]):
        z = np.mean([_valley(view, span, members[a], members[b]) for view, span in zip(views, spans, strict=True)])
        if z < least.z:
            least = Valley(float(z), int(clusters[a]), int(clusters[b]))
        if z < enough:
            break
    return least


def _neighbours(x: Floats, members: list[Indices], centres: Floats) -> list[tuple[int, int]]:
    """The edges of the minimum spanning tree of the clusters, by their distance in standard deviations."""
    k = len(members)
    along = [(x[rows] - centre) @ (centres - centre).T for rows, centre in zip(members, centres, strict=True)]
    deviations = np.sqrt([np.einsum("ij,ij->j", t, t) / len(t) for t in along])
    squares = ((centres[:, None] - centres) ** 2).sum(axis=2)
    closeness = (deviations + deviations.T) / np.where(squares > 0, squares, 1e-300)
    tree, edges = list(range(k)), []
    for a, b in zip(*np.unravel_index(np.argsort(-closeness, axis=None, kind="stable"), (k, k)), strict=True):
        if tree[a] != tree[b]:
            edges.append((int(a), int(b)))
            tree = [tree[a] if root == tree[b] else root for root in tree]
    return edges


def _valley(x: Floats, span: Floats, first: Indices, second: Indices) -> float:
    position = _discriminant(x, first, second)
    inside = _tube(span, first, second)
    low, high = (np.sort(position[rows[inside[rows]]]) for rows in (first, second))
    return max(_dip(np.sort(position[inside]), low, high), _distance(position[first], position[second]))


def _distance(low: Floats, high: Floats) -> float:
    """The z of the distance between two clusters, in standard deviations, against that between cells of a flat table.

    It has power where a cluster has too few rows to show a dip. It trusts shapes, so many rows add nothing to it.
    """
    rows = min(len(low) + len(high), 3 * min(len(low), len(high)), _MOST_TRUSTED_ROWS)
    distance = max(high.mean() - low.mean(), 1e-9) / np.sqrt(max((low.var(ddof=1) + high.var(ddof=1)) / 2, 1e-6))
    return float(np.log(distance / _FLAT_DISTANCE) * np.sqrt(rows) / _FLAT_DEVIATION)


def _discriminant(x: Floats, first: Indices, second: Indices) -> Floats:
    """Every row's position on the pair's shrunken linear discriminant, low for the first cluster.

    A row of the pair is placed by the direction fitted without it, or many columns alone would open a gap.
    """
    pair = np.concatenate([first, second])
    size, columns = len(pair), x.shape[1]
    target = np.repeat([-len(second) / size, len(first) / size], [len(first), len(second)])
    center = x[pair].mean(axis=0)
    centred = x[pair] - center
    scatter, pull = centred.T @ centred, target @ centred
    total = np.trace(scatter)
    ridge = 2 * max(total - pull @ pull / (target @ target), 1e-6 * total) / size or 1.0
    inverse = np.linalg.inv(scatter + ridge * np.eye(columns))
    direction = inverse @ pull
    position: Floats = x @ direction - center @ direction
    leverage = np.einsum("ij,ij->i", centred @ inverse, centred) + 1 / size
    position[pair] = (position[pair] - leverage * target) / (1 - leverage)
    return position


def _tube(span: Floats, first: Indices, second: Indices) -> np.typing.NDArray[np.bool_]:
    start = span[first].mean(axis=0)
    axis, offsets = span[second].mean(axis=0) - start, span - start
    squares = np.einsum("ij,ij->i", offsets, offsets)
    aside = squares - (offsets @ axis) ** 2 / (axis @ axis or 1.0)
    radius = max(np.sort(aside[rows])[int(_TUBE * len(rows))] for rows in (first, second))
    return np.asarray(aside <= radius + 1e-9 * squares.max())


def _dip(everyone: Floats, low: Floats, high: Floats) -> float:
    """The z of the best valley at the border of two sorted clusters, against the lower of the peaks beside it."""
    # Axes: the valley's lower edge, its upper edge, and the far edge of a peak.
    start = low[::-1][(_VALLEY_EDGES * len(low)).astype(np.int64), None, None]
    end = high[None, (_VALLEY_EDGES * len(high)).astype(np.int64), None]
    far_start = low[::-1][(_PEAK_EDGES * len(low)).astype(np.int64)]
    far_end = high[(_PEAK_EDGES * len(high)).astype(np.int64)]
    rank_start, rank_end = np.searchsorted(everyone, start, "right") - 1, np.searchsorted(everyone, end)
    valley = np.maximum(rank_end - rank_start, 1), end - start
    below = _denser(rank_start - np.searchsorted(everyone, far_start), start - far_start, *valley)
    above = _denser(np.searchsorted(everyone, far_end, "right") - 1 - rank_end, far_end - end, *valley)
    z = np.minimum(below.max(axis=2), above.max(axis=2))[valley[1][:, :, 0] > 0]
    return float(z.max()) if z.size else 0.0


def _denser(count: Indices, width: Floats, other_count: Indices, other_width: Floats) -> Floats:
    """The signed root of the likelihood ratio that one stretch is denser than another, from the spacings in each."""
    other_width = np.maximum(other_width, 1e-12)
    width, count = np.maximum(width, other_width / 100), np.maximum(count, 1e-9)
    rate, other_rate, pooled = count / width, other_count / other_width, (count + other_count) / (width + other_width)
    ratio = 2 * (count * np.log(rate / pooled) + other_count * np.log(other_rate / pooled))
    z: Floats = np.sign(rate - other_rate) * np.sqrt(np.maximum(ratio, 0))
    return z

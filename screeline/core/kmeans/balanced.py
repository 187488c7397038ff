"""K-means in which every cluster holds at least so many rows.

A row goes to the centroid with the least squared distance plus handicap. Lowering the handicap of a cluster that is too
small draws in the rows that cost least to move, and new rows can be placed by the same rule.
"""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.kmeans.seeding import nearest
from screeline.core.labels import cluster_means

_MOST_STEPS = 50
_RAISES_A_CLUSTER = 30


@dataclass(frozen=True)
class Balanced:
    """K centroids, and the labels that they give."""

    centroids: Floats  # K × p
    handicaps: Floats  # K, none negative
    labels: Labels


def handicapped_nearest(x: Floats, centroids: Floats, handicaps: Floats) -> Labels:
    """A handicap is the square of one more coordinate, in which every row is at 0."""
    if not handicaps.any():
        return nearest(x, centroids)[0]
    return nearest(np.pad(x, ((0, 0), (0, 1))), np.column_stack([centroids, np.sqrt(handicaps)]))[0]


def with_least_size(x: Floats, centroids: Floats, least: int) -> Balanced:
    """Assign the rows. Where many rows are equal, a cluster may still fall short."""
    k, handicaps = len(centroids), np.zeros(len(centroids))
    labels = nearest(x, centroids)[0]
    if np.bincount(labels, minlength=k).min() >= least:
        return Balanced(centroids, handicaps, labels)
    costs = (centroids**2).sum(axis=1) - 2 * x @ centroids.T
    for _ in range(_RAISES_A_CLUSTER * k):
        sizes = np.bincount((costs + handicaps).argmin(axis=1), minlength=k)
        if sizes[small := sizes.argmin()] >= least:
            break
        margins = costs[:, small] - np.delete(costs + handicaps, small, axis=1).min(axis=1)
        needed = np.partition(margins, least - 1)[least - 1]
        beyond = margins[margins > needed + 1e-9]
        handicaps[small] = -(needed + (beyond.min() if len(beyond) else needed + 1)) / 2
    handicaps -= handicaps.min()
    return Balanced(centroids, handicaps, handicapped_nearest(x, centroids, handicaps))


def step(x: Floats, fit: Balanced, least: int) -> Balanced:
    """One of Lloyd's steps. A cluster with no rows keeps its centroid."""
    means, sizes = cluster_means(x, fit.labels, len(fit.centroids))
    return with_least_size(x, np.where(sizes[:, None] > 0, means, fit.centroids), least)


def settled(x: Floats, centroids: Floats, least: int) -> Balanced:
    """Step until no row moves."""
    fit = with_least_size(x, centroids, least)
    for _ in range(_MOST_STEPS):
        before, fit = fit, step(x, fit, least)
        if np.array_equal(before.labels, fit.labels):
            break
    return fit


def wcss(x: Floats, labels: Labels) -> float:
    """The within-cluster sum of squares of rows that lie about the origin."""
    means, sizes = cluster_means(x, labels, int(labels.max()) + 1)
    return max(float(np.vdot(x, x) - sizes @ (means**2).sum(axis=1)), 0.0)


def is_clearly_tighter(x: Floats, labels: Labels, other: Labels, share: float, standard_errors: float) -> bool:
    """Whether its WCSS is lower than the other's by this share, and by so many standard errors."""
    own, others = (
        ((x - cluster_means(x, each, int(each.max()) + 1)[0][each]) ** 2).sum(axis=1) for each in (labels, other)
    )
    gains = others - own
    return bool(gains.sum() > max(share * own.sum(), standard_errors * gains.std() * np.sqrt(len(x))))

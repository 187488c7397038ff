"""Each cluster's means, the features that set it apart, and its typical rows."""

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.metrics.indices import Means, cluster_means, offsets_of
from screeline.core.scaling import moments, skewed_amounts
from screeline.model.clusterers import Clustering
from screeline.model.clusterers.base import cluster_keys
from screeline.model.imputer import Filled
from screeline.model.points import Points
from screeline.model.transform import Transform
from screeline.schemas.notice import Notice
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.description import ClusterFeatures, ClusterProfiles, TypicalRows

_TOP_FEATURES = 5
_MOST_PROFILE_ROWS = 1_000_000


def typical_rows(points: Points, clusterings: list[Clustering]) -> Tables:
    """The rows nearest the middle of each cluster."""
    rows, distances = points.typical_rows([one.labels for one in clusterings], [one.k for one in clusterings])
    cluster, place = np.nonzero(np.isfinite(distances))
    table = TypicalRows.build(
        **cluster_keys(clusterings, cluster),
        typical_rank=place + 1,
        id=points.ids.gather(rows[cluster, place]),
        distance=distances[cluster, place],
    )
    return {TypicalRows: table}


def profiles(filled: Filled, clusterings: list[Clustering], foremost: Clustering | None) -> tuple[Tables, list[Notice]]:
    """`cluster_features` and `cluster_profiles`. On a very wide table that has `foremost` and as many more as fit."""
    means = cluster_means(
        filled.values, [one.labels for one in clusterings], offsets_of([one.k for one in clusterings])
    )
    profiled = _within_budget(clusterings, foremost, filled.values.shape[1])
    message = (
        f"cluster_profiles holds {profiled.sum()} of the {len(clusterings)} clusterings, to stay near "
        f"{_MOST_PROFILE_ROWS:,} rows; cluster_features holds all. Ask for fewer K to profile the others."
    )
    notices = [] if profiled.all() else [Notice("profiles_trimmed", message)]
    return _profile_tables(filled, clusterings, means, profiled, foremost), notices


def _within_budget(clusterings: list[Clustering], foremost: Clustering | None, features: int) -> Mask:
    """Which get a full profile: the foremost, then the first method's, then the others', from the least K."""
    keys = [(one is not foremost, one.method != clusterings[0].method, one.k) for one in clusterings]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    profiled = np.empty(len(keys), bool)
    profiled[order] = np.cumsum([clusterings[index].k * features for index in order]) <= _MOST_PROFILE_ROWS
    profiled[order[0]] = True
    return profiled


def _user_means(filled: Filled, clusterings: list[Clustering], means: Means) -> tuple[Floats, Floats, Floats]:
    """In the user's units: each cluster's means, the means of all rows, and the effect sizes."""
    transform = filled.matrix.transform
    center, deviation = moments(filled.values)
    effects = (means.means - center) / np.where(deviation > 0, deviation, np.inf)
    in_units, overall = transform.to_user_units(means.means), transform.to_user_units(center)
    if (logged := np.flatnonzero(transform.logged)).size:  # the mean of the logs is not the log of the mean
        values = transform.to_user_units(filled.values[:, logged], logged)
        overall[logged], deviation = moments(values)
        in_units[:, logged] = cluster_means(values, [c.labels for c in clusterings], means.offsets).means
        effects[:, logged] = (in_units[:, logged] - overall[logged]) / np.where(deviation > 0, deviation, np.inf)
    return in_units, overall, effects


def _profile_tables(
    filled: Filled, clusterings: list[Clustering], means: Means, profiled: Mask, foremost: Clustering | None
) -> Tables:
    in_units, overall, effects = _user_means(filled, clusterings, means)
    transform, q = filled.matrix.transform, effects.shape[1]
    kept = np.flatnonzero(profiled.repeat(np.diff(means.offsets)))
    top = _strongest(effects, transform)
    cluster, feature = np.arange(len(top)).repeat(top.shape[1]), top.ravel()
    medians = np.full((2, *top.shape), np.nan)
    for index, clustering in enumerate(clusterings):
        if clustering is foremost:
            own = slice(means.offsets[index], means.offsets[index + 1])
            medians[:, own] = _medians_if_skewed(filled, clustering, top[own])
    return {
        ClusterProfiles: ClusterProfiles.build(
            **cluster_keys(clusterings, kept.repeat(q)),
            feature=transform.features.gather(np.tile(np.arange(q), len(kept))),
            mean=in_units[kept].ravel(),
            effect=effects[kept].ravel(),
        ),
        ClusterFeatures: ClusterFeatures.build(
            **cluster_keys(clusterings, cluster),
            feature_rank=np.tile(np.arange(1, top.shape[1] + 1), len(top)),
            feature=transform.features.gather(feature),
            mean=in_units[cluster, feature],
            overall_mean=overall[feature],
            effect=effects[cluster, feature],
            median=medians[0].ravel(),
            overall_median=medians[1].ravel(),
        ),
    }


def _strongest(effects: Floats, transform: Transform) -> Indices:
    """For each cluster, the columns with the largest effects. A text feature has one place, for the category that
    the cluster has more of, where two say the same."""
    groups = transform.groups
    strength = np.abs(effects) * np.where(transform.categories.is_not_null().to_numpy() & (effects < 0), 1 - 1e-6, 1)
    top = np.empty((len(effects), min(_TOP_FEATURES, groups[-1] + 1)), np.int64)
    for place in range(top.shape[1]):
        top[:, place] = strength.argmax(axis=1)
        strength[groups[top[:, place], None] == groups] = -1
    return top


def _medians_if_skewed(filled: Filled, clustering: Clustering, top: Indices) -> Floats:
    """For each cluster's top columns: its median, and that of all rows (2 × K × top). NaN unless a column is skewed."""
    medians = np.full((2, *top.shape), np.nan)
    for one in np.unique(top)[:, None]:  # a column at a time, to spare a copy of the table
        column = filled.matrix.transform.to_user_units(filled.values[:, one], one)
        if skewed_amounts(column - column.min())[0]:
            labels, ranks = np.nonzero(top == one)
            medians[0, labels, ranks] = [np.median(column[clustering.labels == label]) for label in labels]
            medians[1, labels, ranks] = np.median(column)
    return medians

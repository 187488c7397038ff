"""The stage that says what the clusters mean: profiles, typical rows, and how they meet the user's labels."""

from typing import Any

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices
from screeline.core.metrics.agreement import Crossing, cross
from screeline.core.metrics.indices import Means, cluster_means, cluster_spreads, medoids, offsets_of
from screeline.core.runtime.threads import blocks, map_threads
from screeline.core.scaling import moments
from screeline.model.imputer import Filled
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.assessment import (
    ClusterFeatures,
    ClusterLabels,
    ClusterProfiles,
    LabelAgreement,
    TypicalRows,
)
from screeline.schemas.tables.base import Content, Table
from screeline.tasks.matrix import Clustering
from screeline.tasks.stage import Outcome, stage

_TOP_FEATURES = 5
_MOST_PROFILE_ROWS = 1_000_000


@stage("describe")
def describe(
    filled: Filled,
    clusterings: list[Clustering],
    recommended: Clustering | None,
    labels: dict[str, pl.Series],
    spec: Spec,
) -> Outcome[None]:
    """Describe every clustering in the user's own terms. `labels` holds text, with nulls, for the included rows."""
    if not clusterings:
        return Outcome(None)
    labelings, offsets = [c.labels for c in clusterings], offsets_of([c.k for c in clusterings])
    tables, notices = _label_tables(clusterings, labels), []
    if filled.matrix.dissimilarity:
        rows, distances = medoids(filled.values, labelings)
    else:
        means = cluster_means(filled.values, labelings, offsets)
        spreads = cluster_spreads(filled.values, labelings, means)
        rows, distances = spreads.nearest_rows, spreads.nearest_distances
        profiled = _within_budget(clusterings, recommended, filled.values.shape[1])
        tables |= _profile_tables(filled, clusterings, means, profiled)
        if not profiled.all():
            message = (
                f"cluster_profiles holds {profiled.sum()} of the {len(clusterings)} clusterings, to stay near "
                f"{_MOST_PROFILE_ROWS:,} rows; cluster_features holds all. Ask for fewer K to profile the others."
            )
            notices.append(Notice("profiles_trimmed", message))
    cluster, place = np.nonzero(np.isfinite(distances))
    tables[TypicalRows] = TypicalRows.build(
        **cluster_keys(clusterings, cluster),
        typical_rank=place + 1,
        id=filled.matrix.ids.gather(rows[cluster, place]),
        distance=distances[cluster, place],
    )
    return Outcome(None, tables, notices)


def cluster_keys(clusterings: list[Clustering], clusters: Indices | slice = slice(None)) -> dict[str, Any]:
    """The method, k and cluster columns for some of the clusters, which are numbered through the clusterings."""
    ks = np.array([clustering.k for clustering in clusterings], np.int32)
    owners = np.arange(len(ks)).repeat(ks)[clusters]
    return {
        "method": pl.Series([clustering.method for clustering in clusterings]).gather(owners),
        "k": ks[owners],
        "cluster": np.concatenate([clustering.cluster_numbers for clustering in clusterings])[clusters],
    }


def _within_budget(clusterings: list[Clustering], recommended: Clustering | None, features: int) -> Any:
    """Which clusterings get a full profile: the recommended one, then K-means, then the trees, from the least K."""
    first = (recommended.method, recommended.k) if recommended else None
    keys = [((c.method, c.k) != first, c.method != "kmeans", c.k) for c in clusterings]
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
    filled: Filled, clusterings: list[Clustering], means: Means, profiled: Any
) -> dict[type[Table], Content]:
    in_units, overall, effects = _user_means(filled, clusterings, means)
    features, (count, q) = filled.matrix.transform.features, effects.shape
    kept = np.flatnonzero(profiled.repeat(np.diff(means.offsets)))
    shown, strength = min(_TOP_FEATURES, q), np.abs(effects)
    top = np.empty((count, shown), np.int64)
    for place in range(shown):
        top[:, place] = strength.argmax(axis=1)
        strength[np.arange(count), top[:, place]] = -1
    cluster, feature = np.arange(count).repeat(shown), top.ravel()
    return {
        ClusterProfiles: ClusterProfiles.build(
            **cluster_keys(clusterings, kept.repeat(q)),
            feature=features.gather(np.tile(np.arange(q), len(kept))),
            mean=in_units[kept].ravel(),
            effect=effects[kept].ravel(),
        ),
        ClusterFeatures: ClusterFeatures.build(
            **cluster_keys(clusterings, cluster),
            feature_rank=np.tile(np.arange(1, shown + 1), count),
            feature=features.gather(feature),
            mean=in_units[cluster, feature],
            overall_mean=overall[feature],
            effect=effects[cluster, feature],
        ),
    }


def _label_tables(clusterings: list[Clustering], labels: dict[str, pl.Series]) -> dict[type[Table], Content]:
    offsets = offsets_of([clustering.k for clustering in clusterings])
    names, scores, cells, values = list[str](), [], [], []
    for name, label in labels.items():
        if label.null_count() == len(label):
            continue
        distinct = label.drop_nulls().unique().sort()
        for part, crossing in _crossings(clusterings, label, distinct):
            scores.append([crossing.ari(), crossing.nmi()])
            clusters, which = (
                offsets[part.start + crossing.pair] + crossing.first,
                np.full_like(crossing.pair, len(names)),
            )
            cells.append([clusters, which, crossing.count, crossing.first_size])
            values.append(distinct.gather(crossing.second))
        names.append(name)
    if not names:
        return {}
    (ari, nmi), (clusters, which, counts, sizes) = np.hstack(scores), np.hstack(cells)
    return {
        LabelAgreement: LabelAgreement.build(
            method=[clustering.method for clustering in clusterings] * len(names),
            k=[clustering.k for clustering in clusterings] * len(names),
            label=[name for name in names for _ in clusterings],
            ari=ari,
            nmi=nmi,
        ),
        ClusterLabels: ClusterLabels.build(
            **cluster_keys(clusterings, clusters),
            label=pl.Series(names).gather(which),
            value=pl.concat(values),
            n_rows=counts,
            share=counts / sizes,
        ),
    }


def _crossings(clusterings: list[Clustering], label: pl.Series, distinct: pl.Series) -> list[tuple[slice, Crossing]]:
    """The label against a few clusterings at a time, over the rows that have it."""
    known = label.is_not_null().to_numpy() if label.has_nulls() else slice(None)
    codes = label.drop_nulls().cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)
    parts = blocks(len(clusterings), max(1, 200_000 // len(codes)))
    found = map_threads(lambda part: cross(np.array([c.labels[known] for c in clusterings[part]]), codes), parts)
    return list(zip(parts, found, strict=True))

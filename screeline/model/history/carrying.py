"""The clustering that the previous run published, brought to this run's rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from screeline.core.arrays import Labels, Mask
from screeline.core.kmeans.balanced import Balanced, settled, step, wcss, with_least_size
from screeline.core.labels import cluster_means
from screeline.core.runtime.seeds import generator, sample
from screeline.core.taming import FixedScale
from screeline.errors import InputError
from screeline.model.clusterers import METHODS, Clusterer, Clustering
from screeline.model.clusterers.carried import carried_name, has_centroids, origin_of
from screeline.model.clusterers.prototypes import NearestPrototype, in_user_units, plain_scale
from screeline.model.clusterers.registry import clustering_of, published
from screeline.model.clusterers.rules import Landmarks, NearestCentroid, NearestLandmark, Rule
from screeline.model.clusterers.segments import Segments, least_rows, segment_scale
from screeline.model.history.changes import differing_keys
from screeline.model.history.newcomers import new_groups
from screeline.model.history.pairing import nearest_earlier_rows, same_features
from screeline.model.history.policy import HOLDING
from screeline.model.points import Coordinates, Space
from screeline.model.rows import Rows, positions
from screeline.model.stored import StoredRun
from screeline.schemas.spec import Spec

# Whoever changes one of these wants to see what it does to the clusters.
_DECIDING = ("log", "scale", "seed", "impute", "kmeans", "hierarchy", "stability", "segments", "normalize")
_MOST_LANDMARKS = 10_000
_PROTOTYPE_ROWS = 4_000


def is_the_same_question(earlier: StoredRun, asked: Spec) -> bool:
    """Whether the settings that decide the clusters are those of the earlier run."""
    before, now = (spec.model_dump_json() for spec in (earlier.requested, asked))
    keys = [key for key, _, _ in differing_keys(before, now) if not key.startswith("segments.names")]
    stages = (set(earlier.requested.stages) ^ set(asked.stages)) & {"kmeans", "hierarchy", "stability"}
    return not stages and not any(key.partition(".")[0] in _DECIDING for key in keys)


def with_carried(clusterings: list[Clustering], held: Clustering) -> list[Clustering]:
    """The candidates with the carried one, which alone has numbers. If its method has found the very same clusters
    again, that fresh clustering stands for it."""
    origin = origin_of(METHODS[held.method])
    for index, fresh in enumerate(clusterings):
        if fresh.key == (origin.name, held.k):
            labels = np.zeros(held.k, np.int32)
            labels[fresh.labels] = held.labels
            if np.array_equal(labels[fresh.labels], held.labels):
                return [
                    *clusterings[:index],
                    replace(fresh, numbers=held.cluster_numbers[labels]),
                    *clusterings[index + 1 :],
                ]
    return [*clusterings, held]


def carried(
    rows: Rows, points: Coordinates, fresh: list[Clustering], earlier: StoredRun, spec: Spec
) -> Clustering | None:
    """It keeps its numbers, loses the clusters whose rows have gone, and gains any new group, whose number is 0."""
    if not earlier.published or earlier.published[0] not in METHODS:
        return None
    origin, before = origin_of(METHODS[earlier.published[0]]), earlier.clusterer(*earlier.published)
    space = origin.space(spec)
    try:
        rule = _rule(rows, points, earlier, before, space)
    except InputError:  # the earlier model cannot place these rows
        return None
    shares = np.bincount(rule.assign(points), minlength=before.k) / len(points.ids)
    earlier_shares = dict(earlier.table("clusters").filter(method=before.method, k=before.k)["cluster", "share"].rows())
    alive = shares > HOLDING.vanished * np.array([earlier_shares[number] for number in before.cluster_numbers])
    if alive.sum() < 2:
        return None
    rule, numbers = _without(rule, alive, points), before.cluster_numbers[alive]
    if same_features(points.filled.matrix.transform, earlier.transform):
        most = 0 if published(fresh, None, spec) and not spec.segments.k else max(spec.segments.k or [len(points.ids)])
        for members in new_groups(points, rule.assign(points), fresh, earlier):
            if len(numbers) < most:
                rule, numbers = _with(rule, members, points), np.append(numbers, np.int32(0))
        if has_centroids(origin):
            is_segments = isinstance(origin, Segments)
            scale = segment_scale(points, spec) if is_segments else plain_scale(points.filled.matrix.transform)
            least = least_rows(len(points.ids), len(numbers), spec) if spec.segments.k else 1
            rule = _refreshed(rule, points, scale, space, least)
    clusterer = Clusterer(carried_name(origin), len(numbers), rule, numbers)
    clustering = clustering_of(clusterer, points)
    return clustering if np.bincount(clustering.labels, minlength=clustering.k).all() else None


def _rule(rows: Rows, points: Coordinates, earlier: StoredRun, before: Clusterer, space: Space) -> Rule:
    """Centroids stay where they were, in the user's units. Any other rule goes on through the rows that it labels."""
    transform, old, rule = points.filled.matrix.transform, earlier.transform, before.rule
    n, same = len(points.ids), same_features(transform, old)
    if isinstance(rule, NearestCentroid) and (same or n > _MOST_LANDMARKS):
        centroids = rule.centroids
        if space.components and (components := earlier.components):
            centroids = components.center + centroids @ components.loadings[:, : space.components].T
        rule = NearestPrototype(plain_scale(old), centroids, np.arange(before.k, dtype=np.int32), np.zeros(before.k))
    if isinstance(rule, NearestPrototype) and (same or n > _MOST_LANDMARKS):
        return rule.take(positions(transform.features, old.features))
    which = sample(generator(0, "prototypes"), n, n if n <= _MOST_LANDMARKS else _PROTOTYPE_ROWS)
    if same:
        order = positions(*(pl.Series(one.numeric_features, dtype=pl.String) for one in (old, transform)))
        texts = {name: column.gather(which) for name, column in rows.texts.items()}
        some = Rows(rows.ids.gather(which), rows.values[np.ix_(which, order)], texts)
        labels = clustering_of(before, earlier.model.place(some)).labels
    else:  # with a feature lost or regained, only a row's earlier self can say where it belongs
        clusters = earlier.clusters(before.method, before.k)[
            nearest_earlier_rows(points.filled.values[which], transform, earlier)
        ]
        labels = (clusters[:, None] == before.cluster_numbers).argmax(axis=1).astype(np.int32)
    if n <= _MOST_LANDMARKS:
        return NearestLandmark(Landmarks.of_rows(points, space), labels)
    scale = plain_scale(transform)
    return NearestPrototype(scale, scale(in_user_units(points)[which]), labels.astype(np.int32), np.zeros(len(which)))


def _without(rule: Rule, alive: Mask, points: Coordinates) -> Rule:
    """The few rows that are left in a cluster that has vanished join the nearest one."""
    renumbered: Labels = alive.cumsum(dtype=np.int32) - 1
    if isinstance(rule, NearestPrototype):
        kept = alive[rule.labels]
        return replace(
            rule, prototypes=rule.prototypes[kept], labels=renumbered[rule.labels[kept]], handicaps=rule.handicaps[kept]
        )
    assert isinstance(rule, NearestLandmark)
    kept, labels = alive[rule.labels], rule.labels
    if not kept.all():
        labels = labels[kept][Landmarks(rule.landmarks.values[kept], rule.landmarks.space).nearest(points)]
    return replace(rule, labels=renumbered[labels])


def _with(rule: Rule, members: Mask, points: Coordinates) -> Rule:
    """With one more cluster, of these rows."""
    assert isinstance(rule, NearestLandmark | NearestPrototype)
    label = np.int32(rule.labels.max() + 1)
    if isinstance(rule, NearestLandmark):
        return replace(rule, labels=np.where(members, label, rule.labels))
    own = rule.scale(in_user_units(points)[members])
    own = own.mean(axis=0, keepdims=True) if rule.has_centroids else own[:: -(-len(members) // _PROTOTYPE_ROWS)]
    labels = np.append(rule.labels, np.full(len(own), label))
    handicaps = np.append(rule.handicaps, np.full(len(own), rule.handicaps.max()))
    return replace(rule, prototypes=np.vstack([rule.prototypes, own]), labels=labels, handicaps=handicaps)


def _refreshed(rule: Rule, points: Coordinates, scale: FixedScale, space: Space, least: int) -> Rule:
    """Once the rows have drifted from the centroids, move those towards them: only as far as is needed."""
    x, labels = scale(in_user_units(points)), rule.assign(points)
    k = int(labels.max()) + 1
    offset = x.mean(axis=0)
    x -= offset
    if space.components and points.components:
        axes = points.components.loadings[:, : space.components]
        x = x @ axes @ axes.T
    start = Balanced(cluster_means(x, labels, k)[0], np.zeros(k), labels)
    rows = sample(generator(0, "refresh"), len(x), HOLDING.rows_to_settle)
    best = wcss(x[rows], settled(x[rows], start.centroids, max(1, least * len(rows) // len(x))).labels)
    if wcss(x[rows], labels[rows]) <= best * (1 + HOLDING.slack):
        if np.bincount(labels).min() >= least:
            return rule
        if isinstance(rule, NearestPrototype) and rule.has_centroids:
            in_order = rule.prototypes[rule.labels.argsort()]
            return NearestPrototype.of_centroids(
                rule.scale, with_least_size(rule.scale(in_user_units(points)), in_order, least)
            )
    fit = start
    for _ in range(HOLDING.most_steps):
        if np.mean((further := step(x, fit, least)).labels != labels) > HOLDING.most_moved:
            break
        fit = further
        if wcss(x[rows], fit.labels[rows]) <= best * (1 + HOLDING.slack / 2):
            break
    if fit is start:
        return rule
    return NearestPrototype(
        scale, fit.centroids + offset, np.arange(k, dtype=np.int32), fit.handicaps, has_drifted=True
    )

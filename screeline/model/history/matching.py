"""Keeping the cluster numbers of the previous run, and saying who moved."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from screeline.core.arrays import Indices
from screeline.core.metrics.matching import best_match
from screeline.errors import ScreelineError
from screeline.inputs import Dataset, names_id
from screeline.model.clusterers import METHODS, Clustering
from screeline.model.clusterers.registry import clustering_of
from screeline.model.history.pairing import Pairs, by_id, by_likeness, moves
from screeline.model.imputer import Filled
from screeline.model.points import Coordinates, Points
from screeline.model.rows import Rows
from screeline.model.stored import StoredRun
from screeline.schemas.spec import Spec
from screeline.schemas.tables.history import ClusterMoves


def has_real_ids(dataset: Dataset) -> bool:
    """A column that only counts the rows, such as pandas's index, is no more an id than their position."""
    if dataset.id_column is None or names_id(dataset.id_column):
        return dataset.id_column is not None
    numbers = dataset.ids.cast(float, strict=False)
    return not (numbers[0] in (0, 1) and not numbers.has_nulls() and (numbers.diff().drop_nulls() == 1).all())


def paired(dataset: Dataset, points: Points, earlier: StoredRun) -> Pairs:
    """By id, where the runs share enough real ones or have nothing else to go by; otherwise by likeness."""
    pairs = by_id(points.ids, earlier.ids)
    enough = 2 * len(pairs.later) >= min(len(points.ids), len(earlier.ids))
    if not isinstance(points, Coordinates) or (enough and has_real_ids(dataset) and earlier.facts["real_ids"]):
        return pairs
    filled = points.filled
    return by_likeness(lambda which: _rows(dataset, filled, which), len(points.ids), filled.matrix.transform, earlier)


def renumbered(found: Clustering, pairs: Pairs, earlier: StoredRun) -> Clustering:
    """A method that the earlier run lacks at this K follows its main clustering, so that a recommendation that
    passes from one method to another keeps its numbers."""
    key = (found.method, found.k)
    if key not in earlier.clusterings:
        if earlier.main_clustering is None or earlier.main_clustering[1] != found.k:
            return found
        key = earlier.main_clustering
    numbers = best_match(found.labels[pairs.later], earlier.clusters(*key)[pairs.earlier] - 1, found.k, found.k)
    return replace(found, numbers=numbers + np.int32(1))


def cluster_moves(
    points: Points, clusterings: list[Clustering], pairs: Pairs, earlier: StoredRun, spec: Spec
) -> pl.DataFrame | None:
    """Who moved in the earlier run's main clustering, which is fitted again if this run did not ask for it."""
    assert earlier.main_clustering
    name, k = earlier.main_clustering
    now = next((found for found in clusterings if found.key == (name, k)), None)
    if now is None and name in METHODS and METHODS[name].ks(spec):
        with suppress(ScreelineError):  # too few distinct rows are left for that K
            for clusterer in METHODS[name].fit(points, [k], spec, clusterings).clusterers:
                now = renumbered(clustering_of(clusterer, points), pairs, earlier) if clusterer.k == k else now
    if now is None:
        return None
    moved = moves(points.ids, now.clusters, earlier.ids, earlier.clusters(name, k))
    return ClusterMoves.build(method=name, k=k, **moved.to_dict())


def _rows(dataset: Dataset, filled: Filled, which: Indices) -> Rows:
    rows = Rows.of(dataset)
    numeric = slice(rows.values.shape[1])
    values = filled.matrix.transform.to_user_units(filled.values[which, numeric], numeric)
    return Rows(rows.ids.gather(which), values, {name: texts.gather(which) for name, texts in rows.texts.items()})

"""Keeping the cluster numbers of the previous run, and saying who moved."""

from dataclasses import replace

import numpy as np

from screeline.core.arrays import Indices
from screeline.core.metrics.matching import best_match
from screeline.errors import ScreelineError
from screeline.inputs.dataset import Dataset
from screeline.inputs.names import names_id
from screeline.model.imputer import Filled
from screeline.model.rows import Rows
from screeline.model.transform import Matrix
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.history import ClusterMoves
from screeline.store import RunTables
from screeline.tasks.components import Components
from screeline.tasks.matrix import Clustering
from screeline.tasks.pairing import Pairs, by_id, by_likeness, moves, same_features
from screeline.tasks.partitions import fit_kmeans
from screeline.tasks.stage import Outcome, stage
from screeline.tasks.stored import StoredRun
from screeline.tasks.trees import fit_trees


def has_real_ids(dataset: Dataset) -> bool:
    """A column that only counts the rows, such as pandas's index, is no more an id than their position."""
    if dataset.id_column is None or names_id(dataset.id_column):
        return dataset.id_column is not None
    numbers = dataset.ids.cast(float, strict=False)
    return not (numbers[0] in (0, 1) and not numbers.has_nulls() and (numbers.diff().drop_nulls() == 1).all())


@stage("recall")
def recall(previous: RunTables, matrix: Matrix) -> Outcome[StoredRun | None]:
    """The previous run of this name, if it fitted the same features."""
    earlier = StoredRun(previous)
    if same_features(matrix.transform, earlier.transform):
        return Outcome(earlier)
    message = "The previous run of this name fitted other features, so its cluster numbers and signs are not kept."
    return Outcome(None, notices=[Notice("not_matched", message)])


@stage("match")
def match(
    dataset: Dataset, filled: Filled, components: Components | None, clusterings: list[Clustering],
    earlier: StoredRun, spec: Spec,
) -> Outcome[list[Clustering]]:  # fmt: skip
    """Give each cluster the number of the earlier cluster that it continues."""
    ids, real_ids = filled.matrix.ids, has_real_ids(dataset) and earlier.facts["real_ids"]
    pairs = by_id(ids, earlier.ids) if real_ids or filled.matrix.dissimilarity else None
    if pairs is None or (2 * len(pairs.later) < min(len(ids), len(earlier.ids)) and not filled.matrix.dissimilarity):
        pairs = by_likeness(lambda which: _rows(dataset, filled, which), len(ids), filled.matrix.transform, earlier)
    matched = [_renumbered(found, pairs, earlier) for found in clusterings]
    if not real_ids or earlier.main_clustering is None:
        return Outcome(matched)
    method, k = earlier.main_clustering
    now = next((found for found in matched if (found.method, found.k) == (method, k)), None)
    if now is None and (refit := _refit(filled, components, method, k, spec)):
        now = _renumbered(refit, pairs, earlier)
    if now is None:
        message = f"cluster_moves is empty: this run cannot repeat the previous run's {method} clustering at K = {k}."
        return Outcome(matched, notices=[Notice("moves_not_compared", message)])
    moved = moves(ids, now.cluster_numbers[now.labels], earlier.ids, earlier.labels(method, k) + 1)
    return Outcome(matched, {ClusterMoves: ClusterMoves.build(method=method, k=k, **moved.to_dict())})


def _rows(dataset: Dataset, filled: Filled, which: Indices) -> Rows:
    rows = Rows.of(dataset)
    numeric = slice(rows.values.shape[1])
    values = filled.matrix.transform.to_user_units(filled.values[which, numeric], numeric)
    return Rows(rows.ids.gather(which), values, {name: texts.gather(which) for name, texts in rows.texts.items()})


def _renumbered(found: Clustering, pairs: Pairs, earlier: StoredRun) -> Clustering:
    """A method that the earlier run lacks at this K follows its main clustering, so that a recommendation that
    passes from one method to another keeps its numbers."""
    key = (found.method, found.k)
    if key not in earlier.clusterings:
        if earlier.main_clustering is None or earlier.main_clustering[1] != found.k:
            return found
        key = earlier.main_clustering
    numbers = best_match(found.labels[pairs.later], earlier.labels(*key)[pairs.earlier], found.k, found.k)
    return replace(found, numbers=numbers + np.int32(1))


def _refit(filled: Filled, components: Components | None, method: str, k: int, spec: Spec) -> Clustering | None:
    """The earlier clustering on today's rows, where this run did not ask for it."""
    try:
        if method in ("kmeans", "trimmed") and "kmeans" in spec.stages:
            return replace(fit_kmeans.fn(filled, components, spec.updated({"kmeans.k": k})).value[0], method=method)
        if method in spec.hierarchy.linkages and "hierarchy" in spec.stages:
            only = {"hierarchy": {"k": k, "linkages": method, "heights": ()}}
            return fit_trees.fn(filled, components, spec.updated(only)).value[0]
    except ScreelineError:  # too few distinct rows are left for that K
        pass
    return None

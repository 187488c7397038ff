"""Numbers and names that last from run to run, and who moved."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from screeline.core.arrays import Labels
from screeline.core.lineage import Lineage, lineage
from screeline.core.metrics.matching import best_match
from screeline.inputs import Dataset, names_id
from screeline.model.clusterers import Clustering
from screeline.model.history.pairing import Pairs, by_id, by_likeness, moves
from screeline.model.points import Coordinates, Points
from screeline.model.stored import StoredRun
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Table, Tables
from screeline.schemas.tables.history import ClusterEvents, ClusterMoves


def has_real_ids(dataset: Dataset) -> bool:
    """A column that only counts the rows, such as pandas's index, is no more an id than their position."""
    if dataset.id_column is None or names_id(dataset.id_column):
        return dataset.id_column is not None
    numbers = dataset.ids.cast(float, strict=False)
    return not (numbers[0] in (0, 1) and not numbers.has_nulls() and (numbers.diff().drop_nulls() == 1).all())


def is_the_same_table(dataset: Dataset, earlier: StoredRun, asked: Spec) -> bool:
    """Whether both runs have the same features; or the same columns and settings, from which they made mostly the same.

    A column that is constant for a week, say, is dropped that week.
    """
    now = {(name, False) for name in dataset.numeric if not dataset.dissimilarity} | {
        (name, True) for name in dataset.categorical
    }
    before = {(name, False) for name in earlier.transform.numeric_features} | {
        (name, True) for name in earlier.transform.text_features
    }
    if now == before:
        return True
    same_columns = set(dataset.columns["feature"]) == set(earlier.table("features")["feature"])
    same_settings = (
        len({spec.input.model_dump_json(exclude={"path", "query"}) for spec in (asked, earlier.requested)}) == 1
    )
    return same_columns and same_settings and 2 * len(now & before) >= len(now | before)


def paired(dataset: Dataset, points: Points, earlier: StoredRun) -> Pairs:
    """By id, where the runs share enough real ones or have nothing else to go by; otherwise by likeness."""
    pairs = by_id(points.ids, earlier.ids)
    enough = 2 * len(pairs.later) >= min(len(points.ids), len(earlier.ids))
    if not isinstance(points, Coordinates) or (enough and has_real_ids(dataset) and earlier.facts["real_ids"]):
        return pairs
    return by_likeness(points.filled.values.__getitem__, len(points.ids), points.filled.matrix.transform, earlier)


def continued(published: Clustering, pairs: Pairs, earlier: StoredRun) -> Clustering:
    """Each cluster takes the number and name of the published cluster that it continues, or else a number that the
    series has not used. One that was carried has its numbers already."""
    if published.numbers is None and not earlier.published and not earlier.numbers_used:
        return matched(published, pairs, earlier)
    numbers = np.zeros(published.k, np.int32) if published.numbers is None else published.numbers.copy()
    if published.numbers is None and earlier.published:
        old_numbers, kinship = _kinship(published, pairs, earlier)
        numbers = np.where(kinship.continues < 0, 0, old_numbers[kinship.continues]).astype(np.int32)
    numbers[numbers == 0] = earlier.numbers_used + 1 + np.arange((numbers == 0).sum())
    names = earlier.names(*earlier.published) if earlier.published else {}
    return replace(published, numbers=numbers, names=[names.get(int(number)) or "" for number in numbers])


def matched(found: Clustering, pairs: Pairs, earlier: StoredRun) -> Clustering:
    """A clustering that is not published keeps the numbers of its earlier self; or if it had none, those of the
    earlier run's main clustering at the same K."""
    key, main = found.key, earlier.main_clustering
    if key not in earlier.clusterings:
        if main is None or main[1] != found.k:
            return found
        key = main
    numbers, labels = _labels(earlier, key)
    return replace(
        found, numbers=numbers[best_match(found.labels[pairs.later], labels[pairs.earlier], found.k, found.k)]
    )


def aligned(found: Clustering, published: Clustering) -> Clustering:
    """A clustering with the published one's K takes its numbers, so that "cluster 2" means much the same in both."""
    return replace(
        found, numbers=published.cluster_numbers[best_match(found.labels, published.labels, found.k, found.k)]
    )


def history_tables(
    dataset: Dataset, points: Points, published: Clustering | None, pairs: Pairs, earlier: StoredRun
) -> Tables:
    """`cluster_events` and `cluster_moves`."""
    tables: dict[type[Table], pl.DataFrame] = {}
    if published and earlier.published and (events := list(_events(published, pairs, earlier))):
        names, clusters, others = zip(*events, strict=True)
        tables[ClusterEvents] = ClusterEvents.build(event=names, cluster=clusters, other_cluster=others)
    key = published.key if published else earlier.published
    if key and has_real_ids(dataset) and earlier.facts["real_ids"]:
        now = pl.DataFrame(
            {"id": points.ids, "cluster": published.clusters if published else None},
            {"id": pl.String, "cluster": pl.Int32},
        )
        moved = moves(now, earlier.tables.scan("observations").select("id", "cluster").collect())
        tables[ClusterMoves] = ClusterMoves.build(method=key[0], k=key[1], **moved.to_dict())
    return tables


def _events(published: Clustering, pairs: Pairs, earlier: StoredRun) -> Iterator[tuple[str, int, int | None]]:
    old_numbers, kinship = _kinship(published, pairs, earlier)
    numbers = published.cluster_numbers
    for label in np.flatnonzero(~np.isin(numbers, old_numbers)).tolist():
        for parent in old_numbers[kinship.parents(label)].tolist() or [None]:
            yield "split" if parent else "new", int(numbers[label]), parent
    for label in np.flatnonzero(~np.isin(old_numbers, numbers)).tolist():
        for heir in numbers[kinship.heirs(label)].tolist() or [None]:
            yield "merged" if heir else "gone", int(old_numbers[label]), heir


def _kinship(published: Clustering, pairs: Pairs, earlier: StoredRun) -> tuple[Labels, Lineage]:
    assert earlier.published
    numbers, labels = _labels(earlier, earlier.published)
    return numbers, lineage(published.labels, labels, pairs.later, pairs.earlier)


def _labels(run: StoredRun, key: tuple[str, int]) -> tuple[Labels, Labels]:
    """A stored clustering's numbers in order, and each row's place among them."""
    numbers = np.array(sorted(run.names(*key)), np.int32)
    return numbers, np.searchsorted(numbers, run.clusters(*key)).astype(np.int32)

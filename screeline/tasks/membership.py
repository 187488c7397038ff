"""The tables that say which row is in which cluster, once the clusters have their final numbers."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from screeline.core.labels import means_of_each
from screeline.inputs.dataset import Dataset
from screeline.model.imputer import Filled
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Content, Table, in_parts
from screeline.schemas.tables.clusters import Assignments, KmeansCentroids
from screeline.schemas.tables.run import Observations
from screeline.tasks.components import Components
from screeline.tasks.matrix import Clustering
from screeline.tasks.stage import Outcome, stage


def chosen(clusterings: list[Clustering], recommended: Clustering | None, asked: Spec) -> Clustering | None:
    """The clustering for `observations`: K-means if one K was asked for, and otherwise the recommended one."""
    partitions = [found for found in clusterings if found.method == "kmeans"]
    if partitions and len(asked.kmeans.k) == 1:
        return partitions[0]
    if clusterings and len(asked.hierarchy.k) == 1 and (not partitions or not asked.kmeans.asked("k")):
        at_k = [found for found in clusterings if found.k == asked.hierarchy.k[0]]
        return at_k[0] if partitions or recommended is None or recommended.k != at_k[0].k else recommended
    return recommended


@stage("assign")
def assign(
    dataset: Dataset, filled: Filled, components: Components | None,
    clusterings: list[Clustering], shown: Clustering | None,
) -> Outcome[None]:  # fmt: skip
    """Build `observations`, `assignments` and `kmeans_centroids`."""
    ids, n = filled.matrix.ids, len(dataset.ids)
    places = pl.Series(dataset.included.cumsum() - 1).set(pl.Series(~dataset.included), None)

    def assignments() -> Iterator[dict[str, object]]:
        for found in clusterings:
            yield {"method": found.method, "k": found.k, "id": ids, "cluster": found.cluster_numbers[found.labels]}

    tables: dict[type[Table], Content] = {
        Observations: Observations.build(
            id=dataset.ids,
            source_row=np.arange(1, n + 1),
            included=dataset.included,
            n_missing=gaps_by_row(dataset),
            cluster=pl.Series(shown.cluster_numbers[shown.labels]).gather(places) if shown else None,
            outlier=pl.Series(components.outliers).gather(places) if components else None,
        ),
        Assignments: in_parts(Assignments, assignments),
    }
    if partitions := [found for found in clusterings if found.method == "kmeans"]:
        tables[KmeansCentroids] = _centroids(filled, partitions)
    return Outcome(None, tables)


def gaps_by_row(dataset: Dataset) -> np.typing.NDArray[np.int64]:
    """How many features each row lacks."""
    texts = (column.is_null().to_numpy() for column in dataset.categorical.values())
    return sum(texts, np.count_nonzero(np.isnan(dataset.values), axis=1))


def _centroids(filled: Filled, partitions: list[Clustering]) -> pl.DataFrame:
    features, ks = filled.matrix.transform.features, [found.k for found in partitions]
    means = means_of_each(filled.values, [found.cluster_numbers[found.labels] - 1 for found in partitions], ks)
    return KmeansCentroids.build(
        k=np.repeat(ks, ks).repeat(len(features)),
        cluster=np.concatenate([np.arange(1, k + 1) for k in ks]).repeat(len(features)),
        feature=pl.concat([features] * sum(ks)),
        value=np.concatenate(means).ravel(),
    )

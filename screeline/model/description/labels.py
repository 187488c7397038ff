"""How the clusters meet the user's labels."""

import numpy as np
import polars as pl

from screeline.core.metrics.agreement import Crossing, cross
from screeline.core.metrics.indices import offsets_of
from screeline.core.runtime.threads import blocks, map_threads
from screeline.model.clusterers import Clustering
from screeline.model.clusterers.base import cluster_keys
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.description import ClusterLabels, LabelAgreement


def label_tables(clusterings: list[Clustering], labels: dict[str, pl.Series]) -> Tables:
    """`labels` holds text, with nulls, for the rows that were fitted."""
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

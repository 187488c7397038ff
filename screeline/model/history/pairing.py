"""Which rows of one run stand for which of an earlier run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from screeline.core.arrays import Indices, Labels
from screeline.core.kmeans import nearest
from screeline.core.runtime.seeds import generator, sample
from screeline.model.rows import Rows, positions
from screeline.model.stored import StoredRun
from screeline.model.transform import Transform

_CELLS_TO_PAIR = 400_000
_FEWEST_TO_PAIR = 2_000


@dataclass(frozen=True)
class Pairs:
    """Row later[i] is, or is most like, the earlier run's row earlier[i]."""

    later: Indices
    earlier: Indices


def by_id(ids: pl.Series, earlier_ids: pl.Series) -> Pairs:
    """The rows that both runs have."""
    places = positions(ids, earlier_ids)
    return Pairs(np.flatnonzero(places >= 0), places[places >= 0])


def by_likeness(rows: Callable[[Indices], Rows], count: int, transform: Transform, earlier: StoredRun) -> Pairs:
    """Pair a sample of the `count` later rows with their nearest earlier rows.

    The earlier rows are tried in the later scaling, which suits a change in who is in the table, and in their own,
    which suits a change of level or units. The closer fit wins.
    """
    most = max(_FEWEST_TO_PAIR, _CELLS_TO_PAIR // len(transform.features))
    later, before = (sample(generator(0, "pairing"), total, most) for total in (count, len(earlier.ids)))
    points, old = np.nan_to_num(transform.encode(rows(later)).values), earlier.rows(transform, before)
    own = earlier.transform
    places = positions(transform.features, own.features)
    candidates = [np.nan_to_num(own.encode(earlier.rows(own, before)).values[:, places]) * (places >= 0)]
    if not ((old.values <= -1) & transform.logged[: old.values.shape[1]]).any():
        candidates.append(np.nan_to_num(transform.encode(old).values))
    neighbours, _ = min((nearest(points, candidate) for candidate in candidates), key=lambda found: found[1].sum())
    return Pairs(later, before[neighbours])


def same_features(one: Transform, other: Transform) -> bool:
    """Whether the same input columns were fitted, in any order."""
    return {*one.numeric_features} == {*other.numeric_features} and {*one.text_features} == {*other.text_features}


def moves(ids: pl.Series, clusters: Labels, earlier_ids: pl.Series, earlier_clusters: Labels) -> pl.DataFrame:
    """id, previous_cluster, cluster and status, for every id of either run."""
    now = pl.DataFrame({"id": ids, "cluster": clusters})
    before = pl.DataFrame({"id": earlier_ids, "previous_cluster": earlier_clusters})
    cluster, previous = pl.col("cluster"), pl.col("previous_cluster")
    status = (
        pl.when(previous.is_null()).then(pl.lit("new"))
        .when(cluster.is_null()).then(pl.lit("gone"))
        .when(cluster == previous).then(pl.lit("stayed"))
        .otherwise(pl.lit("moved"))
    )  # fmt: skip
    return now.join(before, "id", "full", coalesce=True, maintain_order="left_right").with_columns(status=status)

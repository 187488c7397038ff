"""Which rows of one run stand for which of an earlier run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.kmeans import nearest
from screeline.core.runtime.seeds import generator, sample
from screeline.model.clusterers.prototypes import plain_scale
from screeline.model.rows import positions
from screeline.model.stored import StoredRun
from screeline.model.transform import Transform

_CELLS_TO_PAIR = 400_000
_FEWEST_TO_PAIR = 2_000
_MOST_TO_SEARCH = 10_000
_ROWS_TO_COMPARE = 500
_NOVEL_NEIGHBOURS = 6
_ALIKE = 3.0  # times the distance from the earlier row to its own nearest later one


@dataclass(frozen=True)
class Pairs:
    """Row later[i] is, or is most like, the earlier run's row earlier[i]."""

    later: Indices
    earlier: Indices


def by_id(ids: pl.Series, earlier_ids: pl.Series) -> Pairs:
    """The rows that both runs have."""
    places = positions(ids, earlier_ids)
    return Pairs(np.flatnonzero(places >= 0), places[places >= 0])


def by_likeness(rows: Callable[[Indices], Floats], count: int, transform: Transform, earlier: StoredRun) -> Pairs:
    """Pair a sample of the `count` later rows, which `rows` gives as `transform` scales them, with like earlier rows.

    A row of a new group is like none: its nearest earlier row has later rows that are much nearer.
    """
    most = max(_FEWEST_TO_PAIR, _CELLS_TO_PAIR // len(transform.features))
    later, before = (sample(generator(0, "pairing"), total, most) for total in (count, len(earlier.ids)))
    now, then = _comparable(rows(later), transform, earlier, before)
    neighbours, squares = nearest(now, then)
    alike = squares <= _ALIKE**2 * nearest(then, now)[1][neighbours] + 1e-12
    return Pairs(later[alike], before[neighbours[alike]])


def novel_rows(values: Floats, transform: Transform, earlier: StoredRun) -> tuple[Indices, Mask]:
    """A sample of some scaled rows, and which of those lie where the earlier run had no rows.

    Such a row has many later rows nearer than any earlier one, which is rare where the rows are as before.
    """
    rows = sample(generator(0, "novelty"), len(values), _FEWEST_TO_PAIR)
    before = sample(generator(0, "pairing"), len(earlier.ids), _FEWEST_TO_PAIR)
    now, then = _comparable(values[rows], transform, earlier, before)
    reach = nearest(now, then)[1]
    now -= now.mean(axis=0)
    norms = np.einsum("ij,ij->i", now, now)
    nearer = (norms[:, None] + norms - 2 * now @ now.T < 0.999 * reach[:, None] - 1e-9).sum(axis=1)
    return rows, nearer > _NOVEL_NEIGHBOURS * max(1, len(rows) / len(before))


def nearest_earlier_rows(values: Floats, transform: Transform, earlier: StoredRun) -> Indices:
    """For each of some scaled rows, the earlier row that is most like it."""
    before = sample(generator(0, "pairing"), len(earlier.ids), _MOST_TO_SEARCH)
    return before[nearest(*_comparable(values, transform, earlier, before))[0]]


def _comparable(values: Floats, transform: Transform, earlier: StoredRun, before: Indices) -> tuple[Floats, Floats]:
    """The later rows and some earlier ones, on the columns that both runs fitted.

    The earlier rows are tried in the later scaling, which suits a change in who is in the table, and in their own,
    which suits a change of level or units. The closer fit wins.
    """
    own = earlier.transform
    places = positions(transform.features, own.features)
    shared = np.flatnonzero(places >= 0)
    as_fitted = np.nan_to_num(own.encode(earlier.rows(own, before)).values)[:, places[shared]]
    rescaled = plain_scale(transform).take(shared)(own.to_user_units(as_fitted, places[shared]))
    now = np.nan_to_num(values)[:, shared]
    some = now[:: -(-len(now) // _ROWS_TO_COMPARE)]
    return now, min(as_fitted, rescaled, key=lambda then: np.median(nearest(some, then)[1]))


def same_features(one: Transform, other: Transform) -> bool:
    """Whether the same input columns were fitted, in any order."""
    return {*one.numeric_features} == {*other.numeric_features} and {*one.text_features} == {*other.text_features}


def moves(now: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
    """id, cluster, previous_cluster and status, for every id that has a cluster in either frame of id and cluster."""
    now = now.select("id", "cluster").drop_nulls()
    before = before.select("id", previous_cluster="cluster").drop_nulls()
    cluster, previous = pl.col("cluster"), pl.col("previous_cluster")
    status = (
        pl.when(previous.is_null()).then(pl.lit("new"))
        .when(cluster.is_null()).then(pl.lit("gone"))
        .when(cluster == previous).then(pl.lit("stayed"))
        .otherwise(pl.lit("moved"))
    )  # fmt: skip
    return now.join(before, "id", "full", coalesce=True, maintain_order="left_right").with_columns(status=status)

"""The tables of what changed since the previous run."""

from dataclasses import dataclass

from screeline.report.facts import CHANGES, Facts, Row
from screeline.report.findings.changes import NOTABLE_DRIFT, means_of, move_counts, of_the_clusters
from screeline.report.findings.room import Room
from screeline.report.words import listed

_MOST_ROUTES, _IDS_A_ROUTE = 8, 5
_LEAST_DRIFTS = 4  # that are shown, however slight
_MOST_SIDES = 21  # clusters along a side of the from-and-to table


@dataclass(frozen=True)
class History:
    """Against the previous run. In the from-and-to table, None stands for not being in that run's clusters."""

    text: str
    counts: dict[tuple[int | None, int | None], int]  # of rows, by earlier and later cluster
    earlier: list[int | None]
    later: list[int | None]
    is_cut_short: bool
    routes: list[Row]  # the commonest moves, each with `previous_cluster`, `cluster`, `n` and a few `ids`
    moved: int
    sizes: list[Row]  # for rows that have no ids, and so no moves
    drifts: list[Row]
    settings: list[Row]


def history(facts: Facts) -> History | None:
    """None for the first run of a series, and if nothing differs."""
    if not (changes := facts.rows(CHANGES)):
        return None
    flows = facts.rows(
        "select previous_cluster, cluster, count(*) as n from cluster_moves group by all order by n desc, 1, 2"
    )
    counts = {(row["previous_cluster"], row["cluster"]): row["n"] for row in flows}
    earlier, later = (sorted({pair[side] for pair in counts}, key=lambda one: (one is None, one)) for side in (0, 1))
    moves = [row for row in flows if None not in row.values() and row["previous_cluster"] != row["cluster"]]
    drifts = [
        row | {"means": means_of(row), "is_notable": abs(row["change"]) >= NOTABLE_DRIFT}
        for row in changes
        if row["topic"] == "drift"
    ]
    return History(
        text=_sizes(changes) + of_the_clusters(facts, Room(_MOST_SIDES, 60, facts.names)),
        counts=counts,
        earlier=earlier[:_MOST_SIDES],
        later=later[:_MOST_SIDES],
        is_cut_short=max(len(earlier), len(later)) > _MOST_SIDES,
        routes=_with_ids(facts, moves[:_MOST_ROUTES]),
        moved=move_counts(facts).get("moved", 0),
        sizes=[row for row in changes if row["topic"] == "clusters" and row["item"].startswith("size of ")],
        drifts=[row for place, row in enumerate(drifts) if row["is_notable"] or place < _LEAST_DRIFTS],
        settings=[row for row in changes if row["topic"] == "spec"],
    )


def _sizes(changes: list[Row]) -> str:
    nouns = {("input", "rows"): "rows", ("input", "features"): "features", ("gaps", "all features"): "empty cells"}
    told = [
        f"from {int(row['earlier']):,} to {int(row['later']):,} {nouns[row['topic'], row['item']]}"
        for row in changes
        if (row["topic"], row["item"]) in nouns
    ]
    return f"The table went {listed(told)}. " if told else ""


def _with_ids(facts: Facts, routes: list[Row]) -> list[Row]:
    sql = (
        "select previous_cluster, cluster, id from cluster_moves where status = 'moved' "
        f"qualify row_number() over (partition by previous_cluster, cluster order by id) <= {_IDS_A_ROUTE} order by all"
    )
    movers = facts.frame(sql).rows() if routes and facts.shows_rows else []
    return [
        route | {"ids": [name for *pair, name in movers if pair == [route["previous_cluster"], route["cluster"]]]}
        for route in routes
    ]

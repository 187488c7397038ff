"""The rows that are drawn one by one: all of a small table, and the same sample of a large one in every figure."""

import polars as pl

from screeline.report.facts import FARTHEST, Facts
from screeline.report.figures.figure import shared
from screeline.report.findings.components import axes_of

MOST_ROWS = 2_000
MOST_COMPONENTS = 5
_MOST_OUTLIERS = 100
MOST_LISTED_ROWS = 5_000
MOST_LISTED_OUTLIERS, _MOST_MOVED = 500, 1_500  # which leaves room in the list for the whole sample


def among_sample(facts: Facts, column: str = "id") -> str:
    """The SQL condition for being in the sample."""
    if facts.run["n_rows"] <= MOST_ROWS:
        return "true"
    order = f"id in ({FARTHEST} limit {_MOST_OUTLIERS}) desc, hash(source_row)"
    return f"{column} in (select id from observations where included\norder by {order} limit {MOST_ROWS})"


def sample_note(facts: Facts) -> str:
    """A sentence that says that the rows are sampled, if they are."""
    rows = facts.run["n_rows"]
    return (
        f" Shows a sample of {MOST_ROWS:,} of the {rows:,} rows{', with the farthest outliers' * bool(facts.outliers)}."
        if rows > MOST_ROWS
        else ""
    )


def scores_sql(facts: Facts, components: str = f"component <= {MOST_COMPONENTS}") -> str:
    """The query for the sample's scores."""
    table = axes_of(facts).table("scores")
    return f"select component, id, score from {table}\nwhere {components} and {among_sample(facts)}\norder by all"


def widened(scores: pl.DataFrame) -> pl.DataFrame:
    """One row for each id, with the columns pc1, pc2 and so on."""
    parts = scores.partition_by("component")
    return pl.DataFrame([parts[0]["id"], *(part["score"].alias(f"pc{part['component'][0]}") for part in parts)])


def clusters_sql(facts: Facts) -> str:
    """The query for the sample's clusters and outliers."""
    rows = "observations" if facts.members_are_stored else f"{facts.members} as own join observations using (id)"
    cluster = "cluster" if facts.members_are_stored else "own.cluster"
    return f"select id, source_row, {cluster}, outlier from {rows}\nwhere included and {among_sample(facts)}"


def listed_sql(facts: Facts) -> str:
    """The query for the rows of the page's list, of which the sample is a part. Those that matter most come first."""
    first = [f"{FARTHEST} limit {MOST_LISTED_OUTLIERS}"]
    if facts.run["matched_run_id"]:
        first.append(f"select id from cluster_moves where status = 'moved' order by id limit {_MOST_MOVED}")
    if facts.subject:
        first.append(f"select id from typical_rows where {facts.subject.shown}")
    among = " union all ".join(f"({query})" for query in first)
    return (
        "select source_row, id, cluster, outlier from observations where included "
        f"order by id in ({among}) desc, hash(source_row) limit {MOST_LISTED_ROWS}"
    )


@shared
def listed_scores(facts: Facts) -> pl.DataFrame:
    """The leading scores of the listed rows, so that the map can also show one that is not in its sample."""
    among = f" and id in (select id from ({listed_sql(facts)}))" * (facts.run["n_rows"] > MOST_LISTED_ROWS)
    source = f"{axes_of(facts).table('scores')} where component <= {MOST_COMPONENTS}{among}"
    return widened(facts.frame(f"select component, id, score from {source} order by all"))


@shared
def sampled_rows(facts: Facts) -> pl.DataFrame:
    """The id, the cluster and the leading scores of each row in the sample."""
    return listed_scores(facts).join(facts.frame(clusters_sql(facts)), on="id", maintain_order="left")

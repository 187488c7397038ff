"""The rows that are drawn one by one: all of a small table, and the same sample of a large one in every figure."""

import polars as pl

from screeline.report.facts import Facts
from screeline.report.figures.figure import shared
from screeline.report.findings.components import axes_of

MOST_ROWS = 2_000
MOST_COMPONENTS = 20


def among_sample(facts: Facts, column: str = "id") -> str:
    """The SQL condition for being in the sample."""
    if facts.run["n_rows"] <= MOST_ROWS:
        return "true"
    return f"{column} in (select id from observations where included order by hash(source_row) limit {MOST_ROWS})"


def sample_note(facts: Facts) -> str:
    """A sentence that says that the rows are sampled, if they are."""
    rows = facts.run["n_rows"]
    return f" Shows a sample of {MOST_ROWS:,} of the {rows:,} rows." if rows > MOST_ROWS else ""


def scores_sql(facts: Facts, components: str = f"component <= {MOST_COMPONENTS}") -> str:
    """The query for the sample's scores."""
    table = axes_of(facts).table("scores")
    return f"select component, id, score from {table}\nwhere {components} and {among_sample(facts)}\norder by all"


def widened(scores: pl.DataFrame) -> pl.DataFrame:
    """One row for each id, with the columns pc1, pc2 and so on."""
    parts = scores.partition_by("component")
    return pl.DataFrame([parts[0]["id"], *(part["score"].alias(f"pc{part['component'][0]}") for part in parts)])


def clusters_sql(facts: Facts) -> str:
    """The query for the sample's clusters."""
    return f"from {facts.members}\nwhere {among_sample(facts)}"


@shared
def sampled_rows(facts: Facts) -> pl.DataFrame:
    """The id, the cluster and the leading scores of each row in the sample."""
    scores = widened(facts.frame(scores_sql(facts)))
    return scores.join(facts.frame(clusters_sql(facts)), on="id", how="left", maintain_order="left")

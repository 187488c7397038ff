"""The columns that a run adds to the user's own table."""

import numpy as np
import polars as pl

from screeline.model.levels import in_words
from screeline.model.placed import Placed, yielding
from screeline.model.stored import StoredRun


def for_a_database(run: StoredRun, key: tuple[str, int] | None) -> pl.DataFrame:
    """The run's input with what it adds. Whole numbers stay floats, since next week's may have a fill among them.

    A table with no id column gets `source_row`, since a database keeps no order.
    """
    table = beside(in_words(run.completed(), run.table("feature_levels")), added_to_own_rows(run, key))
    if run.facts["id_column"] is None and "source_row" not in table.columns:
        return table.insert_column(0, pl.int_range(1, len(table) + 1, eager=True).alias("source_row"))
    return table


def beside(table: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """The user's columns, and then ours."""
    return table.rename(yielding(table.columns, added.columns)).hstack(added)


def added_to_own_rows(run: StoredRun, key: tuple[str, int] | None) -> pl.DataFrame:
    """cluster, cluster_name, outlier, pc1, pc2 and so on, for every row of the run's input, from its tables."""
    rows = run.tables.scan("observations").select("included", "cluster", "outlier").collect()
    places = _places(rows["included"])
    cluster = rows["cluster"] if key is None or key == run.published else pl.Series(run.clusters(*key)).gather(places)
    columns: dict[str, pl.Series] = {}
    for prefix, table in (("pc", "pca_scores"), ("rc", "pca_rotated_scores")):
        scores = run.tables.scan(table).select("score").collect().to_series().to_numpy().reshape(-1, len(run.ids))
        columns |= {f"{prefix}{m}": pl.Series(own).gather(places) for m, own in enumerate(scores, 1)}
    return _named(run, key, pl.DataFrame({"cluster": cluster, "outlier": rows["outlier"], **columns}))


def added_to_new_rows(placed: Placed) -> pl.DataFrame:
    """The same, for rows that have been passed through the run's model."""
    return _named(
        placed.run, placed.key, placed.results().select("cluster", "outlier", pl.selectors.matches(r"^[pr]c\d+$"))
    )


def _places(included: pl.Series) -> pl.Series:
    return pl.Series(np.cumsum(included.to_numpy()) - 1).set(~included, None)


def _named(run: StoredRun, key: tuple[str, int] | None, added: pl.DataFrame) -> pl.DataFrame:
    names = {number: name or f"cluster {number}" for number, name in run.names(*key).items()} if key else {}
    name = added["cluster"].replace_strict(names, default=None, return_dtype=pl.String).alias("cluster_name")
    return added.insert_column(1, name)

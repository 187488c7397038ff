"""The stage that says which row is in which cluster, once the clusters have their final numbers."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from screeline.inputs.dataset import Dataset
from screeline.model.clusterers.registry import clusterer_tables
from screeline.model.history.choosing import Choice
from screeline.model.levels import level_table
from screeline.model.points import Points
from screeline.model.rows import gaps_by_row
from screeline.schemas.tables.base import Tables, in_parts, merged
from screeline.schemas.tables.clusters import Assignments
from screeline.schemas.tables.run import Observations
from screeline.tasks.stage import Outcome, stage


@stage("assign")
def assign(dataset: Dataset, points: Points, choice: Choice | None) -> Outcome[None]:
    """Build `observations`, `assignments`, and the tables from which the clusterers are restored."""
    clusterings, published = (choice.assessment.clusterings, choice.published) if choice else ([], None)
    places = pl.Series(dataset.included.cumsum() - 1).set(pl.Series(~dataset.included), None)

    def assignments() -> Iterator[dict[str, object]]:
        for found in clusterings:
            yield {"method": found.method, "k": found.k, "id": points.ids, "cluster": found.clusters}

    observations = Observations.build(
        id=dataset.ids,
        source_row=np.arange(1, len(dataset.ids) + 1),
        included=dataset.included,
        n_missing=gaps_by_row(dataset),
        cluster=pl.Series(published.clusters).gather(places) if published else None,
        outlier=None if points.outliers is None else pl.Series(points.outliers).gather(places),
    )
    members: Tables = {Observations: observations, Assignments: in_parts(Assignments, assignments)}
    return Outcome(None, merged([members, level_table(dataset), *clusterer_tables(points, clusterings)]))

"""Tables that compare a run with the previous one of the same name and features."""

import polars as pl

from screeline.schemas.tables.base import PerClustering, Table, column

STATUSES = ("stayed", "moved", "new", "gone")


class ClusterMoves(PerClustering, key=["id"]):
    """One row for each id of this run or the previous one, in the previous run's clustering. It needs real ids."""

    _per_row = True

    id: str = column("The row's id.")
    previous_cluster: pl.Int32 = column("Its cluster in the previous run.", nullable=True, ge=1)
    cluster: pl.Int32 = column("Its cluster now.", nullable=True, ge=1)
    status: str = column("stayed, moved, new or gone.", isin=list(STATUSES))


class Changes(Table, key=["topic", "item"]):
    """One row for each thing that differs from the previous run. `screeline compare` gives this for any two runs."""

    topic: str = column("spec, versions, input, gaps, drift, components or clusters.")
    item: str = column("What changed: a key, a feature, a component, a cluster or a count.")
    earlier: str = column("Its value in the previous run, as text.", nullable=True)
    later: str = column("Its value now.", nullable=True)
    change: float = column(
        "Later less earlier; for drift, the shift of the mean in the previous run's standard deviations.", nullable=True
    )

"""Tables of what a run publishes, and how that compares with the previous run of its series."""

import polars as pl

from screeline.schemas.tables.base import PerClustering, Table, column

STATUSES = ("stayed", "moved", "new", "gone")


class Publication(Table):
    """One row for each run that clusters: why `observations.cluster` holds what it does."""

    basis: str = column(
        "recommended, asked for, natural groups or convenient cut; null if nothing is published.", nullable=True
    )
    status: str = column(
        "Against the previous run: first, kept, updated, replaced or withdrawn; null if neither published any.",
        nullable=True,
    )
    reason: str = column("Why it was updated, replaced or withdrawn.", nullable=True)
    numbers_used: pl.Int32 = column("The highest cluster number that the series has published so far.", ge=0)


class ClusterEvents(Table, key=["event", "cluster", "other_cluster"]):
    """One row for each published cluster that begins or ends with this run, and each that it split from or joined."""

    event: str = column("new, split, gone or merged.", isin=["new", "split", "gone", "merged"])
    cluster: pl.Int32 = column("The cluster that begins (new, split) or ends (gone, merged).", ge=1)
    other_cluster: pl.Int32 = column("The one that it split from, or merged into.", nullable=True, ge=1)


class ClusterMoves(PerClustering, key=["id"]):
    """One row for each id with a cluster in this run's `observations` or the previous run's. It needs real ids."""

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

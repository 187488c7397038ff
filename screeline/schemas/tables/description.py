"""Tables that say what the clusters mean."""

import polars as pl

from screeline.schemas.tables.base import PerClustering, column


class ClusterProfiles(PerClustering, key=["cluster", "feature"]):
    """One row for each cluster and feature."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    feature: str = column("The feature.")
    mean: float = column("The cluster's mean, in the user's units; for a category, its share of the cluster.")
    effect: float = column("That mean less the mean of all rows, in standard deviations of all rows.")


class ClusterFeatures(PerClustering, key=["cluster", "feature_rank"]):
    """One row for each of the five features that most set a cluster apart. A text feature counts once."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    feature_rank: pl.Int32 = column("1 for the largest effect, up or down, and so on.", ge=1)
    feature: str = column("The feature.")
    mean: float = column("The cluster's mean, in the user's units.")
    overall_mean: float = column("The mean of all rows, in the user's units.")
    effect: float = column("Their difference, in standard deviations of all rows.")
    median: float = column(
        "The cluster's median. Only for a skewed feature, in the published clustering or else the best.", nullable=True
    )
    overall_median: float = column("The median of all rows, likewise.", nullable=True)


class ClusterRules(PerClustering, key=["cluster"]):
    """One row for each cluster of the published clustering, or else of the best candidate: a rule of thumb for it."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    condition: str = column("At most three conditions on the input's own columns, as SQL for DuckDB or Postgres.")
    precision: float = column("Of the input's rows that meet it, the share that are in the cluster.", ge=0, le=1)
    recall: float = column("Of the cluster's rows, the share that meet it. A gap meets no condition.", ge=0, le=1)


class TypicalRows(PerClustering, key=["cluster", "typical_rank"]):
    """One row for each of the three rows nearest a cluster's centre."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    typical_rank: pl.Int32 = column("1 for the most typical, and so on.", ge=1)
    id: str = column("The row's id.")
    distance: float = column(
        "Its distance from the cluster's mean, in scaled units; or its mean given dissimilarity to the cluster.", ge=0
    )


class LabelAgreement(PerClustering, key=["label"]):
    """One row for each clustering and label, over the rows that have that label."""

    label: str = column("The label's column.")
    ari: float = column("The adjusted Rand index: 1 for the same groups, about 0 by chance.")
    nmi: float = column("Mutual information over the mean of the two entropies, from 0 to 1.", ge=0, le=1)
    strength: float = column(
        "Cramér's V, or the correlation ratio for a numeric label: 0 for no tie, 1 for a perfect one.",
        nullable=True,
        ge=0,
        le=1,
    )


class ClusterLabels(PerClustering, key=["cluster", "label", "value"]):
    """The cross-table: one row for each cluster, label and value that occur together."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    label: str = column("The label's column.")
    value: str = column("Its value; for a numeric label, one of four ranges, such as 10 to 25.")
    n_rows: int = column("The cluster's rows with that value.", ge=1)
    share: float = column("Their share of the cluster's rows that have the label.", gt=0, le=1)
    lift: float = column(
        "That share over the value's share of all rows: at 2, twice as common here.", nullable=True, gt=0
    )

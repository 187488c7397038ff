"""Tables that say how good each clustering is, and what its clusters mean."""

import polars as pl

from screeline.schemas.tables.base import PerClustering, column


class Clusterings(PerClustering):
    """One row for each method and K. At most one is recommended. Nulls and stability need the stability stage."""

    height: float = column("The height at which the tree is cut.", nullable=True)
    wcss: float = column("The within-cluster sum of squares, in the space that it was fitted in.", nullable=True, ge=0)
    silhouette: float = column("The mean silhouette width, from −1 to 1; higher is better.", nullable=True)
    calinski_harabasz: float = column("Variance between over variance within; higher is better.", nullable=True)
    davies_bouldin: float = column("The mean overlap of each cluster with its nearest; lower is better.", nullable=True)
    smallest_cluster: int = column("The rows in its smallest cluster.", ge=1)
    best_starts: int = column("The K-means starts that reached the lowest WCSS.", nullable=True, ge=0)
    null_z: float = column(
        "How much tighter it is than K-means on tables with no clusters, in standard deviations of those.",
        nullable=True,
    )
    separation: float = column(
        "How clearly the rows thin out between its two least separated clusters, as a z-score.", nullable=True
    )
    stability: float = column("The mean adjusted Rand index with refits on subsets of the rows.", nullable=True)
    restates: str = column("The two-valued or text column that the clusters only repeat, if any.", nullable=True)
    approximate: bool = column("Whether it, or a figure in this row, comes from a sample or summary of the rows.")
    preference: pl.Int32 = column("1 for the best candidate, recommended or not, and so on.", ge=1)
    recommended: bool = column("Whether this is the clustering to use.")
    reason: str = column("Why it is recommended, or why not.")


class Clusters(PerClustering, key=["cluster"]):
    """One row for each cluster of each clustering."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    size: int = column("Its rows.", ge=1)
    share: float = column("Its share of all rows.", gt=0, le=1)
    silhouette: float = column("The mean silhouette width of its rows.", nullable=True)
    jaccard: float = column(
        "Its mean Jaccard similarity to its closest match in refits: stable above 0.75, dissolved below 0.5.",
        nullable=True,
        ge=0,
        le=1,
    )


class RowStability(PerClustering, key=["id"]):
    """One row for each row, in the best candidate (preference 1); a sample of the rows where that is approximate."""

    _per_row = True

    id: str = column("The row's id.")
    cluster: pl.Int32 = column("Its cluster.", ge=1)
    silhouette: float = column("Its silhouette width.", nullable=True)
    stability: float = column("The share of refits in which it stayed with its cluster.", nullable=True, ge=0, le=1)


class MethodAgreement(PerClustering, key=["other_method"]):
    """One row for each K and ordered pair of methods."""

    other_method: str = column("The method that it is compared with, at the same K.")
    ari: float = column("The adjusted Rand index: 1 for the same clusters, about 0 by chance.")


class ClusterProfiles(PerClustering, key=["cluster", "feature"]):
    """One row for each cluster and feature."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    feature: str = column("The feature.")
    mean: float = column("The cluster's mean, in the user's units; for a category, its share of the cluster.")
    effect: float = column("That mean less the mean of all rows, in standard deviations of all rows.")


class ClusterFeatures(PerClustering, key=["cluster", "feature_rank"]):
    """One row for each of the five features that most set a cluster apart."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    feature_rank: pl.Int32 = column("1 for the largest effect, up or down, and so on.", ge=1)
    feature: str = column("The feature.")
    mean: float = column("The cluster's mean, in the user's units.")
    overall_mean: float = column("The mean of all rows, in the user's units.")
    effect: float = column("Their difference, in standard deviations of all rows.")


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


class ClusterLabels(PerClustering, key=["cluster", "label", "value"]):
    """The cross-table: one row for each cluster, label and value that occur together."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    label: str = column("The label's column.")
    value: str = column("Its value.")
    n_rows: int = column("The cluster's rows with that value.", ge=1)
    share: float = column("Their share of the cluster's rows that have the label.", gt=0, le=1)

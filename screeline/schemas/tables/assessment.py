"""Tables that say how good each clustering is."""

import polars as pl

from screeline.core.recommendation.policy import POLICY
from screeline.schemas.tables.base import PerClustering, column


class Clusterings(PerClustering):
    """One row for each method and K. At most one is recommended. Scores and tests need the stability stage."""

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
        f"How clearly the rows thin out between its two least separated clusters; {POLICY.gate:g} is enough.",
        nullable=True,
    )
    stability: float = column(
        "The mean adjusted Rand index with refits on half of the rows, if it was refitted.", nullable=True
    )
    restates: str = column("The two-valued or text column that the clusters only repeat, if any.", nullable=True)
    approximate: bool = column("Whether it, or a figure in this row, comes from a sample or summary of the rows.")
    score: float = column(
        f"What ranks the clusterings of one run; a lead of {POLICY.margin:g} is clearly better.", nullable=True
    )
    clear: bool = column("Whether its clusters are real enough for it to be recommended.", nullable=True)
    preference: pl.Int32 = column("1 for the best candidate, recommended or not, and so on.", ge=1)
    recommended: bool = column("Whether this is the clustering to use.")
    reason: str = column("Why it is recommended, or why not.")


class Clusters(PerClustering, key=["cluster"]):
    """One row for each cluster of each clustering."""

    cluster: pl.Int32 = column("The cluster.", ge=1)
    name: str = column("A few words on what sets it apart, or its name from segments.names.", nullable=True)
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

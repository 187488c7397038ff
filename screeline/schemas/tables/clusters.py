"""Tables of what K-means and the trees found."""

import polars as pl

from screeline.schemas.tables.base import PerClustering, Table, column


class KmeansStarts(Table, key=["k", "start"]):
    """One row for each K and start."""

    k: pl.Int32 = column("The number of clusters.", ge=1)
    start: int = column("The start, from 1.", ge=1)
    wcss: float = column("The within-cluster sum of squares that it reached, on the rows that it ran on.", ge=0)
    iterations: int = column("Passes over those rows.", ge=0)
    converged: bool = column("Whether it stopped because no row could move.")
    n_rows: int = column("The rows that it ran on: a sample, for a large table.", ge=1)


class KmeansCentroids(Table, key=["k", "cluster", "feature"]):
    """One row for each K, cluster and feature."""

    k: pl.Int32 = column("The number of clusters.", ge=1)
    cluster: pl.Int32 = column("The cluster.", ge=1)
    feature: str = column("The feature.")
    value: float = column("The cluster's mean, in scaled units.")


class Merges(Table, key=["method", "axis", "step"]):
    """One row for each fusion of a tree."""

    _per_row = True

    method: str = column("The linkage.")
    axis: str = column("rows or features.", isin=["rows", "features"])
    step: int = column("The fusion's order, from 1.", ge=1)
    left_node: int = column("One of the two nodes fused. With L leaves, 0 to L − 1 are leaves.", ge=0)
    right_node: int = column("The other.", ge=0)
    node: int = column("The node that the fusion makes: L − 1 + step.", ge=1)
    height: float = column("The dissimilarity at which they fuse.", ge=0)
    size: int = column("Rows or features under the new node.", ge=2)
    approximate: bool = column("Whether the tree was built on a summary of the rows, or on some of the features.")


class Leaves(Table, key=["method", "axis", "item"]):
    """One row for each row or feature in a tree. In an approximate tree of rows, many rows share a leaf."""

    _per_row = True

    method: str = column("The linkage.")
    axis: str = column("rows or features.", isin=["rows", "features"])
    node: int = column("The leaf, from 0, as `merges` refers to it.", ge=0)
    item: str = column("The id or the feature.")
    leaf_order: int = column("The leaf's place in the dendrogram, from 1.", ge=1)


class HeatmapCells(Table, key=["id", "feature"]):
    """One row for each cell of the two-way heat map: up to 2,000 sampled rows by the 40 strongest features."""

    _per_row = True

    id: str = column("The row's id.")
    feature: str = column("The feature.")
    value: float = column("The cell as it was fitted, less the feature's mean.")


class Assignments(PerClustering, key=["id"]):
    """One row for each clustering and row."""

    _per_row = True

    id: str = column("The row's id.")
    cluster: pl.Int32 = column("Its cluster.", ge=1)

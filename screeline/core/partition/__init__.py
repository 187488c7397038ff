"""K-means."""

from screeline.core.partition.seeding import nearest
from screeline.core.partition.starts import Partition, Starts, distinct_rows, kmeans, refine

__all__ = ["Partition", "Starts", "distinct_rows", "kmeans", "nearest", "refine"]

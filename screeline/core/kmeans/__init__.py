"""K-means."""

from screeline.core.kmeans.seeding import nearest
from screeline.core.kmeans.starts import Partition, Starts, distinct_rows, kmeans, refine

__all__ = ["Partition", "Starts", "distinct_rows", "kmeans", "nearest", "refine"]

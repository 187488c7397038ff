"""A clustering."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Labels


@dataclass(frozen=True)
class Clustering:
    """One partition of the rows, with what is needed to find it again on other rows."""

    method: str  # kmeans, or a linkage
    k: int
    labels: Labels  # from 0 to k − 1
    metric: str = "euclidean"  # or a hierarchy.metric, or precomputed
    components: int | None = None  # it was fitted on this many scores, not on the features
    height: float | None = None  # of the cut, for a tree
    best_starts: int | None = None  # starts that reached the lowest WCSS, for K-means
    approximate: bool = False  # found with a sample or summary of the rows
    numbers: Labels | None = None  # what users call each label, where matching has changed it from label + 1

    @property
    def cluster_numbers(self) -> Labels:
        """The number that tables give to each label."""
        return np.arange(1, self.k + 1, dtype=np.int32) if self.numbers is None else self.numbers

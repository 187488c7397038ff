"""One sentence for each clustering: why it is recommended, or why not. It states only what was tested."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Indices
from screeline.core.recommendation.landscape import MOST_CLUSTERS
from screeline.core.recommendation.policy import POLICY
from screeline.core.recommendation.score import Flaw, Rating
from screeline.model.clusterers import Clustering
from screeline.model.clusterers.registry import title_of

_PEELED = 0.75  # of the rows, in one cluster


@dataclass(frozen=True)
class Judged:
    """A clustering with all that was found out about it. NaN stands for a figure that was not found."""

    clustering: Clustering
    sizes: Indices  # over all rows
    silhouette: float
    rating: Rating | None
    clarity: float  # at least 1 if it is clear
    column: str | None  # the input column that it follows
    null_z: float
    weakest_jaccard: float = np.nan  # of its clusters, with their matches in refits

    @property
    def clear(self) -> bool:
        """Whether it may be recommended."""
        return self.clarity >= 1

    @property
    def score(self) -> float:
        """What ranks it. A lead of `POLICY.margin` is clearly better."""
        return self.rating.score if self.rating else np.nan

    @property
    def name(self) -> str:
        """`K-means with K = 3`."""
        return f"{title_of(self.clustering.method)} with K = {self.clustering.k}"


def reason(judged: Judged, chosen: Judged | None, tested: bool) -> str:
    """The sentence for `clusterings.reason`."""
    rating = judged.rating
    if judged.clustering.k == 1:
        return "Every row is in one cluster."
    if not tested:
        return "It was not tested: add stability to the stages for a recommendation."
    if judged.clustering.k > MOST_CLUSTERS:
        return f"It was not tested: that needs at most {MOST_CLUSTERS} clusters."
    if rating is None or rating.flaw is Flaw.TINY_CLUSTER:
        return _tiny(judged.sizes)
    if rating.flaw is Flaw.RESTATES:
        return (
            f'It only restates the column "{judged.column}".' if judged.column else "It only restates one difference."
        )
    if not judged.clear:
        return f"The rows do not clearly thin out between clusters {_weakest(judged, rating)}: they may be one group."
    if chosen is None or judged is chosen:
        return _recommendation(judged, rating)
    borders = "Its clusters are real" if rating.parted else f"Its clusters {_weakest(judged, rating)} overlap"
    lead = chosen.score - judged.score
    standing = "clearly higher" if lead >= POLICY.margin else "higher" if lead > 0 else None
    joint = "but" if rating.parted else "and"
    return f"{borders}, {joint} {chosen.name} " + (f"scores {standing}." if standing else "comes first.")


def _tiny(sizes: Indices) -> str:
    if sizes.max() >= _PEELED * sizes.sum():
        return f"It only peels a few rows off: {sizes.max():,} of the {sizes.sum():,} stay in one cluster."
    return "One of its clusters has too few rows, apart from outliers and repeats, to be told from chance."


def _weakest(judged: Judged, rating: Rating) -> str:
    first, second = sorted(judged.clustering.cluster_numbers[list(rating.weakest)])
    return f"{first} and {second}"


def _recommendation(judged: Judged, rating: Rating) -> str:
    if rating.parted:
        text = f"The rows thin out between its {judged.clustering.k} clusters (separation {rating.separation:.1f})."
    else:
        text = (
            "It fits the rows at least as well as a clustering whose borders are all real, "
            f"but clusters {_weakest(judged, rating)} overlap (separation {rating.separation:.1f})."
        )
    if judged.column:
        text += f' They follow the column "{judged.column}", and the other columns show them too.'
    return text

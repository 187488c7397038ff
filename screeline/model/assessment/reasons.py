"""One sentence for each clustering: why it is recommended, or why not."""

from dataclasses import dataclass

from screeline.core.arrays import Indices
from screeline.core.recommendation.choice import Evidence, Verdict, counted
from screeline.core.recommendation.separation import Valley
from screeline.core.recommendation.views import MOST_CLUSTERS
from screeline.model.clusterers import Clustering


@dataclass(frozen=True)
class Judged:
    """A clustering with all that was found out about it."""

    clustering: Clustering
    sizes: Indices  # over all rows
    evidence: Evidence
    valley: Valley | None
    column: str | None  # the input column that it restates


def reason(judged: Judged, chosen: Judged | None, resampled: bool) -> str:
    """The sentence for `clusterings.reason`."""
    evidence, rows = judged.evidence, judged.sizes.sum()
    match evidence.verdict:
        case Verdict.TRIVIAL if judged.clustering.k == 1:
            return "Every row is in one cluster."
        case Verdict.TRIVIAL | Verdict.PEELED if evidence.groups == 0 or judged.sizes.max() < 0.75 * rows:
            return "Too many of its rows are in clusters too small to be told from chance."
        case Verdict.TRIVIAL | Verdict.PEELED:
            return f"It only peels a few rows off: {judged.sizes.max():,} of the {rows:,} stay in one cluster."
        case Verdict.RESTATES:
            return f'It only restates the column "{judged.column}".'
        case Verdict.UNTESTED if not resampled:
            return "It was not tested: add stability to the stages for a recommendation."
        case Verdict.UNTESTED:
            return f"It was not tested: that needs at most {MOST_CLUSTERS} clusters."
        case Verdict.NO_VALLEY:
            return f"The rows do not clearly thin out between clusters {_pair(judged)}: they may be one group."
        case Verdict.LIKE_NULL:
            return "A table with no clusters can be cut as cleanly."
        case Verdict.UNSTABLE:
            return (
                "Its clusters do not come back surely enough in refits "
                f"(ARI {evidence.stability:.2f}, lowest Jaccard {evidence.weakest_jaccard:.2f})."
            )
    if chosen is None or judged is chosen:
        return _recommendation(judged)
    other = f"{chosen.clustering.method} with K = {chosen.clustering.k}"
    if evidence.verdict is Verdict.OVERLAPPING:
        return f"Its clusters overlap, and those of {other} are more distinct."
    if chosen.evidence.groups > evidence.groups:
        return f"Its clusters are real, but {other} tells more of them apart."
    if chosen.evidence.groups < evidence.groups:
        return f"Its valleys are faint, and its clusters are much less distinct than those of {other}."
    return f"Its clusters are real, but {other} finds as many, at least as cleanly."


def _pair(judged: Judged) -> str:
    assert judged.valley is not None
    first, second = sorted(judged.clustering.cluster_numbers[[judged.valley.first, judged.valley.second]])
    return f"{first} and {second}"


def _recommendation(judged: Judged) -> str:
    evidence = judged.evidence
    text = (
        f"The rows thin out between its {evidence.groups} clusters (z = {evidence.separation:.1f}), "
        if evidence.verdict is Verdict.REAL
        else f"Its {evidence.groups} clusters overlap, but are far tighter than chance (z = {evidence.null_z:.0f}), "
    ) + f"they come back in refits (ARI {evidence.stability:.2f}), and no finer clustering is as clear."
    strays = judged.sizes[~counted(evidence.sizes)]
    if strays.size:
        others = "One more cluster holds" if strays.size == 1 else f"{strays.size} more clusters hold"
        text += f" {others} {strays.sum():,} stray row{'s' * int(strays.sum() > 1)}."
    if judged.column:
        text += f' They follow the column "{judged.column}", and the other columns show them too.'
    return text

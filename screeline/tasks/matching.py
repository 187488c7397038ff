"""The stages that tie a run to the previous one of its name."""

from screeline.inputs import Dataset
from screeline.model.assessment.judging import Assessment
from screeline.model.history.matching import cluster_moves, has_real_ids, paired, renumbered
from screeline.model.points import Points
from screeline.model.stored import StoredRun
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.history import ClusterMoves
from screeline.store import RunTables
from screeline.tasks.stage import Outcome, stage


@stage("recall")
def recall(previous: RunTables, dataset: Dataset) -> Outcome[StoredRun | None]:
    """The previous run of this name, if it fitted the same features."""
    earlier = StoredRun(previous)
    numeric = set() if dataset.dissimilarity else set(dataset.numeric)
    if (numeric, set(dataset.categorical)) == (
        set(earlier.transform.numeric_features),
        set(earlier.transform.text_features),
    ):
        return Outcome(earlier)
    message = "The previous run of this name fitted other features, so its cluster numbers and signs are not kept."
    return Outcome(None, notices=[Notice("not_matched", message)])


@stage("match")
def match(
    dataset: Dataset, points: Points, assessment: Assessment, earlier: StoredRun, spec: Spec
) -> Outcome[Assessment]:
    """Give each cluster the number of the earlier cluster that it continues."""
    pairs = paired(dataset, points, earlier)
    matched = assessment.numbered([renumbered(found, pairs, earlier) for found in assessment.clusterings])
    if not (has_real_ids(dataset) and earlier.facts["real_ids"] and earlier.main_clustering):
        return Outcome(matched)
    if (moved := cluster_moves(points, matched.clusterings, pairs, earlier, spec)) is not None:
        return Outcome(matched, {ClusterMoves: moved})
    method, k = earlier.main_clustering
    message = f"cluster_moves is empty: this run cannot repeat the previous run's {method} clustering at K = {k}."
    return Outcome(matched, notices=[Notice("moves_not_compared", message)])

"""The stages that tie a run to the previous one of its series."""

from screeline.inputs import Dataset
from screeline.model.clusterers import Clustering
from screeline.model.history.carrying import carried, is_the_same_question, with_carried
from screeline.model.history.matching import is_the_same_table
from screeline.model.points import Coordinates, Points
from screeline.model.rows import Rows
from screeline.model.stored import StoredRun
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.store import RunTables
from screeline.tasks.stage import Outcome, stage


@stage("recall")
def recall(previous: RunTables, dataset: Dataset, asked: Spec) -> Outcome[StoredRun | None]:
    """The previous run of this name, if it fitted the same features."""
    earlier = StoredRun(previous)
    if is_the_same_table(dataset, earlier, asked):
        return Outcome(earlier)
    message = "The previous run of this name fitted other features, so its cluster numbers and signs are not kept."
    return Outcome(None, notices=[Notice("not_matched", message)])


@stage("carry")
def carry(
    dataset: Dataset, points: Points, clusterings: list[Clustering], earlier: StoredRun, spec: Spec, asked: Spec
) -> Outcome[list[Clustering]]:
    """Add the clustering that the previous run published to the candidates, unless the spec now asks for another."""
    held = None
    if isinstance(points, Coordinates) and is_the_same_question(earlier, asked):
        held = carried(Rows.of(dataset), points, clusterings, earlier, spec)
    return Outcome(with_carried(clusterings, held) if held else list(clusterings))

"""The stage that settles which clustering is published, and what each cluster's number is."""

from screeline.inputs import Dataset
from screeline.model.assessment.judging import Assessment
from screeline.model.history.choosing import Choice, choose
from screeline.model.history.numbering import in_series, publication_table, with_given_names
from screeline.model.points import Points
from screeline.model.stored import StoredRun
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Tables
from screeline.tasks.stage import Outcome, stage


@stage("choose")
def settle(
    dataset: Dataset, points: Points, assessment: Assessment, earlier: StoredRun | None, spec: Spec, asked: Spec
) -> Outcome[Choice]:
    """Without an earlier run, clusters are numbered by size."""
    choice = choose(points, assessment, spec, asked, earlier)
    history: Tables = {}
    if earlier:
        choice, history = in_series(choice, dataset, points, earlier, asked)
    choice, notices = with_given_names(choice, spec)
    return Outcome(choice, {**history, **publication_table(choice, earlier)}, notices)

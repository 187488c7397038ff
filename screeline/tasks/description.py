"""The stage that says what the clusters mean: names, profiles, rules, typical rows, and how they meet the labels."""

from screeline.inputs.dataset import Dataset
from screeline.model.assessment.tables import assessment_tables
from screeline.model.description.labels import label_tables
from screeline.model.description.names import Namer
from screeline.model.description.profiles import profiles, typical_rows
from screeline.model.description.rules import cluster_rules
from screeline.model.history.choosing import Choice
from screeline.model.points import Coordinates, Points
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import merged
from screeline.tasks.stage import Outcome, stage


@stage("describe")
def describe(dataset: Dataset, points: Points, choice: Choice, spec: Spec) -> Outcome[None]:
    """Describe every clustering in the user's own terms."""
    clusterings, foremost = choice.assessment.clusterings, choice.foremost
    labels = {name: values.filter(dataset.included) for name, values in dataset.labels.items()}
    tables = [label_tables(clusterings, labels), typical_rows(points, clusterings)]
    notices: list[Notice] = []
    if isinstance(points, Coordinates):
        means, notices = profiles(points.filled, clusterings, foremost)
        tables += [means, cluster_rules(dataset, points, foremost, spec)]
        clusterings = list(map(Namer(points).named, clusterings))
    return Outcome(None, merged([*tables, assessment_tables(choice.assessment.numbered(clusterings), points)]), notices)

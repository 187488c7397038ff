"""The stage that says what the clusters mean: profiles, typical rows, and how they meet the user's labels."""

from screeline.inputs.dataset import Dataset
from screeline.model.assessment.judging import Assessment
from screeline.model.assessment.tables import assessment_tables
from screeline.model.clusterers import Clustering
from screeline.model.description.labels import label_tables
from screeline.model.description.profiles import profiles, typical_rows
from screeline.model.points import Coordinates, Points
from screeline.tasks.stage import Outcome, stage


@stage("describe")
def describe(dataset: Dataset, points: Points, assessment: Assessment, published: Clustering | None) -> Outcome[None]:
    """Describe every clustering in the user's own terms."""
    clusterings = assessment.clusterings
    labels = {name: values.filter(dataset.included) for name, values in dataset.labels.items()}
    means, notices = profiles(points.filled, clusterings, published) if isinstance(points, Coordinates) else ({}, [])
    described = {**label_tables(clusterings, labels), **typical_rows(points, clusterings), **means}
    return Outcome(None, {**assessment_tables(assessment, points), **described}, notices)

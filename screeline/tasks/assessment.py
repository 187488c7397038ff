"""The stage that measures every clustering, and recommends at most one."""

from screeline.model.assessment.judging import Assessment, judge
from screeline.model.assessment.tables import assessment_notices
from screeline.model.clusterers import Clustering
from screeline.model.points import Points
from screeline.schemas.spec import Spec
from screeline.tasks.stage import Outcome, stage


@stage("assess")
def assess(points: Points, clusterings: list[Clustering], spec: Spec) -> Outcome[Assessment]:
    """Find each clustering's indices, and test it. Its tables wait until the clusters have their final numbers."""
    assessment = judge(points, clusterings, spec)
    return Outcome(assessment, notices=assessment_notices(assessment, points))

"""The stage that measures every clustering, and recommends at most one."""

from screeline.model.assessment.judging import judge
from screeline.model.assessment.tables import assessment_notices, assessment_tables
from screeline.model.clusterers import Clustering
from screeline.model.points import Points
from screeline.schemas.spec import Spec
from screeline.tasks.stage import Outcome, stage


@stage("assess")
def assess(points: Points, clusterings: list[Clustering], spec: Spec) -> Outcome[Clustering | None]:
    """Find each clustering's indices, test it against nulls and refits, and return the one to recommend."""
    assessment = judge(points, clusterings, spec)
    recommended = assessment.recommended.clustering if assessment.recommended else None
    return Outcome(recommended, assessment_tables(assessment, points), assessment_notices(assessment, points))

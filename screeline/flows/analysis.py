"""The order of the stages."""

from dataclasses import dataclass

from screeline.flows.record import Record
from screeline.inputs import Dataset, Source
from screeline.model.clusterers import Clustering
from screeline.model.clusterers.registry import methods_of
from screeline.model.history.choosing import Choice
from screeline.model.points import Coordinates, Points
from screeline.model.stored import StoredRun
from screeline.schemas.spec import Spec
from screeline.store import RunTables
from screeline.tasks.assessment import assess
from screeline.tasks.choice import settle
from screeline.tasks.clustering import CLUSTERING_STAGES
from screeline.tasks.completion import complete
from screeline.tasks.components import fit_pca, interpret_pca
from screeline.tasks.description import describe
from screeline.tasks.grid import error_grid
from screeline.tasks.load import validate
from screeline.tasks.matching import carry, recall
from screeline.tasks.membership import assign
from screeline.tasks.plan import plan
from screeline.tasks.scaling import scale, take_as_given


@dataclass(frozen=True)
class Analysis:
    """What the table `runs` needs to know. The results themselves are in the record."""

    dataset: Dataset
    published: Clustering | None
    earlier: StoredRun | None


def analyse(record: Record, source: Source, asked: Spec, previous: RunTables | None) -> Analysis:
    """Take a table that has been read through every stage that the spec asks for."""
    call = record.call
    dataset = call(validate, source, asked)
    earlier = call(recall, previous, dataset, asked) if previous else None

    points: Points
    if dataset.dissimilarity:
        points = call(take_as_given, dataset)
        spec = call(plan, points, asked)
    else:
        matrix = call(scale, dataset, asked)
        spec = call(plan, matrix, asked)
        if "grid" in spec.stages:
            call(error_grid, matrix, spec)
        filled = call(complete, matrix, spec)
        needs_components = {"pca", "kmeans", "hierarchy"} & {*spec.stages} or spec.segments.k
        points = call(fit_pca, filled, spec, earlier) if needs_components else Coordinates(filled)
        if "pca" in spec.stages:
            call(interpret_pca, dataset, points)

    choice = cluster(record, dataset, points, spec, asked, earlier)
    if choice:
        call(describe, dataset, points, choice, spec)
    call(assign, dataset, points, choice)
    return Analysis(dataset, choice.published if choice else None, earlier)


def cluster(
    record: Record, dataset: Dataset, points: Points, spec: Spec, asked: Spec, earlier: StoredRun | None = None
) -> Choice | None:
    """Find the clusterings, judge them, and choose one to publish. None if the spec asks for no clustering."""
    call = record.call
    clusterings: list[Clustering] = []
    for stage in CLUSTERING_STAGES:
        if methods_of(stage.name, spec):
            clusterings = call(stage, points, clusterings, spec)
    if not clusterings:
        return None
    if earlier:
        clusterings = call(carry, dataset, points, clusterings, earlier, spec, asked)
    assessment = call(assess, points, clusterings, spec)
    return call(settle, dataset, points, assessment, earlier, spec, asked)

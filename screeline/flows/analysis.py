"""The order of the stages."""

from dataclasses import dataclass

from screeline.flows.record import Record
from screeline.inputs import Dataset, Source
from screeline.model.imputer import Filled
from screeline.schemas.spec import Spec
from screeline.store import RunTables
from screeline.tasks.assessment import assess
from screeline.tasks.completion import complete
from screeline.tasks.components import fit_pca
from screeline.tasks.description import describe
from screeline.tasks.grid import error_grid
from screeline.tasks.load import validate
from screeline.tasks.matching import match, recall
from screeline.tasks.matrix import Clustering
from screeline.tasks.membership import assign, chosen
from screeline.tasks.partitions import fit_kmeans
from screeline.tasks.plan import plan
from screeline.tasks.scaling import scale
from screeline.tasks.stored import StoredRun
from screeline.tasks.trees import fit_trees
from screeline.tasks.trimming import trim


@dataclass(frozen=True)
class Analysis:
    """What the table `runs` needs to know. The results themselves are in the record."""

    dataset: Dataset
    shown: Clustering | None
    earlier: StoredRun | None


def analyse(record: Record, source: Source, asked: Spec, previous: RunTables | None) -> Analysis:
    """Take a table that has been read through every stage that the spec asks for."""
    call = record.call
    dataset = call(validate, source, asked)
    matrix = call(scale, dataset, asked)
    spec = call(plan, matrix, asked)
    earlier = call(recall, previous, matrix) if previous else None

    if "grid" in spec.stages:
        call(error_grid, matrix, spec)
    filled = Filled(matrix, matrix.values) if matrix.dissimilarity else call(complete, matrix, spec)

    components = None
    if not matrix.dissimilarity and {"pca", "kmeans", "hierarchy"} & {*spec.stages}:
        components = call(fit_pca, filled, spec, earlier.loadings(matrix.transform.features) if earlier else None)

    clusterings: list[Clustering] = []
    if "kmeans" in spec.stages:
        clusterings += call(fit_kmeans, filled, components, spec)
        clusterings += call(trim, filled, components, clusterings, spec)
    if "hierarchy" in spec.stages:
        clusterings += call(fit_trees, filled, components, spec)

    shown = None
    if clusterings:
        if earlier:
            clusterings = call(match, dataset, filled, components, clusterings, earlier, spec)
        recommended = call(assess, filled, components, clusterings, spec)
        labels = {name: values.filter(dataset.included) for name, values in dataset.labels.items()}
        call(describe, filled, clusterings, recommended, labels, spec)
        shown = chosen(clusterings, recommended, asked)
    call(assign, dataset, filled, components, clusterings, shown)
    return Analysis(dataset, shown, earlier)

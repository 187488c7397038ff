"""Arrays taken through the stages that come before the assessment, with no flow and no files."""

import numpy as np
import polars as pl

from screeline import core
from screeline.core.scaling import center_and_scale
from screeline.core.tree import cuts
from screeline.model.assessment.tables import assessment_tables
from screeline.model.clusterers import METHODS, Clustering
from screeline.model.clusterers.registry import clustering_of, methods_of
from screeline.model.imputer import Filled
from screeline.model.transform import Matrix, Transform
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import parts_of
from screeline.tasks.assessment import assess
from screeline.tasks.components import fit_pca


def filled_of(x, scale="standard", logged=()):
    x = np.array(x, dtype=float)
    lowest, highest = np.nanmin(x, axis=0), np.nanmax(x, axis=0)
    is_logged = np.isin(np.arange(x.shape[1]), logged)
    x[:, is_logged] = np.log1p(x[:, is_logged])
    center, spread = center_and_scale(x, scale)
    names = pl.Series([f"x{column}" for column in range(x.shape[1])])
    transform = Transform(
        names, names, pl.Series([None] * len(names), dtype=pl.String), is_logged, center, spread, lowest, highest
    )
    ids = pl.int_range(len(x), eager=True).cast(str)
    matrix = Matrix(np.ascontiguousarray((x - center) / spread), ids, transform)
    if not np.isnan(x).any():
        return Filled(matrix, matrix.values, None)
    from screeline.tasks.completion import complete

    return complete.fn(matrix, Spec.of({"scale": scale})).value


def labelled(method, labels, **more):
    """A clustering of the given labels, with no rule for new rows."""
    return Clustering(method, int(labels.max()) + 1, None, labels=labels, **more)


def clusterings_of(x, ks=range(2, 11), linkages=("ward", "complete", "average", "single")):
    found = [labelled("kmeans", fit.labels) for fit in core.kmeans(x, ks)]
    return found + [
        labelled(method, labels) for method in linkages for labels in cuts(core.linkage(x, method), list(ks))
    ]


def frames_of(tables):
    return {model.table_name(): pl.concat(parts_of(content)) for model, content in tables.items()}


def tables_of(outcome):
    return frames_of(outcome.tables)


def assessed(filled, clusterings=None, **settings):
    """The recommended clustering, and the tables of the assessment."""
    spec = Spec.of(settings)
    without_tables = spec.updated({"stages": ["kmeans"]})
    points = fit_pca.fn(filled, without_tables).value
    clusterings = clusterings or clusterings_of(filled.values)
    for method in (METHODS["trimmed"], *methods_of("candidates", spec)):
        if ks := method.ks(spec):
            clusterings += [clustering_of(one, points) for one in method.fit(points, ks, spec, clusterings).clusterers]
    assessment = assess.fn(points, clusterings, spec).value
    return assessment.recommended and assessment.recommended.clustering, frames_of(
        assessment_tables(assessment, points)
    )

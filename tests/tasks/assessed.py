"""Arrays taken through the stages that come before the assessment, with no flow and no files."""

import numpy as np
import polars as pl

from screeline import core
from screeline.core.scaling import center_and_scale
from screeline.core.tree import cuts
from screeline.model.imputer import Filled
from screeline.model.transform import Matrix, Transform
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import parts_of
from screeline.tasks.assessment import assess
from screeline.tasks.components import fit_pca
from screeline.tasks.matrix import Clustering
from screeline.tasks.trimming import trim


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


def clusterings_of(x, ks=range(2, 11), linkages=("ward", "complete", "average", "single"), metric="euclidean"):
    found = [] if metric != "euclidean" else [Clustering("kmeans", fit.k, fit.labels) for fit in core.kmeans(x, ks)]
    for method in linkages:
        labelings = cuts(core.linkage(x, method, metric), list(ks))
        found += [Clustering(method, k, labels, metric) for k, labels in zip(ks, labelings, strict=True)]
    return found


def tables_of(outcome):
    return {model.table_name(): pl.concat(parts_of(content)) for model, content in outcome.tables.items()}


def assessed(filled, clusterings=None, **settings):
    """The recommended clustering, and the tables of the assessment."""
    spec = Spec.of(settings)
    without_tables = spec.updated({"stages": ["kmeans"]})
    components = None if filled.matrix.dissimilarity else fit_pca.fn(filled, without_tables).value
    clusterings = clusterings or clusterings_of(filled.values)
    clusterings += trim.fn(filled, components, clusterings, spec).value
    outcome = assess.fn(filled, components, clusterings, spec)
    return outcome.value, tables_of(outcome)

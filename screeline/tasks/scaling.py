"""The stage that turns the user's columns into the matrix that is fitted."""

import numpy as np
import polars as pl

from screeline.core.scaling import moments
from screeline.inputs.dataset import Dataset
from screeline.model.points import Dissimilarities
from screeline.model.rows import Rows
from screeline.model.transform import Matrix, Transform
from screeline.schemas.spec import Spec
from screeline.schemas.tables.run import Features
from screeline.tasks.stage import Outcome, stage


@stage("scale")
def scale(dataset: Dataset, spec: Spec) -> Outcome[Matrix]:
    """Take logs, scale the numeric features, and turn text features into weighted indicators."""
    transform = Transform.fit(dataset, spec)
    matrix = transform.encode(Rows.of(dataset))
    logged = transform.features.filter(transform.logged).to_list()
    resolved = {"log": logged} if set(logged) - set(spec.log) else {}
    return Outcome(matrix, {Features: _features(dataset, transform), **transform.tables()}, matrix.notices, resolved)


@stage("scale")
def take_as_given(dataset: Dataset) -> Outcome[Dissimilarities]:
    """A dissimilarity matrix is not scaled."""
    return Outcome(
        Dissimilarities(dataset.ids, dataset.values), {Features: Features.build(**dataset.columns.to_dict())}
    )


def _features(dataset: Dataset, transform: Transform) -> pl.DataFrame:
    numeric = slice(len(dataset.numeric))
    mean, sd = moments(dataset.values) if len(dataset.numeric) else np.empty((2, 0))
    numbers = pl.DataFrame(
        {
            "feature": dataset.numeric,
            "mean": mean,
            "sd": sd,
            "center": transform.center[numeric],
            "scale": transform.scale[numeric],
        }
    )
    return Features.build(**dataset.columns.join(numbers, "feature", "left", maintain_order="left").to_dict())

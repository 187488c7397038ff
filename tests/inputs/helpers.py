"""Short ways to read a table in a test."""

import numpy as np

from screeline import inputs
from screeline.schemas.spec.input import InputSpec


def load(data, **settings):
    spec = InputSpec(**settings)
    return inputs.validate(inputs.read(data, spec), spec)


def roles(dataset):
    return dict(dataset.columns.select("feature", "role").rows())


def notices(dataset):
    return {notice.code: notice.message for notice in dataset.notices}


def column(dataset, name):
    return [None if np.isnan(value) else value for value in dataset.values[:, dataset.numeric.to_list().index(name)]]


def content(dataset):
    """All that the analysis takes from a dataset, in a form that compares with ==."""
    return {
        "ids": (dataset.id_column, dataset.ids.to_list(), dataset.included.tolist()),
        "numeric": {name: column(dataset, name) for name in dataset.numeric},
        "order": dataset.numeric.to_list(),
        "categorical": {name: values.to_list() for name, values in dataset.categorical.items()},
        "labels": {name: values.to_list() for name, values in dataset.labels.items()},
    }

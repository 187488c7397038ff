"""Short ways to read a table in a test."""

import numpy as np

from screeline import inputs
from screeline.schemas.spec.input import InputSpec


def load(data, **settings):
    spec = InputSpec(**settings)
    return inputs.validate(inputs.read(data, spec), spec)


def new_rows(data, dataset, **settings):
    """Read `data` as rows for the run that was fitted on `dataset`."""
    detected = {key.removeprefix("input."): value for key, value in dataset.detected.items()}
    spec = InputSpec(**settings | detected)
    return inputs.read_new_rows(data, spec, dataset.numeric.to_list(), list(dataset.categorical), dataset.id_column)


def gaps(dataset):
    return int(np.isnan(dataset.values).sum())


def first_share(values):
    """The share of the variance that the first component of the complete rows has."""
    variances = np.linalg.eigvalsh(np.corrcoef(values[~np.isnan(values).any(axis=1)].T))
    return variances[-1] / variances.sum()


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

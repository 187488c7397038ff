"""The coordinates in which clusters are sought: skewed columns logged, and then the leading components."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.pca.components import pca
from screeline.core.pca.gram import project
from screeline.core.recommendation.policy import POLICY

_FEW_VALUES = 10  # a column with no more is a code or a rating, which a logarithm does not straighten
_EMPTY_COMPONENT = 1e-10  # of the first one's variance


@dataclass(frozen=True)
class Logs:
    """For some columns, stretch × log(value − floor + offset). Each keeps its variance, and so its weight."""

    columns: Indices
    floors: Floats
    offsets: Floats
    stretches: Floats

    def of(self, x: Floats) -> Floats:
        """x with those columns logged. A new value under its floor counts as the floor."""
        if not self.columns.size:
            return x
        logged = x.copy()
        logged[:, self.columns] = self.stretches * np.log1p(
            np.maximum(x[:, self.columns] - self.floors, 0) / self.offsets
        )
        return logged


NO_LOGS = Logs(np.empty(0, np.int64), *np.empty((3, 0)))


@dataclass(frozen=True)
class View:
    """A map from p features to m coordinates."""

    logs: Logs
    center: Floats  # p
    loadings: Floats  # p × m

    def of(self, x: Floats) -> Floats:
        """The coordinates of any rows."""
        return project(self.logs.of(x), self.center, self.loadings)


def skewed_logs(x: Floats) -> Logs:
    """The logs for the columns with a long upper tail. They do not depend on a column's unit or origin."""
    ordered = np.sort(x, axis=0)
    tail = int(POLICY.untrusted_tail * len(x)) + 1  # a few wild values do not make a column skewed
    centred = ordered[: max(len(x) - tail, 1)] - ordered[: max(len(x) - tail, 1)].mean(axis=0)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)
    squares = centred * centred
    columns = np.flatnonzero((squares * centred).mean(axis=0) > POLICY.skewed * squares.mean(axis=0) ** 1.5)
    ordered = ordered[:, columns]
    varied = np.count_nonzero(np.diff(ordered, axis=0), axis=0) >= _FEW_VALUES
    columns, ordered = columns[varied], ordered[:, varied]
    rises = ordered - ordered[0]
    # Quantiles of the values above the floor, since a pile of zeros would otherwise be the median.
    at_floor = np.count_nonzero(rises == 0, axis=0)
    places = (at_floor + np.array([[POLICY.log_pile], [0.5]]) * (len(x) - at_floor)).astype(np.int64)
    low, median = np.take_along_axis(rises, places, axis=0)
    offsets = np.minimum(low, POLICY.log_offset * median)
    return Logs(columns, ordered[0], offsets, rises.std(axis=0) / np.log1p(rises / offsets).std(axis=0))


def fit_view(x: Floats, logs: Logs) -> View:
    """As many components as the rows, which are not all alike, can bear. The first has variance 1."""
    fit = pca(logs.of(x), max(2, min(POLICY.coordinates, len(x) // POLICY.rows_a_coordinate)))
    kept = fit.variance > _EMPTY_COMPONENT * fit.variance[0]
    return View(logs, fit.center, np.ascontiguousarray(fit.loadings[:, kept]) / np.sqrt(fit.variance[0]))


def modelled(coordinates: Floats) -> Floats:
    """The leading coordinates: as many as the rows can give a covariance for."""
    count = max(2, min(POLICY.modelled, len(coordinates) // POLICY.rows_a_modelled))
    return np.ascontiguousarray(coordinates[:, :count])

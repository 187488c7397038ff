"""How a clustering that was found in a view meets rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.kmeans import nearest
from screeline.core.recommendation.layout import Layout
from screeline.core.recommendation.search import Candidate
from screeline.core.recommendation.view import NO_LOGS, Logs, View
from screeline.core.runtime.threads import blocks, map_threads
from screeline.model.points import Points, Space

_CELLS_IN_A_JOB = 1 << 18


@dataclass(frozen=True, eq=False)
class _Places:
    """The components of a mixture, or else the rows that were searched."""

    view: View
    vectors: Floats  # one for each place: a component's slopes, or a row's coordinates
    intercepts: Floats | None  # of the components

    def of(self, points: Points) -> Labels:
        """Each row's place."""

        def search() -> Labels:
            x = points.values(Space())
            parts = blocks(len(x), max(1, _CELLS_IN_A_JOB // x.shape[1]))
            return np.concatenate(map_threads(lambda rows: self._of(self.view.of(x[rows])), parts))

        return points.once(self, search)

    def _of(self, coordinates: Floats) -> Labels:
        if self.intercepts is None:
            return nearest(coordinates, self.vectors)[0]
        return np.asarray((coordinates @ self.vectors.T + self.intercepts).argmax(axis=1), np.int32)


@dataclass(frozen=True)
class ViewRule:
    """A row is taken into the view, and goes with its likeliest component or its nearest searched row."""

    places: _Places
    labels: Labels  # of the places

    @classmethod
    def of(cls, layout: Layout, candidate: Candidate) -> Self:
        """The rule that gives the layout's rows the candidate's labels."""
        if not (mixture := candidate.mixture):
            return cls(_Places(layout.view, layout.coordinates, None), candidate.labels)
        view = replace(layout.view, loadings=np.ascontiguousarray(layout.view.loadings[:, : mixture.slopes.shape[1]]))
        return cls(_Places(view, mixture.slopes, mixture.intercepts), np.arange(candidate.k, dtype=np.int32))

    @classmethod
    def restored(cls, parameters: Mapping[str, Floats]) -> Self:
        """The rule whose `parameters()` these are."""
        logs = NO_LOGS
        if "logs" in parameters:
            columns, floors, offsets, stretches = parameters["logs"]
            logs = Logs(columns.astype(np.int64), floors, offsets, stretches)
        view = View(logs, parameters["center"], parameters["loadings"])
        places = _Places(view, parameters["places"], parameters.get("intercepts"))
        return cls(places, parameters["labels"].astype(np.int32))

    @property
    def description(self) -> str:
        return "the cluster of the nearest fitted row" if self.places.intercepts is None else "its likeliest cluster"

    def renumbered(self, numbering: Indices) -> Self:
        """With `numbering[label]` in place of each label."""
        return replace(self, labels=numbering[self.labels].astype(np.int32))

    def assign(self, points: Points) -> Labels:
        return self.labels[self.places.of(points)]

    def parameters(self) -> Mapping[str, ArrayLike]:
        places, view, logs = self.places, self.places.view, self.places.view.logs
        arrays: dict[str, ArrayLike] = {
            "center": view.center,
            "loadings": view.loadings,
            "places": places.vectors,
            "labels": self.labels,
        }
        if logs.columns.size:
            arrays["logs"] = np.array([logs.columns, logs.floors, logs.offsets, logs.stretches])
        if places.intercepts is not None:
            arrays["intercepts"] = places.intercepts
        return arrays

"""A sample of the rows, laid out so that any labeling of them can be measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.graph.neighbours import Neighbours, nearest_neighbours
from screeline.core.graph.parts import conductances, rows_above_saddle
from screeline.core.metrics.indices import offsets_of
from screeline.core.recommendation.borders import find_borders
from screeline.core.recommendation.gaussians import evidence, fit_gaussians
from screeline.core.recommendation.layout import MOST_SOUGHT, NEIGHBOURS, Layout
from screeline.core.recommendation.policy import POLICY
from screeline.core.recommendation.restating import restated
from screeline.core.recommendation.ties import untied
from screeline.core.recommendation.view import NO_LOGS, fit_view, modelled
from screeline.core.runtime.threads import blocks, map_threads

MOST_CLUSTERS = 50  # more are stored, but not scored
_LABELS_IN_A_JOB = 40_000


@dataclass(frozen=True)
class Cells:
    """n rows that are not all alike, in p features."""

    values: Floats  # with the gaps filled
    observed: Floats  # with NaN for the gaps
    drawn: Floats  # with each fill drawn anew, so that fills do not pile up; `values` itself if there are none
    groups: Indices  # p: the indicators of one text column share a number
    noise: Floats  # n × p uniform draws, which break ties


@dataclass(frozen=True)
class Measures:
    """Of one labeling. Each array has a value for each of its K clusters."""

    sizes: Indices
    nearest: Indices  # the cluster that it borders on
    distances: Floats  # to that cluster, in standard deviations
    dips: Floats  # the z of the fall in density between the two
    above_saddle: Floats  # its rows that lie behind a gap, of any shape
    conductances: Floats  # the cost of cutting it out of the graph
    next_cut: float  # the cost of the cheapest cut into one more cluster
    evidence: float  # the log likelihood of its Gaussians over that of one, less their price
    restates: int  # the first column of the group that it only repeats, or −1


@dataclass(frozen=True)
class Landscape:
    """Clusters are sought in the layout, and their borders are tested where ties are broken and fills are drawn."""

    cells: Cells
    layout: Layout
    tested: Floats  # n × m coordinates; those of the layout if that changes nothing
    _measured: dict[tuple[int, bytes], Measures] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, cells: Cells, seed: int) -> Self:
        """The same for the same cells and seed."""
        layout = Layout.of(cells.values, MOST_SOUGHT, seed)
        logs = layout.view.logs
        drawn = logs.of(cells.drawn)
        loose = untied(drawn, logs.of(cells.observed), cells.groups, cells.noise)
        unchanged = loose is drawn and cells.drawn is cells.values
        return cls(cells, layout, layout.coordinates if unchanged else fit_view(loose, NO_LOGS).of(loose))

    @cached_property
    def neighbours(self) -> Neighbours:
        """Of each row, in the tested coordinates."""
        same = self.tested is self.layout.coordinates
        return self.layout.neighbours if same else nearest_neighbours(self.tested, NEIGHBOURS)

    def measure(self, labelings: Sequence[Labels], ks: Sequence[int]) -> list[Measures]:
        """For labelings into 2 to MOST_CLUSTERS clusters, some of which may be empty. Each is measured only once."""
        keys = [(k, labels.astype(np.uint8).tobytes()) for labels, k in zip(labelings, ks, strict=True)]
        new = [key for key in dict.fromkeys(keys) if key not in self._measured]
        _ = self.neighbours, self.layout.spectrum  # before the threads, which would each make them
        jobs = [new[part] for part in blocks(len(new), max(1, _LABELS_IN_A_JOB // len(self.tested)))]
        self._measured.update(zip(new, (one for some in map_threads(self._measure, jobs) for one in some), strict=True))
        return [self._measured[key] for key in keys]

    def _measure(self, keys: Sequence[tuple[int, bytes]]) -> list[Measures]:
        labelings = np.array([np.frombuffer(labels, np.uint8) for _, labels in keys], np.int32)
        ks, x = [k for k, _ in keys], modelled(self.tested)
        offsets = offsets_of(ks)
        gaussians = fit_gaussians(x, labelings, offsets)
        borders = find_borders(x, labelings, gaussians)
        of_clusters = (
            gaussians.sizes,
            borders.neighbours - offsets[gaussians.owners],
            borders.distances,
            borders.dips,
            rows_above_saddle(self.neighbours, POLICY.density_rank, POLICY.thin_gap, labelings, offsets),
            conductances(self.layout.graph, labelings, offsets),
        )
        of_labelings = (
            self.layout.spectrum.values.take(ks, mode="clip").tolist(),
            evidence(x, labelings, gaussians).tolist(),
            restated(self.cells.observed, self.cells.groups, labelings).tolist(),
        )
        return list(map(Measures, *(np.split(values, offsets[1:-1]) for values in of_clusters), *of_labelings))

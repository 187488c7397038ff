"""The rows on which clusterings are measured and tested."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Array, Indices
from screeline.core.recommendation.repeats import independent_rows
from screeline.core.runtime.seeds import generator, sample
from screeline.model.points import Points
from screeline.schemas.spec import Spec

_EXACT_ROWS = 10_000  # silhouettes compare every pair of rows
_SAMPLED_ROWS = 4_000
_POOLED_CELLS = 1_000_000  # that are searched for repeats, and for the rows that last week's sample held


@dataclass(frozen=True)
class Sample:
    """Every row of a small table, less its repeats; seeded samples of a large one."""

    measured: Indices  # the rows that get silhouettes
    judged: Indices  # those of them on which clusters are sought, scored and refitted
    keys: Array  # a random number for each judged row, from its values
    aside: int  # rows that would be judged, but lie far from all others or have only one observed cell
    partial: bool  # whether there were more rows that could have been judged

    @property
    def places(self) -> Indices:
        """The positions of the judged rows among the measured ones."""
        return np.searchsorted(self.measured, self.judged)


def _measured_rows(points: Points, spec: Spec, judged: Indices) -> Indices:
    """All rows if that is cheap; else the judged ones, and others to make up a sample."""
    n = len(points.ids)
    if n <= _EXACT_ROWS and points.all_pairs_are_cheap:
        return np.arange(n)
    others = sample(generator(spec.seed, "measured rows"), n - len(judged), max(_SAMPLED_ROWS - len(judged), 0))
    # Counting only the rows that are not judged, each comes after this many that are.
    return np.union1d(judged, others + np.searchsorted(judged - np.arange(len(judged)), others, side="right"))


def draw_sample(points: Points, spec: Spec) -> Sample:
    """The same rows for the same table and spec."""

    def draw() -> Sample:
        n, settings = len(points.ids), spec.stability
        most = points.rows_to_judge(settings.rows, settings.asked("rows"))
        width = points.source.values.shape[1]
        pool = sample(generator(spec.seed, "pool"), n, max(2 * most, _POOLED_CELLS // width))
        places, keys, more = independent_rows(points.observed(pool), most, spec.seed)
        aside = points.misleading(pool[places])
        judged = pool[places[~aside]]
        partial = more or len(pool) < n
        return Sample(_measured_rows(points, spec, judged), judged, keys[~aside], int(aside.sum()), partial)

    return points.once((Sample, spec.stability, spec.seed), draw)

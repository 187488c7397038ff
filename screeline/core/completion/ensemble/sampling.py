"""The rows that a model is fitted on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.bounds import Bounds
from screeline.core.completion.strays import fit_fences, without_strays
from screeline.core.runtime.seeds import generator, sample
from screeline.core.scaling import moments

_CELLS_FOR_A_THIN_COLUMN = 100
_ROWS_WITH_GAPS = 100  # enough to show how the gaps fall


@dataclass(frozen=True)
class Sample:
    """Some rows of a table, in which every column has an observed cell."""

    positions: Indices
    rows: Floats  # as they are in the table
    fences: Bounds | None
    center: Floats
    scale: Floats
    table: Floats  # standardised, and with gaps for any strays

    @classmethod
    def of(cls, x: Floats, most: int, seed: int, *, fenced: bool) -> Self:
        """About `most` rows of x."""
        positions = _positions(x, most, generator(seed, "fill rows"))
        rows = x[positions]
        fences = fit_fences(rows) if fenced else None
        trusted = without_strays(rows, fences)
        center, scale = moments(trusted)
        scale = np.where(scale > 0, scale, np.maximum(np.abs(center), scale.max()) + (not scale.any()))
        return cls(positions, rows, fences, center, scale, (trusted - center) / scale)

    def standardise(self, rows: Floats) -> Floats:
        """Other rows, as `table` has these."""
        return (without_strays(rows, self.fences) - self.center) / self.scale


def _positions(x: Floats, most: int, rng: np.random.Generator) -> Indices:
    """A sample of the rows, with more of them where a column is rarely observed or rarely varies, or gaps are rare."""
    if len(x) <= most:
        return np.arange(len(x))
    rows = sample(rng, len(x), most)
    drawn, extra = x[rows], []
    observed, low, high = (~np.isnan(drawn)).sum(axis=0), np.fmin.reduce(drawn), np.fmax.reduce(drawn)
    for column in np.flatnonzero((observed < min(_CELLS_FOR_A_THIN_COLUMN, most // 20)) | ~(low < high)):
        others = np.flatnonzero(~np.isnan(x[:, column]) & (x[:, column] != low[column]))
        wanted = 1 if observed[column] > most // 20 else min(_CELLS_FOR_A_THIN_COLUMN, most // 20)
        extra.append(others[sample(rng, len(others), wanted)])
    if np.count_nonzero(np.isnan(drawn).any(axis=1)) < _ROWS_WITH_GAPS and np.isnan(x).any():
        with_gaps = np.flatnonzero(np.isnan(x).any(axis=1))
        extra.append(with_gaps[sample(rng, len(with_gaps), _ROWS_WITH_GAPS)])
    return np.unique(np.concatenate([rows, *extra]))

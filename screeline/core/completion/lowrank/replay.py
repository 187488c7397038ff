"""`hard` as a model. It stops short of its fixed point, so a row has to take the steps that the table took."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats


@dataclass(frozen=True)
class Replay:
    """Starts a row's gaps at the column means, then projects the row on the axes of each iteration in turn."""

    start: Floats  # p, in the units of the table that was iterated on
    steps: Floats  # iterations × M × p, each with orthonormal rows, or rows of zeros
    center: Floats  # p: rows are met as (x − center) / scale
    scale: Floats

    def predict(self, z: Floats) -> tuple[Floats, Floats]:
        """The fill of each gap of the standardised rows z, in row order; and zeros, for it knows no variances."""
        missing = np.isnan(z)
        gaps = np.flatnonzero(missing)
        filled = np.where(missing, self.start, z * self.scale + self.center)
        for axes in self.steps:
            filled.put(gaps, (filled @ axes.T @ axes).take(gaps))
        return ((filled - self.center) / self.scale).take(gaps), np.zeros(len(gaps))

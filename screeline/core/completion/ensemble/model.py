"""The fitted model of a table: a blend of candidates that fills any rows with the same columns."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.ensemble.factors import Factors, row_blocks
from screeline.core.completion.ensemble.log_transform import LogTransform
from screeline.core.completion.ensemble.mixtures import Mixtures
from screeline.core.completion.lowrank.replay import Replay
from screeline.core.runtime.threads import map_threads

Predictor = Mixtures | Factors | Replay


@dataclass(frozen=True)
class Member:
    """One candidate of the blend. It sees standardised columns, logged if it says so."""

    name: str
    predictor: Predictor
    logged: bool


@dataclass(frozen=True)
class Model:
    """All that filling needs. Arrays run over the p columns, or over the members and then the columns."""

    center: Floats
    scale: Floats
    log_transform: LogTransform | None
    members: tuple[Member, ...]
    weights: Floats  # of the members' fills
    error_weights: Floats  # of their opinions on how wrong the blended fill is
    calibration: Floats  # turns that opinion into a standard error

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The fill and standard error of each gap of x, in row order."""
        counts = np.count_nonzero(np.isnan(x), axis=1)
        ends = np.concatenate([[0], counts.cumsum()])
        values, errors = np.empty((2, ends[-1]))

        def fill_block(rows: slice) -> None:
            block = (x[rows][counts[rows] > 0] - self.center) / self.scale
            cells, columns = slice(ends[rows.start], ends[rows.stop]), np.nonzero(np.isnan(block))[1]
            center, scale = self.center[columns], self.scale[columns]
            means, variances = self._opinions(block, columns)
            fills = blend(self.weights, means, columns)
            spread = blend(self.error_weights, variances + (means - fills) ** 2, columns)
            values[cells] = fills * scale + center
            errors[cells] = np.sqrt(spread) * self.calibration[columns] * scale

        map_threads(fill_block, [rows for rows in row_blocks(x) if counts[rows].any()])
        return values, errors

    def _opinions(self, block: Floats, columns: Indices) -> Floats:
        logged = self.log_transform.forward(block) if self.log_transform else block
        found = [member.predictor.predict(logged if member.logged else block) for member in self.members]
        for index, member in enumerate(self.members):
            if self.log_transform and member.logged:
                found[index] = self.log_transform.back(*found[index], columns)
        return np.stack(found, axis=1)


def blend(weights: Floats, opinions: Floats, columns: Indices) -> Floats:
    """Weigh the members' opinions (members × cells) with the weights of each cell's column."""
    blended: Floats = (weights[:, columns] * opinions).sum(axis=0)
    return blended

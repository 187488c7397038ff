"""The fitted model of a table: a blend of candidates that fills any rows with the same columns."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.bounds import Bounds
from screeline.core.completion.ensemble.factors import Factors, row_blocks
from screeline.core.completion.ensemble.log_transform import LogTransform
from screeline.core.completion.ensemble.mixtures import Mixtures
from screeline.core.completion.ensemble.trees import Trees
from screeline.core.completion.lowrank.replay import Replay
from screeline.core.completion.strays import without_strays
from screeline.core.runtime.threads import map_threads

Predictor = Mixtures | Factors | Replay

_WILD_ERROR = 3.0  # standard deviations of the column: three times what its mean would miss by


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
    fences: Bounds | None = None  # with them, strays are ignored and wild fills tamed; a published method has none
    trees: tuple[Trees, ...] = ()

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The fill and standard error of each gap of x, in row order."""
        counts = np.count_nonzero(np.isnan(x), axis=1)
        ends = np.concatenate([[0], counts.cumsum()])
        values, errors = np.empty((2, ends[-1]))

        def fill_block(rows: slice) -> None:
            given = x[rows][counts[rows] > 0]
            block = (without_strays(given, self.fences) - self.center) / self.scale
            missing = np.isnan(given)
            wanted, columns = missing[np.isnan(block)], np.nonzero(missing)[1]
            cells = slice(ends[rows.start], ends[rows.stop])
            errors[cells] = self.fill_standardised(block)[wanted] * self.scale[columns]
            values[cells] = block[missing] * self.scale[columns] + self.center[columns]

        map_threads(fill_block, [rows for rows in row_blocks(x) if counts[rows].any()])
        return values, errors

    def fill_standardised(self, block: Floats) -> Floats:
        """Fill the gaps of some standardised rows in place. Returns their standard errors."""
        missing = np.isnan(block)
        block[missing], errors = self._blend(block, np.nonzero(missing)[1])
        # Every column's trees see the row as the blend filled it, so none is written until all have been asked.
        asked = [(trees, rows) for trees in self.trees if (rows := missing[:, trees.first]).any()]
        corrections = [trees.correct(block[rows]) for trees, rows in asked]
        for (trees, rows), corrected in zip(asked, corrections, strict=True):
            block[rows, trees.columns] = corrected
        return errors

    def _blend(self, block: Floats, columns: Indices) -> tuple[Floats, Floats]:
        logged = self.log_transform.forward(block) if self.log_transform else block
        opinions = [member.predictor.predict(logged if member.logged else block) for member in self.members]
        for index, member in enumerate(self.members):
            if self.log_transform and member.logged:
                opinions[index] = self.log_transform.back(*opinions[index], columns)
        means, variances = np.stack(opinions, axis=1)
        fills, variance = blended_opinion(self.weights, self.error_weights, means, variances, columns)
        errors = np.sqrt(variance) * self.calibration[columns]
        return tamed(fills, errors) if self.fences else fills, errors


def blended_opinion(
    weights: Floats, error_weights: Floats, means: Floats, variances: Floats, columns: Indices
) -> tuple[Floats, Floats]:
    """Each cell's fill, and the variance about it, from the members' means and variances (members × cells)."""
    fills = (weights[:, columns] * means).sum(axis=0)
    return fills, (error_weights[:, columns] * (variances + (means - fills) ** 2)).sum(axis=0)


def tamed(fills: Floats, errors: Floats) -> Floats:
    """Standardised fills, each drawn towards its column's mean if its standard error says that it is a wild guess."""
    return fills * (_WILD_ERROR / np.maximum(errors, _WILD_ERROR)) ** 2

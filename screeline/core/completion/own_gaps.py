"""How a table's gaps fall, so that observed cells can be hidden in the same way."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.runtime.threads import blocks
from screeline.core.scaling import center_and_scale


@dataclass(frozen=True)
class _Tuning:
    columns_tested: int = 200  # for gaps that come together; more would only cost time
    chance_deviations: float = 4.0  # of that test's statistic
    cause_gap_share: float = 0.1  # a column with more gaps than this is not taken as the cause of others'
    most_causes: int = 10
    newton_steps: int = 8
    most_log_odds: float = 4.0
    donors_per_receiver: int = 2  # donors compete for the fullest rows, so many find none
    tries_per_donor: int = 8
    cells_in_a_block: int = 1 << 22


_TUNING = _Tuning()


@dataclass(frozen=True)
class OwnGaps:
    """The gaps of a table that has some."""

    gaps: Mask  # n × p
    odds: Floats  # n: how much each row is like those that have gaps, as a multiple of the usual
    scattered: bool  # whether the columns lose their cells independently of each other

    @classmethod
    def of(cls, x: Floats, gaps: Mask) -> Self:
        """Every column of x (n × p) needs an observed cell."""
        return cls(gaps, _odds(x, gaps), _independent(gaps))

    def chances(self) -> Floats:
        """How likely each cell is to be a gap if gaps are scattered, as a multiple of the chance of a typical gap."""
        shares = self.gaps.mean(axis=0)
        return np.outer(self.odds, shares * shares.sum() / (shares @ shares))

    def lend(self, receivers: Indices, rng: np.random.Generator) -> Mask:
        """The observed cells that some of these rows lose when each takes the pattern of one row with gaps.

        A pattern goes to a row that has its cells and lacks few others, so that the row then looks like its donor.
        """
        counts = np.count_nonzero(self.gaps, axis=1)
        donors = np.resize(rng.permutation(np.flatnonzero(counts)), _TUNING.donors_per_receiver * len(receivers))
        tries = receivers[rng.integers(len(receivers), size=(len(donors), _TUNING.tries_per_donor))]
        width, lacking = self.gaps.shape[1], np.empty(tries.shape)
        for part in blocks(len(donors), max(1, _TUNING.cells_in_a_block // (_TUNING.tries_per_donor * width))):
            lacking[part] = (self.gaps[tries[part]] & self.gaps[donors[part], None]).sum(axis=2)
        misfit = lacking / counts[donors, None] + counts[tries] / width
        matched, first = np.unique(tries[np.arange(len(donors)), misfit.argmin(axis=1)], return_index=True)
        hidden = np.zeros_like(self.gaps)
        hidden[matched] = self.gaps[donors[first]] & ~self.gaps[matched]
        return hidden


def never_together(x: Floats, columns: Indices) -> Indices:
    """The pairs among some columns (pairs × 2) that no row of x has both of."""
    shared = np.zeros((len(columns), len(columns)), bool)
    for rows in blocks(len(x), max(64, _TUNING.cells_in_a_block // 16 // max(len(columns), 1))):
        observed = (~np.isnan(x[rows][:, columns])).astype(np.float32)
        shared |= observed.T @ observed > 0
        if shared.all():
            break
    return columns[np.argwhere(np.triu(~shared))]


def _independent(gaps: Mask) -> bool:
    """If they are, n − 1 times the sum of the squared correlations between the columns' gaps is chi-squared."""
    columns = np.flatnonzero(gaps.any(axis=0))
    columns = columns[:: -(-len(columns) // _TUNING.columns_tested)]
    if len(columns) < 2:
        return True
    pairs = len(columns) * (len(columns) - 1) / 2
    statistic = (len(gaps) - 1) * np.sum(np.triu(np.corrcoef(gaps[:, columns].T), 1) ** 2)
    return bool(statistic < pairs + _TUNING.chance_deviations * np.sqrt(2 * pairs))


def _odds(x: Floats, gaps: Mask) -> Floats:
    """From a ridge logistic fit of having more gaps than most rows, on the columns that clearly bear on it."""
    counts = np.count_nonzero(gaps, axis=1)
    many = counts > np.median(counts)
    many = many if many.any() else counts > counts.min()
    causes = x[:, gaps.mean(axis=0) <= _TUNING.cause_gap_share]
    if not many.any() or not causes.size:
        return np.ones(len(x))
    center, scale = center_and_scale(causes, "standard")
    z = np.nan_to_num((causes - center) / scale).clip(-3, 3)
    clarity = np.abs((many - many.mean()) @ z) / (many.std() * np.sqrt(len(x)))
    strongest = np.argsort(-clarity, kind="stable")[: _TUNING.most_causes]
    beyond_chance = np.sqrt(2 * np.log(2 * z.shape[1])) + 1
    design = np.column_stack([z[:, strongest[clarity[strongest] > beyond_chance]], np.ones(len(x))])
    slopes, ridge = np.zeros(design.shape[1]), np.eye(design.shape[1])
    for _ in range(_TUNING.newton_steps):
        chance = (1 + np.tanh(design @ slopes / 2)) / 2
        curvature = design.T * (chance * (1 - chance)) @ design + ridge
        slopes += np.linalg.solve(curvature, design.T @ (many - chance) - slopes)
    odds = np.exp((design[:, :-1] @ slopes[:-1]).clip(-_TUNING.most_log_odds, _TUNING.most_log_odds))
    relative: Floats = odds / odds[~many].mean()
    return relative

"""How much to fit on a table, from its shape alone, so that the cost is bounded and the result never depends on a clock.

Work is counted in units of roughly a nanosecond of one core.
"""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats

MIXTURE_SIZES = (3, 8, 20)
_WIDEST_MIXTURE, _WIDEST_GAUSSIAN, _TALLEST_KRIGING = 128, 300, 200
_FOLD_SHARE = 0.125
_GAUSSIAN_PASSES = 100  # over the rows by one component: all ridges, on the folds and at last
_MIXTURE_PASSES = 7 * sum(MIXTURE_SIZES)  # for one mixture of each size


@dataclass(frozen=True)
class Effort:
    """What is tried, and how hard."""

    rows: int  # in the sample that everything is fitted on
    folds: int
    fraction: float  # of the observed cells, held out in each fold
    gaussian: bool
    mixture_rows: int  # 0 for no mixtures
    trial_members: int  # mixtures of each size, on each fold
    members: int  # mixtures in the final blend
    components: int  # the most that the final blend may have, since each is stored and has to visit every gap
    factor_rank: int
    factor_iterations: int
    kriging: bool
    warp: bool
    low_rank: bool


def plan(x: Floats) -> Effort:
    """A table with no gaps gets a small model: only rows that come later can need it."""
    (n, p), gaps = x.shape, np.count_nonzero(np.isnan(x), axis=1)
    budget = min(1.1e9 + 2500.0 * n * p, 4e9) if gaps.any() else 1e8
    density = 1 - float(gaps.mean()) / p
    hidden = gaps + _FOLD_SHARE / 2 * (p - gaps)
    visit = 40 + 2 * p + 0.06 * p**2 + float(np.mean(3 * hidden**2 + hidden**3 / 5))  # of one component to one row
    affordable = int((3 if gaps.any() else 1) * budget / (_GAUSSIAN_PASSES * visit))
    gaussian = p <= _WIDEST_GAUSSIAN and affordable >= min(n, 3 * p) and (p <= _WIDEST_MIXTURE or 2 * n >= p)
    mixture_rows = min(n, 12_000, int(budget / (4 * _MIXTURE_PASSES * visit)))
    if not gaussian or p > _WIDEST_MIXTURE or mixture_rows < min(n, max(100, 5 * p)) or n < 12:
        mixture_rows = 0
    if gaussian:
        rows = min(n, max(mixture_rows, min(affordable, 20_000), 3 * p))
    else:
        rows = min(n, max(int(budget / 600 / p), 1000 if gaps.any() else 32))
    cells = rows * p * density
    sets = budget / (_MIXTURE_PASSES * visit * max(mixture_rows, 1))
    folds = int(np.clip(min(np.ceil(2500 / (_FOLD_SHARE * cells)), sets / 6), 1, 5 if gaps.any() else 1))
    stored = (6e5 if gaps.any() else 4e4) / p**2
    kriging = bool(gaps.any()) and 4 <= n <= _TALLEST_KRIGING and p >= 2 * n and p > 20
    rank = min(np.sqrt(budget / (2.0 * rows * p + 800 * p)), 2 * np.sqrt(p), 40, np.inf if gaps.any() else 1e5 / p)
    return Effort(
        rows=rows,
        folds=folds,
        fraction=min(_FOLD_SHARE, max(30_000, 4 * p) / cells),
        gaussian=gaussian,
        mixture_rows=mixture_rows,
        trial_members=int(np.clip(sets / (4 * folds), 1, 2)),
        members=int(np.clip(1.5 * sets, 4, 32)),
        components=int(min(stored, 6e9 / (visit * max(np.count_nonzero(gaps), 1)))),
        factor_rank=max(2, int(rank)),
        factor_iterations=(8 if density > 0.5 else 12) if gaps.any() else 1,
        kriging=kriging,
        warp=bool(gaps.any()) or mixture_rows > 0,
        low_rank=bool(gaps.any()) and rows * p * min(rows, p) < 2e7,
    )

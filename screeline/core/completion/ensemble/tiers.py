"""How much to fit on a table. It follows from the shape and the gaps, so the cost is bounded without a clock.

Work is counted in units of roughly a nanosecond of one core.
"""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats

FINEST_MIXTURE = 50
_WIDEST_MIXTURE, _WIDEST_GAUSSIAN, _TALLEST_KRIGING = 128, 300, 200
_FOLD_SHARE = 0.125
_GAUSSIAN_PASSES = 100  # of one component over the rows: every ridge on a fold, and the final fit
_PASSES_A_COMPONENT = 6  # in a mixture


@dataclass(frozen=True)
class Effort:
    """What is tried, and how hard."""

    rows: int  # in the sample that everything is fitted on
    folds: int
    fraction: float  # of the observed cells, held out in each fold
    gaussian: bool
    mixture_sizes: tuple[int, ...]
    mixture_rows: int  # 0 for no mixtures
    trial_members: int  # mixtures of each size on each fold
    members: int  # mixtures in the final blend
    components: int  # the most that the final blend may have, since each is stored and has to visit every gap
    factors: bool  # beside the Gaussian; without one there is always a factor model
    factor_rank: int
    factor_iterations: int
    kriging: bool
    log_transform: bool
    low_rank: bool


def plan(x: Floats) -> Effort:
    """A table with no gaps gets a small model: only rows that come later can need it."""
    (n, p), gaps = x.shape, np.count_nonzero(np.isnan(x), axis=1)
    needed, density = bool(gaps.any()), 1 - float(gaps.mean()) / p
    budget = min(1.1e9 + 2500.0 * n * p, 2.4e9) if needed else 4e7
    hidden = gaps + _FOLD_SHARE / 2 * (p - gaps)
    visit = 40 + 2 * p + 0.06 * p**2 + float(np.mean(hidden * hidden * (3 + hidden / 5)))  # of a component to a row

    affordable = int((3 if needed else 7) * budget / (_GAUSSIAN_PASSES * visit))
    short = p >= 2 * n and p > 40
    gaussian = p <= _WIDEST_GAUSSIAN and affordable >= min(n, 3 * p) and not short
    stored, visited = (6e5 if needed else 4e4) / p**2, (6e8 + 200.0 * n * p) / (visit * max(np.count_nonzero(gaps), 1))
    components = int(min(stored, visited))
    sizes: tuple[int, ...] = (3, 8, 20) if needed else (8,)
    if needed and n >= max(400, 40 * p) and p <= 16 and components >= 100:
        sizes = (*sizes[n >= 2500 :], FINEST_MIXTURE)
    sweep = _PASSES_A_COMPONENT * sum(sizes) * visit  # to fit one mixture of each size, for each row
    mixture_rows = min(n, 10_000, int(budget / ((4 if needed else 8) * sweep)))
    if not gaussian or p > _WIDEST_MIXTURE or mixture_rows < min(n, max(100, 5 * p)) or n < 12:
        mixture_rows = 0
    sweeps = budget / (sweep * mixture_rows) if mixture_rows else budget / (_GAUSSIAN_PASSES * visit * n)

    rows = min(n, max(3 * p, min(affordable, 12_000 if needed else 2000)))
    if not gaussian:
        rows = min(n, max(int(budget / 400 / p), 1000 if needed else 32))
    cells = rows * p * density
    absent = n * (1 - density * (1 - _FOLD_SHARE))  # from a column
    kriging = needed and not gaussian and 4 <= n <= _TALLEST_KRIGING and p * absent**3 / 5 < budget
    iterations = (4 if density > 0.5 else 10) if needed else 1
    rank = np.sqrt((2 if kriging or not needed else 12) * budget / iterations / (2.0 * rows * p + 800 * p))
    folds = int(np.clip(min(np.ceil(500 / (_FOLD_SHARE * cells)), sweeps / 4), 1, 4 if needed else 1))
    return Effort(
        rows=rows,
        folds=folds,
        fraction=min(_FOLD_SHARE, max(30_000, 4 * p) / cells),
        gaussian=gaussian,
        mixture_sizes=sizes,
        mixture_rows=mixture_rows,
        trial_members=max(1, int(min(sweeps / 5, 3)) // folds) if needed else 1,
        members=int(np.clip(2 * sweeps, 4, min(32 if needed else 4, 6 + 3 * p))),
        components=components,
        factors=needed and p >= 20 and (n < 15 * p or density < 0.6 or not mixture_rows),
        factor_rank=max(2, int(min(rank, 2.5 * np.sqrt(p), 40 if needed else 6e4 / p))),
        factor_iterations=iterations,
        kriging=kriging,
        log_transform=needed or mixture_rows > 0,
        low_rank=needed and rows * p * min(rows, p) < 4e6,
    )

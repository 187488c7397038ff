"""How much of a table the error grid works on, and how much work it will take on.

Costs are in CPU cycles, roughly, for one iteration of one fit.
"""

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.runtime.seeds import sample
from screeline.errors import SpecError

_BUDGET = 115_000  # the default grid takes some 55,000 iterations on a hard table
_SLACK = 1.35  # a table this far over the budget is still used whole: its sample would save little
# The eigenproblem on the short side takes its share of the budget, and the long side gets the rest. A tall table
# keeps fewer columns for the sake of its rows, without which rare values are lost.
_MOST_COLUMNS_IF_TALL, _MOST_ROWS_IF_WIDE, _LONGEST = 32, 48, 4000
_TYPICAL_FRACTION = 0.175
_MOST_REPEATS = 5000  # their samples are all held at once
_MOST_TRIALS = 1_000_000
_MOST_CYCLES = 1e14  # about ten hours of one core
_ITERATIONS, _USUAL_ITERATIONS = {"mean": 1, "hard": 70, "mixture": 1000, "auto": 3000}, 30


def sample_shape(n: int, p: int, gap_share: float) -> tuple[int, int]:
    """The rows and columns on which the default grid has a bounded cost. The settings of a grid have no say in it."""
    share = gap_share + (1 - gap_share) * _TYPICAL_FRACTION
    budget = _BUDGET / (1 + gap_share)  # gaps slow convergence too
    short, long = sorted((n, p))
    if _iteration_cost(short, long, share) > _SLACK * budget:
        short = min(short, _MOST_COLUMNS_IF_TALL if n >= p or gap_share > 0.25 else _MOST_ROWS_IF_WIDE)
        fixed = _iteration_cost(short, 0, share)
        affordable = int((budget - fixed) / (_iteration_cost(short, 1, share) - fixed))
        long = min(long, max(affordable, 3 * short), _LONGEST)
        while long == max(n, p) and short < min(n, p) and _iteration_cost(short + 1, long, share) <= budget:
            short += 1  # the whole long side left some of the budget
    return (long, short) if n >= p else (short, long)


def draw_sample(x: Floats, shape: tuple[int, int], rng: np.random.Generator) -> tuple[Indices, Indices]:
    """At most `shape` rows and columns, none of them empty.

    The short side is drawn first. The long side is then drawn among lines with two observed cells on it, since a line
    with one has nothing to hide.
    """
    if x.shape[1] > len(x):
        return draw_sample(x.T, (shape[1], shape[0]), rng)[::-1]
    columns = sample(rng, x.shape[1], shape[1])
    rows = sample(rng, len(x), 20 * shape[0])
    observed = ~np.isnan(x[np.ix_(rows, columns)])
    usable = np.flatnonzero(np.count_nonzero(observed, axis=1) >= 2)
    chosen = usable[sample(rng, len(usable), shape[0])]
    return rows[chosen], columns[observed[chosen].any(axis=0)]


def check_work(shape: tuple[int, int], fits: list[str], fractions: int, repeats: int) -> None:
    """Refuse a grid that would run for many hours. `fits` has the method of each fit under one mask."""
    if repeats > _MOST_REPEATS:
        raise SpecError(f"{repeats:,} repeats of the error grid are too much work. Ask for at most {_MOST_REPEATS:,}.")
    trials = len(fits) * fractions * repeats
    iterations = sum(_ITERATIONS.get(method, _USUAL_ITERATIONS) for method in fits) * fractions * repeats
    if trials > _MOST_TRIALS or iterations * _iteration_cost(min(shape), max(shape), 0.3) > _MOST_CYCLES:
        raise SpecError(
            f"The error grid is too much work: {trials:,} fits of {shape[0]:,} rows by {shape[1]:,} columns. "
            "Ask for fewer repeats, ranks, fractions or methods, or turn off grid.exact."
        )


def _iteration_cost(short: int, long: int, gap_share: float) -> float:
    """The eigenproblem of the short side, two passes over the row of each gap, and a share of masking and scaling."""
    return short * (450 + short * (15 + short / 6)) + long * short * (gap_share * (8 + 0.37 * short) + 0.5)

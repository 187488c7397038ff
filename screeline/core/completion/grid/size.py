"""How much of a table the error grid works on, and how much work it will take on."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.runtime.seeds import sample
from screeline.errors import SpecError


@dataclass(frozen=True)
class _Sizes:
    """Work is in CPU cycles, roughly."""

    small_iteration: float = 155_000  # the most work of one iteration on a small table; its grid takes some 55,000
    typical_fraction: float = 0.175
    # A sample keeps the short side whole, since every column that is left out makes the others harder to fill.
    longest_side: int = 6000
    most_observed: int = 600_000  # cells, which leaves over 700 in each line when both sides have to be cut
    most_cells: int = 4_000_000  # with the gaps
    repeats: int = 10
    hidden_cells: int = 60_000  # over the repeats of one fraction, after which a large table needs no more
    least_repeats: int = 2  # for a standard error
    auto_fraction: float = 0.2
    auto_hidden_cells: int = 1500
    most_auto_repeats: int = 3
    # Beyond these a grid is refused.
    most_repeats: int = 5000
    most_trials: int = 1_000_000
    most_work: float = 1e14  # about ten hours of one core


SIZES = _Sizes()
_ITERATIONS, _USUAL_ITERATIONS = {"mean": 1, "hard": 70, "mixture": 1000, "auto": 3000}, 30


def is_small(n: int, p: int, gap_share: float) -> bool:
    """Whether the table can afford every repeat, and `hard`. The settings of a grid have no say in it."""
    share = gap_share + (1 - gap_share) * SIZES.typical_fraction
    return _iteration_work(min(n, p), max(n, p), share) * (1 + gap_share) <= SIZES.small_iteration  # gaps slow it too


def sample_shape(n: int, p: int, gap_share: float) -> tuple[int, int]:
    """The rows and columns on which the default grid has a bounded cost."""
    cells = min(SIZES.most_observed / (1 - gap_share), SIZES.most_cells)
    short = min(n, p, int(np.sqrt(cells)))
    long = min(max(n, p), SIZES.longest_side, int(cells / short))
    return (long, short) if n >= p else (short, long)


def repeats_to_hide(wanted: int, hidden: float, least: int, most: int) -> int:
    """The masks of so many hidden cells that together hide those wanted."""
    return int(min(max(np.ceil(wanted / hidden), least), most))


def draw_sample(x: Floats, shape: tuple[int, int], rng: np.random.Generator) -> tuple[Indices, Indices]:
    """At most `shape` rows and columns, none of them empty.

    The short side is drawn first. The long side is then drawn among lines with two observed cells on it, since a line
    with one has nothing to hide.
    """
    if x.shape[1] > len(x):
        return draw_sample(x.T, (shape[1], shape[0]), rng)[::-1]
    columns = sample(rng, x.shape[1], shape[1])
    for tries in (shape[0], 20 * shape[0]):
        rows = sample(rng, len(x), tries)
        observed = ~np.isnan(x[np.ix_(rows, columns)])
        usable = np.flatnonzero(np.count_nonzero(observed, axis=1) >= 2)
        if 2 * len(usable) >= shape[0]:
            break
    chosen = usable[sample(rng, len(usable), shape[0])]
    return rows[chosen], columns[observed[chosen].any(axis=0)]


def check_work(shape: tuple[int, int], fits: list[str], fractions: int, repeats: int) -> None:
    """Refuse a grid that would run for many hours. `fits` has the method of each fit under one mask."""
    if repeats > SIZES.most_repeats:
        raise SpecError(
            f"{repeats:,} repeats of the error grid are too much work. Ask for at most {SIZES.most_repeats:,}."
        )
    trials = len(fits) * fractions * repeats
    iterations = sum(_ITERATIONS.get(method, _USUAL_ITERATIONS) for method in fits) * fractions * repeats
    if trials > SIZES.most_trials or iterations * _iteration_work(min(shape), max(shape), 0.3) > SIZES.most_work:
        raise SpecError(
            f"The error grid is too much work: {trials:,} fits of {shape[0]:,} rows by {shape[1]:,} columns. "
            "Ask for fewer repeats, ranks, fractions or methods, or turn off grid.exact."
        )


def _iteration_work(short: int, long: int, gap_share: float) -> float:
    """The eigenproblem of the short side, two passes over the row of each gap, and a share of masking and scaling."""
    return short * (450 + short * (15 + short / 6)) + long * short * (gap_share * (8 + 0.37 * short) + 0.5)

"""How often the retained components and the outliers are right."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.data import islp, r_table, standardised
from benchmarks.harness import Case
from screeline.model.components import Components
from screeline.schemas.spec import Spec
from tests.core.recommendation.planted import with_gaps, with_rank
from tests.model.assessed import filled_of

SHIFT = 20  # standard deviations of a column
REAL = {
    "Auto": partial(islp, "Auto"),
    "College": partial(islp, "College"),
    "Hitters": partial(islp, "Hitters"),
    "quakes": partial(r_table, "datasets", "quakes"),
    "satgpa": partial(r_table, "openintro", "satgpa"),
    "concrete": partial(r_table, "modeldata", "concrete"),
}


def cases(quick: bool) -> Iterator[Case]:
    count = 12 if quick else 60
    for gaps in (0, 0.1):
        yield rate(f"planted rank found, {gaps:.0%} gaps", partial(finds_rank, 1, gaps), count, low=0.95)
        # Beside such a factor, the last of the others often holds under 0.7 of a column, and is left out by rule.
        yield rate(f"the same, with one factor 5 times as strong, {gaps:.0%} gaps", partial(finds_rank, 5, gaps), count)
        yield rate(f"Gaussian rows flagged, {gaps:.0%} gaps", partial(gaussian, gaps), count // 2, high=1 / 500)
        yield rate(f"shifted rows flagged, {gaps:.0%} gaps", partial(shifted_gaussian, gaps), count // 2, low=0.9)
    tables = [standardised(load()) for load in REAL.values()]
    yield rate("shifted rows flagged, real tables", partial(shifted_real, tables), 6 * len(tables), low=0.9)
    yield rate("rows flagged, real tables as they are", lambda number, _: flagged(tables[number]).mean(), len(tables))


def rate(name, trial, count, low=0, high=1):
    def check(found, _):
        mean = np.mean(found)
        return low <= mean <= high, f"{mean:.2%} over {count} tables, from {min(found):.1%} to {max(found):.1%}"

    def trials():
        return [float(trial(number, np.random.default_rng([7, number]))) for number in range(count)]

    return Case(name, trials, {}, check, rounds=1, warm_up=False)


def fitted(x):
    filled = filled_of(x)
    return filled, Components.fit(filled, min(10, x.shape[1]), Spec())[0]


def flagged(x):
    filled, components = fitted(x)
    return components.project(filled.values, filled.matrix.values).outliers


def planted(rank, rng, first=None):
    rows, columns = rng.choice([60, 200, 1000]), rng.choice([15, 30, 200])
    return with_rank(rank, rows, columns, rng, first=first or rng.choice([1, 5]))


def finds_rank(first, gaps, number, rng):
    return fitted(with_gaps(planted(number % 6, rng, first), gaps, rng))[1].retained == number % 6


def gaussian(gaps, number, rng):
    return flagged(with_gaps(planted(number % 6, rng), gaps, rng)).mean()


def shifted_gaussian(gaps, number, rng):
    return share_found(standardised(planted(rng.integers(6), rng)), gaps, number, rng)


def shifted_real(tables, number, rng):
    return share_found(rng.permutation(tables[number // 6]), 0, number, rng)


def share_found(x, gaps, number, rng):
    """5% or 20% of the rows move: in one column, in one direction, or each in its own."""
    count, columns = int(len(x) * (0.05, 0.2)[number % 2]), x.shape[1]
    moves = (np.eye(1, columns, rng.integers(columns)), *(rng.normal(size=(rows, columns)) for rows in (1, count)))
    move = moves[number % 3]
    x[:count] += SHIFT * move / np.linalg.norm(move, axis=1, keepdims=True)
    x = with_gaps(x, gaps, rng)
    visible = (~np.isnan(x[:count]) & (move != 0)).any(axis=1)
    return flagged(x)[:count][visible].mean()

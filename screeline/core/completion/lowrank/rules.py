"""What tells the low-rank methods apart: how each shrinks the components, and when it stops."""

from typing import NamedTuple

from screeline.core.arrays import Floats
from screeline.core.runtime.jit import kernel

HARD, SOFT, REGULARIZED = range(3)


class Rule(NamedTuple):
    """One method's settings for one table of n rows and p columns."""

    method: int
    rank: int
    n: int
    p: int
    max_iter: int
    penalty: float
    tolerance: float  # a sum of squares: the fall in residual for hard, and the step of the fills for the others
    leeway: float = 0.0  # a step may be larger by this share of the residual sum of squares


class Fills(NamedTuple):
    """Where an iteration ended."""

    values: Floats  # one for each gap
    iterations: int
    converged: bool
    rss: float  # over the observed cells
    steps: Floats | None = None  # iterations × rank × p: the axes of each iteration, if they were kept


@kernel
def shrink(
    rule: Rule,
    eigenvalues: Floats,  # at least `count`, largest first
    count: int,
    total: float,
    shrinkage: Floats,  # out: at least `count`
) -> tuple[int, float]:
    """Set the factor on each component, given the `count` largest eigenvalues of the Gram matrix and the sum of all.

    Returns how many components are kept, and the residual sum of squares over every cell, fills included.
    """
    kept = min(rule.rank, count)
    noise = 0.0
    if rule.method == REGULARIZED and kept < count and kept < rule.n - 1:
        rest = total
        for m in range(kept):
            rest -= eigenvalues[m]
        noise = rest * rule.n * rule.p / min(rule.p, rule.n - 1) / (rule.n - 1 - kept) / (rule.p - kept)
        noise = max(min(noise * rule.penalty, eigenvalues[kept]), 0.0)
    elif rule.method == SOFT:
        noise = rule.penalty * rule.penalty
    for m in range(kept):
        if eigenvalues[m] <= noise:
            return m, total
        lost = (noise / eigenvalues[m]) ** 0.5 if rule.method == SOFT else noise / eigenvalues[m]
        shrinkage[m] = 1 - lost
        total -= eigenvalues[m] * (1 - lost * lost)
    return kept, total


@kernel
def advance(
    rule: Rule,
    fitted: Floats,  # gaps
    previous: Floats,  # in and out: gaps
    fills: Floats,  # in and out: gaps
    residual: float,
    last_rss: float,
    streak: int,
) -> tuple[bool, float, int]:
    """Move `fills` on from the model's `fitted` values, which `previous` then holds. Returns (converged, rss, streak).

    Only the fixed point of soft and regularized matters, so they overshoot by Nesterov's momentum. It builds up over a
    streak of steps that agree in direction (O'Donoghue and Candès 2015).
    """
    step = agreement = 0.0
    for cell in range(len(fitted)):
        move = fitted[cell] - fills[cell]
        step += move * move
        agreement += move * (fitted[cell] - previous[cell])
    streak = streak + 1 if agreement > 0 and rule.method != HARD else 1
    momentum = (streak - 1) / (streak + 2)
    for cell in range(len(fitted)):
        fills[cell] = fitted[cell] + momentum * (fitted[cell] - previous[cell])
        previous[cell] = fitted[cell]
    rss = max(residual - step, 0.0)
    return (last_rss - rss if rule.method == HARD else step) <= rule.tolerance + rule.leeway * rss, rss, streak

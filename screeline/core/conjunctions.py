"""Short rules, such as `a >= 50 and b < 3`, that pick out a set of rows."""

import math
from decimal import Decimal
from itertools import pairwise

import numpy as np

from screeline.core.arrays import Floats, Mask, Singles

MOST_CONDITIONS = 3
_BEAM = 12
_WORTH_A_CONDITION = 0.01  # in F1, the harmonic mean of precision and recall
_SHARES = np.concatenate([[0, 0.01, 0.025], np.arange(0.05, 0.96, 0.05), [0.975, 0.99, 1]])


def round_thresholds(values: Floats) -> list[Decimal]:
    """The roundest number in each twentieth of the observed values, and a few in the tails."""
    observed = np.sort(values[~np.isnan(values)])
    if not len(observed):
        return []
    marks = np.unique(observed[(_SHARES * (len(observed) - 1)).astype(int)])
    return [_roundest(low, high) for low, high in pairwise(marks)]


def _roundest(low: float, high: float) -> Decimal:
    """Above `low` and at most `high`: a multiple of the largest 1 or 5 times a power of ten that has one there."""
    start, end = Decimal(repr(float(low))), Decimal(repr(float(high)))
    power = max(abs(start), abs(end)).adjusted() + 1
    while True:
        for unit in (Decimal(5).scaleb(power), Decimal(1).scaleb(power)):
            if (multiple := math.floor(end / unit) * unit) > start:
                return multiple
        power -= 1


def best_conjunction(holds: Singles, members: Mask) -> tuple[int, ...]:
    """The few conditions that best match the members, by a beam search. `holds` is conditions × rows, 0 or 1."""
    target = members.astype(np.float32)
    beam: list[tuple[int, ...]] = [()]
    best, best_score = beam[0], -np.inf
    for length in range(min(MOST_CONDITIONS, len(holds))):
        covered = np.array([holds[list(rule)].prod(axis=0) for rule in beam])
        scores = 2 * ((covered * target) @ holds.T) / (covered @ holds.T + target.sum())
        longer: dict[tuple[int, ...], float] = {}
        for place in np.argsort(-scores, axis=None, kind="stable")[: 4 * _BEAM]:
            rule, condition = divmod(int(place), len(holds))
            if condition not in beam[rule] and frozenset([*beam[rule], condition]) not in map(frozenset, longer):
                longer[*beam[rule], condition] = float(scores[rule, condition]) - _WORTH_A_CONDITION * length
        if not (beam := list(longer)[:_BEAM]):
            break
        if longer[beam[0]] > best_score:
            best, best_score = beam[0], longer[beam[0]]
    return best

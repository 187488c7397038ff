"""The cells that candidates compete on. They fall as the table's own gaps do, since those are what is to be filled."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.ensemble.plan import FitPlan
from screeline.core.completion.ensemble.tiers import HOLDING
from screeline.core.completion.masks import hide, variables
from screeline.core.completion.own_gaps import OwnGaps
from screeline.core.runtime.seeds import generator


@dataclass(frozen=True)
class HeldOut:
    """The masks of the folds."""

    masks: list[Mask]  # each n × p, and none empty
    # p: the columns that the table's own gaps hardly reach. They lose cells at random, for the sake of later rows.
    topped_up: Mask
    scattered: bool  # whether cells were drawn one by one, and not as the patterns of other rows


def hold_out(table: Floats, gaps: Mask, plan: FitPlan, seed: int, groups: Indices | None) -> HeldOut:
    """Add folds until they have enough cells, or the plan allows no more. `gaps` leaves out the strays."""
    first, members = variables(groups, table.shape[1])
    x, rng = table.take(first, axis=1), generator(seed, "folds")
    observed = ~np.isnan(x)
    own = OwnGaps.of(x, gaps[:, first]) if gaps.any() else None
    scattered = own is None or own.scattered
    if own is None or scattered:
        chances = plan.fraction * (1 if own is None else own.chances())
        supply, enough = _scattered(observed, chances, rng), HOLDING.enough_scattered
    else:
        supply, enough = _lent(observed, own, plan.fraction, rng), HOLDING.enough_together
    masks: list[Mask] = []
    while len(masks) < plan.most_folds and np.count_nonzero(masks) < enough:
        masks.append(next(supply))

    counts = np.sum(masks, axis=(0, 1))
    if counts.sum() < HOLDING.least_own:  # too few to choose by, so every column has to give evidence
        masks, topped_up, scattered = _at_random(observed, plan, rng), np.zeros(len(first), bool), True
    else:
        least = np.minimum(HOLDING.least_per_column, HOLDING.least_column_share * observed.sum(axis=0) * len(masks))
        topped_up = counts < (0 if own is None else least)
        masks = [_with_top_up(hidden, observed, topped_up, plan.fraction / 2, rng) for hidden in masks]
    return HeldOut([hidden.take(members, axis=1) for hidden in masks if hidden.any()], topped_up[members], scattered)


def _at_random(observed: Mask, plan: FitPlan, rng: np.random.Generator) -> list[Mask]:
    """Disjoint folds of equal size."""
    masks, left = [], observed.copy()
    for fold in range(plan.most_folds):
        masks.append(hide(left, plan.fraction / (1 - fold * plan.fraction), rng))
        left &= ~masks[-1]
    return masks


def _with_top_up(hidden: Mask, observed: Mask, columns: Mask, chance: float, rng: np.random.Generator) -> Mask:
    """Add cells of some columns, in the rows that have lost the fewest. No column is left empty."""
    lost = hidden.sum(axis=1, keepdims=True)
    open_rows = lost <= np.quantile(lost, HOLDING.top_up_rows)
    hidden = hidden | (observed & open_rows & columns & (rng.random(hidden.shape) < chance))
    return np.asarray(hidden & (observed & ~hidden).any(axis=0))


def _in_rotation(chances: Floats | float, shape: tuple[int, ...], rng: np.random.Generator) -> Iterator[Mask]:
    """Draws with these chances. Each takes up where the last left off, so nothing recurs until all else has come."""
    places, chances = rng.random(shape), np.minimum(chances, HOLDING.most_chance)
    return ((places - step * chances) % 1 < chances for step in count())


def _scattered(observed: Mask, chances: Floats | float, rng: np.random.Generator) -> Iterator[Mask]:
    for drawn in _in_rotation(chances, observed.shape, rng):
        yield drawn & observed & (observed & ~drawn).any(axis=1, keepdims=True)


def _lent(observed: Mask, own: OwnGaps, fraction: float, rng: np.random.Generator) -> Iterator[Mask]:
    """Some rows each take the gaps of another: as many as hide twice the fraction, if that is not too many."""
    pattern_size = own.gaps.sum() / own.gaps.any(axis=1).sum()
    share = min(HOLDING.receiver_share, 2 * fraction * observed.sum(axis=1).mean() / pattern_size)
    for drawn in _in_rotation(share * own.odds, own.odds.shape, rng):
        yield own.lend(np.flatnonzero(drawn), rng) & observed if drawn.any() else np.zeros_like(observed)

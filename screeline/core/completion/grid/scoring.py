"""The trials of the error grid under one mask."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.ensemble.candidates import Request
from screeline.core.completion.fill import fill
from screeline.core.completion.lowrank.alternating import AlternatingProblem, suits_alternating
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS, LowRankProblem
from screeline.core.completion.lowrank.rules import Fills
from screeline.core.completion.masks import Turns, draw_turns
from screeline.core.runtime.seeds import generator
from screeline.core.scaling import center_and_scale, extremes, indicator_scale

# Steps of 1e-5 standard deviations no longer show in a mean squared error. `hard` keeps its own rule.
_TOL = 1e-10
_LEEWAY = 3e-7  # of the residual, where work is saved. It halves the iterations, and moves an error by under 1%


@dataclass(frozen=True)
class Settings:
    """What all the trials share."""

    ranks: list[int]
    scale: str
    seed: int
    pattern: str
    penalty: float | None
    saving: bool  # whether the table is large, and the grid need not be exact
    brief: bool  # whether blends are fitted on a small budget
    trees: bool  # whether they may use trees


@dataclass(frozen=True)
class Table:
    """The table or sample of one repeat, with the centres and scales of the whole table."""

    x: Floats
    center: Floats
    scale: Floats
    groups: Indices
    indicators: Mask
    approximate: bool

    def turns(self, settings: Settings, repeat: int) -> Turns:
        return draw_turns(self.x, settings.pattern, generator(settings.seed, "grid", repeat), self.groups)


@dataclass(frozen=True)
class Job:
    """Some methods under one mask."""

    settings: Settings
    table: Table
    methods: list[str]
    fraction: float
    repeat: int


def scaling(x: Floats, method: str, indicators: Mask) -> tuple[Floats, Floats]:
    """As a run scales its table: whatever the method, an indicator is centred and divided by the root of its share."""
    center, scale = center_and_scale(x, method)
    if indicators.any():
        flags = x[:, indicators]
        absent, present = extremes(flags)
        center[indicators] = np.nanmean(flags, axis=0)
        step = np.where(present > absent, present - absent, 1)  # x may be scaled already, and not hold 0 and 1
        shares = np.where(present > absent, (center[indicators] - absent) / step, 1)
        scale[indicators] = step * indicator_scale(shares)
    return center, scale


def errors_of_means(table: Table, settings: Settings, fractions: list[float], repeat: int) -> list[float]:
    """The mean square of the hidden cells about their columns' means, at each fraction. It needs no fit."""
    turns = table.turns(settings, repeat)
    with np.errstate(over="ignore"):  # the trials then overflow too, and the grid is refused
        squares = ((table.x - np.nanmean(table.x, axis=0)) / table.scale) ** 2
    masks = map(turns.mask, fractions)
    return [float(squares[hidden].mean()) if hidden.any() else np.nan for hidden in masks]


def under_mask(job: Job) -> list[dict[str, Any]]:
    """A job's trials."""
    settings, table = job.settings, job.table
    hidden = table.turns(settings, job.repeat).mask(job.fraction)
    columns = np.nonzero(hidden)[1]
    if not len(columns):
        return []
    visible = np.where(hidden, np.nan, table.x)
    center, scale = scaling(visible, settings.scale, table.indicators)
    if table.indicators.any():  # a run may weigh a text column in its own way, which a mask must not undo
        scale[table.indicators] *= (table.scale / scaling(table.x, "none", table.indicators)[1])[table.indicators]
    visible -= center
    visible /= scale
    truth = (table.x[hidden] - table.center[columns]) / table.scale[columns]
    stretch, shift = (scale / table.scale)[columns], ((center - table.center) / table.scale)[columns]
    mask = {
        "fraction": job.fraction,
        "repeat": job.repeat,
        "n_hidden": len(columns),
        "n_rows": len(visible),
        "n_features": visible.shape[1],
        "approximate": table.approximate,
    }
    score = _Scorer(truth)
    return [
        mask | {"method": method} | fit | score(values * stretch + shift)
        for method in job.methods
        for fit, values in _fits(visible, hidden, method, job)
    ]


def _fits(visible: Floats, hidden: Mask, method: str, job: Job) -> Iterator[tuple[dict[str, Any], Floats]]:
    """What to record of each fit of one method, and its values for the hidden cells."""
    settings = job.settings
    if method not in LOW_RANK_METHODS:
        seed = int(generator(settings.seed, "grid fill", job.repeat).integers(2**32))
        result = fill(visible, Request(method, trees=settings.trees, brief=settings.brief), seed, job.table.groups)
        yield {"iterations": result.iterations, "converged": result.converged}, result.filled[hidden]
        return
    for rank, penalty, fills in _low_rank_fits(visible, hidden, method, settings):
        fit = {"rank": rank, "penalty": penalty, "iterations": fills.iterations, "converged": fills.converged}
        yield fit, fills.values


def _low_rank_fits(
    visible: Floats, hidden: Mask, method: str, settings: Settings
) -> Iterator[tuple[int, float | None, Fills]]:
    ranks = settings.ranks
    if method == "regularized" and (quick := [rank for rank in ranks if suits_alternating(visible, rank)]):
        alternating, cells = AlternatingProblem(visible), np.nonzero(hidden)
        yield from ((rank, 1.0, alternating.solve(rank, *cells)) for rank in quick)
        if not (ranks := ranks[len(quick) :]):
            return
    problem = LowRankProblem(visible, method)
    wanted = np.flatnonzero(hidden[problem.gaps])
    penalty = settings.penalty if method == "soft" and settings.penalty is not None else problem.default_penalty
    for rank in ranks:
        rule = problem.rule(rank, penalty, None, None if method == "hard" else _TOL)
        fills = problem.solve(rule if method == "hard" else rule._replace(leeway=_LEEWAY * settings.saving))
        yield rank, penalty, fills._replace(values=fills.values[wanted])


class _Scorer:
    """Compares fills with the true values of one mask."""

    def __init__(self, truth: Floats) -> None:
        self._truth = truth
        self._unit = float(np.abs(truth).max()) or 1.0
        self._direction = self._normalised(truth)

    def __call__(self, values: Floats) -> dict[str, float]:
        errors = (values - self._truth) / self._unit
        correlation = float(self._direction @ self._normalised(values))
        return {
            "mse": float(errors @ errors) / len(errors) * self._unit * self._unit,
            "correlation": correlation / max(1.0, abs(correlation)),
        }

    def _normalised(self, values: Floats) -> Floats:
        """Centred and of length 1; NaN if the values differ by no more than rounding."""
        centered: Floats = (values - values.sum() / len(values)) / self._unit
        length = float(centered @ centered) ** 0.5
        return centered / (length if length > 1e-12 else np.nan)

"""The ways to fill a table that compete on held-out cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from screeline.core.arrays import Floats
from screeline.core.completion.ensemble.factors import Factors, column_means, fit_factors, fit_kriging, from_low_rank
from screeline.core.completion.ensemble.mixtures import Mixtures, Training, fit_gaussians, fit_mixtures
from screeline.core.completion.ensemble.model import Predictor
from screeline.core.completion.ensemble.plan import FitPlan
from screeline.core.completion.ensemble.tiers import LIMITS
from screeline.core.completion.lowrank.blocks import leading_axes
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS, fit_low_rank

# How a candidate sees a table from which cells are held out.
View = Literal["standard", "logged", "centred", "given"]

_ENSEMBLE = Training(iterations=5, prior_rows=0.25, global_share=0.2, pooled_share=0.4, freedom=5.0, scattered=False)
# Hardly shrunk, so that a component can fit a family of near repeats, as in a designed experiment.
_FINE = replace(_ENSEMBLE, iterations=7, prior_rows=0.0, global_share=0.04, pooled_share=0.3)
_RIDGES = (200, 12, 3, 0.8, 0.2, 0.04, 0.004, 0.0002)  # prior rows for each column
_STAGES = (0.2, 0.004)
_STEPS_ON_PATH, _FINAL_STEPS = 3, 30  # of EM
_RANKS = (*range(1, 13), 15, 19, 24, 30, 40, 50)
_KRIGING_RIDGES = (4.0, 1.2, 0.4, 0.12)


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    method: str = "auto"
    rank: int | None = None
    penalty: float | None = None
    max_iter: int | None = None
    tol: float | None = None
    trees: bool = True  # whether boosted trees may correct a blend, where text columns have gaps
    brief: bool = False  # on a small budget, for an estimate of the error


@dataclass(frozen=True)
class Setting:
    """One point on a candidate's path from the simplest fit to the most flexible."""

    rank: int | None = None
    penalty: float | None = None


@dataclass(frozen=True)
class Job:
    """A standardised table to fit."""

    table: Floats
    rng: np.random.Generator
    members: int = 1
    base: Predictor | None = None  # the first candidate's fit to the same table


@dataclass(frozen=True)
class Iterated(Factors):
    """A linear model, with the table as its iterations left it, which need not be at the fixed point."""

    filled: Floats = field(repr=False)


@dataclass(frozen=True)
class Candidate:
    """A family of fits. `fit` yields one for each setting in turn, so that a search can stop early."""

    name: str
    fit: Callable[[Job, Sequence[Setting]], Iterator[Predictor]]
    settings: Sequence[Setting] = (Setting(),)
    prior: float = 0.0  # its weight before any cell is held out
    components: int = 0  # of each of its mixtures
    knows_error: bool = False  # whether its own variances mean anything
    eligible: bool = True  # else it is there only to be compared, or to judge errors
    view: View = "standard"

    @property
    def logged(self) -> bool:
        return self.view == "logged"


def line_up(table: Floats, center: Floats, scale: Floats, request: Request, plan: FitPlan) -> list[Candidate]:
    """The candidates for a standardised table. The first, the base, is the Gaussian model that others start from."""
    n, p = table.shape
    blended = request.method == "mixture" or (request.method == "auto" and request.rank is None)
    factors = Candidate("factors", partial(_factors, plan), prior=0.3, knows_error=True, eligible=blended)
    ridges = [Setting(penalty=ridge * p) for ridge in _RIDGES]
    gaussian = Candidate("gaussian", _gaussians, ridges, prior=0.25, components=1, knows_error=True, eligible=blended)
    found = [gaussian if plan.gaussian else factors]
    if blended:
        for size in plan.mixture_sizes:
            if plan.mixture_rows >= 2 * size:
                fit = partial(_mixtures, size, plan.mixture_rows)
                found.append(
                    Candidate(f"mixture_{size}", fit, prior=min(size / 6, 1), components=size, knows_error=True)
                )
        if plan.gaussian and plan.factors:
            found.append(factors)
        if plan.kriging:
            found.append(Candidate("kriging", _kriging, [Setting(penalty=ridge) for ridge in _KRIGING_RIDGES], 1.0))
    if request.method in LOW_RANK_METHODS:  # these see the columns as they were given
        view: View = "centred" if (np.abs(center) < 1e-9 * scale).all() else "given"
        found.append(replace(_low_rank(request.method, table, center, scale, request, prior=1.0), view=view))
    elif request.method == "auto" and min(n, p) > 1 and (plan.low_rank or request.rank):
        quick = Request(rank=request.rank, max_iter=200 if request.rank else 30, tol=1e-8 if request.rank else 1e-3)
        found.append(_low_rank("regularized", table, np.zeros(p), np.ones(p), quick, prior=0.0 if blended else 1.0))
        found.append(_low_rank("soft", table, np.zeros(p), np.ones(p), quick, prior=0.0))
    return [*found, Candidate("mean", _means, prior=0.1, eligible=request.method in ("mean", "auto"))]


def _means(job: Job, settings: Sequence[Setting]) -> Iterator[Predictor]:
    yield column_means(job.table.shape[1])


def _gaussians(job: Job, settings: Sequence[Setting]) -> Iterator[Predictor]:
    ridges = [setting.penalty or 0 for setting in settings]
    if len(ridges) > 1:
        yield from fit_gaussians(job.table, ridges, _STEPS_ON_PATH)
        return
    # Under a light ridge, EM can take its own first fills for structure. So the final fit comes down in stages too.
    stages = [ridge for stage in _STAGES if (ridge := stage * job.table.shape[1]) > ridges[0]] + ridges
    *_, final = fit_gaussians(job.table, stages, _FINAL_STEPS // len(stages))
    yield final


def _mixtures(size: int, rows: int, job: Job, settings: Sequence[Setting]) -> Iterator[Predictor]:
    assert isinstance(job.base, Mixtures)
    table = job.table if rows >= len(job.table) else job.table[job.rng.permutation(len(job.table))[:rows]]
    yield fit_mixtures(table, job.base, [size] * job.members, _FINE if size == LIMITS.fine_size else _ENSEMBLE, job.rng)


def _factors(plan: FitPlan, job: Job, settings: Sequence[Setting]) -> Iterator[Predictor]:
    yield fit_factors(job.table, plan.factor_rank, plan.factor_iterations)


def _kriging(job: Job, settings: Sequence[Setting]) -> Iterator[Predictor]:
    assert isinstance(job.base, Factors)
    ridges = [setting.penalty or 0 for setting in settings]
    for model, filled in fit_kriging(job.table, job.base, ridges, 2 if len(settings) > 1 else 4):
        yield Iterated(model.center, model.loadings, model.noise, filled)


def _low_rank(method: str, table: Floats, center: Floats, scale: Floats, request: Request, prior: float) -> Candidate:
    """A low-rank method on table × scale + center, with a path over whichever of rank and penalty is open."""
    most = min(table.shape) - 1
    if method == "soft" and request.penalty is None:
        unit = np.maximum(np.abs(center), scale).max()
        top = unit * np.sqrt(leading_axes(np.nan_to_num(table * (scale / unit) + center / unit), 1)[0][0])
        rank = request.rank or min(most, _RANKS[-1])
        settings = [Setting(rank, float(top / 1.6**step)) for step in range(1, 36)]
    elif method == "soft" or request.rank:
        settings = [Setting(request.rank or most, request.penalty)]
    else:
        settings = [Setting(rank, request.penalty) for rank in _RANKS if rank <= most]
    max_iter, tol = request.max_iter, request.tol
    if method != "hard":  # a search needs less precision than a result, but where hard stops is part of what it is
        max_iter, tol = max_iter or 200, tol or (1e-6 if table.size < 100_000 else 1e-4)

    def fit(job: Job, settings: Sequence[Setting]) -> Iterator[Predictor]:
        for setting in settings:
            found = fit_low_rank(job.table * scale + center, method, setting.rank, setting.penalty, max_iter, tol)
            model = from_low_rank(found, center, scale)
            yield Iterated(model.center, model.loadings, model.noise, (found.filled - center) / scale)

    return Candidate(method, fit, settings, prior)

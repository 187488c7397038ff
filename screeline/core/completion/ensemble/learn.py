"""From a table with gaps to its model: try the candidates on held-out cells, weigh them, and refit those that count."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.ensemble.candidates import Job, Request, Setting, line_up
from screeline.core.completion.ensemble.factors import Factors, from_low_rank
from screeline.core.completion.ensemble.log_transform import LogTransform, fit_log_transform
from screeline.core.completion.ensemble.mixtures import Mixtures, joined
from screeline.core.completion.ensemble.model import Member, Model, Predictor, blend
from screeline.core.completion.ensemble.plan import FitPlan, plan_fits
from screeline.core.completion.ensemble.stacking import belief_in_structure, calibrate, column_weights, table_weights
from screeline.core.completion.ensemble.trials import Folds, Trial
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS, LowRankFit, fit_low_rank
from screeline.core.completion.lowrank.replay import Replay
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads, one_blas_thread
from screeline.core.scaling import moments

Item = TypeVar("Item")
Result = TypeVar("Result")

_LEAST_WEIGHT = 0.02
_COMPONENTS_IN_A_JOB = 64
_CELLS_FOR_A_THIN_COLUMN = 100


@dataclass(frozen=True)
class HeldOutResult:
    """How one candidate did."""

    setting: Setting
    weight: float  # in the blend, averaged over the columns
    predictions: Floats  # of the held-out cells, in the units of x


@dataclass(frozen=True)
class Learned:
    """A model, with the evidence for it."""

    model: Model
    results: Mapping[str, HeldOutResult]
    columns: Indices  # of the held-out cells
    truth: Floats  # their values
    blended: Floats  # what the blend predicts for them
    low_rank: LowRankFit | None  # where a low-rank method was asked for
    table: Floats  # the standardised rows that were fitted on
    base: Predictor  # their Gaussian, or their factor model
    plan: FitPlan


@one_blas_thread()
def learn(x: Floats, request: Request, seed: int, groups: Indices | None = None) -> Learned:
    """Fit the model of x (n × p), in which every column has an observed cell. Nothing is checked."""
    plan = plan_fits(x)
    rows = _sample_rows(x, max(plan.rows, (request.rank or 0) + 2), generator(seed, "fill rows"))
    center, scale = moments(rows)
    scale = np.where(scale > 0, scale, np.maximum(np.abs(center), scale.max()) + (not scale.any()))
    table = (rows - center) / scale
    candidates = line_up(table, center, scale, request, plan)
    log_transform = (
        fit_log_transform(table, 0.1 if plan.gaussian else 1.0)
        if candidates[0].eligible and plan.log_transform
        else None
    )
    if log_transform:
        twins = [c for c in candidates if c.knows_error or c.name == "kriging"]
        candidates += [replace(c, name=f"log_{c.name}", view="logged") for c in twins]

    folds = Folds(table, log_transform, {c.view for c in candidates}, plan, seed, groups)
    firsts = [c for c in candidates if c.name in (candidates[0].name, f"log_{candidates[0].name}")]
    bases = _each(lambda c: folds.run(c, None), firsts, plan)
    trials = bases + _each(lambda c: folds.run(c, bases[c.logged]), [c for c in candidates if c not in firsts], plan)

    kept, weights = _weigh(trials, folds, plan, table)
    error_weights = weights * np.array([[trial.candidate.knows_error] for trial in kept])
    error_weights[0] += 1e-6
    error_weights /= error_weights.sum(axis=0)
    means, variances = np.array([t.means for t in kept]), np.array([t.variances for t in kept])
    blended = blend(weights, means, folds.columns)
    spread = blend(error_weights, variances + (means - blended) ** 2, folds.columns)
    calibration = calibrate(blended - folds.truth, spread, folds.columns, x.shape[1])

    settings, low_rank = {t.candidate.name: t.setting for t in trials}, None
    if request.method in LOW_RANK_METHODS:
        whole, setting = x if np.isnan(x).any() else rows, settings[request.method]
        if request.method == "soft" and request.penalty is None:  # it must keep pace with the singular values of noise
            growth = np.sqrt(whole.shape).sum() / np.sqrt(rows.shape).sum()
            setting = replace(setting, penalty=(setting.penalty or 0) * float(growth))
        # With no gaps there are no steps to repeat, and new rows get the fixed point.
        keep_steps = request.method == "hard" and bool(np.isnan(x).any())
        stopping = request.max_iter, request.tol
        low_rank = fit_low_rank(whole, request.method, setting.rank, setting.penalty, *stopping, keep_steps=keep_steps)
        settings[request.method] = Setting(request.rank or len(low_rank.shrinkage), low_rank.penalty)
    shares = {t.candidate.name: float(w.mean()) for t, w in zip(kept, weights, strict=True)}
    members = _refit(kept[:1] if low_rank else kept, bases, shares, table, log_transform, plan, seed)
    if low_rank:
        members.append(Member(request.method, _as_predictor(low_rank, x, center, scale), False))

    def in_units(values: Floats) -> Floats:
        unscaled: Floats = values * scale[folds.columns] + center[folds.columns]
        return unscaled

    used = log_transform if any(member.logged for member in members) else None
    model = Model(center, scale, used, tuple(members), weights, error_weights, calibration)
    results = {
        t.candidate.name: HeldOutResult(
            settings[t.candidate.name], shares.get(t.candidate.name, 0.0), in_units(t.means)
        )
        for t in trials
    }
    truth, base = in_units(folds.truth), members[0].predictor
    return Learned(model, results, folds.columns, truth, in_units(blended), low_rank, table, base, plan)


def _as_predictor(fit: LowRankFit, x: Floats, center: Floats, scale: Floats) -> Predictor:
    return from_low_rank(fit, center, scale) if fit.steps is None else Replay(moments(x)[0], fit.steps, center, scale)


def _sample_rows(x: Floats, most: int, rng: np.random.Generator) -> Floats:
    """A sample of the rows, with more of them where a column is rarely observed or rarely varies."""
    if len(x) <= most:
        return x
    rows = sample(rng, len(x), most)
    drawn, extra = x[rows], []
    observed, low, high = (~np.isnan(drawn)).sum(axis=0), np.fmin.reduce(drawn), np.fmax.reduce(drawn)
    for column in np.flatnonzero((observed < min(_CELLS_FOR_A_THIN_COLUMN, most // 20)) | ~(low < high)):
        others = np.flatnonzero(~np.isnan(x[:, column]) & (x[:, column] != low[column]))
        wanted = 1 if observed[column] > most // 20 else min(_CELLS_FOR_A_THIN_COLUMN, most // 20)
        extra.append(others[sample(rng, len(others), wanted)])
    return x[np.unique(np.concatenate([rows, *extra]))] if extra else drawn


def _each(function: Callable[[Item], Result], items: Sequence[Item], plan: FitPlan) -> list[Result]:
    """Threads go to the items on narrow tables, and to the work within each item on wide ones."""
    return map_threads(function, items) if plan.gaussian else [function(item) for item in items]


def _weigh(trials: list[Trial], folds: Folds, plan: FitPlan, table: Floats) -> tuple[list[Trial], Floats]:
    """The base, then the other trials that are worth their cost; and the weight of each in each column."""
    width = table.shape[1]

    def weigh(chosen: list[Trial]) -> tuple[Floats, Floats]:
        errors, prior = np.array([t.means - folds.truth for t in chosen]), np.array([t.candidate.prior for t in chosen])
        weights = table_weights(errors, (prior + 1e-9) / (prior + 1e-9).sum())
        if len(chosen) > 1 and chosen[-1].candidate.name == "mean":
            belief = belief_in_structure(table, weights @ errors, errors[-1])
            weights = belief * weights + (1 - belief) * np.eye(len(chosen))[-1]
        return errors, weights

    eligible = sorted((t for t in trials if t.candidate.eligible), key=lambda t: t.candidate.name == "mean")
    weights, worthy, room = weigh(eligible)[1], set[str](), plan.components
    for index in np.argsort(-weights, kind="stable"):
        candidate = eligible[index].candidate
        if not worthy or (weights[index] >= _LEAST_WEIGHT and candidate.components <= max(room, 1)):
            worthy.add(candidate.name)
            room -= candidate.components
    chosen = [t for t in eligible if t.candidate.name in worthy]
    errors, weights = weigh(chosen)
    weights = column_weights(errors, folds.columns, weights, width)
    if chosen[0] is trials[0]:
        return chosen, weights
    return [trials[0], *chosen], np.vstack([np.zeros(width), weights])


def _refit(
    kept: list[Trial],
    bases: list[Trial],
    shares: Mapping[str, float],
    table: Floats,
    log_transform: LogTransform | None,
    plan: FitPlan,
    seed: int,
) -> list[Member]:
    """Fit on all observed cells. The more weight a size of mixture has, the more mixtures of it are averaged."""
    tables = (
        [table, log_transform.forward(table)] if log_transform and any(t.candidate.logged for t in kept) else [table]
    )

    def fit(trial: Trial, number: int = 0, members: int = 1, base: Predictor | None = None) -> Predictor:
        candidate = trial.candidate
        job = Job(tables[candidate.logged], generator(seed, f"fit {candidate.name}", number), members, base)
        return next(candidate.fit(job, [trial.setting]))

    starts = _each(fit, bases[: len(tables)], plan)
    fits = {trial.candidate.name: [start] for trial, start in zip(bases, starts, strict=False)}
    cost = sum(shares[t.candidate.name] * t.candidate.components for t in kept)
    total, jobs = min(plan.members, plan.components / max(cost, 1)), []
    for trial in kept:
        name, size = trial.candidate.name, trial.candidate.components
        if name not in fits:
            count = max(1, int(total * shares[name] + 0.25)) if size else 1
            step = max(1, min(_COMPONENTS_IN_A_JOB // max(size, 1), (count + 1) // 2 if len(table) > 1000 else count))
            jobs += [(trial, at, min(step, count - at), starts[trial.candidate.logged]) for at in range(0, count, step)]
    jobs.sort(key=lambda job: -job[0].candidate.components * job[2])  # the longest first, so that threads end together
    for job, found in zip(jobs, _each(lambda job: fit(*job), jobs, plan), strict=True):
        fits.setdefault(job[0].candidate.name, []).append(found)
    return [Member(t.candidate.name, _as_one(fits[t.candidate.name]), t.candidate.logged) for t in kept]


def _as_one(parts: list[Predictor]) -> Predictor:
    first = parts[0]
    if isinstance(first, Factors):
        return Factors(first.center, first.loadings, first.noise)
    return joined([part for part in parts if isinstance(part, Mixtures)])

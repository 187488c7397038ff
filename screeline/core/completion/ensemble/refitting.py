"""Fitting the candidates that were kept on all the observed cells."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from screeline.core.arrays import Floats
from screeline.core.completion.ensemble.candidates import Job
from screeline.core.completion.ensemble.factors import Factors
from screeline.core.completion.ensemble.log_transform import LogTransform
from screeline.core.completion.ensemble.mixtures import Mixtures, joined
from screeline.core.completion.ensemble.model import Member, Predictor
from screeline.core.completion.ensemble.plan import FitPlan
from screeline.core.completion.ensemble.trials import Trial
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import map_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_COMPONENTS_IN_A_JOB = 64


def map_fits(function: Callable[[Item], Result], items: Sequence[Item], plan: FitPlan) -> list[Result]:
    """Threads go to the items on narrow tables, and to the work within each item on wide ones."""
    return map_threads(function, items) if plan.gaussian else [function(item) for item in items]


def refit(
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

    starts = map_fits(fit, bases[: len(tables)], plan)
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
    for job, found in zip(jobs, map_fits(lambda job: fit(*job), jobs, plan), strict=True):
        fits.setdefault(job[0].candidate.name, []).append(found)
    return [Member(t.candidate.name, _as_one(fits[t.candidate.name]), t.candidate.logged) for t in kept]


def _as_one(parts: list[Predictor]) -> Predictor:
    first = parts[0]
    if isinstance(first, Factors):
        return Factors(first.center, first.loadings, first.noise)
    return joined([part for part in parts if isinstance(part, Mixtures)])

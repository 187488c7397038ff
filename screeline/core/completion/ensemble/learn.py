"""From a table with gaps to its model: try the candidates on held-out cells, weigh them, and refit those that count."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.ensemble.boosting import boost
from screeline.core.completion.ensemble.candidates import Candidate, Request, Setting, line_up
from screeline.core.completion.ensemble.factors import from_low_rank
from screeline.core.completion.ensemble.holding_out import hold_out
from screeline.core.completion.ensemble.log_transform import LogTransform, fit_log_transform
from screeline.core.completion.ensemble.model import Member, Model, Predictor, tamed
from screeline.core.completion.ensemble.plan import FitPlan, plan_fits
from screeline.core.completion.ensemble.refitting import map_fits, refit
from screeline.core.completion.ensemble.sampling import Sample
from screeline.core.completion.ensemble.trials import Folds, Trial
from screeline.core.completion.ensemble.weighing import weigh
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS, LowRankFit, fit_low_rank
from screeline.core.completion.lowrank.replay import Replay
from screeline.core.completion.masks import indicators
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import one_blas_thread
from screeline.core.scaling import moments

BLENDS = ("auto", "mixture")
# The fall in the columns' mean skewness that is worth trying logged candidates for. Wide ones cost more.
_SKEW_WORTH_LOGS, _SKEW_WORTH_WIDE_LOGS = 0.1, 1.0
_ROWS_FOR_HARDNESS = 1000
_MOST_HARDNESS = 4.0  # the model's own opinion is trusted only so far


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
    gaps: Indices  # in each column of the whole table
    columns: Indices  # of the held-out cells
    truth: Floats  # their values
    blended: Floats  # what the model predicts for them
    # Rows with held-out cells have their own gaps as well. This is the variance that the model expects of the table's
    # own gaps, as a multiple of what it expects of those cells.
    hardness: float
    low_rank: LowRankFit | None  # where a low-rank method was asked for
    sample: Sample
    plan: FitPlan

    def expected_mse(self, predictions: Floats) -> Floats:
        """The error of each row of predictions in standard deviations, with each column counting as its gaps do."""
        deviations = np.maximum(moments(self.sample.rows)[1], self.sample.scale)  # with any strays
        squares = ((predictions - self.truth) / deviations[self.columns]) ** 2
        mse: Floats = squares @ _as_gaps(self.columns, self.gaps)
        return mse


@one_blas_thread()
def learn(x: Floats, request: Request, seed: int, groups: Indices | None = None) -> Learned:
    """Fit the model of x (n × p), in which every column has an observed cell. Nothing is checked."""
    plan, gaps = plan_fits(x, brief=request.brief), np.count_nonzero(np.isnan(x), axis=0)
    text = indicators(groups, x.shape[1])
    fitted = Sample.of(x, max(plan.rows, (request.rank or 0) + 2), seed, fenced=request.method in BLENDS)
    table, center, scale = fitted.table, fitted.center, fitted.scale
    candidates, log_transform = _with_logged_twins(line_up(table, center, scale, request, plan), table, plan)
    held_out = hold_out(table, np.isnan(fitted.rows), plan, seed, groups)
    folds = Folds(table, held_out, log_transform, {c.view for c in candidates}, plan, seed)
    bases, trials = _try_all(candidates, folds, plan)
    blend = weigh(trials, folds, table, plan.components, text)

    settings = {t.candidate.name: t.setting for t in trials}
    shares = {t.candidate.name: float(w.mean()) for t, w in zip(blend.trials, blend.weights, strict=True)}
    low_rank = _whole_fit(x, fitted, request, settings[request.method]) if request.method in LOW_RANK_METHODS else None
    members = refit(blend.trials[:1] if low_rank else blend.trials, bases, shares, table, log_transform, plan, seed)
    if low_rank:
        settings[request.method] = Setting(request.rank or len(low_rank.shrinkage), low_rank.penalty)
        members.append(Member(request.method, _as_predictor(low_rank, x, fitted), False))
    logs = log_transform if any(member.logged for member in members) else None
    weights = blend.weights, blend.error_weights, blend.calibration
    model = Model(center, scale, logs, tuple(members), *weights, fitted.fences)
    fills = tamed(blend.fills, blend.std_errors) if fitted.fences else blend.fills
    if groups is not None and gaps[text].any() and request.trees and candidates[0].eligible:
        model, fills = boost(model, x, fitted, held_out, fills, groups, seed)

    def in_units(values: Floats) -> Floats:
        unscaled: Floats = values * scale[folds.columns] + center[folds.columns]
        return unscaled

    means = {t.candidate.name: in_units(t.means) for t in trials}
    results = {name: HeldOutResult(settings[name], shares.get(name, 0.0), means[name]) for name in means}
    hardness = _hardness(model, fitted, folds.columns, blend.std_errors / blend.calibration[folds.columns], seed)
    truth, blended = in_units(folds.truth), in_units(fills)
    return Learned(model, results, gaps, folds.columns, truth, blended, hardness, low_rank, fitted, plan)


def _as_gaps(columns: Indices, gaps: Indices) -> Floats:
    """Weights with sum 1 that let the held-out cells of each column count as much as its gaps."""
    weights = (gaps / np.bincount(columns, minlength=len(gaps)).clip(1))[columns]
    return weights / weights.sum() if weights.any() else np.full(len(columns), 1 / len(columns))


def _hardness(model: Model, fitted: Sample, columns: Indices, deviations: Floats, seed: int) -> float:
    """`deviations` are those that the model, before calibration, expects of the held-out cells."""
    rows = fitted.rows[np.isnan(fitted.rows).any(axis=1)]
    if not len(rows) or not len(columns):
        return 1.0
    rows = rows[sample(generator(seed, "hardness"), len(rows), _ROWS_FOR_HARDNESS)]
    own = np.nonzero(np.isnan(rows))[1]
    expected = np.mean((replace(model, trees=()).predict(rows)[1] / model.scale[own]) ** 2)
    weights = _as_gaps(columns, np.bincount(own, minlength=rows.shape[1]))
    tested = weights @ (deviations * model.calibration[columns]) ** 2
    return float(np.clip(expected / tested, 1 / _MOST_HARDNESS, _MOST_HARDNESS)) if tested else 1.0


def _with_logged_twins(
    candidates: list[Candidate], table: Floats, plan: FitPlan
) -> tuple[list[Candidate], LogTransform | None]:
    least_gain = _SKEW_WORTH_LOGS if plan.gaussian else _SKEW_WORTH_WIDE_LOGS
    log_transform = fit_log_transform(table, least_gain) if candidates[0].eligible and plan.log_transform else None
    twins = [c for c in candidates if log_transform and (c.knows_error or c.name == "kriging")]
    return [*candidates, *(replace(c, name=f"log_{c.name}", view="logged") for c in twins)], log_transform


def _try_all(candidates: list[Candidate], folds: Folds, plan: FitPlan) -> tuple[list[Trial], list[Trial]]:
    """The trials of the base and its logged twin, which the others start from; and all the trials."""
    firsts = [c for c in candidates if c.name in (candidates[0].name, f"log_{candidates[0].name}")]
    bases = map_fits(lambda c: folds.run(c, None), firsts, plan)
    others = map_fits(lambda c: folds.run(c, bases[c.logged]), [c for c in candidates if c not in firsts], plan)
    return bases, bases + others


def _whole_fit(x: Floats, fitted: Sample, request: Request, setting: Setting) -> LowRankFit:
    """The low-rank method on all the rows, unless they have no gaps."""
    has_gaps = bool(np.isnan(x).any())
    whole, penalty = x if has_gaps else fitted.rows, setting.penalty
    if request.method == "soft" and request.penalty is None:  # it must keep pace with the singular values of noise
        penalty = (penalty or 0) * float(np.sqrt(whole.shape).sum() / np.sqrt(fitted.rows.shape).sum())
    keep_steps = request.method == "hard" and has_gaps  # with no gaps it takes none, and new rows get the fixed point
    return fit_low_rank(
        whole, request.method, setting.rank, penalty, request.max_iter, request.tol, keep_steps=keep_steps
    )


def _as_predictor(fit: LowRankFit, x: Floats, fitted: Sample) -> Predictor:
    if fit.steps is None:
        return from_low_rank(fit, fitted.center, fitted.scale)
    return Replay(moments(x)[0], fit.steps, fitted.center, fitted.scale)

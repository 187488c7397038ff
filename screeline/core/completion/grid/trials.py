"""The error grid: hide cells whose values are known, fill them, and measure the error."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from screeline.core.arrays import Floats, Indices, Mask, as_count, as_matrix, check_choice
from screeline.core.completion.fill import METHODS, fill
from screeline.core.completion.grid.size import check_work, draw_sample, sample_shape
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS, LowRankProblem
from screeline.core.completion.masks import PATTERNS, hide_in_pattern
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import map_workers, one_blas_thread
from screeline.core.scaling import SCALINGS, center_and_scale, extremes, indicator_scale
from screeline.errors import InputError, SpecError

_DEFAULT_RANKS = range(1, 9)
# Steps of 1e-5 standard deviations no longer show in a mean squared error. `hard` keeps its own rule.
_TOL = {"soft": 1e-10, "regularized": 1e-10}
_MAX_ITER_ON_SAMPLE = 100


class NothingToHideError(InputError):
    """Every observed cell is the last of its row or column."""


@dataclass(frozen=True)
class Trials:
    """One entry for each fit, in order of method, rank, fraction and repeat. NaN stands for no value."""

    method: NDArray[np.str_]
    rank: Floats
    penalty: Floats
    fraction: Floats
    repeat: Indices  # from 1
    mse: Floats
    correlation: Floats
    iterations: Indices
    converged: Mask
    n_hidden: Indices
    n_rows: Indices
    n_features: Indices
    approximate: Mask

    def cells(self) -> dict[str, NDArray[Any]]:
        """The means over the repeats, as the columns of `completion_grid`."""
        keys = np.rec.fromarrays([self.method, np.nan_to_num(self.rank), self.fraction])
        first = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        count = np.diff(first, append=len(keys))
        mse = np.add.reduceat(self.mse / count.repeat(count), first)
        deviation = np.hypot.reduceat(np.abs(self.mse - mse.repeat(count)), first)
        return {
            **{name: getattr(self, name)[first] for name in ("method", "rank", "fraction", "approximate")},
            **{name: np.maximum.reduceat(getattr(self, name), first) for name in ("n_rows", "n_features")},
            "mse": mse,
            "mse_se": deviation / np.sqrt(np.where(count > 1, count * (count - 1), np.nan)),
            "converged_share": np.add.reduceat(self.converged.astype(np.int64), first) / count,
        }


@dataclass(frozen=True)
class _Settings:
    methods: list[str]
    ranks: list[int]
    scale: str
    seed: int
    pattern: str
    penalty: float | None


@dataclass(frozen=True)
class _Table:
    """The table or sample of one repeat, with the centres and scales of the whole table."""

    x: Floats
    center: Floats
    scale: Floats
    groups: Indices
    indicators: Mask
    approximate: bool


@one_blas_thread()
def error_grid(
    x: ArrayLike,
    methods: Iterable[str] = ("mean", "hard", "regularized"),
    ranks: Iterable[int] | None = None,
    fractions: Iterable[float] = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3),
    repeats: int = 10,
    scale: str = "standard",
    seed: int = 0,
    pattern: str = "random",
    *,
    penalty: float | None = None,
    groups: ArrayLike | None = None,
    exact: bool = True,
    scaled: bool = False,
) -> Trials:
    """Fit each method at each rank, with each fraction of the observed cells of x (n × p) hidden, `repeats` times.

    Masks are independent across repeats, nested across fractions, and shared by all ranks and methods. Columns are
    scaled anew under each mask. Errors are in the scaled units of the whole table, which are those of x if `scaled`.

    Ranks are 1 to 8 by default; those that are not below both n and p are left out. `penalty` is for soft. Columns with
    one number in `groups` are the indicators of one text column, and hide together. Unless `exact`, each repeat on a
    large table works on a sample of its own.
    """
    x = as_matrix(x, gaps=True)
    methods, fractions = _distinct("methods", methods), _distinct("fractions", fractions)
    _check_settings(methods, fractions, scale, pattern, penalty)
    repeats, seed = as_count("repeats", repeats), as_count("seed", seed, least=0)
    groups = np.arange(x.shape[1]) if groups is None else np.asarray(groups)
    if groups.shape != x.shape[1:]:
        raise SpecError(f"groups needs one number for each of the {x.shape[1]} columns, not shape {groups.shape}.")
    gaps = np.count_nonzero(np.isnan(x), axis=0)
    if gaps.max() == len(x):
        raise InputError(f"Column {gaps.argmax()} of x has no observed value. Leave it out.")
    if min(x.shape) < 2:
        raise _nothing_to_hide()
    shape = (len(x), x.shape[1]) if exact else sample_shape(len(x), x.shape[1], gaps.sum() / x.size)
    possible = _possible_ranks(ranks, methods, shape, sampled=shape != x.shape)
    fits = [method for method in methods for _ in (possible if method in LOW_RANK_METHODS else [None])]
    check_work(shape, fits, len(fractions), repeats)

    settings = _Settings(methods, possible, scale, seed, pattern, penalty)
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    indicators = sizes[members] > 1
    units = center_and_scale(x, "none") if scaled else _scaling(x, scale, indicators)
    whole = _Table(x, *units, groups, indicators, approximate=False)
    tables = [_sampled(whole, shape, seed, repeat) for repeat in range(1, repeats + 1)]
    # The dearest jobs go first, so that the threads finish together.
    jobs = [
        (settings, table, float(fraction), repeat)
        for fraction in sorted(fractions, reverse=True)
        for repeat, table in enumerate(tables, 1)
    ]
    trials = [trial for under_mask in map_workers(_under_mask, jobs) for trial in under_mask]
    if not trials:
        raise _nothing_to_hide()
    trials.sort(key=lambda t: (methods.index(t["method"]), t.get("rank", 0), t["fraction"], t["repeat"]))
    result = Trials(*(np.array([trial.get(field.name, np.nan) for trial in trials]) for field in fields(Trials)))
    if not np.isfinite(result.mse).all():
        raise InputError("The squared errors are too large for float64. Scale the columns, or use larger units.")
    return result


def _distinct(name: str, values: Any) -> list[Any]:
    distinct = list(dict.fromkeys(values)) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not distinct:
        raise SpecError(f"{name} needs at least one value.")
    return distinct


def _check_settings(methods: list[str], fractions: list[Any], scale: str, pattern: str, penalty: Any) -> None:
    for method in methods:
        check_choice("method", method, METHODS)
    for fraction in fractions:
        if not isinstance(fraction, Real) or not 0 < float(fraction) < 1:
            raise SpecError(f"A fraction must lie strictly between 0 and 1, not {fraction!r}.")
    check_choice("scale", scale, SCALINGS)
    check_choice("pattern", pattern, PATTERNS)
    if penalty is not None and not (isinstance(penalty, Real) and 0 <= float(penalty) < np.inf):
        raise SpecError(f"penalty must be a finite number of at least 0, not {penalty!r}.")


def _possible_ranks(
    ranks: Iterable[int] | None, methods: list[str], shape: tuple[int, int], *, sampled: bool
) -> list[int]:
    """At full rank a model reproduces whatever it is given, so it fills nothing."""
    asked = sorted(as_count("rank", rank) for rank in _distinct("ranks", _DEFAULT_RANKS if ranks is None else ranks))
    if asked[0] >= min(shape) and LOW_RANK_METHODS.keys() & methods:
        raise SpecError(
            f"The grid cannot fit rank {asked[0]}: on {'its sample of ' if sampled else ''}{shape[0]:,} rows and "
            f"{shape[1]:,} columns a rank is at most {min(shape) - 1}. "
            f"Ask for lower ranks{', or set grid.exact to use the whole table' if sampled else ''}."
        )
    return [rank for rank in asked if rank < min(shape)]


def _nothing_to_hide() -> NothingToHideError:
    return NothingToHideError("The error grid has no cell to hide: each is the last one observed in its row or column.")


def _sampled(whole: _Table, shape: tuple[int, int], seed: int, repeat: int) -> _Table:
    if shape == whole.x.shape:
        return whole
    rows, columns = draw_sample(whole.x, shape, generator(seed, "grid sample", repeat))
    x = np.ascontiguousarray(whole.x[np.ix_(rows, columns)])
    center, scale = whole.center[columns], whole.scale[columns]
    return _Table(x, center, scale, whole.groups[columns], whole.indicators[columns], approximate=True)


def _scaling(x: Floats, method: str, indicators: Mask) -> tuple[Floats, Floats]:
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


def _under_mask(job: tuple[_Settings, _Table, float, int]) -> list[dict[str, Any]]:
    """Every trial under one mask."""
    settings, table, fraction, repeat = job
    if not table.x.size:
        return []
    hidden = hide_in_pattern(
        table.x, settings.pattern, fraction, generator(settings.seed, "grid", repeat), table.groups
    )
    columns = np.nonzero(hidden)[1]
    if not len(columns):
        return []
    visible = np.where(hidden, np.nan, table.x)
    center, scale = _scaling(visible, settings.scale, table.indicators)
    visible -= center
    visible /= scale
    truth = (table.x[hidden] - table.center[columns]) / table.scale[columns]
    stretch, shift = (scale / table.scale)[columns], ((center - table.center) / table.scale)[columns]
    mask = {
        "fraction": fraction,
        "repeat": repeat,
        "n_hidden": len(columns),
        "n_rows": len(visible),
        "n_features": visible.shape[1],
        "approximate": table.approximate,
    }
    score = _Scorer(truth)
    return [
        mask | fit | score(values * stretch + shift)
        for method in settings.methods
        for fit, values in _fits(visible, hidden, method, settings, table, repeat)
    ]


def _fits(
    visible: Floats, hidden: Mask, method: str, settings: _Settings, table: _Table, repeat: int
) -> Iterator[tuple[dict[str, Any], Floats]]:
    """What to record of each fit of one method, and its values for the hidden cells."""
    if method not in LOW_RANK_METHODS:
        seed = int(generator(settings.seed, "grid fill", repeat).integers(2**32))
        result = fill(visible, method, seed, table.groups)
        yield {"method": method, "iterations": result.iterations, "converged": result.converged}, result.filled[hidden]
        return
    problem = LowRankProblem(visible, method)
    wanted = np.flatnonzero(hidden[problem.gaps])
    penalty = settings.penalty if method == "soft" and settings.penalty is not None else problem.default_penalty
    shared = {"method": method, "penalty": np.nan if penalty is None else float(penalty)}
    max_iter = _MAX_ITER_ON_SAMPLE if table.approximate else None
    for rank in settings.ranks:
        fills = problem.solve(problem.rule(rank, penalty, max_iter, _TOL.get(method)))
        fit = {"rank": float(rank), "iterations": fills.iterations, "converged": fills.converged}
        yield shared | fit, fills.values[wanted]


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

"""The error grid: hide cells whose values are known, fill them, and measure the error."""

from collections.abc import Iterable
from dataclasses import fields
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, Indices, as_count, as_matrix, check_choice
from screeline.core.completion.fill import METHODS
from screeline.core.completion.grid.results import Trials
from screeline.core.completion.grid.scoring import Job, Settings, Table, errors_of_means, scaling, under_mask
from screeline.core.completion.grid.size import SIZES, check_work, draw_sample, is_small, repeats_to_hide, sample_shape
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS
from screeline.core.completion.masks import PATTERNS, indicators
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import map_threads, map_workers, one_blas_thread
from screeline.core.scaling import SCALINGS, center_and_scale
from screeline.errors import InputError, SpecError

_DEFAULT_RANKS = range(1, 9)
_OPTIONAL = ("rank", "penalty", "iterations", "converged", "difficulty")


class NothingToHideError(InputError):
    """Every observed cell is the last of its row or column."""


@one_blas_thread()
def error_grid(
    x: ArrayLike,
    methods: Iterable[str] | None = ("mean", "hard", "regularized"),
    ranks: Iterable[int] | None = None,
    fractions: Iterable[float] = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3),
    repeats: int | None = None,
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
    one number in `groups` are the indicators of one text column, and hide together.

    Unless `exact`, a large table is sampled, and by default gets fewer than 10 repeats. `methods=None` is a run's
    default: mean, regularized, a brief auto on a few of the masks, and hard unless work is being saved.
    """
    x = as_matrix(x, gaps=True)
    gaps = np.count_nonzero(np.isnan(x), axis=0)
    groups = np.arange(x.shape[1]) if groups is None else np.asarray(groups)
    _check_table(x, gaps, groups, pattern)
    gap_share = float(gaps.sum() / x.size)
    saving = not exact and not is_small(len(x), x.shape[1], gap_share)
    brief = methods is None
    methods = _distinct("methods", ["mean", *["hard"] * (not saving), "regularized"] if brief else methods)
    fractions = _distinct("fractions", fractions)
    _check_settings(methods, fractions, scale, pattern, penalty)
    fractions = sorted(map(float, fractions), reverse=True)  # the dearest go first, so that threads finish together
    most_repeats = SIZES.repeats if repeats is None else as_count("repeats", repeats)
    shape = sample_shape(len(x), x.shape[1], gap_share) if saving else (len(x), x.shape[1])
    possible = _possible_ranks(ranks, methods, shape, sampled=shape != x.shape)
    fits = [method for method in methods for _ in (possible if method in LOW_RANK_METHODS else [None])]
    check_work(shape, fits, len(fractions), most_repeats)

    flags = indicators(groups, x.shape[1])
    trees = not brief and bool(gaps[flags].any())  # as in the run itself
    settings = Settings(possible, scale, as_count("seed", seed, least=0), pattern, penalty, saving, brief, trees)
    units = center_and_scale(x, "none") if scaled else scaling(x, scale, flags)
    whole = Table(x, *units, groups, flags, approximate=False)
    tables = {repeat: _sampled(whole, shape, settings.seed, repeat) for repeat in range(1, most_repeats + 1)}
    tables = {repeat: table for repeat, table in tables.items() if table.x.size}

    reached = np.count_nonzero(gaps) / len(gaps) if pattern == "own" else 1
    cells = shape[0] * shape[1] * reached  # with the gaps, which cost time too
    fewer = saving and repeats is None
    rounds = []
    if brief:
        fraction = min(fractions, key=lambda fraction: abs(fraction - SIZES.auto_fraction))
        count = repeats_to_hide(SIZES.auto_hidden_cells, fraction * cells, 1, SIZES.most_auto_repeats)
        rounds.append((["auto"], fraction, count))
    for fraction in fractions:
        needed = repeats_to_hide(SIZES.hidden_cells, fraction * cells, SIZES.least_repeats, most_repeats)
        rounds.append((methods, fraction, needed if fewer else most_repeats))
    jobs = [Job(settings, tables[r], some, fraction, r) for some, fraction, count in rounds for r in [*tables][:count]]
    trials = [trial for found in map_workers(under_mask, jobs) for trial in found]
    if fewer:
        _add_difficulties(trials, tables, settings, fractions)
    return _collected(trials, [*methods, "auto"])


def _add_difficulties(
    trials: list[dict[str, Any]], tables: dict[int, Table], settings: Settings, fractions: list[float]
) -> None:
    """Column means cost next to nothing, so they are tried under the masks of all the repeats."""
    errors = np.array(map_threads(lambda r: errors_of_means(tables[r], settings, fractions, r), [*tables]))
    for trial in trials:
        at_fraction = errors[:, fractions.index(trial["fraction"])]
        if 0 < (own := at_fraction[[*tables].index(trial["repeat"])]) < np.inf:
            trial["difficulty"] = own / np.nanmean(at_fraction)


def _collected(trials: list[dict[str, Any]], methods: list[str]) -> Trials:
    if not trials:
        raise _nothing_to_hide()
    trials.sort(key=lambda t: (methods.index(t["method"]), t.get("rank", 0), t["fraction"], t["repeat"]))
    names = [field.name for field in fields(Trials)]
    result = Trials(*(np.array([t.get(name) for t in trials], float if name in _OPTIONAL else None) for name in names))
    if not np.isfinite(result.mse).all():
        raise InputError("The squared errors are too large for float64. Scale the columns, or use larger units.")
    return result


def _check_table(x: Floats, gaps: Indices, groups: Indices, pattern: str) -> None:
    if groups.shape != x.shape[1:]:
        raise SpecError(f"groups needs one number for each of the {x.shape[1]} columns, not shape {groups.shape}.")
    if gaps.max() == len(x):
        raise InputError(f"Column {gaps.argmax()} of x has no observed value. Leave it out.")
    if min(x.shape) < 2:
        raise _nothing_to_hide()
    if pattern == "own" and not gaps.any():
        raise SpecError("The pattern own copies the table's gaps, and it has none. Set grid.pattern to random.")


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


def _sampled(whole: Table, shape: tuple[int, int], seed: int, repeat: int) -> Table:
    if shape == whole.x.shape:
        return whole
    rows, columns = draw_sample(whole.x, shape, generator(seed, "grid sample", repeat))
    x = np.ascontiguousarray(whole.x[np.ix_(rows, columns)])
    center, scale = whole.center[columns], whole.scale[columns]
    return Table(x, center, scale, whole.groups[columns], whole.indicators[columns], approximate=True)

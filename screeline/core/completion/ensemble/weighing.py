"""From the candidates' trials to a blend: which to keep, how to weigh them, and how far to trust the result."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.ensemble.model import blended_opinion
from screeline.core.completion.ensemble.stacking import (
    belief_in_structure,
    calibrate,
    column_weights,
    correlation_clarity,
    table_weights,
)
from screeline.core.completion.ensemble.trials import Folds, Trial

_LEAST_WEIGHT = 0.02  # for a candidate to be worth refitting and storing
_PARTS = 4


@dataclass(frozen=True)
class Blend:
    """The trials that are kept, the base first. Arrays are as in `Model`, or run over the held-out cells."""

    trials: list[Trial]
    weights: Floats
    error_weights: Floats
    calibration: Floats
    fills: Floats
    std_errors: Floats


def weigh(trials: list[Trial], folds: Folds, table: Floats, most_components: int, indicators: Mask) -> Blend:
    """The columns that were topped up are weighed apart, so that those with real gaps are judged by their own cells."""
    kinds = [kind for kind in (~folds.topped_up, folds.topped_up) if kind[folds.columns].any()] or [~folds.topped_up]
    eligible = sorted((t for t in trials if t.candidate.eligible), key=lambda t: t.candidate.name == "mean")
    # Where gaps come together, a cell's correlates may be missing with it, so only the held-out cells can tell.
    correlated = correlation_clarity(table) if folds.scattered else 0
    wanted = [_table_weights(eligible, folds, kind[folds.columns], correlated)[1] for kind in kinds]
    kept = _worth_keeping(eligible, wanted, most_components)
    base_only = kept[0] is not trials[0]  # the base is kept in any case, to judge errors
    members = [trials[0], *kept] if base_only else kept
    knows_error = np.array([[trial.candidate.knows_error] for trial in members])

    def weights_from(cells: Mask) -> tuple[Floats, Floats]:
        weights = np.zeros((len(members), table.shape[1]))
        for kind in kinds:
            own = cells & kind[folds.columns]
            errors, overall = _table_weights(kept, folds, own, correlated)
            columns = kind | (kind is kinds[0])  # the first kind also stands in for one with no held-out cells
            weights[int(base_only) :, columns] = column_weights(errors, folds.columns[own], overall, len(kind))[
                :, columns
            ]
        error_weights = weights * knows_error
        error_weights[0] += 1e-6
        return weights, error_weights / error_weights.sum(axis=0)

    # Weights flatter the cells that chose them, so each row's cells are blended by weights from other rows.
    means, variances = np.array([t.means for t in members]), np.array([t.variances for t in members])
    fills, variance = np.empty((2, len(folds.truth)))
    for part in range(_PARTS):
        cells = folds.rows % _PARTS == part
        weights, error_weights = weights_from(~cells)
        fills[cells], variance[cells] = blended_opinion(
            weights, error_weights, means[:, cells], variances[:, cells], folds.columns[cells]
        )
    sets = [np.ones_like(indicators), *(kind & sort for kind in kinds for sort in (indicators, ~indicators))]
    calibration = _calibration(fills - folds.truth, variance, folds.columns, sets)
    std_errors = np.sqrt(variance) * calibration[folds.columns]
    return Blend(members, *weights_from(np.ones(len(fills), bool)), calibration, fills, std_errors)


def _calibration(errors: Floats, variances: Floats, columns: Indices, sets: list[Mask]) -> Floats:
    """Each set of columns is calibrated on its own cells. One that has none keeps what an earlier set gave it."""
    calibration = np.ones(len(sets[0]))
    for chosen in sets:
        if (cells := chosen[columns]).any():
            calibration[chosen] = calibrate(errors[cells], variances[cells], columns[cells], len(chosen))[chosen]
    return calibration


def _table_weights(trials: list[Trial], folds: Folds, cells: Mask, correlated: float) -> tuple[Floats, Floats]:
    """The trials' errors on some cells, and the weights that suit those cells as a whole."""
    errors = np.array([trial.means[cells] - folds.truth[cells] for trial in trials])
    prior = np.array([trial.candidate.prior for trial in trials]) + 1e-9
    weights = table_weights(errors, prior / prior.sum())
    if len(trials) > 1 and trials[-1].candidate.name == "mean":
        belief = belief_in_structure(correlated, weights @ errors, errors[-1])
        weights = belief * weights + (1 - belief) * np.eye(len(trials))[-1]
    return errors, weights


def _worth_keeping(trials: list[Trial], wanted: list[Floats], room: int) -> list[Trial]:
    """Those with the most weight, while there is room for their components. The first kind of column chooses first."""
    worthy: set[int] = set()
    for weights in wanted:
        for index in map(int, np.argsort(-weights, kind="stable")):
            components = trials[index].candidate.components
            affordable = weights[index] >= _LEAST_WEIGHT and components <= max(room, 1)
            if index not in worthy and (affordable or not worthy):
                worthy.add(index)
                room -= components
    return [trials[index] for index in sorted(worthy)]

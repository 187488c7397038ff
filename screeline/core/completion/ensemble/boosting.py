"""Growing trees on the blend's mistakes, for tables with gaps in text: Gaussians tell categories apart poorly."""

from dataclasses import replace

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.ensemble.factors import row_blocks
from screeline.core.completion.ensemble.holding_out import HeldOut
from screeline.core.completion.ensemble.model import Model
from screeline.core.completion.ensemble.sampling import Sample
from screeline.core.completion.ensemble.tiers import BOOSTING
from screeline.core.completion.ensemble.trees import Trees
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads
from screeline.core.scaling import extremes


def boost(
    model: Model, x: Floats, fitted: Sample, held_out: HeldOut, fills: Floats, groups: Indices, seed: int
) -> tuple[Model, Floats]:
    """The model with the trees that help on the held-out cells, and its new standardised `fills` of those."""
    if len(x) < BOOSTING.least_rows or not held_out.masks:
        return model, fills
    if not (wanted := _affordable(x, fitted.table, held_out, groups)):
        return model, fills
    # The rows with held-out cells, fold after fold, as the blend fills them.
    folds, rows = np.nonzero(np.any(held_out.masks, axis=2))
    hidden = np.array(held_out.masks)[folds, rows]
    filled = _filled(np.where(hidden, np.nan, fitted.table[rows]), model)
    filled[hidden] = fills  # the final model has seen these cells, and the folds' fits have not

    def grow(bare: Trees) -> tuple[Trees, Floats, float] | None:
        """The trees, their values for the held-out cells, and their squared error as a share of the blend's."""
        checked, rng = hidden[:, bare.first], generator(seed, "trees", bare.first)
        usable = ~np.isnan(x[:, bare.first])
        usable[fitted.positions[rows[checked]]] = False
        examples = fitted.standardise(x[_some(np.flatnonzero(usable), _most_rows(len(bare.absent)), rng)])
        examples = examples[~np.isnan(examples[:, bare.first])]  # it may have been a stray
        if len(examples) < BOOSTING.least_checked:
            return None
        lacking = np.zeros(examples.shape, bool)
        if not held_out.scattered:  # the cells that this column is missing with must not be there to help
            lacking = hidden[rng.choice(np.flatnonzero(checked), len(examples))]
        lacking[:, bare.columns] = True
        truth = fitted.table[rows[checked], bare.columns]
        training = _filled(np.where(lacking, np.nan, examples), model), examples[:, bare.columns]
        trees = bare.grown(training, (filled[checked], truth))
        corrected = trees.correct(filled[checked])
        before, after = (((values - truth) ** 2).sum(axis=1) for values in (filled[checked, bare.columns], corrected))
        clear = (before - after).sum() > BOOSTING.clear_gain * np.linalg.norm(before - after)
        return (trees, corrected, float(after.sum() / before.sum())) if clear else None

    kept = [found for found in map_threads(grow, wanted) if found]
    calibration = model.calibration.copy()
    for trees, corrected, share in kept:
        filled[hidden[:, trees.first], trees.columns] = corrected
        calibration[trees.columns] *= max(share, BOOSTING.least_error_share) ** 0.5
    return replace(model, trees=tuple(found[0] for found in kept), calibration=calibration), filled[hidden]


def _filled(rows: Floats, model: Model) -> Floats:
    map_threads(lambda part: model.fill_standardised(rows[part]), row_blocks(rows))
    return rows


def _some(rows: Indices, most: int, rng: np.random.Generator) -> Indices:
    return rows[sample(rng, len(rows), most)]


def _most_rows(width: int) -> int:
    return BOOSTING.text_rows if width > 1 else BOOSTING.numeric_rows


def _affordable(x: Floats, table: Floats, held_out: HeldOut, groups: Indices) -> list[Trees]:
    """The input columns to try, as trees that are not yet grown: text first, and then those with most gaps."""
    _, firsts, widths = np.unique(groups, return_index=True, return_counts=True)
    gaps, checked = np.count_nonzero(np.isnan(x), axis=0), np.sum(held_out.masks, axis=(0, 1))
    low, high = extremes(table)
    work, visits, wanted = 0.0, 0.0, []
    for index in np.lexsort((-gaps[firsts], widths == 1)):
        first, width = int(firsts[index]), int(widths[index])
        columns, rows = slice(first, first + width), min(len(x) - gaps[first], _most_rows(width))
        enough = rows >= BOOSTING.least_rows and checked[first] >= BOOSTING.least_checked
        own_work, own_visits = rows * x.shape[1] * (width + BOOSTING.filling_work), gaps[first] * width
        affordable = work + own_work <= BOOSTING.most_work and visits + own_visits <= BOOSTING.most_visits
        if gaps[first] and enough and affordable and (high[columns] > low[columns]).all():
            work, visits = work + own_work, visits + own_visits
            ends = (low[columns], high[columns]) if width > 1 else (np.zeros(1), np.ones(1))
            wanted.append(Trees(first, *ends, model=""))
    return wanted[: BOOSTING.most_columns] if any(len(trees.absent) > 1 for trees in wanted) else []

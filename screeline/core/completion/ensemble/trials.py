"""Hiding observed cells, and asking each candidate for them."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Mask
from screeline.core.completion.ensemble.candidates import Candidate, Iterated, Job, Setting, View
from screeline.core.completion.ensemble.factors import row_blocks
from screeline.core.completion.ensemble.holding_out import HeldOut
from screeline.core.completion.ensemble.log_transform import LogTransform
from screeline.core.completion.ensemble.model import Predictor
from screeline.core.completion.ensemble.plan import FitPlan
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import map_threads
from screeline.core.scaling import center_and_scale

_PATIENCE = 2  # settings that are no better than the best, before a search ends
_TOP_UP_WEIGHT = 0.1  # in choosing a setting, of a cell in a column with next to no gaps


@dataclass(frozen=True)
class Trial:
    """A candidate at its best setting. Its predictions run over the held-out cells of all folds."""

    candidate: Candidate
    setting: Setting
    fits: Sequence[Predictor]  # one for each fold
    means: Floats
    variances: Floats


@dataclass(frozen=True)
class _Fold:
    """A table with cells held out, as one kind of candidate sees it."""

    table: Floats
    hidden: Mask
    center: Floats  # at each hidden cell, what was subtracted
    scale: Floats

    @classmethod
    def of(cls, table: Floats, hidden: Mask, view: View) -> "_Fold":
        """Standardise anew. In a column that sums to 0 with its hidden cells, the other cells give them away."""
        visible, columns = np.where(hidden, np.nan, table), np.nonzero(hidden)[1]
        center, scale = center_and_scale(visible, "none" if view == "given" else "standard")
        scale = np.ones_like(scale) if view == "centred" else scale.clip(0.3)
        return cls((visible - center) / scale, hidden, center[columns], scale[columns])

    def recall(self, fit: Predictor) -> Floats:
        """The means and variances that a fit gives to the hidden cells."""

        def recall_block(rows: slice) -> Floats:
            wanted = self.hidden[rows].any(axis=1)
            block = self.table[rows][wanted]
            return np.stack(fit.predict(block))[:, self.hidden[rows][wanted][np.isnan(block)]]

        if isinstance(fit, Iterated):
            means, variances = fit.filled[self.hidden], np.zeros_like(self.scale)
        else:
            means, variances = np.concatenate(map_threads(recall_block, row_blocks(self.table)), axis=1)
        return np.stack([means * self.scale + self.center, variances * self.scale**2])


class Folds:
    """A standardised table, once for each set of held-out cells."""

    def __init__(
        self,
        table: Floats,
        held_out: HeldOut,
        log_transform: LogTransform | None,
        views: Set[View],
        plan: FitPlan,
        seed: int,
    ) -> None:
        masks, self.topped_up, self.scattered = held_out.masks, held_out.topped_up, held_out.scattered
        self._log_transform, self._seed = log_transform, seed
        self._members = max(1, plan.trial_members // max(len(masks), 1))
        _, self.rows, self.columns = np.nonzero(np.reshape(masks, (-1, *table.shape)))
        self.truth = table[self.rows, self.columns]
        seen = {view: log_transform.forward(table) if log_transform and view == "logged" else table for view in views}
        self._folds = {view: [_Fold.of(seen[view], hidden, view) for hidden in masks] for view in views}

    def run(self, candidate: Candidate, base: Trial | None) -> Trial:
        """Walk the candidate's path on every fold together, until it has stopped improving."""
        folds, paths = self._folds[candidate.view], []
        if not folds:
            return Trial(candidate, candidate.settings[len(candidate.settings) // 4], [], self.truth, self.truth)
        for number, fold in enumerate(folds):
            rng = generator(self._seed, f"trial {candidate.name}", number)
            job = Job(fold.table, rng, self._members, base.fits[number] if base else None)
            paths.append(candidate.fit(job, candidate.settings))
        best, least, waited = None, np.inf, 0
        for setting, *fits in zip(candidate.settings, *paths, strict=False):
            means, variances = np.concatenate(list(map(_Fold.recall, folds, fits)), axis=1)
            if self._log_transform and candidate.logged:
                means, variances = self._log_transform.back(means, variances, self.columns)
            error = float(np.where(self.topped_up[self.columns], _TOP_UP_WEIGHT, 1) @ (means - self.truth) ** 2)
            if best is None or error < least:
                best, least, waited = Trial(candidate, setting, fits, means, variances), error, 0
            elif (waited := waited + 1) == _PATIENCE:
                break
        assert best is not None
        return best

"""Hiding observed cells, and asking each candidate for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.candidates import Candidate, Iterated, Job, Setting
from screeline.core.completion.effort import Effort
from screeline.core.completion.factors import row_blocks
from screeline.core.completion.masks import hide
from screeline.core.completion.model import Predictor
from screeline.core.completion.warp import Warp
from screeline.core.parallel import share
from screeline.core.seeds import generator

_PATIENCE = 2  # settings that are no better than the best, before a search ends


@dataclass(frozen=True)
class Trial:
    """A candidate at its best setting. Its predictions run over the held-out cells of all folds."""

    candidate: Candidate
    setting: Setting
    fits: Sequence[Predictor]  # one for each fold
    means: Floats
    variances: Floats


class Folds:
    """Disjoint sets of held-out cells of a standardised table."""

    def __init__(self, table: Floats, warp: Warp | None, effort: Effort, seed: int, groups: Indices | None) -> None:
        self._warp, self._effort, self._seed = warp, effort, seed
        self._hidden: list[Mask] = []
        left = ~np.isnan(table)
        for fold in range(effort.folds):
            hidden = hide(left, effort.fraction / (1 - fold * effort.fraction), generator(seed, "folds", fold), groups)
            if hidden.any():
                self._hidden.append(hidden)
                left &= ~hidden
        self.columns = np.concatenate([np.zeros(0, np.int64), *(np.nonzero(hidden)[1] for hidden in self._hidden)])
        self.truth = np.concatenate([np.zeros(0), *(table[hidden] for hidden in self._hidden)])
        plain = [np.where(hidden, np.nan, table) for hidden in self._hidden]
        self._tables = {False: plain, True: [warp.forward(fold) for fold in plain] if warp else []}

    def run(self, candidate: Candidate, base: Trial | None) -> Trial:
        """Walk the candidate's path on every fold together, until it has stopped improving."""
        if not self._hidden:
            return Trial(candidate, candidate.settings[len(candidate.settings) // 4], [], self.truth, self.truth)
        tables, paths = self._tables[candidate.warped], []
        for fold, table in enumerate(tables):
            rng = generator(self._seed, f"trial {candidate.name}", fold)
            job = Job(table, rng, self._effort.trial_members, base.fits[fold] if base else None)
            paths.append(candidate.fit(job, candidate.settings))
        best, least, waited = None, np.inf, 0
        for setting, *fits in zip(candidate.settings, *paths, strict=False):
            means, variances = np.concatenate(list(map(_recall, fits, tables, self._hidden)), axis=1)
            if self._warp and candidate.warped:
                means, variances = self._warp.back(means, variances, self.columns)
            error = float(np.sum((means - self.truth) ** 2))
            if best is None or error < least:
                best, least, waited = Trial(candidate, setting, fits, means, variances), error, 0
            elif (waited := waited + 1) == _PATIENCE:
                break
        assert best is not None
        return best


def _recall(fit: Predictor, table: Floats, hidden: Mask) -> Floats:
    """The means and variances that a fit gives to the hidden cells."""
    if isinstance(fit, Iterated):
        return np.stack([fit.filled[hidden], np.zeros(np.count_nonzero(hidden))])

    def recall_block(rows: slice) -> Floats:
        wanted = hidden[rows].any(axis=1)
        block = table[rows][wanted]
        return np.stack(fit.predict(block))[:, hidden[rows][wanted][np.isnan(block)]]

    return np.concatenate(share(recall_block, row_blocks(table)), axis=1)

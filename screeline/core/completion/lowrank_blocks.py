"""The low-rank iteration for tables that are large both ways: BLAS on blocks of rows."""

from functools import partial

import numpy as np
import scipy.linalg

from screeline.core.arrays import Floats, Mask
from screeline.core.completion.lowrank_rules import HARD, REGULARIZED, SOFT, Fills, Rule, advance, shrink
from screeline.core.parallel import blocks, share
from screeline.core.seeds import generator

_BLOCK_CELLS = 1 << 18
_SPARE = 8  # directions followed beyond those that the model uses


def leading_axes(x: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues of xᵀx, and their eigenvectors (p × count), from the smaller Gram matrix."""
    wide = x.shape[1] > len(x)
    tall = x.T if wide else x
    side = tall.shape[1]
    gram = np.zeros((side, side))
    for batch in blocks(len(tall), 8 * (height := max(1024, _BLOCK_CELLS // side))):
        rows = tall[batch]
        gram += sum(share(lambda part: part.T @ part, [rows[block] for block in blocks(len(rows), height)]))
    values, vectors = scipy.linalg.eigh(gram, subset_by_index=(side - count, side - 1), check_finite=False)
    values, vectors = values[::-1].clip(0), vectors[:, ::-1]
    return values, np.linalg.qr(tall @ vectors)[0] if wide else vectors


class BlockIteration:
    """A table with its starting fills. Each fit starts from them afresh."""

    def __init__(self, start: Floats, gaps: Mask) -> None:
        self._start = start
        self._rows = blocks(len(start), max(8, _BLOCK_CELLS // start.shape[1]))
        self._gaps = [np.flatnonzero(gaps[rows]) for rows in self._rows]
        self._first = np.cumsum([0, *map(len, self._gaps)])
        self._fills = start[gaps]

    def run(self, rule: Rule, rss: float) -> Fills:
        """Iterate, from an observed sum of squares of `rss`.

        `hard` solves for its axes at every iteration. The others take one step of subspace iteration instead, so that
        axes and fills reach the same fixed point together.
        """
        x, side = self._start.copy(), min(self._start.shape)
        fills, previous, fitted = self._fills.copy(), self._fills.copy(), np.empty_like(self._fills)
        width = min(side, rule.rank + _SPARE, 4 * _SPARE if rule.method == SOFT else side)
        axes = leading_axes(x, width)[1]
        jobs, streak, converged, iteration = range(len(self._rows)), 0, False, 0
        while not converged and iteration < rule.max_iter:
            iteration += 1
            parts = share(partial(self._project, x, fills, axes, rule), jobs)
            scores = np.concatenate([part[0] for part in parts])
            pulled, sums, total = (sum(part[item] for part in parts) for item in (1, 2, 3))
            center = sums / rule.n if rule.method == REGULARIZED else np.zeros(rule.p)
            if rule.method == HARD:
                axes = leading_axes(x, rule.rank)[1]
                scores = x @ axes
            scores -= center @ axes
            values, turn = np.linalg.eigh(scores.T @ scores)
            values, turn, shrinkage = values[::-1].copy(), turn[:, ::-1], np.empty(len(values))
            kept, residual = shrink(rule, values, len(values), total - rule.n * (center @ center), shrinkage)
            model = (scores @ (turn[:, :kept] * shrinkage[:kept]), (axes @ turn[:, :kept]).T, center)
            share(partial(self._predict, *model, fitted), jobs)
            converged, rss, streak = advance(rule, fitted, previous, fills, residual, rss, streak)
            if rule.method != HARD:
                converged &= kept < len(values) or kept == rule.rank
                pulled = (pulled - rule.n * np.outer(center, center @ axes)) @ turn
                axes = _resized(pulled, min(side, rule.rank + _SPARE, kept + kept // 4 + _SPARE), iteration)
        return Fills(previous, iteration, converged, rss)

    def _project(
        self, x: Floats, fills: Floats, axes: Floats, rule: Rule, job: int
    ) -> tuple[Floats, Floats, Floats, float]:
        """Write a block's fills. Returns its scores, its share of xᵀx · axes, its column sums and its squares."""
        block = x[self._rows[job]]
        block.ravel()[self._gaps[job]] = fills[self._first[job] : self._first[job + 1]]
        scores = block @ axes
        return scores, block.T @ scores, np.ones(len(block)) @ block, float(np.vdot(block, block))

    def _predict(self, scores: Floats, loadings: Floats, center: Floats, fitted: Floats, job: int) -> None:
        block = scores[self._rows[job]] @ loadings
        block += center
        fitted[self._first[job] : self._first[job + 1]] = block.take(self._gaps[job])


def _resized(directions: Floats, width: int, iteration: int) -> Floats:
    """An orthonormal basis of the first `width` directions, with random ones added if there are too few."""
    fresh = generator(0, "subspace", iteration).normal(size=(len(directions), max(0, width - directions.shape[1])))
    return np.linalg.qr(np.hstack([directions[:, :width], fresh]))[0]

"""The low-rank iteration for tables that are large both ways: BLAS on blocks of rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from screeline.core.arrays import Floats, Mask
from screeline.core.completion.lowrank.rules import HARD, REGULARIZED, SOFT, Fills, Rule, advance, shrink
from screeline.core.pca.components import leading_eigenpairs
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import blocks, map_threads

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
        gram += sum(map_threads(lambda part: part.T @ part, [rows[block] for block in blocks(len(rows), height)]))
    values, vectors = leading_eigenpairs(gram, count)
    return values.clip(0), np.linalg.qr(tall @ vectors)[0] if wide else vectors


def leading_axes_by_svd(x: Floats, count: int) -> tuple[Floats, Floats]:
    """As `leading_axes`: slower, but it does not square the condition number."""
    _, singular, axes = np.linalg.svd(x, full_matrices=False)
    return singular[:count] ** 2, axes[:count].T


class BlockIteration:
    """A table with its starting fills. Each fit starts from them afresh."""

    def __init__(
        self, start: Floats, gaps: Mask, find_axes: Callable[[Floats, int], tuple[Floats, Floats]], *, keep_steps: bool
    ) -> None:
        self._start, self._find_axes, self._keep_steps = start, find_axes, keep_steps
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
        # soft seldom keeps as many components as it may, so it starts with a few and widens.
        axes = self._find_axes(x, min(side, rule.rank + _SPARE, 4 * _SPARE if rule.method == SOFT else side))[1]
        jobs, streak, converged, iteration = range(len(self._rows)), 0, False, 0
        steps = []
        while not converged and iteration < rule.max_iter:
            iteration += 1
            sums, squares = zip(*map_threads(partial(self._write, x, fills), jobs), strict=True)
            center = np.sum(sums, axis=0) / rule.n if rule.method == REGULARIZED else np.zeros(rule.p)
            if rule.method == HARD and iteration > 1:
                axes = self._find_axes(x, rule.rank)[1]
            left, singular, axes = self._decompose(x, center, axes)
            shrinkage = np.empty(len(singular))
            total = float(sum(squares) - rule.n * (center @ center))
            kept, residual = shrink(rule, singular**2, len(singular), total, shrinkage)
            if self._keep_steps:
                steps.append(np.pad(axes[:, :kept].T, ((0, rule.rank - kept), (0, 0))))
            scores = left[:, :kept] * (singular[:kept] * shrinkage[:kept])
            map_threads(partial(self._predict, scores, axes[:, :kept].T, center, fitted), jobs)
            converged, rss, streak = advance(rule, fitted, previous, fills, residual, rss, streak)
            converged &= kept < len(singular) or kept == rule.rank
            axes = _resized(axes, min(side, rule.rank + _SPARE, kept + kept // 4 + _SPARE), iteration)
        return Fills(previous, iteration, converged, rss, np.array(steps) if steps else None)

    def _write(self, x: Floats, fills: Floats, job: int) -> tuple[Floats, float]:
        """Write a block's fills. Returns its column sums and its sum of squares."""
        block = x[self._rows[job]]
        block.ravel()[self._gaps[job]] = fills[self._first[job] : self._first[job + 1]]
        return np.ones(len(block)) @ block, float(np.vdot(block, block))

    def _decompose(self, x: Floats, center: Floats, axes: Floats) -> tuple[Floats, Floats, Floats]:
        """The SVD of x − center within the span of its scores on `axes`: U, the singular values, and V."""
        basis = np.linalg.qr(np.concatenate(map_threads(lambda rows: x[rows] @ axes, self._rows)) - center @ axes)[0]
        reduced = sum(map_threads(lambda rows: basis[rows].T @ x[rows], self._rows)) - np.outer(
            basis.sum(axis=0), center
        )
        right, singular, turn = np.linalg.svd(reduced.T, full_matrices=False)
        return basis @ turn.T, singular, right

    def _predict(self, scores: Floats, loadings: Floats, center: Floats, fitted: Floats, job: int) -> None:
        block = scores[self._rows[job]] @ loadings
        block += center
        fitted[self._first[job] : self._first[job + 1]] = block.take(self._gaps[job])


def _resized(axes: Floats, width: int, iteration: int) -> Floats:
    """The first `width` axes, with random directions added if there are too few."""
    if width <= axes.shape[1]:
        return axes[:, :width]
    return np.hstack([axes, generator(0, "subspace", iteration).normal(size=(len(axes), width - axes.shape[1]))])

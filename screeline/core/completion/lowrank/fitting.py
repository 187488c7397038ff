"""Completion by a low-rank model, refitted until the fills settle.

`hard` is Algorithm 12.1 of An Introduction to Statistical Learning, `soft` is soft-impute (Mazumder, Hastie and
Tibshirani 2010), and `regularized` is regularised iterative PCA (Josse and Husson 2012).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screeline.core.arrays import Floats
from screeline.core.completion.lowrank.blocks import BlockIteration, leading_axes, leading_axes_by_svd
from screeline.core.completion.lowrank.gram import GramIteration, suits_gram
from screeline.core.completion.lowrank.rules import HARD, REGULARIZED, SOFT, Fills, Rule, shrink
from screeline.core.runtime.threads import one_blas_thread

LOW_RANK_METHODS = {"hard": HARD, "soft": SOFT, "regularized": REGULARIZED}
_MAX_ITER = {HARD: 100, SOFT: 1000, REGULARIZED: 1000}
_TOL = {HARD: 1e-7, SOFT: 1e-12, REGULARIZED: 1e-12}


@dataclass(frozen=True)
class LowRankFit:
    """A filled table and its model: gaps are the fixed point of x ↦ center + (x − center) V diag(shrinkage) Vᵀ."""

    filled: Floats
    iterations: int
    converged: bool
    mss: float  # mean squared residual over the observed cells
    center: Floats  # p; zero unless the method is regularized
    loadings: Floats  # V: p × M, orthonormal. Components that are shrunk to nothing are left out, but never the first.
    variances: Floats  # M: mean square of the filled table about the centre, along each loading
    shrinkage: Floats  # M
    penalty: float | None  # as given, or the default that was used
    steps: Floats | None  # iterations × M × p: the axes of each iteration, if they were kept


@one_blas_thread()
def fit_low_rank(
    x: Floats,
    method: str,
    rank: int | None,
    penalty: float | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    *,
    keep_steps: bool = False,
) -> LowRankFit:
    """Fill the NaN cells of x (n × p). Every column needs an observed cell. Nothing is checked or scaled.

    `penalty` is softImpute's lambda for soft, and missMDA's coeff.ridge for regularized. A rank of None is no cap.
    """
    problem = LowRankProblem(x, method, keep_steps=keep_steps)
    penalty = problem.default_penalty if penalty is None else penalty
    rule = problem.rule(rank, penalty, max_iter, tol)
    return problem.model(rule, problem.solve(rule), penalty)


class LowRankProblem:
    """A table with gaps, made ready for one method, to be fitted at any number of ranks and penalties."""

    def __init__(self, x: Floats, method: str, *, keep_steps: bool = False) -> None:
        self._x, self._method = x, LOW_RANK_METHODS[method]
        self.gaps = np.isnan(x)
        # Dividing by a power of two is exact, and keeps squares clear of overflow and underflow.
        start = np.where(self.gaps, 0.0, x)
        self._unit = float(np.ldexp(1.0, np.frexp(max(start.max(), -start.min()))[1] - 1))
        start /= self._unit
        counts = len(x) - np.count_nonzero(self.gaps, axis=0)
        means = np.ones(len(x)) @ start / counts
        self._observed = int(counts.sum())
        self._origin = means if self._method == REGULARIZED else np.zeros_like(means)
        if self._method == REGULARIZED:
            np.subtract(start, means, out=start, where=~self.gaps)
        self._squares = float(np.vdot(start, start))
        offsets = float(counts @ (means - self._origin) ** 2)
        self._spread = max(self._squares - offsets, 1e-16 * self._squares)
        if self._method == HARD:
            np.copyto(start, means, where=self.gaps)
        self._start = start
        # Squaring cells that lie far from zero, with no centring, would round away how they vary.
        squarable = self._spread >= 1e-8 * self._squares
        self._leading_axes = leading_axes if squarable else leading_axes_by_svd
        self._iteration = (
            GramIteration(start, self.gaps, centered=self._method == REGULARIZED)
            if squarable and not keep_steps and suits_gram(min(x.shape), 1 - self._observed / x.size)
            else BlockIteration(start, self.gaps, self._leading_axes, keep_steps=keep_steps)
        )

    @cached_property
    def default_penalty(self) -> float | None:
        """For soft, half the median singular value of the starting table, which follows the level of the noise."""
        if self._method != SOFT:
            return 1.0 if self._method == REGULARIZED else None
        return 0.5 * self._unit * float(np.sqrt(np.median(self._leading_axes(self._start, min(self._x.shape))[0])))

    def rule(self, rank: int | None, penalty: float | None, max_iter: int | None, tol: float | None) -> Rule:
        """The settings of one fit, in the units that the iteration works in."""
        (n, p), method = self._x.shape, self._method
        yardstick = self._squares if method == HARD else self._spread * (n * p / self._observed - 1)
        return Rule(
            method=method,
            rank=int(min(rank or n, n, p)),
            n=n,
            p=p,
            max_iter=int(min(max_iter or _MAX_ITER[method], 2**62)),
            penalty=float(penalty or 0) / (self._unit if method == SOFT else 1),
            tolerance=float(_TOL[method] if tol is None else tol) * yardstick,
        )

    def solve(self, rule: Rule) -> Fills:
        """Iterate. The values are those of `x[gaps]`, in the units of x."""
        fills = self._iteration.run(rule, self._squares)
        return fills._replace(values=(fills.values + self._origins) * self._unit)

    def model(self, rule: Rule, fills: Fills, penalty: float | None) -> LowRankFit:
        """The filled table, with the model that it gives."""
        filled = self._x.copy()
        filled[self.gaps] = fills.values
        centered = filled / self._unit
        center = centered.mean(axis=0) if rule.method == REGULARIZED else np.zeros(rule.p)
        centered -= center
        values, axes = self._leading_axes(centered, min(rule.rank + 1, rule.n, rule.p))
        shrinkage = np.zeros(len(values))
        kept = max(1, shrink(rule, values, len(values), float(np.vdot(centered, centered)), shrinkage)[0])
        with np.errstate(over="ignore"):
            variances = values[:kept] / rule.n * self._unit * self._unit
        return LowRankFit(
            filled=filled,
            iterations=fills.iterations,
            converged=fills.converged,
            mss=fills.rss / self._observed * self._unit * self._unit,
            center=center * self._unit,
            loadings=np.ascontiguousarray(axes[:, :kept]),
            variances=variances,
            shrinkage=shrinkage[:kept],
            penalty=penalty,
            steps=fills.steps,
        )

    @cached_property
    def _origins(self) -> Floats:
        return np.broadcast_to(self._origin, self.gaps.shape)[self.gaps]

"""Filling the gaps of an array."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, Indices, Mask, as_count, as_matrix, check_choice
from screeline.core.completion.bounds import natural_bounds
from screeline.core.completion.ensemble.candidates import Request
from screeline.core.completion.ensemble.learn import learn
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS, LowRankFit, fit_low_rank
from screeline.core.scaling import moments
from screeline.errors import InputError, SpecError

METHODS = ("mean", *LOW_RANK_METHODS, "mixture", "auto")


@dataclass(frozen=True)
class Completion:
    """A table with its gaps filled."""

    filled: Floats
    method: str
    weights: Mapping[str, float]  # the share of each candidate in the fills
    _errors: Callable[[], Floats] = field(repr=False)
    _gaps: Mask = field(repr=False)
    iterations: int | None = 0  # None for a blend, whose many fits take fixed numbers of steps
    converged: bool | None = True
    rank: int | None = None
    penalty: float | None = None
    mss: float | None = None  # mean squared residual over the observed cells, for a low-rank method

    @cached_property
    def std_error(self) -> Floats:
        """The standard error of every cell, calibrated on held-out cells; 0 where a cell was observed."""
        errors = np.zeros_like(self.filled)
        if self._gaps.any():
            errors[self._gaps] = self._errors()
        return errors


def complete(
    x: ArrayLike,
    method: str = "auto",
    rank: int | None = None,
    penalty: float | None = None,
    seed: int = 0,
    max_iter: int | None = None,
    tol: float | None = None,
) -> Completion:
    """Fill the NaN cells of x (n × p). Observed cells never change.

    `mixture` and `auto` do not depend on the columns' units, and keep fills to possible values. `hard`, `soft` and
    `regularized` are the published algorithms on x as it is, with no bounds; `max_iter` and `tol` are theirs. A rank,
    or soft's penalty, that is left out is chosen on held-out cells. Given a rank, `auto` fits only at that rank.
    """
    matrix = as_matrix(x, gaps=True)
    request = checked(Request(method, rank, penalty, max_iter, tol), matrix.shape)
    if len(empty := np.flatnonzero(np.isnan(matrix).all(axis=0))):
        raise InputError(f"Column {empty[0]} of x has no observed value, so nothing can fill it. Leave it out.")
    return fill(matrix, request, as_count("seed", seed, least=0), None)


def fill(x: Floats, request: Request, seed: int, groups: Indices | None = None) -> Completion:
    """As `complete`, unchecked. Columns with one number in `groups` are held out together."""
    gaps, method = np.isnan(x), request.method
    settled = request.penalty is not None if method == "soft" else request.rank is not None
    if method == "mean" or (method in LOW_RANK_METHODS and settled) or not gaps.any():
        # Nothing is left to choose, so cells are held out only if someone asks for the standard errors.
        if method in LOW_RANK_METHODS and settled:
            rank = request.rank or min(x.shape) - 1
            fit = fit_low_rank(x, method, rank, request.penalty, request.max_iter, request.tol)
            return _of_low_rank(fit, request, partial(_errors, fit.filled, gaps, request, seed), gaps)
        filled = np.where(gaps, moments(x)[0], x)
        weights = {method: 1.0} if gaps.any() else {}
        return Completion(filled, method, weights, partial(_errors, filled, gaps, request, seed), gaps)

    learned = learn(x, request, seed, groups)
    values, errors = learned.model.predict(x)
    if learned.low_rank:
        return _of_low_rank(learned.low_rank, request, errors.view, gaps)
    filled, columns = x.copy(), np.nonzero(gaps)[1]
    filled[gaps] = natural_bounds(x).clip(values, columns)
    weights = {name: result.weight for name, result in learned.results.items() if result.weight}
    rank_used = request.rank if method == "auto" else None
    return Completion(filled, method, weights, errors.view, gaps, iterations=None, converged=None, rank=rank_used)


def checked(request: Request, shape: tuple[int, ...]) -> Request:
    """Refuse what is malformed, or more than a table of this shape can support."""
    check_choice("method", request.method, METHODS)
    rank = None if request.rank is None else as_count("rank", request.rank)
    most = min(shape) - 1
    if (rank or int(request.method in LOW_RANK_METHODS)) > most:
        remedy = f"Ask for a rank of at most {most}." if most else "Leave the rank out, and use the method auto."
        raise SpecError(
            f"Rank {rank or 1} is too high for {shape[0]:,} rows and {shape[1]:,} columns: "
            f"a fit of that rank reproduces any fills, and so says nothing about them. {remedy}"
        )
    for name, value in (("penalty", request.penalty), ("tol", request.tol)):
        if value is not None and (isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value < math.inf):
            raise SpecError(f"{name} must be a finite number of at least 0, not {value!r}.")
    max_iter = None if request.max_iter is None else as_count("max_iter", request.max_iter)
    return Request(request.method, rank, request.penalty, max_iter, request.tol)


def _of_low_rank(fit: LowRankFit, request: Request, errors: Callable[[], Floats], gaps: Mask) -> Completion:
    method, rank = request.method, request.rank or len(fit.shrinkage)
    return Completion(
        fit.filled, method, {method: 1.0}, errors, gaps, fit.iterations, fit.converged, rank, fit.penalty, fit.mss
    )


def _errors(filled: Floats, gaps: Mask, request: Request, seed: int) -> Floats:
    x = np.where(gaps, np.nan, filled)
    return learn(x, request, seed).model.predict(x)[1]

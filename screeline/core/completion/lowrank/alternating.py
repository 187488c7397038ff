"""The fixed point of `regularized` by alternating ridge regressions, which take few steps however many the gaps are.

Write the fit as centre + A Bᵀ, where A and B each carry the root of the shrunk singular values. At the fixed point a
singular value d has lost noise / d, and with those losses as penalties each row of A is the ridge regression of its
row's observed cells on B, and each row of B that of its column's on A. Hastie, Mazumder, Lee and Zadeh (2015) do the
same for soft-impute.
"""

from functools import cache

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.cholesky import factorise, solve_back
from screeline.core.completion.lowrank.blocks import leading_axes
from screeline.core.completion.lowrank.rules import Fills
from screeline.core.runtime.jit import kernel

_RANKS_IN_A_START = 8
_MOST_SWEEPS = 40
_TOL = 2e-4  # of a sweep's mean squared step, as a share of the mean squared residual
_PLAIN_SWEEPS = 3  # after which a fit is one of the slow ones, and each step is lengthened
_OVERSHOOT = 0.8
_SHORTEST_SIDE = 64  # below it, an eigenproblem at each step costs less than the regressions
_SHORTEST_SPARSE_SIDE = 40  # with most cells missing, the plain iteration takes hundreds of steps
_SIDE_PER_COMPONENT = 4  # with fewer lines, the method's cap on the noise may bind, which is not done here
_LEAST_NOISE = 1e-12  # as a share of the sum of squares, so that an exact fit still has a penalty


def suits_alternating(x: Floats, rank: int) -> bool:
    """Whether it is the faster way to the fixed point, at this rank."""
    shortest = _SHORTEST_SPARSE_SIDE if np.isnan(x).mean() > 0.5 else _SHORTEST_SIDE
    return bool(min(x.shape) >= max(shortest, _SIDE_PER_COMPONENT * rank))


class _Lines:
    """The rows of a table, with a list for each of its gaps or of its observed cells, whichever are fewer."""

    def __init__(self, zeroed: Floats, gaps: Mask) -> None:
        self._zeroed, self._by_gaps = zeroed, bool(gaps.mean() < 0.5)
        lines, self._cells = map(np.ascontiguousarray, np.nonzero(gaps if self._by_gaps else ~gaps))
        self._starts = np.searchsorted(lines, np.arange(len(gaps) + 1))
        self._values = zeroed[lines, self._cells]

    def regress(self, basis: Floats, penalties: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        """Each row's ridge coefficients for its observed cells less `offsets`, and their products with the basis."""
        size, padded = len(penalties), np.column_stack([basis, offsets])
        shared = padded.T @ padded * self._by_gaps + np.diag(np.append(penalties, 0))
        products = self._zeroed @ basis if self._by_gaps else np.zeros((len(self._zeroed), size))
        solved, gathered = np.empty_like(products), np.empty((size + 1, np.diff(self._starts).max()))
        sign = -1.0 if self._by_gaps else 1.0
        listed = self._starts, self._cells, self._values
        _regress_lines(*listed, padded, shared, sign, products, solved, gathered, np.empty_like(shared))
        return solved, products


class AlternatingProblem:
    """A scaled table with gaps, made ready to be fitted at any rank that suits it."""

    def __init__(self, x: Floats) -> None:
        gaps = np.isnan(x)
        self._origin = np.nanmean(x, axis=0)
        zeroed = np.where(gaps, 0, x - self._origin)
        self._unit = float(np.abs(zeroed).max()) or 1.0
        zeroed /= self._unit
        self._shape, self._squares, self._density = x.shape, float(np.vdot(zeroed, zeroed)), 1 - float(gaps.mean())
        self._rows, self._columns = _Lines(zeroed, gaps), _Lines(zeroed.T, gaps.T)
        self._starts = cache(lambda count: leading_axes(zeroed, count))

    def solve(self, rank: int, rows: Indices, columns: Indices) -> Fills:
        """The fills of some cells."""
        n, p = self._shape
        per_rest = n * p / min(p, n - 1) / (n - 1 - rank) / (p - rank)
        least_noise = _LEAST_NOISE * (self._squares or 1)
        # Ranks share their starts in eights, so that a fit does not depend on which others were asked for.
        values, axes = self._starts(-(-rank // _RANKS_IN_A_START) * _RANKS_IN_A_START)
        singular = np.sqrt(values[:rank]) / self._density
        loadings, center = axes[:, :rank] * np.sqrt(singular), np.zeros(p)
        rest, last = self._squares - values[:rank].sum(), (np.zeros((n, 1)), np.zeros((p, 1)))
        scores, sweep, converged = np.zeros((n, rank)), 0, False
        while not converged and sweep < _MOST_SWEEPS:
            sweep += 1
            overshoot = _OVERSHOOT * (sweep > _PLAIN_SWEEPS)
            noise = max(per_rest * rest, least_noise)
            losses = 2 * noise / (singular + np.sqrt(singular**2 + 4 * noise))
            scores += (1 + overshoot) * (self._rows.regress(loadings, losses, center)[0] - scores)
            left = np.column_stack([scores - scores.mean(axis=0), np.ones(n)])
            right, products = self._columns.regress(left, np.append(losses, 0), np.zeros(n))
            rss = self._squares - np.vdot(right, products) - (right[:, :rank] ** 2).sum(axis=0) @ losses
            rest, center = rss - losses @ losses, right[:, rank]
            loadings += (1 + overshoot) * (right[:, :rank] - loadings)
            scores, singular, loadings = _balanced(left[:, :rank], loadings)
            converged = _squared_distance((left, right), last) <= _TOL * max(rss, least_noise) / self._density
            last = left, right
        fills = np.einsum("ij,ij->i", left[rows], right[columns]) * self._unit + self._origin[columns]
        return Fills(fills, sweep, converged, float(rss) * self._unit * self._unit)


def _balanced(scores: Floats, loadings: Floats) -> tuple[Floats, Floats, Floats]:
    """The SVD of scores × loadingsᵀ, with the roots of the singular values on each side: U √d, d and V √d."""
    basis, triangle = np.linalg.qr(loadings)
    left, singular, turn = np.linalg.svd(scores @ triangle.T, full_matrices=False)
    return left * np.sqrt(singular), singular, basis @ turn.T * np.sqrt(singular)


def _squared_distance(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> float:
    """Between two matrices that are each given as left × rightᵀ."""
    left, right = np.hstack([one[0], -other[0]]), np.hstack([one[1], other[1]])
    return float(np.vdot(left.T @ left, right.T @ right))


@kernel
def _regress_lines(
    starts: Indices,  # lines + 1: line i lists the cells from starts[i] to starts[i + 1]
    cells: Indices,  # the row of the basis that each stands for
    values: Floats,  # and its value; 0 for a gap
    basis: Floats,  # m × (r + 1): the predictors, then the offsets
    shared: Floats,  # (r + 1) × (r + 1): what every line's Gram matrix starts from
    sign: float,  # with which the listed cells are added to it
    products: Floats,  # lines × r, of the predictors. In: with the unlisted cells. Out: with all cells less offsets
    solved: Floats,  # out: lines × r coefficients
    gathered: Floats,  # workspace: (r + 1) × the most cells of a line
    gram: Floats,  # workspace: (r + 1) × (r + 1)
) -> None:
    size = solved.shape[1]
    for line in range(len(solved)):
        count = starts[line + 1] - starts[line]
        for cell in range(count):
            row = cells[starts[line] + cell]
            for a in range(size + 1):
                gathered[a, cell] = basis[row, a]
            gathered[size, cell] -= values[starts[line] + cell]
        for a in range(size + 1):
            for b in range(min(a + 1, size)):
                total = 0.0
                for cell in range(count):
                    total += gathered[a, cell] * gathered[b, cell]
                gram[a, b] = shared[a, b] + sign * total
        for a in range(size):
            products[line, a] -= gram[size, a]
            solved[line, a] = products[line, a]
        factorise(gram, solved[line], size)
        solve_back(gram, solved[line], size)

"""How far each row lies within the leading components and from them, and how far is too far.

Far rows pull means, spreads and components towards themselves, and so hide each other. All three are therefore fitted
again on the rows that are not far. The two distances are those of Hubert, Rousseeuw and Vanden Branden (2005).
"""

from dataclasses import dataclass, replace

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.pca.bulk import bulk_of
from screeline.core.pca.components import Pca, pca
from screeline.core.pca.decomposition import Source
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import blocks, map_threads, one_blas_thread


@dataclass(frozen=True)
class _Tuning:
    z: float = 3.48  # each limit flags about 1 row in 4,000 of a Gaussian table
    lone_square: float = 13.4  # the same for the square of one Gaussian
    fitted_cells: int = 200_000  # enough to settle two limits
    least_fitted_rows: int = 500
    fits: int = 3  # a far group can hide a nearer one
    least_core: float = 0.75  # of the rows; more far groups than that leaves are clusters
    spare_components: int = 3  # a far group need not make a component that is retained
    rows_a_direction: int = 10  # with fewer, some direction sets a few rows apart by chance
    turns: int = 8
    least_group: float = 0.03  # of the rows; fewer far cells than this in a column hide nothing
    least_spread: float = 0.25  # in columns' spreads: rows that agree more closely do not make the others far
    least_noise: float = 1e-4  # of a column's variance, where the components leave it none
    swamped_step: float = 1e6  # spreads from such a column's usual value to its vast one
    flag_variance: float = 0.25  # that of an even yes or no: a rare answer is no further away than a common one
    flag_limit: float = 2.0  # another category is √2 away


_TUNING = _Tuning()
_BLOCK_CELLS = 1 << 17
_FARTHEST = 1e150  # spreads; the squares of more would overflow


@dataclass(frozen=True)
class Distances:
    """Each row's distances."""

    score: Floats  # from the centre within the subspace, in standard deviations
    orthogonal: Floats  # from the subspace


@dataclass(frozen=True)
class Region:
    """Where ordinary rows lie: near the centre of a subspace of r components."""

    center: Floats  # q
    weights: Floats  # q: one over each column's spread; 0 for a column that does not count
    loadings: Floats  # q × r, of the weighted columns
    variance: Floats  # r
    noise: Floats | None  # q: the variance that the components leave. Release 0.1.0 did not store it.
    score_limit: float
    orthogonal_limit: float

    def offsets(self, x: Floats) -> Floats:
        """Each cell's distance from the centre, in its column's spreads."""
        offsets = x - self.center
        with np.errstate(over="ignore"):
            offsets *= self.weights
        return offsets.clip(-_FARTHEST, _FARTHEST, out=offsets)

    def distances(self, x: Floats, observed: Floats | None = None) -> Distances:
        """`observed` is x with NaN where it was filled. A fill never makes its row an outlier."""
        score, orthogonal = np.empty((2, len(x)))

        def measure(rows: slice) -> None:
            offsets = self.offsets(x[rows])
            found = self._measured(offsets)
            score[rows], orthogonal[rows] = found.score, found.orthogonal
            if observed is None or self.noise is None:
                return
            beyond = np.flatnonzero(self.excludes(found))
            again = beyond[np.isnan(observed[rows][beyond]).any(axis=1)]
            known = ~np.isnan(observed[rows][again])
            expected = self.likely_scores(offsets[again], known) @ self.loadings.T
            found = self._measured(np.where(known, offsets[again], expected))
            score[rows][again], orthogonal[rows][again] = found.score, found.orthogonal

        map_threads(measure, blocks(len(x), max(1, _BLOCK_CELLS // x.shape[1])))
        return Distances(score, orthogonal)

    def excludes(self, distances: Distances) -> Mask:
        """Which rows are outliers."""
        return (distances.score > self.score_limit) | (distances.orthogonal > self.orthogonal_limit)

    def likely_scores(self, offsets: Floats, known: Mask) -> Floats:
        """The scores to expect of rows from their known cells alone, as in factor analysis."""
        assert self.noise is not None
        scores = np.empty((len(offsets), len(self.variance)))
        for rows in blocks(len(offsets), max(1, 8 * _BLOCK_CELLS // max(self.loadings.size, 1))):
            trusted = self.loadings.T * (known[rows] / self.noise)[:, None, :]
            precision = trusted @ self.loadings + np.diag(1 / self.variance)
            scores[rows] = np.linalg.solve(precision, trusted @ offsets[rows, :, None])[:, :, 0]
        return scores

    def _measured(self, offsets: Floats) -> Distances:
        squares = (offsets @ self.loadings) ** 2
        rest = np.einsum("ij,ij->i", offsets, offsets) - np.einsum("ij->i", squares)
        return Distances(np.sqrt(squares @ (1 / self.variance)), np.sqrt(np.maximum(rest, 0)))


@one_blas_thread()
def ordinary_region(source: Source, observed: Floats, components: int, seed: int, vast: Mask | bool = False) -> Region:
    """Fit up to so many components, and their limits, on the rows that are not far. `observed` has NaN for a gap.

    `vast` marks the columns with a value so large that scaling may have rounded all the others to one.
    """
    n, q = observed.shape
    rng = generator(seed, "outliers")
    rows = sample(rng, n, max(_TUNING.least_fitted_rows, _TUNING.fitted_cells // q))
    cells = observed[rows]
    bulk = bulk_of(cells)
    flags, swamped = bulk.two_valued & np.logical_not(vast), bulk.two_valued & vast
    only_flags = bool(flags.all())
    counted = (bulk.spread > 0) & (only_flags | ~flags)
    weights = np.divide(np.where(swamped, _TUNING.swamped_step, 1), bulk.spread, out=np.zeros(q), where=counted)
    plain = Region(bulk.center, weights, np.empty((q, 0)), np.empty(0), np.ones(q), 0, _TUNING.flag_limit)
    if not counted.any():
        return plain
    x = source.draw(rng, rows)
    # The model behind the fills has learned from the far rows too.
    gaps, far = np.isnan(cells), counted & ~bulk.holds(x)
    offsets = plain.offsets(np.where(gaps & far, bulk.center, x))
    far &= ~gaps
    in_far_group = np.asarray(far[:, far.sum(axis=0) > max(_TUNING.least_group * len(x), 1)].any(axis=1))
    region = _fitted(plain, _core(offsets, in_far_group, components), components)
    if only_flags:
        variance = np.maximum(region.variance, _TUNING.flag_variance)
        return replace(region, variance=variance, orthogonal_limit=max(region.orthogonal_limit, _TUNING.flag_limit))
    return region


def _core(offsets: Floats, in_far_group: Mask, components: int) -> Floats:
    """The rows that are not far: from the median, in a column, along a leading component or from the subspace."""
    least = max(_TUNING.least_core * len(offsets), 3)

    def without(rows: Indices, far: Mask) -> Indices:
        kept = rows[~far]
        return kept if len(kept) >= least and (offsets[kept] != offsets[kept[0]]).any() else rows

    def far_in(views: Floats) -> Mask:
        return np.asarray(~bulk_of(views, _TUNING.least_spread).holds(views).all(axis=1))

    core = without(np.arange(len(offsets)), far_in(np.linalg.norm(offsets, axis=1, keepdims=True)))
    core = without(core, in_far_group[core])
    for _ in range(_TUNING.fits):
        fit = pca(rows := offsets[core], components + _TUNING.spare_components)
        residuals = rows - fit.center - fit.scores[:, :components] @ fit.loadings[:, :components].T
        views = np.column_stack([fit.scores, _most_skewed(fit), np.linalg.norm(residuals, axis=1)])
        core = without(core, far_in(views))
        if len(core) == len(residuals):
            break
    return offsets[core]


def _most_skewed(fit: Pca) -> Floats:
    """The rows along the most lopsided direction among the components, where a far group may be spread over several."""
    count = min(np.count_nonzero(fit.variance > 1e-12 * fit.variance[0]), len(fit.scores) // _TUNING.rows_a_direction)
    deviations = np.sqrt(fit.variance[: max(count, 1)])
    white = fit.scores[:, : len(deviations)] / deviations
    squares = np.einsum("ij,ij->i", white, white)
    for _ in range(_TUNING.turns):  # the power method, on third moments
        direction = squares @ white
        if not (length := np.linalg.norm(direction)):
            return fit.scores[:, 0]
        along = white @ (direction / length)
        squares = along**2
    return np.asarray(along / np.linalg.norm(direction / length / deviations))


def _fitted(plain: Region, core: Floats, components: int) -> Region:
    """The region of the rows `core`, which are offsets from `plain`."""
    fit, n = pca(core, components + 1), len(core)
    r = int(np.count_nonzero(fit.variance[:components] > 1e-12 * fit.variance[0]))
    loadings, variance = np.ascontiguousarray(fit.loadings[:, :r]), fit.variance[:r]
    squares = (core - fit.center - fit.scores[:, :r] @ loadings.T) ** 2
    orthogonal = squares.sum(axis=1)

    score_limit = 0.0
    if r:
        chi_square = r * (1 - 2 / (9 * r) + _TUNING.z * np.sqrt(2 / (9 * r))) ** 3
        score_limit = max(chi_square, _upper(fit.scores[:, :r] ** 2 @ (1 / variance)))
    # Where one direction holds most of what is left, its tail is longer than the cube roots show.
    lone = orthogonal.mean() + _TUNING.lone_square * fit.variance[r : r + 1].sum()
    # New rows lie further from the subspace than those that it was fitted to.
    optimism = (n + 1 + r) / max(n - 1 - r, 1)
    rounding = 1e-12 * n * fit.total_variance
    orthogonal_limit = max(max(_upper(orthogonal), lone) * optimism, rounding)

    unexplained = np.maximum(1 - (loadings**2).sum(axis=1), _TUNING.least_noise)
    noise = np.maximum(squares.mean(axis=0) / unexplained, _TUNING.least_noise)
    center = plain.center + np.divide(fit.center, plain.weights, out=np.zeros_like(noise), where=plain.weights > 0)
    limits = float(np.sqrt(score_limit)), float(np.sqrt(orthogonal_limit))
    return Region(center, plain.weights, loadings, variance, noise, *limits)


def _upper(squares: Floats) -> float:
    """A limit on squared distances, whose cube roots are nearly normal (Wilson and Hilferty 1931)."""
    roots = np.cbrt(squares)
    return float((roots.mean() + _TUNING.z * roots.std(ddof=1)) ** 3)

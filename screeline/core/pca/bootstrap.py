"""Intervals on PVE and loadings, from PCAs of resampled rows.

Rows are dealt at random into a few hundred groups, and groups are resampled. A refit then needs only a weighted sum of
the groups' sums of squares, whatever the number of rows.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.pca.components import pca
from screeline.core.pca.decomposition import Decomposition, Source, resampled_rows
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import blocks, map_workers, one_blas_thread

_GROUPS = 256
_EXACT_COLUMNS = 100
_SUMMARY_COMPONENTS = 40
_REFITS_A_JOB, _REFITS_A_DRAW = 25, 10
_MOST_MISSING_INFORMATION = 0.7
_Z_95 = 1.96
# Resampling doubles the noise that drives tied variances apart, so it shows only √2 − 1 of their bias.
_TIED_BIAS = 1 / (np.sqrt(2) - 1)


@dataclass(frozen=True)
class Intervals:
    """95% intervals and stability for M components of p columns."""

    pve_low: Floats
    pve_high: Floats
    loading_reach: Floats  # p × M, either side of the loading
    stability: Floats
    approximate: bool


@dataclass(frozen=True)
class _Summary:
    """What a refit needs from each of G groups of rows, in r coordinates."""

    counts: Floats
    sums: Floats  # G × r
    products: Floats  # G × r × r
    squares: Floats  # of the columns: the standardised ones as each component weighs them, then the others' total


@dataclass(frozen=True)
class _Plan:
    """The rows to resample, and the coordinates to refit in: the columns, or a basis of leading components."""

    center: Floats
    loadings: Floats
    standardised: Indices
    basis: Floats | None

    def summarise(self, rows: Floats) -> _Summary:
        x, groups = rows - self.center, min(len(rows), _GROUPS)

        def dealt(values: Floats) -> Floats:
            padded = np.pad(values, ((0, -len(x) % groups), (0, 0)))
            return padded.reshape(-1, groups, values.shape[1]).transpose(1, 0, 2)

        weights = np.zeros((len(self.center), self.loadings.shape[1] + 1))
        weights[:, -1] = 1
        weights[self.standardised] = np.pad(self.loadings[self.standardised] ** 2, ((0, 0), (0, 1)))
        hands = dealt(x if self.basis is None else x @ self.basis)
        counts = dealt(np.ones((len(x), 1))).sum(axis=(1, 2))
        return _Summary(counts, hands.sum(axis=1), hands.transpose(0, 2, 1) @ hands, dealt(x**2 @ weights).sum(axis=1))


@one_blas_thread()
def bootstrap(source: Source, fit: Decomposition, standardised: Indices, refits: int, seed: int) -> Intervals:
    """Resample the rows, redrawing fills and standardising the `standardised` columns anew."""
    (n, p), kept = source.values.shape, len(fit.variance)
    rows = generator(seed, "bootstrap").choice(n, resampled_rows(n, p), replace=False)
    basis = None
    if p > _EXACT_COLUMNS:
        leading = pca(source.values[rows], max(_SUMMARY_COMPONENTS, kept)).loadings
        same = source.redraw is None and len(rows) == n
        basis = leading if same else np.linalg.qr(np.hstack([fit.loadings, leading]))[0][:, : leading.shape[1] + kept]
    plan = _Plan(fit.center, fit.loadings, standardised, basis)
    data = (source, rows) if source.redraw else plan.summarise(source.values[rows])
    jobs = blocks(refits, _REFITS_A_DRAW if source.redraw else _REFITS_A_JOB)
    results = map_workers(partial(_refit, plan, data, seed), jobs)
    unweighted, shifts, turns, cosines = (np.concatenate(part) for part in zip(*results, strict=True))

    # Draws from one fitted model vary by a share of the sampling variance: the share of the information that is
    # missing. The estimate rests on the remainder, so it varies that much more.
    sampling = shifts.var(axis=0, ddof=1)
    missing = unweighted.var(axis=0) / np.maximum(sampling, 1e-24) if source.redraw else np.zeros(kept)
    shrink = np.sqrt(len(rows) / n)
    width = _Z_95 * shrink / np.sqrt(1 - np.minimum(missing, _MOST_MISSING_INFORMATION))
    reach, bias = width * np.sqrt(sampling), _TIED_BIAS * shrink * shifts.mean(axis=0)
    # A bias that is small beside the reach is mostly the noise of the refits.
    low, high = fit.pve - reach - np.maximum(bias - reach / 4, 0), fit.pve + reach + np.maximum(-bias - reach / 4, 0)
    if basis is None:
        squares = (turns**2).mean(axis=0)
    else:
        squares = np.column_stack([np.einsum("ij,ij->i", basis @ (t @ t.T / refits), basis) for t in turns.T])
    return Intervals(
        np.clip(low, 0, 1),
        np.clip(high, 0, 1),
        width * np.sqrt(np.maximum(squares, 0)),
        np.clip(1 - shrink**2 * (1 - cosines.mean(axis=0)), 0, 1),
        len(rows) < n or basis is not None,
    )


def _refit(
    plan: _Plan, data: _Summary | tuple[Source, Indices], seed: int, job: slice
) -> tuple[Floats, Floats, Floats, Floats]:
    """The PVE of the rows as they are; then each refit's change in PVE, change in loadings, and cosines."""
    rng, standardised = generator(seed, "bootstrap", job.start), plan.standardised
    summary = data if isinstance(data, _Summary) else plan.summarise(data[0].draw(rng, data[1]))
    groups, kept = len(summary.counts), plan.loadings.shape[1]
    weights = np.vstack([np.ones(groups), rng.multinomial(groups, np.full(groups, 1 / groups), job.stop - job.start)])
    weights /= (weights @ summary.counts)[:, None]
    means = weights @ summary.sums
    covariances = np.tensordot(weights, summary.products, 1) - means[:, :, None] * means[:, None, :]
    if plan.basis is None:
        unit, variances = np.ones_like(means), np.einsum("bii->bi", covariances)[:, standardised]
        unit[:, standardised] = np.sqrt(np.where(variances > 1e-12, variances, 1))
        covariances /= unit[:, :, None] * unit[:, None, :]
        reference, totals = plan.loadings, np.einsum("bii->b", covariances)[:, None]
    else:  # to first order, standardising divides a component's variance by that of its columns
        squares = weights @ summary.squares
        reference = plan.basis.T @ plan.loadings
        totals = (len(standardised) + squares[:, -1:]) * (1 + squares[:, :-1] - squares[0, :-1])
    variances, vectors = np.linalg.eigh(covariances)
    pve = variances[:, ::-1][:, :kept] / np.where(totals > 0, totals, np.inf)
    matches = np.abs(reference.T @ vectors).argmax(axis=2)
    aligned = np.take_along_axis(vectors, matches[:, None, :], axis=2)
    aligned *= np.where((aligned * reference).sum(axis=1, keepdims=True) < 0, -1, 1)
    return pve[:1], pve[1:] - pve[0], aligned[1:] - aligned[0], np.abs((aligned[1:] * aligned[0]).sum(axis=1))

"""Intervals on PVE and loadings, from PCAs of resampled rows.

Rows are dealt at random into a few hundred groups, and groups are resampled. A refit then needs only a weighted sum of
the groups' sums of squares, whatever the number of rows.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.assessment.decomposition import Decomposition, Source
from screeline.core.parallel import one_blas_thread, spread
from screeline.core.principal import pca
from screeline.core.seeds import generator

_GROUPS = 256
_SAMPLE_CELLS = 500_000
_LEAST_ROWS = 2_000
_EXACT_COLUMNS = 100
_SUMMARY_COMPONENTS = 40
_REFITS_A_JOB = 25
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


@one_blas_thread()
def bootstrap(source: Source, fit: Decomposition, standardised: Indices, refits: int, seed: int) -> Intervals:
    """Resample the rows, redrawing fills and standardising the `standardised` columns anew."""
    (n, p), kept = source.values.shape, len(fit.variance)
    rows = generator(seed, "bootstrap").choice(n, min(n, max(_LEAST_ROWS, _SAMPLE_CELLS // p)), replace=False)
    basis = None
    if p > _EXACT_COLUMNS:
        leading = pca(source.values[rows], max(_SUMMARY_COMPONENTS, kept)).loadings
        basis = np.linalg.qr(np.hstack([fit.loadings, leading]))[0][:, : max(leading.shape[1], kept)]
    reference = fit.loadings if basis is None else basis.T @ fit.loadings
    # Without gaps every job would summarise the same rows.
    summary = _summarise(source.values[rows] - fit.center, basis) if source.redraw is None else None
    job = partial(_refit, summary or (source, rows, fit.center, basis), reference, standardised, seed)
    results = spread(job, [(start, min(_REFITS_A_JOB, refits - start)) for start in range(0, refits, _REFITS_A_JOB)])
    shifts, turns, cosines = (np.concatenate(part) for part in zip(*results, strict=True))

    shrink = np.sqrt(len(rows) / n)
    reach, bias = _Z_95 * shrink * shifts.std(axis=0, ddof=1), _TIED_BIAS * shrink * shifts.mean(axis=0)
    low, high = fit.pve - reach - np.maximum(bias - reach / 4, 0), fit.pve + reach + np.maximum(-bias - reach / 4, 0)
    if basis is None:
        squares = (turns**2).mean(axis=0)
    else:
        squares = np.column_stack([((basis @ (t @ t.T / refits)) * basis).sum(axis=1) for t in turns.T])
    stability = 1 - shrink**2 * (1 - cosines.mean(axis=0))
    return Intervals(
        np.clip(low, 0, 1),
        np.clip(high, 0, 1),
        _Z_95 * shrink * np.sqrt(np.maximum(squares, 0)),
        np.clip(stability, 0, 1),
        len(rows) < n or (basis is not None and basis.shape[1] < min(n - 1, p)),
    )


@dataclass(frozen=True)
class _Summary:
    """What a refit needs from each of G groups of rows, in r coordinates."""

    counts: Floats
    sums: Floats  # G × r
    products: Floats  # G × r × r
    outside: Floats | None  # the sum of squares outside the coordinates, where they are not the columns themselves


def _summarise(x: Floats, basis: Floats | None) -> _Summary:
    coordinates = x if basis is None else x @ basis
    groups = min(len(x), _GROUPS)

    def dealt(values: Floats) -> Floats:
        padded = np.pad(values, ((0, -len(x) % groups), (0, 0)))
        return padded.reshape(-1, groups, values.shape[1]).transpose(1, 0, 2)

    hands = dealt(coordinates)
    outside = np.einsum("ij,ij->i", x, x) - np.einsum("ij,ij->i", coordinates, coordinates)
    return _Summary(
        dealt(np.ones((len(x), 1))).sum(axis=(1, 2)),
        hands.sum(axis=1),
        hands.transpose(0, 2, 1) @ hands,
        None if basis is None else dealt(outside[:, None]).sum(axis=(1, 2)),
    )


def _refit(
    data: _Summary | tuple[Source, Indices, Floats, Floats | None],
    reference: Floats,
    standardised: Indices,
    seed: int,
    job: tuple[int, int],
) -> tuple[Floats, Floats, Floats]:
    """For each refit: the change in PVE, the change in the aligned loadings, and their cosines with the reference."""
    rng, kept = generator(seed, "bootstrap", job[0]), reference.shape[1]
    if not isinstance(data, _Summary):
        source, rows, center, basis = data
        data = _summarise(source.draw(rng, rows) - center, basis)
    groups = len(data.counts)
    weights = np.vstack([np.ones(groups), rng.multinomial(groups, np.full(groups, 1 / groups), job[1])])
    weights /= (weights @ data.counts)[:, None]
    means = weights @ data.sums
    covariances = np.tensordot(weights, data.products, 1) - means[:, :, None] * means[:, None, :]
    if data.outside is None:
        unit, variances = np.ones_like(means), np.einsum("bii->bi", covariances)[:, standardised]
        unit[:, standardised] = np.sqrt(np.where(variances > 1e-12, variances, 1))
        covariances /= unit[:, :, None] * unit[:, None, :]
    totals = np.einsum("bii->b", covariances) + (0 if data.outside is None else weights @ data.outside)
    variances, vectors = np.linalg.eigh(covariances)
    pve = variances[:, ::-1][:, :kept] / np.where(totals > 0, totals, 1)[:, None]
    matches = np.abs(reference.T @ vectors).argmax(axis=2)
    aligned = np.take_along_axis(vectors, matches[:, None, :], axis=2)
    aligned *= np.where((aligned * reference).sum(axis=1, keepdims=True) < 0, -1, 1)
    # The first fit has equal weights: it is the sample's own, which the others vary about.
    return pve[1:] - pve[0], aligned[1:] - aligned[0], np.abs((aligned[1:] * aligned[0]).sum(axis=1))

"""Which cells make a row an outlier, and what the rest of the row would lead one to expect in them."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.pca.outliers import Region


@dataclass(frozen=True)
class _Tuning:
    odd: float = 3.0  # deviations from the centre, or from what is expected, at which a cell is no longer trusted
    rounds: int = 3  # each distrusts one more cell of a row
    unusual: float = 0.75  # of the score limit: beyond it the trusted cells are odd too, and the centre is expected
    most_cells: int = 5
    least_share: float = 0.05


_TUNING = _Tuning()


@dataclass(frozen=True)
class Reasons:
    """Some cells of each row, in row order, and the oddest first."""

    rows: Indices
    columns: Indices
    expected: Floats
    shares: Floats  # of the row's squared departures from what is expected


def reasons(region: Region, x: Floats) -> Reasons:
    """Explain outliers, in which NaN is a gap."""
    assert region.noise is not None
    rows, offsets = np.arange(len(x)), np.nan_to_num(region.offsets(x))
    counted = ~np.isnan(x) & (region.weights > 0)
    trusted = counted & (np.abs(offsets) <= _TUNING.odd)
    # A trusted cell draws the fit towards itself, so less of its departure is left to see.
    seen = region.noise * np.maximum(1 - (region.loadings**2).sum(axis=1), 1e-3)
    for _ in range(_TUNING.rounds):
        departures = trusted * (offsets - region.likely_scores(offsets, trusted) @ region.loadings.T) ** 2 / seen
        worst = departures.argmax(axis=1)
        trusted[rows, worst] &= departures[rows, worst] <= _TUNING.odd**2
    expected, variance = _expected(region, offsets, trusted)

    departures = counted * (offsets - expected) ** 2 / variance
    shares = departures / np.maximum(departures.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    oddest = np.argsort(-np.where(counted, shares, -1), axis=1, kind="stable")[:, : _TUNING.most_cells]
    listed = np.take_along_axis(shares, oddest, axis=1) >= _TUNING.least_share
    listed[:, 0] = counted.any(axis=1)
    rows, columns = np.nonzero(listed)[0], oddest[listed]
    in_scaled_units = region.center[columns] + expected[rows, columns] / region.weights[columns]
    return Reasons(rows, columns, in_scaled_units, shares[rows, columns])


def _expected(region: Region, offsets: Floats, trusted: Mask) -> tuple[Floats, Floats]:
    """Each cell's expected offset, and the variance about it."""
    assert region.noise is not None
    scores = region.likely_scores(offsets, trusted)
    usual = (np.sqrt(scores**2 @ (1 / region.variance)) <= _TUNING.unusual * region.score_limit)[:, None]
    whole = region.noise + region.loadings**2 @ region.variance
    return usual * scores @ region.loadings.T, np.where(usual & trusted.any(axis=1, keepdims=True), region.noise, whole)

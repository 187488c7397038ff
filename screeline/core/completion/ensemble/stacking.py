"""What held-out cells say about candidates: how to weigh them (Breiman 1996), and how far to trust the blend."""

import numpy as np

from screeline.core.arrays import Floats, Indices

# How strongly weights are drawn to the prior, and each column's weights to the table's, in squared errors of one cell.
_TABLE_PRIOR = 8.0
_COLUMN_PRIOR = 30.0
_CELLS_FOR_OWN_WEIGHTS = 20
_WIDEST_FOR_CORRELATIONS = 100
_CALIBRATION_PRIOR_CELLS = 40
_OPTIMISM_CELLS = 10  # the candidates were tuned on these same cells, which flatters them by about this many
_COVERAGE, _NORMAL_QUANTILE = 0.953, 1.959964


def table_weights(errors: Floats, prior: Floats) -> Floats:
    """The weights, non-negative with sum 1, that give the blend of `errors` (candidates × cells) the least squares."""
    if not errors.size:
        return prior
    gram = errors @ errors.T
    strength = _TABLE_PRIOR * gram.diagonal().min() / errors.shape[1]
    weights: Floats = _on_simplex(gram[None], prior, np.array([strength]))[0]
    return weights


def column_weights(errors: Floats, columns: Indices, weights: Floats, width: int) -> Floats:
    """Weights for each column (candidates × width), which leave the table's only as far as its own cells warrant."""
    counts = np.bincount(columns, minlength=width)
    if len(columns) <= _CELLS_FOR_OWN_WEIGHTS * np.count_nonzero(counts):
        return np.repeat(weights[:, None], width, axis=1)
    parts = np.split(errors.T[columns.argsort(kind="stable")], counts.cumsum()[:-1])
    grams = np.array([part.T @ part for part in parts])
    # Where a few cells hold most of the disagreement between candidates, there is less evidence than cells.
    blended = weights @ errors
    disagreement = weights @ (errors - blended) ** 2
    noise = np.bincount(columns, disagreement * blended**2, width) / (np.bincount(columns, disagreement, width) + 1e-30)
    return np.ascontiguousarray(_on_simplex(grams, weights, _COLUMN_PRIOR * noise).T)


def belief_in_structure(correlated: float, blend_errors: Floats, mean_errors: Floats) -> float:
    """From 0 to 1: how clearly the columns are correlated, or else how clearly the blend beats column means.

    On a small table of noise, whichever candidate was lucky on the held-out cells would otherwise be trusted.
    """
    gains = mean_errors**2 - blend_errors**2
    clarity = max(gains.sum(), 0) ** 2 / (4 * ((gains - gains.sum() / max(len(gains), 1)) ** 2).sum() + 1e-30)
    return float(1 - max(clarity, correlated, 1) ** -3.0)


def correlation_clarity(table: Floats) -> float:
    """The evidence that a standardised table's columns are correlated, as a multiple of what chance reaches."""
    if not 1 < table.shape[1] <= _WIDEST_FOR_CORRELATIONS:
        return 0
    observed, zeroed = (~np.isnan(table)).astype(float), np.nan_to_num(table)
    counts, sums, pairs = (observed.T @ observed).clip(1), zeroed.T @ observed, np.triu_indices(table.shape[1], 1)
    squares = ((zeroed**2).T @ observed - sums**2 / counts).clip(1e-9)
    explained = (zeroed.T @ zeroed - sums * sums.T / counts) ** 2 / (squares * squares.T)
    # Bartlett's statistic for each pair; with no correlation, their sum is chi-squared.
    statistic = -((counts[pairs] - 2.5).clip(0) * np.log1p(-explained[pairs].clip(max=1 - 1e-12))).sum()
    return float(statistic / (len(pairs[0]) + 1.5 * np.sqrt(2 * len(pairs[0]))))


def _on_simplex(grams: Floats, prior: Floats, strengths: Floats) -> Floats:
    """For each G, minimise wᵀGw + strength × |w − prior|², dropping the most negative weight until none is left.

    SciPy's NNLS would do, but importing it takes 0.2 s, which is a tenth of a small run.
    """
    size, identity = len(prior), np.eye(len(prior))
    units = np.einsum("jaa->j", grams) + strengths + 1e-30
    strengths = strengths / units + 1e-13
    systems = grams / units[:, None, None] + strengths[:, None, None] * identity
    rights = np.stack([strengths[:, None] * prior, np.ones((len(grams), size))], axis=2)
    active = np.ones((len(grams), size), dtype=bool)
    while True:
        both = active[:, :, None] & active[:, None, :]
        pulled, level = np.linalg.solve(np.where(both, systems, identity), rights * active[:, :, None]).T
        weights: Floats = (pulled + level * (1 - pulled.sum(axis=0)) / level.sum(axis=0)).T
        negative = np.flatnonzero(weights.min(axis=1) < 0)
        if not len(negative):
            return weights
        active[negative, weights[negative].argmin(axis=1)] = False


def calibrate(errors: Floats, variances: Floats, columns: Indices, width: int) -> Floats:
    """For each column, the multiple of the predicted deviation with which ± 1.96 covers 95% of the held-out errors."""
    ratios = errors**2 / variances.clip(1e-20)
    capped = ratios.clip(max=np.quantile(ratios, 0.98)) + 1e-12
    totals = np.bincount(columns, capped, width) + _CALIBRATION_PRIOR_CELLS * capped.mean()
    relative = totals / (np.bincount(columns, minlength=width) + _CALIBRATION_PRIOR_CELLS) / capped.mean()
    quantile = np.sqrt(np.quantile(ratios / relative[columns], _COVERAGE, method="weibull")) / _NORMAL_QUANTILE
    trust = len(errors) / (len(errors) + 5)  # a handful of cells says less than the model itself
    multiples: Floats = np.sqrt(relative * (1 + _OPTIMISM_CELLS / len(errors))) * max(quantile, 1e-6) ** trust
    return multiples

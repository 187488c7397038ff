"""Scores against columns that took no part in the fit: supplementary variables (Lê, Josse and Husson 2008)."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices


@dataclass(frozen=True)
class Categories:
    """G categories against M components. A figure that is not defined is NaN."""

    sizes: Indices  # G
    means: Floats  # M × G
    correlations: Floats  # M × G, with being in the category
    ratios: Floats  # M: the correlation ratio, whose square is the share of the variance between categories


def correlations(scores: Floats, values: Floats) -> Floats:
    """The correlation of each of the n × M scores with n values; NaN where either is constant."""
    if values.min() == values.max():
        return np.full(scores.shape[1], np.nan)
    centred = values / np.abs(values).max()
    centred -= centred.mean()
    covariances = np.einsum("i,ij->j", centred, scores) / len(scores)
    return np.asarray(np.clip(covariances / (centred.std() * _deviations(scores)), -1, 1))


def categories(scores: Floats, codes: Indices) -> Categories:
    """`codes` numbers each row's category from 0, and uses every number. There are at least two."""
    sizes, deviations = np.bincount(codes), _deviations(scores)
    means = np.array([np.bincount(codes, column) for column in scores.T]) / sizes
    shares = sizes / len(codes)
    effects = (means - (means @ shares)[:, None]) / deviations[:, None]
    with_category = np.clip(effects * np.sqrt(shares / (1 - shares)), -1, 1)
    return Categories(sizes, means, with_category, np.minimum(np.sqrt(effects**2 @ shares), 1))


def _deviations(scores: Floats) -> Floats:
    """Scores are nearly centred, so their squares lose nothing. One that is only rounding has no deviation."""
    squares = np.einsum("ij,ij->j", scores, scores) / len(scores)
    variance = squares - (np.einsum("ij->j", scores) / len(scores)) ** 2
    return np.sqrt(np.where(variance > np.maximum(1e-12 * squares, 1e-24 * squares.max()), variance, np.nan))

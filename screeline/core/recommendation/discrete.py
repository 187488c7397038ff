"""Columns with few values. The steps between their values are valleys in any table, and no sign of clusters."""

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.metrics.agreement import cross

_ROWS_A_VALUE = 4  # a column is discrete when its values repeat this often on average
_INDICATOR_STEPS = 1.8
_MOST_SUSPECTS = 20
_MOST_VALUES = 50
_RESTATED = 0.9


def steps(observed: Floats, groups: Indices) -> Floats:
    """The usual step between the values of each column that has few; 0 for the others. NaN is a gap."""
    gaps = np.diff(np.sort(observed, axis=0), axis=0)
    rises = gaps > 0
    discrete = rises.any(axis=0) & (_ROWS_A_VALUE * rises.sum(axis=0) < (gaps >= 0).sum(axis=0))
    ordered = np.sort(np.where(rises, gaps, np.inf)[:, discrete], axis=0)
    result = np.zeros(observed.shape[1])
    result[discrete] = ordered[(rises[:, discrete].sum(axis=0) - 1) // 2, np.arange(discrete.sum())]
    # A change of category moves two indicators at once, so each needs more smoothing to close the gap.
    return result * np.where(np.bincount(groups)[groups] > 1, _INDICATOR_STEPS, 1)


def smoothed(x: Floats, step: Floats, rng: np.random.Generator) -> Floats:
    """x with each discrete value spread evenly over its step, so that a histogram of it has no empty stretches.

    Columns keep their variances: the step of a rare 0/1 column is many standard deviations.
    """
    columns = np.flatnonzero(step)
    if not columns.size:
        return x
    values, result = x[:, columns], x.copy()
    variance, width = values.var(axis=0), step[columns]
    values += width * rng.uniform(-0.5, 0.5, values.shape)
    result[:, columns] = values * np.sqrt(variance / (variance + width**2 / 12))
    return result


def restated(observed: Floats, groups: Indices, labelings: Labels) -> Indices:
    """For each labeling, the group that foretells it (a two-valued column, or a text one's indicators), or −1."""
    high = observed == np.fmax.reduce(observed, axis=0)
    known = ~np.isnan(observed)
    two_valued = (high | (observed == np.fmin.reduce(observed, axis=0)) | ~known).all(axis=0) & (high != known).any(0)
    columns = np.flatnonzero(two_valued)
    best, result = np.full(len(labelings), _RESTATED), np.full(len(labelings), -1)
    if not columns.size:
        return result
    high_rows, known_rows = high[:, columns].astype(np.float32), known[:, columns].astype(np.float32)
    for index in np.flatnonzero(labelings.max(axis=1) < _MOST_VALUES):
        labels = labelings[index]
        members = (labels == np.arange(labels.max() + 1)[:, None]).astype(np.float32)
        highs, sizes = members @ high_rows, members @ known_rows
        # Only a column that is nearly constant within the clusters can match them.
        mixed = np.minimum(highs, sizes - highs).sum(axis=0)
        rarer = np.minimum(highs.sum(axis=0), (sizes - highs).sum(axis=0))
        for group in np.unique(groups[columns[mixed < 0.2 * rarer]])[:_MOST_SUSPECTS]:
            siblings = np.flatnonzero(groups == group)
            rows = known[:, siblings[0]]
            values = high[np.ix_(rows, siblings)] @ np.arange(1, len(siblings) + 1)
            if (ari := _foretold(labels[rows], values)) > best[index]:
                best[index], result[index] = ari, group
    return result


def _foretold(labels: Labels, values: Indices) -> float:
    """The ARI of the labels with those that the commonest label of each value would give."""
    width = labels.max() + 1
    counts = np.bincount(values * width + labels, minlength=(values.max() + 1) * width).reshape(-1, width)
    guesses = counts.argmax(axis=1)[values]
    return float(cross(labels, guesses).ari()[0]) if guesses.min() < guesses.max() else 0.0

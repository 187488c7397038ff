"""Clusterings that only repeat a two-valued or text column."""

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.metrics.agreement import cross

_MOST_SUSPECTS = 20
_MOST_VALUES = 50
_RESTATED = 0.9  # the ARI with the column


def restated(observed: Floats, groups: Indices, labelings: Labels) -> Indices:
    """For each labeling, the two-valued column, or the first indicator of the text column, that foretells it; or −1."""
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
                best[index], result[index] = ari, siblings[0]
    return result


def _foretold(labels: Labels, values: Indices) -> float:
    """The ARI of the labels with those that the commonest label of each value would give."""
    width = labels.max() + 1
    counts = np.bincount(values * width + labels, minlength=(values.max() + 1) * width).reshape(-1, width)
    guesses = counts.argmax(axis=1)[values]
    return float(cross(labels, guesses).ari()[0]) if guesses.min() < guesses.max() else 0.0

"""Whether a component only measures how much of everything a row has, as library size does in gene counts."""

import numpy as np

from screeline.core.arrays import Floats
from screeline.core.pca.supplementary import correlations
from screeline.model.imputer import Filled

ONLY_SIZE = 0.95  # the correlation with the total at which a component adds little to it
_LEAST_FEATURES = 5
_HIGHEST_RATING = 10  # the sum of some ratings is a scale's score, which is what they are for
_LARGEST_PART = 0.5  # of the total; more than that in one column, and the others are likely in other units
_CELLS, _LEAST_ROWS = 200_000, 500


def total_correlations(filled: Filled, scores: Floats) -> Floats:
    """Each component's correlation with the rows' totals, or their logs; NaN unless the features can be added up."""
    transform, undefined = filled.matrix.transform, np.full(scores.shape[1], np.nan)
    numeric = slice(count := len(transform.numeric_features))
    if count < _LEAST_FEATURES or transform.lowest.min() < 0 or transform.highest.max() <= _HIGHEST_RATING:
        return undefined
    if transform.usual is not None:  # the totals have been made equal
        return undefined
    rows = slice(None, None, -(-len(scores) // max(_LEAST_ROWS, _CELLS // count)))
    amounts = transform.to_user_units(filled.values[rows, numeric], numeric).clip(0) / transform.highest.max()
    totals = amounts.sum(axis=1)
    if amounts.sum(axis=0).max() >= _LARGEST_PART * totals.sum() or np.ptp(totals) <= 0.05 * totals.mean():
        return undefined
    plain = correlations(scores[rows], totals)
    logged = correlations(scores[rows], np.log(totals + totals.mean() / 1000))
    return np.where(np.abs(logged) > np.abs(plain), logged, plain)

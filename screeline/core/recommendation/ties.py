"""Columns with few values. The steps between their values are valleys in any table, and no sign of clusters."""

import numpy as np
from scipy.special import ndtri

from screeline.core.arrays import Floats, Indices, Mask

_ROWS_A_VALUE = 4  # a column is discrete when its values repeat this often on average
_SPIKE = 0.1  # the share of the rows at one value, such as zero, that would pass for a cluster
_FLAT_DEVIATION, _FLAT_GAP = 1.5, 3.5  # a uniform column exceeds each about 1 time in 40


def steps(observed: Floats) -> Floats:
    """The usual step between the values of each column that has few; 0 for the others. NaN is a gap."""
    gaps = np.diff(np.sort(observed, axis=0), axis=0)
    rises = gaps > 0
    discrete = rises.any(axis=0) & (_ROWS_A_VALUE * rises.sum(axis=0) < (gaps >= 0).sum(axis=0))
    ordered = np.sort(np.where(rises, gaps, np.inf)[:, discrete], axis=0)
    result = np.zeros(observed.shape[1])
    result[discrete] = ordered[(rises[:, discrete].sum(axis=0) - 1) // 2, np.arange(discrete.sum())]
    return result


def untied(x: Floats, observed: Floats, groups: Indices, noise: Floats) -> Floats:
    """x with its ties broken, so that no discrete column shows clusters by itself. Columns keep their variances.

    All are n × p. `observed` is x with NaN for its gaps, the indicators of one text column share their number in
    `groups`, and `noise` is uniform between 0 and 1.
    """
    step, ordered, run = steps(observed), np.sort(observed, axis=0), int(_SPIKE * len(x)) + 1
    spread = x.std(axis=0)
    spiked = (ordered[run:] == ordered[:-run]).any(axis=0) & (spread > 0)
    result = x + step * (noise - 0.5)
    spiked |= _flat(result)
    if not (step.any() or spiked.any()):
        return x
    result[:, spiked] = _normal_scores(x[:, spiked], noise[:, spiked])
    for group in np.flatnonzero(np.bincount(groups) > 1):
        columns = np.flatnonzero(groups == group)
        result[:, columns] = _leanings(x[:, columns], noise[:, columns])
    return np.asarray(result * spread / np.maximum(result.std(axis=0), 1e-300))


def _flat(x: Floats) -> Mask:
    """Which columns could be uniform, by their furthest value from its expected place and by their widest gap."""
    n, ordered = len(x), np.sort(x, axis=0)
    places = (ordered - ordered[0]) / np.maximum(ordered[-1] - ordered[0], 1e-300)
    furthest = np.abs(places - np.linspace(0, 1, n)[:, None]).max(axis=0)
    widest = np.diff(places, axis=0).max(axis=0)
    return np.asarray((furthest < _FLAT_DEVIATION / np.sqrt(n)) & (widest < (np.log(n) + _FLAT_GAP) / n))


def _normal_scores(x: Floats, noise: Floats) -> Floats:
    order = np.lexsort((noise, x), axis=0)
    scores = np.empty_like(x)
    np.put_along_axis(scores, order, ndtri((np.arange(len(x)) + 0.5) / len(x))[:, None], axis=0)
    return scores


def _leanings(indicators: Floats, noise: Floats) -> Floats:
    """Independent normal leanings towards each category, drawn given the one that each row chose.

    The categories race, each with an exponential time at the rate of its share. The chosen one came first, and the
    others took that long and then as long again as they would have anyway.
    """
    raised = indicators - indicators.min(axis=0)
    chosen = (raised / np.maximum(raised.max(axis=0), 1e-300)).argmax(axis=1)[:, None] == np.arange(noise.shape[1])
    times = -np.log(noise)
    own = times[chosen][:, None] * chosen.mean(axis=0) + np.where(chosen, 0, times)
    return np.asarray(ndtri(np.exp(-own)))

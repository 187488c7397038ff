"""Which rows are evidence. A row that only repeats another, as after a join, adds none."""

import numpy as np

from screeline.core.arrays import Array, Floats, Indices, Mask
from screeline.core.runtime.jit import kernel
from screeline.core.runtime.seeds import generator

_CHANCE = 4  # rows coincide by chance while the odds against it are under this many times the number of rows
_COMPARED_COLUMNS = 64  # enough to tell rows apart
_STRIDE = np.uint64(0x9E3779B97F4A7C15)  # between the states of SplitMix64
_KEPT_BITS, _UNIT_STEP = 24, 11  # of a value, within the span of its column


def fingerprints(observed: Floats, seed: int) -> Array:
    """A random 64-bit number for each row, from its values, rounded so that scaling them and back changes nothing."""
    spans = np.nan_to_num(np.fmax.reduce(observed, axis=0) - np.fmin.reduce(observed, axis=0))
    # The unit goes up in wide steps, so that a column which has changed a little seldom gets another.
    exponents = np.frexp(spans)[1] // _UNIT_STEP * _UNIT_STEP - _KEPT_BITS
    cells = np.nan_to_num(np.rint(np.ldexp(observed, -exponents)) + 0.0, nan=0.5).view(np.uint64)
    salts = generator(seed, "fingerprints").integers(2**63, size=observed.shape[1], dtype=np.uint64)
    return np.asarray(_scrambled(_scrambled(cells) + salts).sum(axis=1))


def uniform_noise(keys: Array, columns: int) -> Floats:
    """For each key, its own uniform draws between 0 and 1: keys × columns."""
    bits = _scrambled(keys[:, None] + np.arange(1, columns + 1, dtype=np.uint64) * _STRIDE) >> np.uint64(12)
    return np.asarray((bits + 0.5) / 2.0**52)


def independent_rows(observed: Floats, most: int, seed: int) -> tuple[Indices, Array, bool]:
    """Up to `most` rows that do not repeat each other, in order; a random key for each; and whether there are more.

    Rows that are equal by chance, as in a few ratings, all count. Rows are drawn by their values, not their places,
    so a table that has changed a little gives nearly the same sample.
    """
    prints = fingerprints(observed, seed)
    order = prints.argsort(kind="stable")
    _, starts, counts = np.unique(prints[order], return_index=True, return_counts=True)
    limit = np.log(_CHANCE * len(starts))
    compared = observed[:, :: -(-observed.shape[1] // _COMPARED_COLUMNS)]
    copies = counts // counts.min()
    if copies.max() > 1:
        copies[_surprises(compared)[order[starts]].sum(axis=1) > limit] = 1
    serials = np.arange(len(order)) - starts.repeat(counts)
    kept = serials < copies.repeat(counts)
    rows, keys = order[kept], _scrambled(prints[order[kept]] + serials[kept].astype(np.uint64))
    drawn = keys.argsort()[:most]
    if np.isnan(compared).any():
        values = np.ascontiguousarray(compared[rows[drawn]])
        repeated = np.zeros(len(drawn), bool)
        _mark_copies(values, _surprises(values), limit, repeated)
        drawn = drawn[~repeated]
    drawn = drawn[rows[drawn].argsort()]
    return rows[drawn], keys[drawn], len(rows) > most


def _scrambled(bits: Array) -> Array:
    """The mixing step of SplitMix64."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ bits >> np.uint64(31))


def _surprises(observed: Floats) -> Floats:
    """For each cell, the log of the odds against a row having its value; 0 for a gap."""
    result = np.zeros(observed.shape)
    for column, values in enumerate(observed.T):
        known = ~np.isnan(values)
        _, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        result[known, column] = np.log(len(places) / counts)[places]
    return result


@kernel
def _mark_copies(observed: Floats, surprises: Floats, limit: float, repeated: Mask) -> None:
    """Mark each row that agrees with an earlier one wherever both are observed, by more than chance.

    observed, surprises: n × p. repeated: n, written.
    """
    for row in range(len(observed)):
        for earlier in range(row):
            surprise = 0.0
            for j in range(observed.shape[1]):
                if observed[row, j] == observed[earlier, j]:
                    surprise += surprises[row, j]
                elif abs(observed[row, j] - observed[earlier, j]) > 0:  # false where either is a gap
                    surprise = 0.0
                    break
            if surprise > limit:
                repeated[row] = True
                break

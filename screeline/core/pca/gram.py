"""Products with a centred table, in threaded parts that stay in the cache, with no centred copy."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from screeline.core.arrays import Floats, check_magnitude
from screeline.core.runtime.jit import kernel
from screeline.core.runtime.simd import load4, splat4, store
from screeline.core.runtime.threads import blocks, map_threads, one_blas_thread, run_interruptibly

Result = TypeVar("Result")

# A Gram matrix squares the condition number: an eigenvalue this far below the first keeps ten digits.
TRUSTED_SPAN = 1e-6
_NARROW = 32
_CACHED_CELLS = 1 << 17
_FLOPS_FOR_THREADS = 1 << 22
_FLOPS_IN_A_JOB = 1 << 34


def column_gram(x: Floats) -> tuple[Floats, Floats]:
    """The column means and the p × p Gram matrix about them, in one pass: about a rough centre, then corrected."""
    with np.errstate(all="ignore"):
        rough = x[0] + (x[:: -(-len(x) // 256)] - x[0]).mean(axis=0)
    sums, gram = _moments(x, rough)
    _check(x, gram)
    gram -= np.outer(sums, sums / len(x))
    return rough + sums / len(x), gram


def row_gram(x: Floats) -> tuple[Floats, Floats]:
    """The column means and the n × n Gram matrix, in one pass: about the first row, then centred on both sides."""
    n = len(x)
    center = np.empty(x.shape[1])

    def add_up(columns: slice) -> Floats:
        gram = np.zeros((n, n))
        with np.errstate(all="ignore"):
            for part, shifted, sums in _column_parts(x, columns, x[0]):
                center[part] = x[0, part] + sums / n
                gram += shifted @ shifted.T
        return gram

    gram = _total(_by_parts(add_up, *x.shape[::-1]))
    _check(x, gram)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    return center, gram


def scatter(x: Floats, center: Floats) -> Floats:
    """The p × p sums of squares and products about a centre."""
    return _moments(x, center)[1]


def project(x: Floats, center: Floats, loadings: Floats) -> Floats:
    """(x − center) @ loadings."""
    scores = np.empty((len(x), loadings.shape[1]))

    def fill(rows: slice) -> None:
        if x.shape[1] <= _NARROW:
            padded = np.zeros((x.shape[1], loadings.shape[1] + -loadings.shape[1] % 4))
            padded[:, : loadings.shape[1]] = loadings
            work = np.zeros((4, x.shape[1])), np.empty((4, padded.shape[1]))
            _project_narrow(x[rows], np.array(center), padded, scores[rows], *work)
            return
        for part, centred in _row_parts(x[rows], center, np.zeros(x.shape[1])):
            np.matmul(centred, loadings, out=scores[rows][part])

    _by_parts(fill, *x.shape)
    return scores


def combine_rows(x: Floats, center: Floats, weights: Floats) -> Floats:
    """weights @ (x − center)."""
    combined = np.empty((len(weights), x.shape[1]))

    def fill(columns: slice) -> None:
        for part, centred, _ in _column_parts(x, columns, center):
            np.matmul(weights, centred, out=combined[:, part])

    _by_parts(fill, *x.shape[::-1])
    return combined


@one_blas_thread()
def shrink_columns(x: Floats) -> Floats:
    """For a wide table, one of at most n columns with the same Euclidean distances between rows; else x itself."""
    if not x.shape[1] > x.shape[0] > 1:
        return x
    center, gram = row_gram(x)
    squares, vectors = run_interruptibly(lambda _: np.linalg.eigh(gram))
    if squares[1] > 10 * TRUSTED_SPAN * squares[-1]:
        return np.ascontiguousarray(vectors[:, 1:] * np.sqrt(squares[1:]))
    # Equal rows are reduced once, so that they stay exactly equal.
    _, first, inverse = np.unique(x.view(f"V{x.strides[0]}").ravel(), return_index=True, return_inverse=True)
    triangle = np.asarray(run_interruptibly(lambda _: np.linalg.qr((x[first] - center).T, mode="r")))
    return np.ascontiguousarray(triangle.T[inverse])


@kernel
def _project_narrow(
    x: Floats,  # n × p
    center: Floats,  # p
    loadings: Floats,  # p × M, padded to a multiple of 4
    scores: Floats,  # out: n × M
    rows: Floats,  # work: 4 × p
    sums: Floats,  # work: 4 × padded M
) -> None:
    """Four rows by four components at a time. On so few columns this beats BLAS on a centred copy."""
    p, width = loadings.shape
    for first in range(0, len(x), 4):
        count = min(4, len(x) - first)
        for i in range(count):
            row = x[first + i]
            for j in range(p):
                rows[i, j] = row[j] - center[j]
        for m in range(0, width, 4):
            a = b = c = d = splat4(0.0)
            for j in range(p):
                weights = load4(loadings, j * width + m)
                a += splat4(rows[0, j]) * weights
                b += splat4(rows[1, j]) * weights
                c += splat4(rows[2, j]) * weights
                d += splat4(rows[3, j]) * weights
            store(sums, m, a)
            store(sums, width + m, b)
            store(sums, 2 * width + m, c)
            store(sums, 3 * width + m, d)
        for i in range(count):
            out = scores[first + i]
            for m in range(len(out)):
                out[m] = sums[i, m]


@kernel
def _subtract(
    x: Floats,  # n × p
    first_column: int,
    center: Floats,  # the columns from `first_column` that are wanted
    out: Floats,  # out: n × those
    sums: Floats,  # in and out: one for each
) -> None:
    """Centre some columns of x into `out`, and add up each."""
    for i in range(len(x)):
        row, centred = x[i, first_column:], out[i]
        for j in range(len(center)):
            centred[j] = row[j] - center[j]
            sums[j] += centred[j]


def _row_parts(x: Floats, center: Floats, sums: Floats) -> Iterator[tuple[slice, Floats]]:
    """Each stretch of rows, centred in one buffer. Their column sums are added to `sums`."""
    size = min(len(x), max(min(3 * x.shape[1], 3000), 1024, _CACHED_CELLS // x.shape[1]))
    buffer = np.empty((size, x.shape[1]))
    for part in blocks(len(x), size):
        centred = buffer[: part.stop - part.start]
        _subtract(x[part], 0, center, centred, sums)
        yield part, centred


def _column_parts(x: Floats, columns: slice, center: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
    """Each stretch of columns, centred in one buffer, and its column sums."""
    size = max(512, _CACHED_CELLS // 4 // len(x))
    buffer = np.empty(len(x) * size)
    for start in range(columns.start, columns.stop, size):
        part = slice(start, min(start + size, columns.stop))
        centred, sums = buffer[: len(x) * (part.stop - start)].reshape(len(x), -1), np.zeros(part.stop - start)
        _subtract(x, start, center[part], centred, sums)
        yield part, centred, sums


def _by_parts(function: Callable[[slice], Result], long: int, short: int) -> list[Result]:
    """Map over stretches of a table's long side. Each job makes a short × short matrix, so they stay few."""
    if (flops := long * short * short) < _FLOPS_FOR_THREADS:
        return [function(slice(0, long))]
    jobs = max(2, min(32, long * short >> 21 << 1, long // (8 * short) << 1), flops // _FLOPS_IN_A_JOB)
    return map_threads(function, blocks(long, -(-long // jobs)))


def _total(parts: list[Floats]) -> Floats:
    for part in parts[1:]:
        parts[0] += part
    return parts[0]


def _moments(x: Floats, about: Floats) -> tuple[Floats, Floats]:
    def add_up(rows: slice) -> tuple[Floats, Floats]:
        sums, gram = np.zeros(x.shape[1]), np.zeros((x.shape[1], x.shape[1]))
        with np.errstate(all="ignore"):
            for _, centred in _row_parts(x[rows], about, sums):
                gram += centred.T @ centred
        return sums, gram

    parts = _by_parts(add_up, *x.shape)
    return _total([sums for sums, _ in parts]), _total([gram for _, gram in parts])


def _check(x: Floats, gram: Floats) -> None:
    """Any value that is not finite shows in the Gram matrix, which saves a pass over x."""
    if not 1e-280 < gram.trace() < 1e280:
        check_magnitude(x)

"""Principal components, from the smaller Gram matrix where that is accurate and from an SVD where it is not."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from screeline.core import parallel
from screeline.core.arrays import Floats, as_count, as_floats, check_magnitude
from screeline.core.jit import kernel
from screeline.errors import InputError

DEFAULT_COMPONENTS = 10

# A Gram matrix squares the condition number: an eigenvalue this far below the first keeps ten digits.
_TRUSTED_SPAN = 1e-6
_CACHED_CELLS = 1 << 15


@dataclass(frozen=True)
class Pca:
    """M components of an n × p table."""

    variance: Floats  # M, with divisor n
    pve: Floats  # M, as shares of total_variance
    loadings: Floats  # p × M
    scores: Floats  # n × M
    center: Floats  # p
    total_variance: float


@parallel.one_blas_thread()
def pca(x: ArrayLike, components: int = DEFAULT_COMPONENTS) -> Pca:
    """The leading principal components of x, which is centred but not scaled: at most min(n − 1, p) of them."""
    table = np.require(as_floats(x, min_rows=2), requirements=["C", "W", "A", "E"])
    n, p = table.shape
    count = min(as_count("components", components), n - 1, p)
    center, gram = _row_gram(table) if p > n else _column_gram(table)
    if not gram.trace() > 0:
        raise InputError("Every row is the same, so there are no components.")
    squares, vectors = _leading_eigenpairs(gram, count)
    if squares[-1] < _TRUSTED_SPAN * squares[0]:
        squares, loadings = _by_svd(table, center, count)
    elif p > n:
        loadings = _loadings_from_rows(table, center, vectors / np.sqrt(squares))
        signs = fix_signs(loadings)
        loadings *= signs
        return _result(squares, loadings, vectors * (signs * np.sqrt(squares)), center, gram)
    else:
        loadings = vectors
    loadings = np.ascontiguousarray(loadings * fix_signs(loadings))
    return _result(squares, loadings, project(table, center, loadings), center, gram)


def _result(squares: Floats, loadings: Floats, scores: Floats, center: Floats, gram: Floats) -> Pca:
    total = float(gram.trace())
    return Pca(squares / len(scores), np.minimum(squares / total, 1), loadings, scores, center, total / len(scores))


def fix_signs(loadings: Floats) -> Floats:
    """The ±1 that makes each column's largest loading positive. Among loadings equal within rounding, the first."""
    sizes = np.abs(loadings.T, order="C")
    leader = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - 1e-9)).argmax(axis=1)
    return np.where(loadings[leader, np.arange(len(leader))] < 0, -1.0, 1.0)


def project(x: Floats, center: Floats, loadings: Floats) -> Floats:
    """(x − center) @ loadings, with no centred copy of x."""
    scores = np.empty((len(x), loadings.shape[1]))

    def fill(rows: slice) -> None:
        for part, centred, _ in _centred_parts(x[rows], center):
            np.matmul(centred, loadings, out=scores[rows][part])

    _each(fill, _row_jobs(x))
    return scores


def scatter(x: Floats, center: Floats) -> Floats:
    """The p × p sums of squares and products about a centre."""
    return _moments(x, center)[1]


@parallel.one_blas_thread()
def row_coordinates(x: Floats) -> Floats:
    """The n rows of a wide table in n − 1 dimensions, centred, with their Euclidean distances unchanged."""
    center, gram = _row_gram(x)
    squares, vectors = np.linalg.eigh(gram)
    if squares[1] > 10 * _TRUSTED_SPAN * squares[-1]:
        return np.ascontiguousarray(vectors[:, 1:] * np.sqrt(squares[1:]))
    # Each row's coordinates depend on that row alone, so equal rows stay exactly equal.
    _, first, inverse = np.unique(x.view(f"V{x.strides[0]}").ravel(), return_index=True, return_inverse=True)
    return np.ascontiguousarray(np.linalg.qr((x[first] - center).T, mode="r").T[inverse])


@kernel
def _subtract(x: Floats, first_column: int, center: Floats, out: Floats, sums: Floats) -> None:
    """Centre some columns of x into `out`, and add up each."""
    for i in range(len(x)):
        row, centred = x[i, first_column:], out[i]
        for j in range(len(center)):
            centred[j] = row[j] - center[j]
            sums[j] += centred[j]


def _centred_parts(x: Floats, center: Floats):  # type: ignore[no-untyped-def]
    """Yield each stretch of rows, centred in a buffer that stays in the cache, and the column sums so far."""
    size = min(len(x), max(512, _CACHED_CELLS // x.shape[1]))
    buffer, sums = np.empty((size, x.shape[1])), np.zeros(x.shape[1])
    for part in parallel.blocks(len(x), size):
        centred = buffer[: part.stop - part.start]
        _subtract(x[part], 0, center, centred, sums)
        yield part, centred, sums


def _row_jobs(x: Floats) -> list[slice]:
    n, p = x.shape
    jobs = 1 if x.size * p < 1 << 22 else max(2, min(32, n // (8 * p) // 2 * 2), x.size * p >> 34)
    return parallel.blocks(n, -(-n // jobs))


def _each(function, jobs):  # type: ignore[no-untyped-def]
    """A single job is small, and not worth handing to a thread."""
    return parallel.share(function, jobs) if len(jobs) > 1 else [function(jobs[0])]


def _moments(x: Floats, about: Floats) -> tuple[Floats, Floats]:
    def add_up(rows: slice) -> tuple[Floats, Floats]:
        gram = np.zeros((x.shape[1], x.shape[1]))
        with np.errstate(all="ignore"):
            for _, centred, sums in _centred_parts(x[rows], about):  # noqa: B007
                gram += centred.T @ centred
        return sums, gram

    sums, grams = zip(*_each(add_up, _row_jobs(x)), strict=True)
    return sum(sums[1:], sums[0]), sum(grams[1:], grams[0])


def _column_gram(x: Floats) -> tuple[Floats, Floats]:
    """The centre and the p × p Gram matrix in one pass: about a rough centre, then corrected."""
    with np.errstate(all="ignore"):
        rough = x[0] + (x[:: -(-len(x) // 256)] - x[0]).mean(axis=0)
    sums, gram = _moments(x, rough)
    _check_gram(x, gram)
    return rough + sums / len(x), gram - np.outer(sums, sums / len(x))


def _column_jobs(x: Floats) -> list[slice]:
    n, p = x.shape
    jobs = 1 if x.size * n < 1 << 22 else max(2, min(32, x.size >> 19 << 1), x.size * n >> 34)
    return parallel.blocks(p, -(-p // jobs))


def _shifted_parts(x: Floats, columns: slice, shift: Floats):  # type: ignore[no-untyped-def]
    """Yield each stretch of columns less `shift`, in a buffer that stays in the cache, and its column sums."""
    size = max(512, _CACHED_CELLS // len(x))
    buffer = np.empty(len(x) * size)
    for start in range(columns.start, columns.stop, size):
        part = slice(start, min(start + size, columns.stop))
        shifted, sums = buffer[: len(x) * (part.stop - start)].reshape(len(x), -1), np.zeros(part.stop - start)
        _subtract(x, start, shift[part], shifted, sums)
        yield part, shifted, sums


def _row_gram(x: Floats) -> tuple[Floats, Floats]:
    """The centre and the n × n Gram matrix in one pass: about the first row, then centred on both sides."""
    n = len(x)
    center = np.empty(x.shape[1])

    def add_up(columns: slice) -> Floats:
        gram = np.zeros((n, n))
        with np.errstate(all="ignore"):
            for part, shifted, sums in _shifted_parts(x, columns, x[0]):
                center[part] = x[0, part] + sums / n
                gram += shifted @ shifted.T
        return gram

    gram: Floats = sum(_each(add_up, _column_jobs(x)))
    _check_gram(x, gram)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    return center, gram


def _check_gram(x: Floats, gram: Floats) -> None:
    """Any value that is not finite shows in the Gram matrix, which saves a pass over x."""
    if not 1e-280 < gram.trace() < 1e280:
        check_magnitude(x)


def _loadings_from_rows(x: Floats, center: Floats, weights: Floats) -> Floats:
    loadings = np.empty((x.shape[1], weights.shape[1]))

    def fill(columns: slice) -> None:
        for part, centred, _ in _shifted_parts(x, columns, center):
            np.matmul(centred.T, weights, out=loadings[part])

    _each(fill, _column_jobs(x))
    return loadings


def _leading_eigenpairs(gram: Floats, count: int) -> tuple[Floats, Floats]:
    size = len(gram)
    if size > 8 * count and size > 100:
        values, vectors = scipy.linalg.eigh(gram, subset_by_index=(size - count, size - 1), check_finite=False)
    else:
        values, vectors = np.linalg.eigh(gram)
    return values[::-1][:count].copy(), vectors[:, ::-1][:, :count].copy()


def _by_svd(x: Floats, center: Floats, count: int) -> tuple[Floats, Floats]:
    """A tall table is first reduced to triangles, block by block, which have the same singular values."""
    n, p = x.shape
    if n > 2 * p:
        rows = parallel.blocks(n, max(16 * p, 4 * _CACHED_CELLS // p))
        reduced = np.vstack(_each(lambda part: np.linalg.qr(x[part] - center, mode="r"), rows))
    else:
        reduced = x - center
    _, singular, directions = np.linalg.svd(reduced, full_matrices=False)
    return singular[:count] ** 2, directions[:count].T

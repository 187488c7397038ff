"""Principal components, from the smaller Gram matrix where that is accurate and from an SVD where it is not."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, as_count, as_floats
from screeline.core.pca.gram import TRUSTED_SPAN, column_gram, combine_rows, project, row_gram
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import blocks, map_threads, one_blas_thread, run_interruptibly
from screeline.errors import InputError

_CELLS_IN_A_QR = 1 << 17
_SMALL_GRAM = 128
_LARGE_GRAM = 400


@dataclass(frozen=True)
class Pca:
    """M components of an n × p table."""

    variance: Floats  # M, with divisor n
    pve: Floats  # M, as shares of total_variance
    loadings: Floats  # p × M
    scores: Floats  # n × M
    center: Floats  # p
    total_variance: float


@one_blas_thread()
def pca(x: ArrayLike, components: int = 10) -> Pca:
    """The leading principal components of x, which is centred but not scaled: at most min(n − 1, p) of them."""
    table = as_floats(x, min_rows=2)
    n, p = table.shape
    count = min(as_count("components", components), n - 1, p)
    center, gram = row_gram(table) if p > n else column_gram(table)
    if not (total := float(gram.trace())) > 0:
        raise InputError("Every row is the same, so there are no components.")
    squares, vectors = leading_eigenpairs(gram, count)
    scores = None
    if squares[-1] < TRUSTED_SPAN * squares[0]:
        squares, loadings = _by_svd(table, center, count)
    elif p > n:
        loadings, scores = combine_rows(table, center, (vectors / np.sqrt(squares)).T).T, vectors * np.sqrt(squares)
    else:
        loadings = vectors
    signs = fix_signs(loadings)
    loadings *= signs
    scores = project(table, center, loadings) if scores is None else scores * signs
    return Pca(squares / n, np.minimum(squares / total, 1), loadings, scores, center, total / n)


def fix_signs(loadings: Floats) -> Floats:
    """The ±1 that makes each column's largest loading positive. Among loadings equal within rounding, the first."""
    sizes = np.abs(loadings.T, order="C")
    leader = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - 1e-9)).argmax(axis=1)
    return np.where(loadings[leader, np.arange(len(leader))] < 0, -1.0, 1.0)


def leading_eigenpairs(gram: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of a symmetric matrix, largest first, and their vectors as columns."""
    size = len(gram)
    if size >= max(_LARGE_GRAM, 20 * count) and (found := _by_lanczos(gram, count)):
        values, vectors = found
    elif size <= _SMALL_GRAM:
        values, vectors = np.linalg.eigh(gram)
    elif size < 8 * count or size > 8 * _LARGE_GRAM:  # unlike SciPy's, NumPy's lets go of the GIL, and so of Ctrl-C
        values, vectors = run_interruptibly(lambda _: np.linalg.eigh(gram))
    else:
        values, vectors = scipy.linalg.eigh(gram, subset_by_index=(size - count, size - 1), check_finite=False)
    return values[::-1][:count].copy(), vectors[:, ::-1][:, :count].copy()


def _by_lanczos(gram: Floats, count: int) -> tuple[Floats, Floats] | None:
    """Lanczos can pass over a repeated eigenvalue. A Cholesky factor proves that what is left has none larger."""
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    unit = float(gram.diagonal().max()) or 1.0
    product = LinearOperator(gram.shape, lambda v: scipy.linalg.blas.dsymv(1 / unit, gram.T, v), dtype=float)
    try:
        values, vectors = eigsh(
            product, count, which="LA", ncv=2 * count + 20, maxiter=20, tol=1e-13, rng=generator(0, "lanczos")
        )
        rest = (vectors * (values * unit)) @ vectors.T
        rest -= gram
        rest[np.diag_indices(len(gram))] += values[0] * unit * (1 + 1e-9)
        scipy.linalg.cho_factor(rest.T, overwrite_a=True, check_finite=False)
    except (ArpackError, np.linalg.LinAlgError):
        return None
    return values * unit, vectors


def _by_svd(x: Floats, center: Floats, count: int) -> tuple[Floats, Floats]:
    """A tall table is first reduced to triangles, block by block, which have the same singular values."""
    n, p = x.shape
    if n > 2 * p:
        parts = blocks(n, max(16 * p, _CELLS_IN_A_QR // p))
        reduced = np.vstack(map_threads(lambda rows: np.asarray(np.linalg.qr(x[rows] - center, mode="r")), parts))
    else:
        reduced = x - center
    _, singular, directions = run_interruptibly(lambda _: np.linalg.svd(reduced, full_matrices=False))
    return singular[:count] ** 2, directions[:count].T.copy()

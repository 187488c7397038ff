import numba
import numpy as np
import pytest

from screeline.core.completion.lowrank.eigen import find_largest, reflect_back, tridiagonalize
from screeline.core.runtime.simd import aligned


@numba.njit
def solve(matrix, size, wanted, floor, mirrors, vectors, lines, order):
    diagonal, off, values, work = lines[0], lines[1], lines[2], lines[3]
    tridiagonalize(matrix, size, mirrors, diagonal, off, work)
    count = find_largest(diagonal, off, size, wanted, floor, values, vectors, order)
    reflect_back(mirrors, size, vectors, order, count, work)
    return count


def largest(gram, wanted, floor=0.0, shifts=()):
    size, width = len(gram), -(-len(gram) // 4) * 4
    squares, lines, order = aligned(3, width, width), np.zeros((4, width)), np.empty(width, np.int64)
    squares[:] = 0
    squares[0, :size, :size] = gram
    lines[2, : len(shifts)] = shifts
    count = solve(squares[0], size, wanted, floor, squares[1], squares[2], lines, order)
    return lines[2, :count], squares[2][order[:count], :size].T


def with_spectrum(values):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(len(values), len(values))))[0]
    return rotation * values @ rotation.T


GRAMS = {
    **{f"size {size}": with_spectrum(np.linspace(1, 9, size)) for size in (1, 2, 3, 4, 5, 13, 64)},
    "ties": with_spectrum([5.0, 5, 5, 2, 2, 1, 1]),
    "singular": with_spectrum([7.0, 3, 1, 0, 0, 0]),
    "graded": with_spectrum(10.0 ** -np.arange(10)),
    "diagonal, smallest first": np.diag(np.arange(1.0, 10)),
    "uncoupled blocks": np.kron(np.diag([1.0, 9, 4]), [[2.0, 1], [1, 2]]),
}


@pytest.mark.parametrize("name", GRAMS)
@pytest.mark.parametrize("shifts", [(), (100.0,)], ids=["cold", "misleading shift"])
def test_the_largest_eigenpairs_equal_lapacks(name, shifts):
    gram = GRAMS[name]
    wanted = min(3, len(gram))
    values, vectors = largest(gram, wanted, shifts=shifts)
    assert values == pytest.approx(np.linalg.eigvalsh(gram)[::-1][:wanted], abs=1e-12)
    assert gram @ vectors == pytest.approx(vectors * values, abs=1e-11)
    assert vectors.T @ vectors == pytest.approx(np.eye(wanted), abs=1e-12)


def test_every_eigenvalue_above_the_floor_is_found():
    values, _ = largest(with_spectrum(np.arange(1.0, 21)), 20, floor=15.5)
    assert values[values > 15.5] == pytest.approx([20, 19, 18, 17, 16])

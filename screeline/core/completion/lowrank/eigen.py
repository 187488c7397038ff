"""The largest eigenvalues of a small symmetric matrix, with their vectors, from inside a kernel.

Householder's reduction and implicit QL (Golub and Van Loan, Matrix Computations, section 8.3), stopped as soon as the
largest are known. Square arrays are padded to w columns, a multiple of four, and the matrix is their first `size`.
"""

import math

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.lowrank.four_rows import ZERO, dot_four
from screeline.core.runtime.jit import inlined, routine
from screeline.core.runtime.simd import load4, splat4, store

_NEGLIGIBLE = 1e-14
_TINY = 1e-100  # entries are at most about the number of rows, and the square of this does not underflow
_MOST_SWEEPS = 60


@routine
def subtract_outer(
    matrix: Floats,  # in and out: w × w
    left: Floats,  # w
    right: Floats,  # w
    start: int,
) -> None:
    """Subtract left · rightᵀ + right · leftᵀ from the rows and columns from `start` on."""
    width = len(matrix)
    at = start & -4
    while at < width:
        a = splat4(-1.0) * load4(left, at)
        b = splat4(-1.0) * load4(right, at)
        row = max(start, 0)  # known not to be negative, it needs no check for wrapping round
        while row < width:
            cell = row * width + at
            store(matrix, cell, splat4(left[row]) * b + (splat4(right[row]) * a + load4(matrix, cell)))
            row += 1
        at += 4


@routine
def tridiagonalize(
    matrix: Floats,  # overwritten: w × w
    size: int,
    mirrors: Floats,  # out: w × w
    diagonal: Floats,  # out: w
    off: Floats,  # out: w, the entries beside the diagonal
    work: Floats,  # workspace: w
) -> None:
    """Reduce `matrix`, which is overwritten, by the reflections I − v vᵀ. Each v goes in a row of `mirrors`."""
    width = len(matrix)
    for step in range(size):
        first, mirror = step + 1, mirrors[step]
        diagonal[step] = matrix[step, step]
        squares = 0.0
        for column in range(first, size):
            squares += matrix[step, column] * matrix[step, column]
        off[step] = scale = 0.0
        if squares > _TINY * _TINY:
            off[step] = -math.copysign(math.sqrt(squares), matrix[step, first])
            scale = 1 / math.sqrt(squares - off[step] * matrix[step, first])
            matrix[step, first] -= off[step]
        start = first & -4
        for at in range(start, width, 4):
            store(mirror, at, splat4(scale) * load4(matrix, step * width + at))
        for column in range(start, first):
            mirror[column] = 0.0
        for at in range(start, width, 4):
            row = at * width
            rows = (row, row + width, row + 2 * width, row + 3 * width)
            store(work, at, dot_four(matrix, rows, mirror, ZERO, start, width))
        overlap = 0.0
        for column in range(first, size):
            overlap += work[column] * mirror[column]
        for at in range(start, width, 4):
            store(work, at, splat4(-overlap / 2) * load4(mirror, at) + load4(work, at))
        subtract_outer(matrix, mirror, work, first)


@routine
def find_largest(
    diagonal: Floats,  # overwritten: w
    off: Floats,  # overwritten: w
    size: int,
    wanted: int,
    floor: float,
    values: Floats,  # in and out: w
    vectors: Floats,  # out: w × w
    order: Indices,  # out: w
) -> int:
    """Find the `wanted` largest eigenvalues of a tridiagonal matrix, or all above `floor` if they are fewer.

    Returns how many there are. `values` gets them, largest first, and their vectors are the rows `order` of `vectors`.
    On entry `values` holds those of a similar matrix, or zeros: as first shifts, they bring the largest out first.
    """
    width = len(vectors)
    for at in range(0, width * width, 4):
        store(vectors, at, splat4(0.0))
    for row in range(width):
        vectors[row, row] = 1.0
        order[row] = row
    found = 0
    while found < size:
        for sweep in range(_MOST_SWEEPS):
            end = found
            while end + 1 < size and not _splits(diagonal, off, end):
                end += 1
            if end == found:
                break
            shift = values[found]
            if sweep > 0 or shift == 0:
                half = (diagonal[found + 1] - diagonal[found]) / (2 * off[found])
                shift = diagonal[found] - off[found] / (half + math.copysign(math.sqrt(half * half + 1), half))
            _sweep(diagonal, off, found, end, shift, vectors)
        place = found
        while place > 0 and values[place - 1] < diagonal[found]:
            values[place], order[place] = values[place - 1], order[place - 1]
            place -= 1
        values[place], order[place] = diagonal[found], found
        found += 1
        bar = max(floor, values[wanted - 1]) if found >= wanted else floor
        if _all_below(diagonal, off, found, size, bar):
            break
    return min(found, wanted)


@routine
def reflect_back(
    mirrors: Floats,  # w × w
    size: int,
    vectors: Floats,  # in and out: w × w
    order: Indices,  # w
    count: int,
    work: Floats,  # workspace: w
) -> None:
    """Turn the first `count` eigenvectors of the tridiagonal matrix into those of the matrix that it came from."""
    width = len(vectors)
    for step in range(size - 2, -1, -1):
        start = (step + 1) & -4
        for m in range(0, count, 4):
            rows = (order[m] * width, order[m + 1] * width, order[m + 2] * width, order[m + 3] * width)
            store(work, m, dot_four(vectors, rows, mirrors, step * width, start, width))
        while start < width:
            mirror = splat4(-1.0) * load4(mirrors, step * width + start)
            for m in range(count):
                cell = order[m] * width + start
                store(vectors, cell, splat4(work[m]) * mirror + load4(vectors, cell))
            start += 4


@inlined
def _splits(
    diagonal: Floats,  # w
    off: Floats,  # w
    row: int,
) -> bool:
    """Whether a row is as good as uncoupled from the next."""
    return bool(abs(off[row]) <= _NEGLIGIBLE * (abs(diagonal[row]) + abs(diagonal[row + 1])) + _TINY)


@inlined
def _sweep(
    diagonal: Floats,  # in and out: w
    off: Floats,  # in and out: w
    start: int,
    end: int,
    shift: float,
    vectors: Floats,  # in and out: w × w
) -> None:
    """One implicit QL step: chase a bulge from row `end` up to row `start`."""
    width = len(vectors)
    sine, cosine, carried, pivot = 1.0, 1.0, 0.0, diagonal[end] - shift
    for row in range(end - 1, start - 1, -1):
        bulge, coupling = sine * off[row], cosine * off[row]
        squares = bulge * bulge + pivot * pivot
        off[row + 1] = length = math.sqrt(squares)
        if squares < _TINY**3:
            sine, cosine = 0.0, 1.0
        else:
            inverse = 1 / squares  # it need not wait for the root
            sine, cosine = bulge * inverse * length, pivot * inverse * length
        lower = diagonal[row + 1] - carried
        turned = (diagonal[row] - lower) * sine + 2 * cosine * coupling
        carried = sine * turned
        diagonal[row + 1] = lower + carried
        pivot = cosine * turned - coupling
        at = row * width
        while at < (row + 1) * width:
            above, below = load4(vectors, at), load4(vectors, at + width)
            store(vectors, at, splat4(cosine) * above + splat4(-sine) * below)
            store(vectors, at + width, splat4(cosine) * below + splat4(sine) * above)
            at += 4
    diagonal[start] -= carried
    off[start], off[end] = pivot, 0.0


@inlined
def _all_below(
    diagonal: Floats,  # w
    off: Floats,  # w
    start: int,
    size: int,
    bar: float,
) -> bool:
    """Whether the rows from `start` on have no eigenvalue above `bar`: all pivots of bar · I − T are positive."""
    eliminated = 0.0
    for row in range(start, size):
        pivot = bar - diagonal[row] - eliminated
        if pivot <= 0:
            return False
        eliminated = off[row] * off[row] / pivot
    return True

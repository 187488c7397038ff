"""The low-rank iteration for tables with a short side, wholly inside one kernel.

A wide table is transposed, so that the Gram matrix is the small one. Only the gaps change from one iteration to the
next, so only they are visited: to fit them, and to bring the Gram matrix up to date. Its short side is padded to w
columns, a multiple of four.
"""

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.lowrank.eigen import find_largest, reflect_back, subtract_outer, tridiagonalize
from screeline.core.completion.lowrank.four_rows import ZERO, add_four, dot_four
from screeline.core.completion.lowrank.rules import REGULARIZED, SOFT, Fills, Rule, advance, shrink
from screeline.core.runtime.jit import kernel, routine
from screeline.core.runtime.simd import aligned, splat4, store
from screeline.core.runtime.threads import StopFlag, blocks, map_threads, stop_flag

_BLOCK_CELLS = 1 << 15  # rows are revisited for each column, so a block of them should stay in cache


def suits_gram(short_side: int, gap_share: float) -> bool:
    """Whether the eigenproblem is small, and a pass over the row of each gap costs less than products of matrices."""
    return short_side <= 256 and gap_share * short_side <= 64


class GramIteration:
    """A table with its starting fills. Each fit starts from them afresh.

    Gaps are listed in fours that share a column. A last row of zeros has the cells that make up incomplete fours.
    """

    def __init__(self, start: Floats, gaps: Mask, *, centered: bool) -> None:
        wide = start.shape[1] > len(start)
        tall, tall_gaps = (start.T, gaps.T) if wide else (start, gaps)
        long, short = tall.shape
        # With the largest columns first, the eigenproblem stays accurate when their scales differ widely.
        order = np.argsort(-np.einsum("ij,ij->j", tall, tall), kind="stable")
        # A column of ones carries the column sums in the Gram matrix, and the intercept in the projection.
        intercept = centered and not wide
        width = (short + intercept + 3) & -4
        self._table = np.zeros((long + 1, width))
        self._table[:long, short : short + intercept] = 1
        listed = []
        for block in blocks(long, max(64, _BLOCK_CELLS // width)):
            self._table[block, :short] = tall[block][:, order]
            listed.append(_in_fours(tall_gaps[block].T[order], block.start, long))
        rows, columns = np.concatenate(listed, axis=1)
        self._half_gram = self._table.T @ self._table / 2
        # Unsigned, they need no check for wrapping round.
        self._rows, self._columns = (rows * width).astype(np.uint64), columns[::4].astype(np.uint64)
        self._fills = self._table[rows, columns]
        cells = order[columns] * long + rows if wide else rows * short + order[columns]
        real = np.flatnonzero(rows < long)
        self._in_table_order = real[np.argsort(cells[real])]

    def run(self, rule: Rule, rss: float) -> Fills:
        """Iterate, from an observed sum of squares of `rss`."""
        return map_threads(self._run, [(rule, rss)])[0]

    def _run(self, job: tuple[Rule, float]) -> Fills:
        width = self._table.shape[1]
        table, squares, cells = aligned(*self._table.shape), aligned(5, width, width), np.empty((3, len(self._fills)))
        table[:], squares[0], squares[1:], cells[:] = self._table, self._half_gram, 0, self._fills
        lines, order = np.zeros((6, width)), np.empty(width, np.int64)
        outcome = _iterate(*job, table.ravel(), self._rows, self._columns, cells, squares, lines, order, stop_flag())
        return Fills(cells[1].take(self._in_table_order), *outcome)


def _in_fours(gaps: Mask, first_row: int, spare_row: int) -> Indices:
    """The rows and columns of a transposed block's gaps, column by column, each padded to a multiple of four."""
    padding = np.arange(3) < -np.count_nonzero(gaps, axis=1)[:, None] % 4
    columns, rows = np.divmod(np.flatnonzero(np.hstack([gaps, padding])), gaps.shape[1] + 3)
    return np.stack([np.where(rows < gaps.shape[1], rows + first_row, spare_row), columns])


@kernel
def _iterate(
    rule: Rule,
    rss: float,
    table: Floats,  # in and out: (long + 1) × w, flattened
    rows: Indices,  # gaps: the offset of the row of each
    columns: Indices,  # gaps / 4: the column of each four
    cells: Floats,  # in and out: 3 × gaps, the fitted values, the last ones, and the fills
    squares: Floats,  # 5 × w × w: half_gram (in and out), then workspace
    lines: Floats,  # workspace: 6 × w, zeros
    order: Indices,  # workspace: w
    stop: StopFlag,
) -> tuple[int, bool, float]:
    """The Gram matrix is half_gram + half_gramᵀ, so that a changed cell need only change one row of half_gram."""
    fitted, previous, fills = cells[0], cells[1], cells[2]
    half_gram, gram, mirrors, vectors, projection = squares[0], squares[1], squares[2], squares[3], squares[4]
    diagonal, off, eigenvalues, shrinkage, means, work = lines[0], lines[1], lines[2], lines[3], lines[4], lines[5]
    size = min(rule.n, rule.p)
    wanted = min(rule.rank + (rule.method == REGULARIZED), size)
    floor = rule.penalty * rule.penalty if rule.method == SOFT else 0.0
    iteration, streak, converged = 0, 0, False
    while not converged and iteration < rule.max_iter and not stop[0]:
        iteration += 1
        total = _form_gram(rule, half_gram, gram, means, work)
        tridiagonalize(gram, size, mirrors, diagonal, off, work)
        count = find_largest(diagonal, off, size, wanted, floor, eigenvalues, vectors, order)
        kept, residual = shrink(rule, eigenvalues, count, total, shrinkage)
        reflect_back(mirrors, size, vectors, order, kept, work)
        _form_projection(rule, vectors, order, shrinkage, kept, means, projection)
        _fit_gaps(table, rows, columns, projection, fitted)
        converged, rss, streak = advance(rule, fitted, previous, fills, residual, rss, streak)
        _write_gaps(table, rows, columns, fills, half_gram)
    return iteration, converged, rss


@routine
def _form_gram(
    rule: Rule,
    half_gram: Floats,  # w × w
    gram: Floats,  # out: w × w
    means: Floats,  # out: w
    work: Floats,  # workspace: w
) -> float:
    """The Gram matrix, of the centred columns if the method centres them. Returns its trace."""
    size = min(rule.n, rule.p)
    for at in range(0, gram.size, 4):
        store(gram, at, splat4(0.0))
    for row in range(size):
        for column in range(row + 1):
            gram[row, column] = gram[column, row] = half_gram[row, column] + half_gram[column, row]
    if rule.method == REGULARIZED:
        for at in range(0, len(work), 4):
            store(work, at, splat4(0.0))
        grand = 0.0
        for row in range(size):
            if rule.n >= rule.p:
                means[row] = (half_gram[row, size] + half_gram[size, row]) / rule.n
                work[row] = means[row] * rule.n / 2
            else:  # the Gram matrix is of rows, so centring the columns centres it both ways
                means[row] = 1.0
                for column in range(size):
                    work[row] += gram[row, column] / size
                grand += work[row] / size
        for row in range(size):
            work[row] -= grand / 2
        subtract_outer(gram, means, work, ZERO)
    trace = 0.0
    for row in range(size):
        trace += gram[row, row]
    return trace


@routine
def _form_projection(
    rule: Rule,
    vectors: Floats,  # w × w
    order: Indices,  # w
    shrinkage: Floats,  # in and out: w, zeroed from `kept` on
    kept: int,
    means: Floats,  # w
    projection: Floats,  # out: w × w
) -> None:
    """V diag(shrinkage) Vᵀ, with the centre added back: its row j turns a row of the table into the fit of cell j."""
    size, width = min(rule.n, rule.p), len(vectors)
    centered = rule.method == REGULARIZED
    for m in range(kept, width):
        shrinkage[m] = 0.0
    for at in range(0, size * width, 4):
        store(projection, at, splat4(1 / size if centered and rule.n < rule.p else 0.0))
    for m in range(0, kept, 4):
        a, b, c, d = order[m], order[m + 1], order[m + 2], order[m + 3]
        for row in range(size):
            weights = (
                shrinkage[m] * vectors[a, row],
                shrinkage[m + 1] * vectors[b, row],
                shrinkage[m + 2] * vectors[c, row],
                shrinkage[m + 3] * vectors[d, row],
            )
            add_four(vectors, (a * width, b * width, c * width, d * width), weights, projection, row * width, width)
    if centered and rule.n >= rule.p:
        for row in range(size):
            intercept = means[row]
            for column in range(size):
                intercept -= projection[row, column] * means[column]
            projection[row, size] = intercept


@routine
def _fit_gaps(
    table: Floats,  # (long + 1) × w, flattened
    rows: Indices,  # gaps
    columns: Indices,  # gaps / 4
    projection: Floats,  # w × w
    fitted: Floats,  # out: gaps
) -> None:
    width = len(projection)
    for four in range(len(columns)):
        at = 4 * four
        offsets = (rows[at], rows[at + 1], rows[at + 2], rows[at + 3])
        store(fitted, at, dot_four(table, offsets, projection, columns[four] * width, ZERO, width))


@routine
def _write_gaps(
    table: Floats,  # in and out: (long + 1) × w, flattened
    rows: Indices,  # gaps
    columns: Indices,  # gaps / 4
    fills: Floats,  # gaps
    half_gram: Floats,  # in and out: w × w
) -> None:
    """Moving cell j of row z by δ adds δ z to row j and column j of the Gram matrix, and δ² where they cross."""
    width, squares = len(half_gram), 0.0
    for four in range(len(columns)):
        at, column = 4 * four, columns[four]
        offsets = (rows[at], rows[at + 1], rows[at + 2], rows[at + 3])
        a, b = fills[at] - table[offsets[0] + column], fills[at + 1] - table[offsets[1] + column]
        c, d = fills[at + 2] - table[offsets[2] + column], fills[at + 3] - table[offsets[3] + column]
        add_four(table, offsets, (a, b, c, d), half_gram, column * width, width)
        table[offsets[0] + column], table[offsets[1] + column] = fills[at], fills[at + 1]
        table[offsets[2] + column], table[offsets[3] + column] = fills[at + 2], fills[at + 3]
        # Writing one cell of the row now would stall the next load of it, so that waits for the end of the column.
        squares += a * a + b * b + c * c + d * d
        if four + 1 == len(columns) or columns[four + 1] != column:
            half_gram[column, column] += squares / 2
            squares = 0.0

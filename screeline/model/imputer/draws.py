"""Multiple imputations, in the user's units."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Mask, as_count
from screeline.core.completion.multiple import Imputations
from screeline.core.runtime.memory import check_memory
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import blocks, map_threads
from screeline.model.imputer.cells import Cells, bounds_of, place
from screeline.model.imputer.limits import drawn_within_limits
from screeline.model.transform import Matrix
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Content, in_parts
from screeline.schemas.tables.completion import ImputedDraws

_DIGITS = 12  # that survive scaling a value and undoing it
_ROWS_IN_A_BLOCK = 4096
_DRAWS_AT_ONCE = 4  # each holds a few copies of the table


def draw_cells(matrix: Matrix, spec: Spec, count: int) -> Iterator[Cells]:
    """The gaps of a run's own rows, drawn `count` times. Each draw is a value that its column can take."""
    if not np.isnan(matrix.values).any():
        return
    imputations = Imputations.of(matrix.values, matrix.transform.groups, spec.seed)
    bounds, whole = bounds_of(matrix, spec.impute.bounds, natural=True), _whole_columns(matrix)
    lowest = np.where(whole, np.ceil(bounds.lowest), bounds.lowest)
    possible = replace(bounds, lowest=lowest, highest=np.where(whole, np.floor(bounds.highest), bounds.highest))

    def draw(number: int) -> Cells:
        values = imputations.draw(number)
        cells = place(matrix, values, np.zeros_like(values), bounds)[1]
        rounded = np.where(whole[cells.columns], cells.values.round(), _tidied(cells, matrix))
        cells = replace(cells, values=bounds.clip(possible.clip(rounded, cells.columns), cells.columns) + 0.0)
        return drawn_within_limits(cells, matrix, whole, generator(spec.seed, "imputation limits", number))

    for numbers in blocks(count, _DRAWS_AT_ONCE):
        yield from map_threads(draw, range(numbers.start + 1, numbers.stop + 1))


def draws_table(matrix: Matrix, spec: Spec) -> Content:
    """`imputed_draws`."""
    if not spec.impute.draws or not np.isnan(matrix.values).any():
        return ImputedDraws.empty()
    check_memory(
        f"{spec.impute.draws:,} draws", 32.0 * spec.impute.draws * np.isnan(matrix.values).sum(), "Lower impute.draws."
    )
    draws = list(draw_cells(matrix, spec, spec.impute.draws))
    return in_parts(ImputedDraws, lambda: ({"draw": number, **cells.named()} for number, cells in enumerate(draws, 1)))


def imputed_frames(
    matrix: Matrix, spec: Spec, count: int, completed: pl.DataFrame, places: Indices
) -> list[pl.DataFrame]:
    """Copies of `completed`, each with a draw in place of the fills. The matrix has its rows `places`."""
    count = as_count("The number of imputations", count)
    check_memory(f"{count:,} imputations", float(count) * matrix.values.nbytes, "Ask for fewer.")
    return [_with_cells(completed, cells, places) for cells in draw_cells(matrix, spec, count)] or [
        completed.clone() for _ in range(count)
    ]


def _with_cells(completed: pl.DataFrame, cells: Cells, places: Indices) -> pl.DataFrame:
    transform, columns = cells.transform, completed.to_dict()
    sources = transform.groups[cells.columns]
    order = np.argsort(sources, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(sources[order])) + 1):
        first = int(cells.columns[own[0]])
        name, is_text = transform.sources[first], transform.categories[first] is not None
        values = transform.categories.gather(cells.columns[own]) if is_text else cells.values[own]
        columns[name] = columns[name].clone().scatter(places[cells.rows[own]], values)
    return pl.DataFrame(columns)


def _whole_columns(matrix: Matrix) -> Mask:
    """Which columns hold only whole numbers."""
    transform = matrix.transform
    allowance, whole = _resolution(matrix), np.ones(len(transform.features), bool)
    for rows in blocks(len(matrix.values), _ROWS_IN_A_BLOCK):
        values = transform.to_user_units(matrix.values[rows])
        if matrix.sizes is not None:
            values[:, : len(transform.numeric_features)] *= matrix.sizes[rows, None]
        whole &= ~(np.abs(values - values.round()) > allowance).any(axis=0)
    return whole


def _resolution(matrix: Matrix) -> Floats:
    """For each column, the power of ten below which a digit is only rounding."""
    largest = np.maximum(np.abs(matrix.transform.lowest), np.abs(matrix.transform.highest))
    resolution: Floats = 10.0 ** (np.ceil(np.log10(largest.clip(1e-280))) - _DIGITS)
    return resolution


def _tidied(cells: Cells, matrix: Matrix) -> Floats:
    """So that a draw of 2.5, taken from another row, is not 2.5000000000000004."""
    steps = (1 / _resolution(matrix))[cells.columns]
    steps = np.where(steps > 1, steps.round(), steps)
    tidied: Floats = (cells.values * steps).round() / steps
    return tidied

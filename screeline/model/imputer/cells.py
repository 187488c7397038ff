"""From a model's predictions to possible values in the user's units."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.completion.bounds import Bounds, natural_bounds
from screeline.core.runtime.threads import blocks
from screeline.errors import SpecError
from screeline.model.transform import Matrix, Transform
from screeline.schemas.spec.completion import Interval
from screeline.schemas.tables.base import Content
from screeline.schemas.tables.completion import ImputedCells

_CELLS_IN_A_PART = 1 << 20
_LARGEST_LOG = 300.0  # beyond it, undoing a logarithm would leave no room to square the result


@dataclass(frozen=True)
class Cells:
    """The filled cells of the input, in row order. A text cell stands at the column of its likeliest category."""

    ids: pl.Series
    transform: Transform
    rows: Indices
    columns: Indices
    values: Floats  # in the user's units; a share for a text cell
    errors: Floats

    def named(self, part: slice = slice(None)) -> dict[str, Any]:
        """The columns id, feature, value and category."""
        columns = self.columns[part]
        return {
            "id": self.ids.gather(self.rows[part]),
            "feature": self.transform.sources.gather(columns),
            "value": np.where(self._is_text[columns], np.nan, self.values[part]),
            "category": self.transform.categories.gather(columns),
        }

    def table(self, part: slice = slice(None)) -> pl.DataFrame:
        """Rows of `imputed_cells`."""
        shares = np.where(self._is_text[self.columns[part]], self.values[part], np.nan)
        return ImputedCells.build(**self.named(part), share=shares, std_error=self.errors[part])

    @property
    def _is_text(self) -> Mask:
        return self.transform.categories.is_not_null().to_numpy()

    def content(self) -> Content:
        """All of them: in parts, if they are many."""
        return self.table() if len(self.rows) <= _CELLS_IN_A_PART else self._parts

    def _parts(self) -> Iterator[pl.DataFrame]:
        return map(self.table, blocks(len(self.rows), _CELLS_IN_A_PART))


def bounds_of(matrix: Matrix, asked: Mapping[str, Interval], *, natural: bool) -> Bounds:
    """The user's bounds, and for the other columns, if `natural`, those that their observed values imply."""
    transform, width = matrix.transform, matrix.values.shape[1]
    lowest, highest = np.full(width, -np.inf), np.full(width, np.inf)
    if natural:
        implied = natural_bounds(matrix.values, transform.lowest, transform.highest)
        lowest, highest = implied.lowest, implied.highest
    text = transform.categories.is_not_null().to_numpy()
    lowest[text], highest[text] = 0, 1
    numeric = {name: at for at, name in enumerate(transform.features.to_list()) if not text[at]} if asked else {}
    for name, (low, high) in asked.items():
        if name not in numeric:
            nearest = get_close_matches(name, numeric, 1)
            remedy = f'Did you mean "{nearest[0]}"?' if nearest else "Take it out of impute.bounds."
            raise SpecError(f'impute.bounds names "{name}", which is not a numeric feature of this run. {remedy}')
        if transform.logged[numeric[name]] and high is not None and high <= -1:
            raise SpecError(f'impute.bounds keeps "{name}" at or under {high:g}, but its log needs values above −1.')
        lowest[numeric[name]], highest[numeric[name]] = (
            -np.inf if low is None else low,
            np.inf if high is None else high,
        )
    return Bounds(lowest, highest)


def place(matrix: Matrix, fills: Floats, errors: Floats, bounds: Bounds) -> tuple[Floats, Cells]:
    """The matrix with the fills in it, each made a possible value; and the cells of the input that they fill."""
    transform, gaps = matrix.transform, np.flatnonzero(np.isnan(matrix.values))
    rows, columns = np.divmod(gaps, matrix.values.shape[1])
    scaled = Bounds(_scaled(bounds.lowest, transform, +1), _scaled(bounds.highest, transform, -1))
    fills = scaled.clip(fills, columns)
    # A fill at a bound is that bound exactly, whatever rounding does when the scaling is undone.
    values = np.where(fills <= scaled.lowest[columns], bounds.lowest[columns], in_user_units(fills, transform, columns))
    values = np.where(fills >= scaled.highest[columns], bounds.highest[columns], values)
    errors = errors * transform.scale[columns]
    logged = np.flatnonzero(transform.logged[columns])
    errors[logged] = (1 + values[logged]) * np.sinh(errors[logged].clip(max=_LARGEST_LOG))

    shown = transform.categories.is_null().to_numpy(writable=True)[columns]
    if matrix.sizes is not None:
        sizes = np.where(shown, matrix.sizes[rows], 1)
        values, errors = values * sizes, errors * sizes
    if len(text := np.flatnonzero(~shown)):
        first = np.diff(rows[text] * len(transform.groups) + transform.groups[columns[text]], prepend=-1) != 0
        cell, starts = first.cumsum() - 1, np.flatnonzero(first)
        shares = values[text] + 1e-300
        values[text] = shares = shares / np.add.reduceat(shares, starts)[cell]
        fills[text] = (shares - transform.center[columns[text]]) / transform.scale[columns[text]]
        shown[text[np.lexsort((-shares, cell))[starts]]] = True
    filled = matrix.values.copy()
    filled.put(gaps, fills)
    return filled, Cells(matrix.ids, transform, rows[shown], columns[shown], values[shown], errors[shown])


def in_user_units(scaled: Floats, transform: Transform, columns: Indices) -> Floats:
    """As `Transform.to_user_units`, but finite even for a fill of a logged column that has run away."""
    ceiling = np.where(transform.logged, _LARGEST_LOG - transform.center, np.inf) / transform.scale
    return transform.to_user_units(np.minimum(scaled, ceiling[columns]), columns)


def _scaled(bounds: Floats, transform: Transform, inwards: int) -> Floats:
    """Bounds in scaled units, moved inwards until rounding cannot carry them outside when the scaling is undone."""
    with np.errstate(divide="ignore"):
        plain = np.log1p(bounds.clip(-1), out=bounds.copy(), where=transform.logged)
    scaled: Floats = (plain - transform.center) / transform.scale
    finite = np.flatnonzero(np.isfinite(scaled))
    step = np.spacing(np.abs(plain[finite]) + np.abs(transform.center[finite])) / transform.scale[finite]
    while (outside := inwards * (transform.to_user_units(scaled[finite], finite) - bounds[finite]) < 0).any():
        scaled[finite] += inwards * step * outside
        step = 2 * step + np.spacing(np.abs(scaled[finite]))
    return scaled

"""Gaps that came with a limit, such as `<1.34`: keeping draws to it, also in a run that is read back."""

from dataclasses import replace

import numpy as np
import polars as pl

from screeline.core.arrays import Mask
from screeline.inputs.dataset import Censored
from screeline.model.censoring import limits_of
from screeline.model.imputer.cells import Cells
from screeline.model.rows import positions
from screeline.model.transform import Matrix
from screeline.schemas.tables.completion import FillLimits

_SPREAD = 0.25  # of a column's range, which is about one standard deviation


def drawn_within_limits(cells: Cells, matrix: Matrix, whole: Mask, rng: np.random.Generator) -> Cells:
    """A draw that breaks its limits is drawn again between them, since to clip would pile draws up."""
    if matrix.censored is None:
        return cells
    from scipy.stats import truncnorm  # slow to import

    lowest, highest = limits_of(matrix, cells.rows, cells.columns)
    values = cells.values.clip(lowest, highest)
    at = np.flatnonzero((values != cells.values) & (lowest < highest))
    mean, spread = cells.values[at], _SPREAD * (matrix.transform.highest - matrix.transform.lowest)[cells.columns[at]]
    ends = (lowest[at] - mean) / spread, (highest[at] - mean) / spread
    again = mean + spread * truncnorm.ppf(rng.random(len(at)), *ends)
    values[at] = np.where(whole[cells.columns[at]], again.round(), again).clip(lowest[at], highest[at])
    return replace(cells, values=values)


def limits_table(matrix: Matrix) -> pl.DataFrame:
    """`fill_limits`."""
    if (censored := matrix.censored) is None:
        return FillLimits.empty()
    return FillLimits.build(
        id=matrix.ids.gather(censored.rows),
        feature=matrix.transform.sources.gather(censored.columns),
        lowest=np.where(np.isinf(censored.lowest), np.nan, censored.lowest),
        highest=np.where(np.isinf(censored.highest), np.nan, censored.highest),
    )


def with_limits(matrix: Matrix, limits: pl.DataFrame) -> Matrix:
    """A run's own rows, with what its `fill_limits` says of them."""
    if limits.is_empty():
        return matrix
    rows, columns = positions(limits["id"], matrix.ids), positions(limits["feature"], matrix.transform.features)
    ends = limits["lowest"].fill_null(-np.inf).to_numpy(), limits["highest"].fill_null(np.inf).to_numpy()
    return replace(matrix, censored=Censored(rows, columns, *ends))

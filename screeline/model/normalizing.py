"""`normalize: total`: every row is brought to the median total, so that rows differ in their shares and not in size."""

from dataclasses import replace

import numpy as np
import polars as pl

from screeline.core.arrays import Floats
from screeline.errors import InputError, SpecError
from screeline.model.rows import Rows
from screeline.schemas.spec import Spec


def usual_amounts(rows: Rows, names: pl.Series, spec: Spec) -> Floats | None:
    """What each numeric feature holds in a row of the median total; None if rows are left as they are."""
    if spec.normalize == "none":
        return None
    if len(names) < 2:
        raise SpecError(f"normalize: total needs at least 2 numeric features, not {len(names)}. Leave it out.")
    if spec.impute.bounds:
        raise SpecError("impute.bounds cannot be kept with normalize: total, as fills grow with their row's total.")
    _check(rows, names)
    observed, sums = ~np.isnan(rows.values), np.nansum(rows.values, axis=0)
    sizes = _sizes(rows.values, sums / observed.sum(axis=0))
    # A column's gaps may lie in the small rows, which would make its plain mean too high.
    usual = sums / np.einsum("i,ij->j", sizes, observed)
    return np.asarray(usual * np.median(_sizes(rows.values, usual)))


def normalized(rows: Rows, names: pl.Series, usual: Floats | None) -> tuple[Rows, Floats | None]:
    """The rows at the median total, and the size that each was divided by."""
    if usual is None:
        return rows, None
    _check(rows, names)
    sizes = _sizes(rows.values, usual)
    return replace(rows, values=rows.values / sizes[:, None]), sizes


def _sizes(values: Floats, usual: Floats) -> Floats:
    """Each row's total over the usual total of the cells that it has; 1 for a row of zeros, which has no shares."""
    totals, expected = np.nansum(values, axis=1), np.einsum("ij,j->i", ~np.isnan(values), usual)
    return np.asarray(np.divide(totals, expected, out=np.ones(len(values)), where=(totals > 0) & (expected > 0)))


def _check(rows: Rows, names: pl.Series) -> None:
    if (negative := rows.values < 0).any():
        row, column = divmod(int(negative.argmax()), negative.shape[1])
        raise InputError(
            f'Row {rows.ids[row]}, column "{names[column]}": normalize: total needs amounts of 0 or more, '
            f"not {rows.values[row, column]:g}. Correct the cell, or make the column a label."
        )

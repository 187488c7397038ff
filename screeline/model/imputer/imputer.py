"""A model of the fitted columns, and the limits that its fills keep to."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Redraw
from screeline.core.completion.bounds import Bounds
from screeline.core.completion.ensemble.candidates import Request
from screeline.core.completion.ensemble.learn import Learned, learn
from screeline.core.completion.ensemble.model import Model
from screeline.core.completion.fill import checked
from screeline.core.runtime.threads import one_blas_thread
from screeline.errors import SpecError
from screeline.model.censoring import keep_to_limits
from screeline.model.imputer.cells import Cells, bounds_of, place
from screeline.model.imputer.stored import model_tables, stored_model
from screeline.model.transform import Matrix
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Reader, Tables


@dataclass(frozen=True)
class Filled:
    """A matrix with its gaps filled."""

    matrix: Matrix
    values: Floats  # n × q, scaled; the matrix's own array when it has no gaps
    cells: Cells | None = None  # the fills in the user's units; None when there are no gaps
    redraw: Redraw | None = None  # only for the rows that were fitted on, and only if they have gaps


@dataclass(frozen=True)
class Imputer:
    """Fills any rows that are encoded as the fitted ones were. Each row's fills depend on it alone."""

    model: Model
    bounds: Bounds  # in the user's units
    features: pl.Series

    @classmethod
    def fit(cls, matrix: Matrix, spec: Spec) -> tuple[Self, Learned]:
        """The imputer, and the evidence for it. A table with no gaps still gets one, for new rows."""
        impute, transform = spec.impute, matrix.transform
        try:
            request = checked(Request(**impute.model_dump(exclude={"bounds", "draws"})), matrix.values.shape)
        except SpecError as error:
            raise SpecError(f"impute.rank: {error}") from None
        bounds = bounds_of(matrix, impute.bounds, natural=impute.method != "hard")
        learned = learn(matrix.values, request, spec.seed, transform.groups)
        return cls(learned.model, bounds, transform.features), learned

    @one_blas_thread()
    def fill(self, matrix: Matrix) -> Filled:
        """Put a possible value in every gap."""
        if not np.isnan(matrix.values).any():
            return Filled(matrix, matrix.values)
        values, cells = place(matrix, *self.model.predict(matrix.values), self.bounds)
        keep_to_limits(matrix, values, cells.rows, cells.columns, cells.values, cells.errors)
        return Filled(matrix, values, cells)

    def tables(self) -> Tables:
        """All that `from_tables` needs."""
        return {**model_tables(self.model, self.bounds, self.features)}

    @classmethod
    def from_tables(cls, table: Reader) -> Self:
        """The imputer of a run."""
        return cls(*stored_model(table), table("fill_features").sort("position")["feature"])

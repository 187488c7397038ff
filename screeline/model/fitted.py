"""All that a run has learned, as one piece of plain data."""

from dataclasses import dataclass

import numpy as np

from screeline.errors import InputError
from screeline.model.components import Components
from screeline.model.imputer import Imputer
from screeline.model.points import Coordinates
from screeline.model.rows import Rows
from screeline.model.transform import Transform

_FARTHEST = 1e140  # in scaled units; the squares of more would overflow


@dataclass(frozen=True)
class Model:
    """Each stage of a run fits one part, and passes the run's rows through it by the method that `place` calls."""

    transform: Transform
    imputer: Imputer
    components: Components | None = None

    def place(self, rows: Rows) -> Coordinates:
        """Scale, fill and project rows. A clusterer can then take them."""
        matrix = self.transform.encode(rows)
        if (far := np.abs(matrix.values) > _FARTHEST).any():
            raise InputError(f"Row {rows.ids[int(far.any(axis=1).argmax())]} is too far from the fitted rows to place.")
        filled = self.imputer.fill(matrix)
        return Coordinates(
            filled, self.components, self.components.project(filled.values, matrix.values) if self.components else None
        )

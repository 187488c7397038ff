"""Named arrays as rows of the table `model_parameters`, and back again."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats
from screeline.schemas.tables.base import Tables, in_parts
from screeline.schemas.tables.run import ModelParameters

_AXES = ("position", "other_position")


def parameter_tables(parts: Mapping[tuple[str, int | None], Mapping[str, ArrayLike]]) -> Tables:
    """The arrays, of up to two axes, of some parts of the model. A part goes by its name and, if it has one, its K."""

    def pieces() -> Iterator[dict[str, Any]]:
        for (part, k), parameters in parts.items():
            for name, numbers in parameters.items():
                array = np.asarray(numbers, dtype=np.float64)
                places = np.indices(array.shape).reshape(array.ndim, array.size) + 1
                axes = dict(zip(_AXES[: array.ndim], places, strict=True))
                yield {"part": part, "k": k, "parameter": name, "value": array.ravel(), **axes}

    return {ModelParameters: in_parts(ModelParameters, pieces)} if any(parts.values()) else {}


def stored_parameters(table: pl.DataFrame, part: str, k: int | None = None) -> dict[str, Floats]:
    """The arrays of one part; none if the run did not store it."""
    arrays = {}
    for (name,), rows in table.filter(pl.col("k").eq_missing(k), part=part).group_by("parameter"):
        shape = [rows[axis].to_numpy().max() for axis in _AXES if not rows[axis].has_nulls()]
        arrays[name] = rows.sort(_AXES)["value"].to_numpy(writable=True).reshape(shape)
    return arrays

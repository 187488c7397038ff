"""From a file or frame to a typed table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from screeline.errors import SpecError
from screeline.inputs.cells import transposed
from screeline.inputs.columns.types import typed
from screeline.inputs.dataset import Dataset
from screeline.inputs.labels_file import with_labels
from screeline.inputs.readers import read_cells
from screeline.inputs.source import Source
from screeline.inputs.validation import validate_new_rows
from screeline.schemas.spec.input import InputSpec


def read(data: Any, spec: InputSpec) -> Source:
    """Read `data`: a path, a frame, an Arrow table, a 2-D array, or None for `spec.path`."""
    data = spec.path if data is None else data
    if data is None:
        raise SpecError("There is no table to read. Give a file, or set input.path.")
    cells = read_cells(data, spec)
    if spec.transpose and not cells.bare:
        cells = transposed(cells, spec.id)
    source = replace(typed(cells, spec), sha256=cells.sha256, bare=cells.bare)
    return source if spec.labels_file is None else with_labels(source, spec.labels_file, spec)


def read_new_rows(
    data: Any, spec: InputSpec, numeric: Sequence[str], categorical: Sequence[str], id_column: str | None
) -> Dataset:
    """Read rows for a finished run, whose features they must have. The run's contract does not apply to them."""
    roles = {
        "features": tuple(numeric),
        "categorical": tuple(categorical),
        "id": id_column,
        "labels": (),
        "exclude": (),
    }
    spec = spec.model_copy(update=roles | {"labels_file": None, "types": {}, "ranges": {}, "max_missing": None})
    return validate_new_rows(read(data, spec), spec)

"""From a file or frame to a typed table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from screeline.errors import SpecError
from screeline.inputs.cells import Cells, transposed
from screeline.inputs.columns.ids import find_id
from screeline.inputs.columns.types import typed
from screeline.inputs.dataset import Dataset
from screeline.inputs.labels_file import with_labels
from screeline.inputs.readers import read_cells
from screeline.inputs.source import Source
from screeline.inputs.validation import validate_new_rows
from screeline.schemas.spec.input import InputSpec

_LAYOUT = {"separator": None, "decimal": None, "encoding": None, "sheet": None, "query": None, "skip": 0}


def read(data: Any, spec: InputSpec) -> Source:
    """Read `data`: a path, a frame, an Arrow table, a 2-D array, or None for `spec.path`.

    Nothing is kept of the columns in `spec.exclude`, so nothing of them can be stored.
    """
    data = spec.path if data is None else data
    if data is None:
        raise SpecError("There is no table to read. Give a file, or set input.path.")
    if spec.id in spec.exclude:
        raise SpecError(f'"{spec.id}" cannot be the id, which is stored, and also be excluded. Name it in one place.')
    if isinstance(data, Source):
        return data.without(spec.exclude)
    cells = read_cells(data, spec)
    if spec.transpose and not cells.bare:
        cells = transposed(cells, spec.id)
    source = _with_given_id(replace(typed(cells, spec), sha256=cells.sha256, bare=cells.bare), cells, spec)
    if spec.labels_file is not None:
        source = with_labels(source, spec.labels_file, spec)
    return source.without(spec.exclude)


def read_new_rows(
    data: Any, spec: InputSpec, numeric: Sequence[str], categorical: Sequence[str], id_column: str | None
) -> Dataset:
    """Read rows for a finished run, whose features they must have and whose ranges they must keep to.

    `spec` is the run's resolved one, which holds the gap codes and the ordered levels that it settled.
    """
    roles = {"features": tuple(numeric), "categorical": tuple(categorical), "id": id_column, "labels": ()}
    ordinal = {name: levels for name, levels in spec.ordinal.items() if name in numeric}
    changes: dict[str, Any] = roles | {"ordinal": ordinal, "labels_file": None, "types": {}, "max_missing": None}
    if not _is_like_the_input(data, spec):
        changes |= _LAYOUT | ({"header": None} if (spec.header or 0) > 1 else {})
    # Release 0.1.0 let a column be both the id and excluded.
    spec = spec.model_copy(update=changes | {"exclude": tuple(name for name in spec.exclude if name != id_column)})
    return validate_new_rows(read(data, spec), spec)


def _is_like_the_input(data: Any, spec: InputSpec) -> bool:
    """How the fitted file was laid out holds for new rows only if they come in the same kind of file."""
    return spec.path is not None and isinstance(data, str | Path) and Path(data).suffix in (spec.path.suffix, "")


def _with_given_id(source: Source, cells: Cells, spec: InputSpec) -> Source:
    """Keep a typed table's id column as it came, where reading has changed its type or trimmed its text."""
    if not cells.given or (name := find_id(source, spec)) is None or name not in source.columns:
        return source
    given = cells.given[source.columns.to_list().index(name)].alias(name)
    if given.dtype == pl.Object or given.equals(source.column(name), check_dtypes=True):
        return source
    return replace(source, given={name: given})

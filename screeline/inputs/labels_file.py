"""Joins a second table of labels to the input, by id."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from screeline.errors import InputError
from screeline.inputs.columns.ids import find_id, row_ids
from screeline.inputs.columns.types import as_text
from screeline.inputs.names import distinct, listed, names_id, quoted
from screeline.inputs.readers import read_cells
from screeline.inputs.source import Source
from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec


def with_labels(source: Source, path: Path, spec: InputSpec) -> Source:
    """Add the file's other columns to the table, and report the ids that are in only one of the two."""
    id_column = find_id(source, spec)
    ids = row_ids(source, id_column if id_column in source.columns else None)
    labels, key, keys = _read(path, ids, id_column)
    if (repeated := keys.filter(keys.is_duplicated() & keys.is_not_null())).len():
        raise InputError(f"{labels.name}: the id {quoted(repeated[0])} has several rows. Give each id one row.")
    rows = ids.replace_strict(keys.drop_nulls(), keys.is_not_null().arg_true(), default=None, return_dtype=pl.UInt32)
    if rows.null_count() == len(rows):
        raise InputError(
            f"{labels.name}: none of its ids ({listed(keys.head(3))}) is an id of {source.name} "
            f"({listed(ids.head(3))}). Put the ids in its first column, and check input.id."
        )
    given = [name for name in labels.columns if name != key]
    names, notices = distinct([*source.columns, *given])
    joined = {new: labels.text(old).gather(rows) for new, old in zip(names[len(source.columns) :], given, strict=True)}
    for code, what, lone in (
        ("rows_without_labels", f"Rows with no label in {labels.name}", ids.filter(rows.is_null())),
        ("labels_without_rows", f"Ids in {labels.name} that match no row", keys.filter(~keys.is_in(ids.implode()))),
    ):
        if len(lone):
            notices.append(Notice(code, f"{what}: {listed(lone.head(10), len(lone))}."))
    return replace(
        source,
        columns=pl.Series(names),
        others=source.others | joined,
        strays=source.strays
        | {new: labels.strays[old] for new, old in zip(joined, given, strict=True) if old in labels.strays},
        joined=tuple(joined),
        labels_sha256=labels.sha256,
        notices=(*source.notices, *notices),
    )


def _read(path: Path, ids: pl.Series, id_column: str | None) -> tuple[Source, str | None, pl.Series]:
    """The labels, the column of theirs that holds ids, and those ids."""
    labels = _table(path, header=True)
    first = labels.columns[0]
    if len(labels.columns) == 1:  # labels alone can only go by position
        labels = _table(path, header=False) if labels.height == len(ids) - 1 else labels
        if labels.height != len(ids):
            raise InputError(
                f"{labels.name} has one column of {labels.height:,} labels for {len(ids):,} rows. Add a column of ids."
            )
        return labels, None, ids
    if first in ids and first != id_column:  # in a table of words, only this shows that there is no header
        labels = _table(path, header=False)
    names = labels.columns.to_list()
    shared = {name: labels.text(name).drop_nulls().unique().is_in(ids.implode()).sum() for name in names}
    key = (
        id_column
        if id_column is not None and id_column in shared
        else max(names, key=lambda name: (names_id(name) and shared[name] > 0, shared[name]))
    )
    return labels, key, labels.text(key)


def _table(path: Path, *, header: bool) -> Source:
    # Asking for a transposed table keeps every column as text.
    cells = read_cells(path, InputSpec(header=header, transpose=True))
    return replace(as_text(cells), sha256=cells.sha256)

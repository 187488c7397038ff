"""Finds the column that names the rows."""

import numpy as np
import polars as pl

from screeline.core.arrays import Floats
from screeline.inputs.columns import rules
from screeline.inputs.columns.durations import seconds_of
from screeline.inputs.names import is_unnamed, names_code, names_counter, names_id, names_prose, names_year
from screeline.inputs.source import Source
from screeline.schemas.spec.input import InputSpec

_DATE = (
    r"^(?:\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]\p{L}{3,9}\.?[- ]\d{2,4}|"
    r"\p{L}{3,9}\.? \d\d?, \d{4}|\d\d?:\d\d)(?:[T :].*)?$"
)
_SAMPLE = 1_000


def find_id(source: Source, spec: InputSpec) -> str | None:
    """The id that was asked for; or else a column named like one, row names, distinct text, or a number."""
    if spec.id is not None or source.bare:
        return spec.id
    taken = {*(spec.features or ()), *(spec.labels or ()), *spec.named_categorical, *spec.ordinal, *spec.exclude}
    taken |= {*source.joined, *source.index_columns}
    first = source.columns[0]
    counter = first not in taken and is_counter(source)
    free = [name for name in source.others if name not in taken]
    row_names = [name for name in free if name == source.row_names]
    named = [name for name in free if names_id(name) and not is_unnamed(name)]
    named.sort(key=lambda name: name.lower() != "id")
    text = (name for name in free if name not in (*named, *row_names) and _may_name_rows(source, name))
    numbered = bool(row_names) and source.text(first).head(_SAMPLE).str.contains(r"^\d+$").all()
    serial = (
        name for name in source.numeric if "id" in name.lower() and name not in taken and _is_serial(source, name)
    )
    for group in (named, text, serial, row_names) if numbered else (named, row_names, text, serial):
        for name in group:
            if is_distinct(source, name):
                return name
    return first if counter else None


def is_distinct(source: Source, name: str) -> bool:
    """Whether every row that has any number has a value of its own in this column."""
    column = source.column(name)
    if column.has_nulls():
        if not source.numbers.size or not np.isnan(source.numbers[column.is_null().to_numpy()]).all():
            return False
        column = column.drop_nulls()
    head = column.head(_SAMPLE)
    return len(column) > 0 and head.n_unique() == len(head) and column.n_unique() == len(column)


def is_counter(source: Source) -> bool:
    """Whether the first column only counts the rows, beside other numeric columns."""
    name = source.columns[0]
    if source.bare or name not in source.numeric or len(source.numeric) < 2:
        return False
    values = source.numbers[:, 0]
    if (values[:_SAMPLE] > np.floor(values[:_SAMPLE])).any():
        return False
    gaps = np.isnan(values)
    values = values[~gaps]
    if len(values) < 2 or not np.isnan(source.numbers[gaps]).all() or not np.isfinite(values).all():
        return False
    if names_counter(name) and name.lower() not in ("x", "n"):
        return bool((np.diff(values) > 0).all()) or _is_run(np.sort(values))
    start = values.min()
    if start in (0, 1):
        return _is_run(values) if 5 <= len(values) < 20 else len(values) >= 20 and _is_run(np.sort(values))
    # From elsewhere, a run of whole numbers could be ages, heights or years.
    return len(values) >= 5 and (start > 2200 or start % 100 == 1) and not names_year(name) and _is_run(values)


def row_ids(source: Source, id_column: str | None) -> pl.Series:
    """Each row's id as text: its position, from 1, if there is no column. An empty row needs no id of its own."""
    places = pl.int_range(1, source.height + 1, eager=True)
    if id_column is None:
        return places.cast(pl.String).alias("id")
    ids = source.text(id_column)
    if ids.has_nulls():
        ids = ids.zip_with(ids.is_not_null(), "(row " + places.cast(pl.String) + ")")
    return ids.alias("id")


def is_date(column: pl.Series) -> bool:
    """Whether a column holds dates or times, typed or written."""
    sample = column.drop_nulls().head(_SAMPLE)
    return column.dtype.is_temporal() or bool(
        column.dtype == pl.String and sample.str.contains(_DATE).sum() > 0.9 * len(sample)
    )


def _is_serial(source: Source, name: str) -> bool:
    if len(source.numeric) < 2 or not rules.is_judged(source.numeric[name], len(source.numeric)):
        return False
    column = source.numbers[:, source.numeric[name]]
    rule = rules.rule_for(name, rules.Values(column, float(column.min()), float(column.max())))
    return rule is not None and rule.reason == rules.SERIAL


def _is_run(values: Floats) -> bool:
    return bool((np.diff(values) == 1).all())


def _may_name_rows(source: Source, name: str) -> bool:
    column, strays, first = source.others[name], source.strays.get(name), name == source.columns[0]
    if strays and strays.few:
        return False
    if name in source.orders or seconds_of(name, column, asked=False) is not None:
        return False
    if is_date(column):
        return bool(first)
    if column.dtype != pl.String or names_code(name):
        return True
    words = int(column.head(_SAMPLE).str.count_matches(" ").sum()) / min(len(column), _SAMPLE) + 1
    return not names_prose(name) and bool(words <= (8 if first else 4))

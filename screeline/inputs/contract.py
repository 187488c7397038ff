"""What the input must satisfy, as a Pandera schema, and the spec that pins what was detected.

The schema checks one row of facts for each column. A schema with an entry for each column would take seconds on
a wide table.
"""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np
import pandera.polars as pa
import polars as pl
from pandera.errors import SchemaErrors

from screeline.core.arrays import Floats, Indices
from screeline.errors import InputError
from screeline.inputs.columns.ids import is_distinct, row_ids
from screeline.inputs.columns.roles import Verdict
from screeline.inputs.dataset import Dataset
from screeline.inputs.extremes import Extremes
from screeline.inputs.names import listed, quoted
from screeline.inputs.source import Source
from screeline.schemas.checking import validated
from screeline.schemas.spec.input import ColumnType, InputSpec

_MOST_FAILURES = 100
_FACTS = {
    "column": pl.String,
    "found": pl.String,  # number, text or empty; null for a column that is not there
    "expected": pl.String,
    "pinned": pl.Boolean,
    "bad_ids": pl.Boolean,
    **dict.fromkeys(("low", "high", "least", "most", "gap_share", "most_gaps"), pl.Float64),
}
_RULES = {
    "present": pl.col("found").is_not_null(),
    "typed": (pl.col("found") == pl.col("expected")) | (pl.col("found") == "empty"),
    "filled": ~pl.col("pinned") | (pl.col("found") != "empty"),
    "unique": ~pl.col("bad_ids"),
    "finite": ~(pl.col("low").is_infinite() | pl.col("high").is_infinite()),
    "in_range": (pl.col("low") >= pl.col("least")) & (pl.col("high") <= pl.col("most")),
    "complete": pl.col("gap_share") <= pl.col("most_gaps"),
}


def check(source: Source, spec: InputSpec, verdicts: dict[str, Verdict], extremes: Extremes) -> None:
    """Raise one error that lists every way in which the table breaks the rules."""
    facts = _facts(source, spec, verdicts, extremes)
    try:
        validated(_schema(), facts, lazy=True)
    except SchemaErrors as errors:
        broken = {error.check.name for error in errors.schema_errors}
        failures = [(rule, name) for rule in _RULES if rule in broken for name in facts.filter(~_RULES[rule])["column"]]
        id_column = next((name for name, (role, _) in verdicts.items() if role == "id"), None)
        explain = _Explainer(source, spec, id_column)
        lines = [line for rule, name in failures[:_MOST_FAILURES] for line in getattr(explain, rule)(name)]
        if len(failures) > _MOST_FAILURES:
            lines.append(f"And {len(failures) - _MOST_FAILURES:,} more.")
        if len(lines) > 1:
            lines = [f"{source.name} has {max(len(lines), len(failures)):,} faults:", *(f"- {line}" for line in lines)]
        raise InputError("\n".join(lines)) from None


def pinned(source: Source, dataset: Dataset, spec: InputSpec) -> InputSpec:
    """The spec with all that was detected written out, so that a later file must agree with it."""
    found: dict[str, Any] = source.layout | {"id": dataset.id_column, "labels": tuple(dataset.labels)}
    found |= {key.removeprefix("input."): value for key, value in dataset.detected.items()}
    if dataset.categorical and spec.categorical in (None, ("all",)):
        found["categorical"] = tuple(dataset.categorical)
    if not dataset.dissimilarity:  # whose columns are its rows, and change with them
        types: dict[str, ColumnType] = dict.fromkeys(dataset.numeric, "number")
        for name in (dataset.id_column, *dataset.categorical, *dataset.labels):
            if name is not None and (kind := _type_of(source, name)) != "empty":
                types[name] = "number" if kind == "number" else "text"
        in_order = {name: types[name] for name in source.columns if name in types}
        found |= {"features": tuple(dataset.numeric), "types": in_order | spec.types}
    return InputSpec.model_validate(spec.model_dump(exclude_unset=True) | found)


@cache
def _schema() -> pa.DataFrameSchema:
    def holds(rule: pl.Expr) -> Callable[[pa.PolarsData], pl.LazyFrame]:
        return lambda data: data.lazyframe.select(rule.fill_null(True).all())

    return pa.DataFrameSchema(checks=[pa.Check(holds(rule), name=name) for name, rule in _RULES.items()])


def _type_of(source: Source, name: str) -> str:
    column = source.column(name)
    if column.null_count() == len(column):
        return "empty"
    return "text" if name in source.strays or column.dtype.is_temporal() else "number"


def _numbers(source: Source, name: str) -> Floats:
    return source.column(name).cast(pl.Float64, strict=False).to_numpy()


def _facts(source: Source, spec: InputSpec, verdicts: dict[str, Verdict], extremes: Extremes) -> pl.DataFrame:
    """One row for each column that is fitted on, or that the spec names."""
    excluded = {*spec.exclude}
    fitted = {name for name, (role, _) in verdicts.items() if role == "feature"}
    fitted |= {*(spec.features or ()), *spec.named_categorical, *spec.ordinal} - excluded
    numeric = fitted - {*spec.named_categorical} | {*spec.ranges} - excluded
    coded = spec.missing if isinstance(spec.missing, dict) else {}
    named = {spec.id, *(spec.labels or ()), *spec.exclude, *spec.types, *coded, *numeric, *fitted} - {None}
    lost = sorted(str(name) for name in named if name not in verdicts)
    low, high, gaps = extremes.low.tolist(), extremes.high.tolist(), extremes.gaps.tolist()
    rows = []
    for name in (*(name for name in verdicts if name in named and name not in source.excluded), *lost):
        at, found, span, missing = source.numeric.get(name), None, (None, None), None
        if at is not None:
            missing = gaps[at]
            found = "empty" if missing == source.height else "number"
            span = (low[at], high[at]) if found == "number" and name in numeric else span
        elif name in verdicts:
            found, missing = _type_of(source, name), source.others[name].null_count()
            if found == "number" and name in spec.ranges:  # a year or id, kept as written
                span = (np.fmin.reduce(values := _numbers(source, name)), np.fmax.reduce(values))
        is_pinned = name in spec.types and name not in excluded
        least, most = spec.ranges.get(name, (None, None))
        rows.append(
            (
                name,
                found,
                "number" if name in numeric else spec.types[name] if is_pinned else None,
                is_pinned and name in fitted,
                name == spec.id and found is not None and not is_distinct(source, name),
                *span,
                least,
                most,
                missing / source.height if missing and name in fitted else None,
                spec.max_missing,
            )
        )
    return pl.DataFrame(rows, schema=_FACTS, orient="row")


class _Explainer:
    """For each rule, a method that says where a column breaks it, and what to do."""

    def __init__(self, source: Source, spec: InputSpec, id_column: str | None) -> None:
        self.source, self.spec = source, spec
        self.ids = None if id_column is None else row_ids(source, id_column)

    def present(self, name: str) -> Iterator[str]:
        names = {column.lower(): column for column in self.source.columns.head(5_000)}
        nearest = get_close_matches(name.lower(), names, 1)
        hint = f"Did you mean {quoted(names[nearest[0]])}?" if nearest else f"It has {listed(self.source.columns)}."
        yield f"{self.source.name} has no column {quoted(name)}. {hint}"

    def typed(self, name: str) -> Iterator[str]:
        strays = self.source.strays.get(name)
        if strays is None:
            change = "holds dates, not numbers" if _type_of(self.source, name) == "text" else "holds numbers, not text"
            yield f"{self._column(name)} {change}. Check the export, or change the spec."
            return
        column = self.source.others[name]
        first, *more = strays.rows
        others = ", ".join(f"{quoted(column[row])} in row {row + 1}" for row in more)
        rest = f" and {strays.count - len(strays.rows):,} more" if strays.count > len(strays.rows) else ""
        though = f", though {strays.numbers:,} other values are" if strays.numbers > 1 else ""
        remedy = (
            "Correct the cell, list it under input.missing, "
            f"or leave the column out with --input.exclude {quoted(name)}."
            if strays.numbers
            else "Check the export; to fit on text, name the column in input.categorical."
        )
        nor = f" Nor is {others}{rest}." if more else ""
        yield f"{self._cell(first, name)}: {quoted(column[first])} is not a number{though}.{nor} {remedy}"

    def filled(self, name: str) -> Iterator[str]:
        yield f"{self._column(name)} is empty, but input.types requires values. Check the export."

    def unique(self, name: str) -> Iterator[str]:
        ids = self.source.text(name)
        if len(repeats := (~ids.is_first_distinct() & ids.is_not_null()).arg_true()):
            rows = listed(((ids == ids[repeats[0]]).arg_true() + 1).head(100))
            others = ids.gather(repeats).unique(maintain_order=True)[1:]
            more = f" Other repeated ids: {listed(others)}." if len(others) else ""
            yield (
                f"{self._column(name)}: the id {quoted(ids[repeats[0]])} is repeated, in rows {rows}.{more} "
                "Give each row its own id, or choose another column as input.id."
            )
        if ids.has_nulls():
            yield f"{self._column(name)}: no id in row {listed(ids.is_null().arg_true() + 1)}. Give each row an id."

    def finite(self, name: str) -> Iterator[str]:
        values = _numbers(self.source, name)
        rows = np.flatnonzero(np.isinf(values))
        yield (
            f"{self._cell(rows[0], name)}: {values[rows[0]]} is infinite{_also(rows)}. "
            f"Correct it, or make it a gap with --input.missing={values[rows[0]]}."
        )

    def in_range(self, name: str) -> Iterator[str]:
        values, (least, most) = _numbers(self.source, name), self.spec.ranges[name]
        least, most = -np.inf if least is None else least, np.inf if most is None else most
        rows = np.flatnonzero((values < least) | (values > most))
        yield (
            f"{self._cell(rows[0], name)}: {values[rows[0]]:.15g} is outside the range {least:.15g} to {most:.15g}"
            f"{_also(rows)}. Correct it, or widen input.ranges."
        )

    def complete(self, name: str) -> Iterator[str]:
        gaps, height = self.source.column(name).null_count(), self.source.height
        yield (
            f"{self._column(name)}: {gaps:,} of {height:,} values ({gaps / height:.1%}) are missing, over the "
            f"{self.spec.max_missing:.1%} of input.max_missing. Check the export, or allow more."
        )

    def _column(self, name: str) -> str:
        return f"{self.source.name}, column {quoted(name)}"

    def _cell(self, row: int, name: str) -> str:
        marks = [] if self.source.lines is None else [f"line {self.source.lines[row]}"]
        marks += [] if self.ids is None else [f"id {quoted(self.ids[int(row)])}"]
        aside = f" ({', '.join(marks)})" if marks else ""
        return f"{self.source.name}, row {row + 1}{aside}, column {quoted(name)}"


def _also(rows: Indices) -> str:
    return f", as in row {listed((rows[1:11] + 1).tolist(), len(rows) - 1)}" if len(rows) > 1 else ""

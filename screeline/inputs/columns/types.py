"""Decides what each column of text is: numbers, numbers with stray cells, or words."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Mask
from screeline.errors import InputError
from screeline.inputs.cells import Cells
from screeline.inputs.columns.notations import (
    Kinds,
    settle_choices,
    settle_limits,
    settle_units,
    taken_limits,
    without_flags,
)
from screeline.inputs.names import distinct, is_unnamed, kept_as_written, listed, quoted
from screeline.inputs.source import EXACT, Source, Strays
from screeline.inputs.text.numbers import TEXT_GAPS, Kind, mark_missing, missing_numbers, parse
from screeline.inputs.text.totals import closing_totals
from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec


def typed(cells: Cells, spec: InputSpec) -> Source:
    """Turn cells into a table of numbers and text."""
    names, notices = distinct(cells.names)
    parsed = parse(cells.text, spec.missing_in(None))
    kinds, values = parsed.kinds.reshape(-1, cells.height), parsed.values.reshape(-1, cells.height)
    written = kept_as_written(cells.names, spec, [*cells.factors, *range(cells.indexed)])
    asked = {*(spec.features or ()), *spec.ranges} - {*spec.named_categorical, *spec.ordinal}
    labels = [names[at] for at in cells.text_at]
    wanted = np.array([name in asked for name in labels], bool)
    verbatim = np.array([at in written for at in cells.text_at], bool)
    used = np.array([name not in spec.exclude for name in labels], bool)
    for index, name in enumerate(labels if isinstance(spec.missing, dict) else ()):
        if spellings := spec.missing_in(name):
            mark_missing(cells.text_column(index), kinds[index], values[index], spellings)
    for index, name in enumerate(labels if spec.types else ()):
        if spec.types.get(name) == "text":  # where `.a` is no gap, and `6 p` no number
            text = _words(cells.text_column(index).str.strip_chars(), spec.missing_in(name))
            kinds[index, text.str.contains(r"^\.[a-z_]$|[:\d] ?[a-z]+$").fill_null(False).to_numpy()] = Kind.TEXT

    limited = settle_limits(kinds, parsed.limits, verbatim, wanted)
    if spec.decimal != ",":
        verbatim |= settle_choices(cells, kinds, values, ~wanted)
    with_units, flagged = without_flags(kinds, parsed.units)
    units = settle_units(kinds, values, with_units)
    amounts = ~verbatim & (wanted | (2 * (kinds > Kind.TEXT).sum(axis=1) >= (kinds > Kind.GAP).sum(axis=1)))
    amounts &= used
    mark, guesses = _settle_marks(cells, kinds, values, amounts, spec.decimal)
    if cells.lines is not None and (shorter := _without_filler(cells, kinds, values, verbatim)):
        return typed(shorter, spec)
    _settle_truths(kinds, values)

    fractional = np.count_nonzero(values > np.floor(values), axis=1) > 0
    clean = np.count_nonzero(kinds == Kind.TEXT, axis=1) == 0
    has_row_names = cells.indexed or (cells.names[0] and is_unnamed(cells.names[0]))
    named = {*spec.named_as_text, *names[: max(cells.indexed, bool(has_row_names))]}
    # A name such as `id_loss` does not make an id of measurements.
    verbatim &= ~fractional | np.array([name in named or name.lower() == "id" for name in labels], bool)
    coded = clean & ~verbatim & ~wanted & ~fractional & (kinds == Kind.CODE).any(axis=1) & ~(values < 0).any(axis=1)
    numeric = clean & ~verbatim & ~coded

    others, strays = {names[at]: column.alias("") for at, column in cells.typed.items()}, {}
    for index in map(int, np.flatnonzero(~numeric)):
        name, text = labels[index], cells.text_column(index).str.strip_chars()
        if clean[index]:
            others[name] = _digits(text, kinds[index], bool(fractional[index])).alias("")
        else:
            others[name] = _words(text, spec.missing_in(name)).alias("")
            strays[name] = _strays(text, kinds[index], bool(fractional[index]), bool(verbatim[index]))
    shown = numeric & used
    notices += _removals(
        {labels[at]: unit for at, unit in units.items() if shown[at]}, [labels[at] for at in flagged if shown[at]]
    )
    limits = {labels[index]: taken_limits(values[index], *limited[index]) for index in limited if numeric[index]}
    exact = {names[at]: column for at, column in cells.exact.items()} | _long_integers(cells, labels, values, numeric)
    truths = [labels[index] for index in np.flatnonzero(numeric & (kinds == Kind.TRUTH).any(axis=1))]
    truths += [names[at] for at, column in enumerate(cells.given) if column.dtype == pl.Boolean]
    dressed = np.flatnonzero(numeric).tolist() if cells.given else [*units, *flagged]
    source = Source(
        name=cells.name,
        columns=pl.Series(names, dtype=pl.String),
        numbers=_merged(cells, values, numeric, names, spec),
        others={name: others[name] for name in names if name in others},
        notices=(*cells.notices, *notices, *guesses),
        layout=cells.layout | ({"decimal": mark} if mark and cells.layout else {}),
        strays=strays,
        row_names=names[0] if cells.indexed or (is_unnamed(cells.names[0]) and names[0] in others) else None,
        lines=cells.lines,
        truths=tuple(truths),
        dressed=tuple(labels[index] for index in dressed),
        limits=limits,
        orders={name: levels for name, levels in cells.orders.items() if name in others},
        index=cells.index,
        index_columns=tuple(names[1 : cells.indexed]),
    )
    gaps = {name: pl.Series(np.isnan(source.numbers[:, source.numeric[name]])) for name in exact}
    return replace(source, exact={name: column.set(gaps[name], None).alias("") for name, column in exact.items()})


def _removals(units: dict[str, str], flagged: list[str]) -> Iterator[Notice]:
    if units:
        shown = listed(f"{name} ({unit})" for name, unit in units.items())
        yield Notice("units_removed", f"Numbers were read as written, less their sign or unit: {shown}.")
    if flagged:
        yield Notice("flags_removed", f"Flags after the numbers, such as p or e, were dropped in {listed(flagged)}.")


def _long_integers(cells: Cells, labels: list[str], values: Floats, numeric: Mask) -> dict[str, pl.Series]:
    """The numeric columns of text with integers that floats round."""
    found = {}
    for index in np.flatnonzero(numeric & ((values >= EXACT) | (values <= -EXACT)).any(axis=1)).tolist():
        for dtype in (pl.UInt64, pl.Int64):
            integers = cells.text_column(index).str.strip_chars().cast(dtype, strict=False)
            if (integers.is_not_null().to_numpy() | np.isnan(values[index])).all():
                found[labels[index]] = integers
    return found


def _settle_marks(
    cells: Cells, kinds: Kinds, values: Floats, amounts: Mask, asked: str | None
) -> tuple[str | None, list[Notice]]:
    """Decide whether 1,234 and 1.234 hold thousands: by the rest of the column, or else by the rest of the table.

    Returns the decimal mark, if the table has just one.
    """
    points, commas = ((kinds == kind).sum(axis=1) for kind in (Kind.POINT, Kind.COMMA))
    comma = np.full(len(kinds), asked == ",") if asked else commas > points
    sure = amounts & (points + commas > 0)
    marks = {asked} if asked else {"," if flag else "." for flag in comma[sure]}
    if not asked and (cells.numbers[:20] > np.floor(cells.numbers[:20])).any():
        marks.add(".")
    unsure = amounts & ~sure & (kinds >= Kind.POINT_OR_THOUSANDS).any(axis=1)
    notices = []
    if len(marks) == 1:
        comma[~sure] = "," in marks
    elif unsure.any():
        notices = _doubt(cells, np.where(unsure[:, None], kinds, 0), values, mixed=bool(marks))
    thousands = kinds == np.where(comma, Kind.POINT_OR_THOUSANDS, Kind.COMMA_OR_THOUSANDS).astype(np.uint8)[:, None]
    values[thousands] = np.rint(values[thousands] * 1000)
    kinds[kinds == np.where(comma, Kind.POINT, Kind.COMMA).astype(np.uint8)[:, None]] = Kind.TEXT
    return marks.pop() if len(marks) == 1 else None, notices


def _doubt(cells: Cells, kinds: Kinds, values: Floats, *, mixed: bool) -> list[Notice]:
    """With no evidence, a point is decimal, and so a comma is not if commas also separate the fields."""
    separator, with_comma = cells.layout.get("separator"), kinds == Kind.COMMA_OR_THOUSANDS
    index, row = map(int, np.argwhere(with_comma if with_comma.any() else kinds == Kind.POINT_OR_THOUSANDS)[0])
    cell, value = cells.text_column(index)[row], values[index, row]
    where = f"row {row + 1}, column {quoted(cells.names[cells.text_at[index]])}: {quoted(cell)}"
    doubt = f"{where} may be {value:g} or {value * 1000:.0f}"
    # No program writes both 850 and 1.200 with a decimal point.
    padded = (kinds[index] == Kind.POINT_OR_THOUSANDS) & (
        np.rint(values[index] * 1000) / 10 == np.rint(values[index] * 100)
    )
    uneven = padded.any() and ((kinds[index] == Kind.WHOLE) & (values[index] != 0)).any()
    if mixed or ((with_comma.any() or uneven) and separator != ","):
        raise InputError(
            f"{cells.name}, {doubt}, and the rest of the table does not say which. "
            'Give the decimal mark, with --input.decimal "," or --input.decimal "."'
        )
    if with_comma.any() or separator == ";":
        advice = 'The decimal mark was taken to be a point; if it is not, give --input.decimal ","'
        return [Notice("decimal_mark_assumed", f"In {doubt}. {advice}")]
    return []


def _without_filler(cells: Cells, kinds: Kinds, values: Floats, verbatim: Mask) -> Cells | None:
    """The table without a file's spacer rows and closing totals, or None if it has neither."""
    words = (kinds == Kind.TEXT).sum(axis=1) > (kinds > Kind.TEXT).sum(axis=1)
    # Where every column is a measurement, an empty row may be an observation, and keeps its place.
    if (words | verbatim).any() and (empty := np.flatnonzero(~kinds.any(axis=0))).size:
        for index in range(len(kinds)):
            empty = empty[(cells.text_column(index).gather(empty).fill_null("").str.strip_chars() == "").to_numpy()]
        empty = empty[np.isnan(cells.numbers[empty]).all(axis=1)]
        if 0 < len(empty) < cells.height and cells.lines is not None:
            message = f"Empty rows were skipped, at line {listed(cells.lines[empty].tolist())}."
            return cells.rows(np.delete(np.arange(cells.height), empty)).noting("blank_rows", message)
    if count := closing_totals(cells, kinds, values, ~words & ~verbatim):
        rows = "row sums up the others, and was" if count == 1 else f"{count} rows sum up the others, and were"
        return cells.rows(np.arange(cells.height - count)).noting("totals_row", f"The last {rows} left out.")
    return None


def _settle_truths(kinds: Kinds, values: Floats) -> None:
    """TRUE is 1 among truths, noughts and ones, and stray among other numbers."""
    for index in map(int, np.flatnonzero((kinds == Kind.TRUTH).any(axis=1))):
        if (kinds[index] == Kind.TEXT).sum() > 3 or not np.isin(values[index, kinds[index] > Kind.TEXT], (0, 1)).all():
            kinds[index, kinds[index] == Kind.TRUTH] = Kind.TEXT


def _digits(text: pl.Series, kinds: Kinds, fractional: bool) -> pl.Series:
    """Numbers as they were written, with null for the gaps; but 2007, not 2007.0."""
    text = text.set(pl.Series(kinds == Kind.GAP), None)
    return text if fractional or not (kinds >= Kind.POINT).any() else text.str.replace(r"[.,]0{1,2}$", "")


def _words(text: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    """Text with null for its gaps. NA is a name where every row has its own, and a place among codes such as EU."""
    spellings = [*TEXT_GAPS, *missing]
    gaps = text.is_in(spellings).fill_null(True)
    if not gaps.any():
        return text
    rest = text.filter(~gaps).unique()
    if gaps.sum() == 1 and len(rest) == len(text) - 1 >= 4:
        spellings = ["", *missing]
    elif 2 * rest.str.contains("^(?:[A-Z]{2}|EMEA|APAC|LATAM)$").sum() > len(rest):
        spellings.remove("NA")
    return text.set(text.is_in(spellings).fill_null(False), None)


def _strays(text: pl.Series, kinds: Kinds, fractional: bool, verbatim: bool) -> Strays:
    rows, numbers = np.flatnonzero(kinds == Kind.TEXT), int((kinds > Kind.TEXT).sum())
    few = not verbatim and numbers >= len(rows) and (fractional or len(rows) <= max(3, 0.15 * numbers))
    return Strays(rows[:5].tolist(), len(rows), numbers, few)


def _merged(cells: Cells, values: Floats, numeric: Mask, names: list[str], spec: InputSpec) -> Floats:
    """The columns that came as numbers and those that proved to be, in the table's order."""
    numbers = cells.numbers
    ready = np.delete(np.arange(len(cells.names)), [*cells.text_at, *cells.typed])
    if isinstance(spec.missing, dict):
        numbers = numbers.copy()
        for column, at in zip(numbers.T, ready, strict=True):
            if spellings := spec.missing_in(names[at]):
                column[np.isin(column, missing_numbers(spellings))] = np.nan
    elif spec.missing:
        numbers = np.where(np.isin(numbers, missing_numbers(spec.missing)), np.nan, numbers)
    if not numeric.any():
        return numbers
    found = np.array(cells.text_at)[numeric]
    order = np.union1d(ready, found)
    merged = np.empty((cells.height, len(order)))
    merged[:, np.searchsorted(order, ready)] = numbers
    merged[:, np.searchsorted(order, found)] = (values if numeric.all() else values[numeric]).T
    return merged


def as_text(cells: Cells) -> Source:
    """The table with every column kept as written."""
    names, _ = distinct(cells.names)
    return typed(replace(cells, names=names), InputSpec(labels=tuple(names)))

"""From a typed table to a checked one whose columns have roles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Mask
from screeline.errors import InputError, SpecError
from screeline.inputs.columns.gaps import find_gap_codes, spelled
from screeline.inputs.columns.ids import find_id, row_ids
from screeline.inputs.columns.notices import column_notices, spelling_notices
from screeline.inputs.columns.roles import CONSTANT, EMPTY, EXCLUDED, Verdict, assign_roles, label_text, within_lists
from screeline.inputs.columns.words import fitted_text, named_text
from screeline.inputs.contract import check
from screeline.inputs.dataset import Censored, Dataset
from screeline.inputs.dissimilarity import checked_matrix, is_dissimilarity, square_columns
from screeline.inputs.extremes import Extremes
from screeline.inputs.names import listed, quoted
from screeline.inputs.source import Source
from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec

_NEARLY_EMPTY = 0.25  # a row with at most this share of its features
_MANY_NEW_ROWS = 20  # fewer may all lack a feature by chance, or be there to have it filled


def validate(source: Source, spec: InputSpec) -> Dataset:
    """Give the columns their roles, check the table against the rules, and leave out the empty rows."""
    if source.height < 2:
        raise InputError(f"{source.name} has only one row of data, and an analysis needs at least 2 rows.")
    source = source.without(spec.exclude)
    if spec.dissimilarity or is_dissimilarity(source, spec):
        return _validate_dissimilarity(source, spec)
    everything = spec.categorical == ("all",) and "all" not in source.columns  # a column of that name wins
    if everything:
        spec = spec.model_copy(update={"categorical": ()})
    extremes, id_column = Extremes.of(source.numbers), find_id(source, spec)
    verdicts = assign_roles(source, spec, id_column, extremes)
    numeric = [name for name in _features(within_lists(verdicts, spec)) if name in source.numeric]
    gaps = find_gap_codes(source, spec, [name for name in numeric if name not in spec.ordinal], extremes)
    detected: dict[str, Any] = {}
    if gaps.codes:
        source = source.with_gaps(gaps.codes)
        extremes = Extremes.of(source.numbers)
        verdicts = assign_roles(source, spec, id_column, extremes)
        codes = {name: tuple(map(spelled, each)) for name, each in gaps.codes.items()}
        detected["input.missing"] = dict(spec.missing or {}) | codes  # type: ignore[arg-type]

    text = fitted_text(source, spec, verdicts, everything=everything)
    verdicts = within_lists(verdicts, spec) | {name: ("feature", reason) for name, reason in text.reasons.items()}
    scales = text.scales(source)
    converted = frozenset({*source.dressed, *source.limits, *text.numbers} - scales.keys())
    if text.numbers:
        source = source.with_numbers(text.numbers)
        extremes = Extremes.of(source.numbers)
        for name in text.numbers:
            low, high = extremes.low[source.numeric[name]], extremes.high[source.numeric[name]]
            verdicts[name] = verdicts[name] if low < high else CONSTANT if low == high else EMPTY
    if text.levels:
        detected["input.ordinal"] = spec.ordinal | text.levels
    spec = spec.model_copy(update={"categorical": tuple(text.categorical)})

    check(source, spec, verdicts, extremes)
    if not (features := _features(verdicts)):
        raise _no_features(source, verdicts)
    dataset = _dataset(source, spec, verdicts, features, extremes, id_column)
    notices = (*gaps.notices, *text.notices, *column_notices(source, spec, verdicts, id_column))
    notices = (*dataset.notices, *notices, *spelling_notices(dataset))
    return replace(dataset, notices=notices, detected=detected, scales=scales, converted=converted)


def validate_new_rows(source: Source, spec: InputSpec) -> Dataset:
    """Check rows for a finished run. Its features are taken as they are, and nothing more is detected."""
    features = [*(spec.features or ()), *spec.named_categorical]
    text = named_text(source, spec, new_rows=True)
    source = source.with_numbers(text.numbers)
    verdicts: dict[str, Verdict] = dict.fromkeys(source.columns, ("dropped", "not a feature of the run"))
    verdicts |= dict.fromkeys(source.excluded, EXCLUDED)
    verdicts |= {name: ("feature", "a feature of the run") for name in features if name in verdicts}
    id_column = spec.id if spec.id in verdicts else None
    if id_column is not None:
        verdicts[id_column] = ("id", "the id of the run")
    ranges = {name: bounds for name, bounds in spec.ranges.items() if name in verdicts and name not in source.excluded}
    extremes = Extremes.of(source.numbers)
    contract = {"id": id_column, "ranges": ranges, "exclude": (), "missing": (), "ordinal": {}}
    check(source, spec.model_copy(update=contract), verdicts, extremes)
    dataset = _dataset(source, spec, verdicts, features, extremes, id_column)
    gaps = dict(dataset.columns.select("feature", "n_missing").rows())
    empty = [name for name in features if gaps[name] == source.height and name not in source.limits]
    if empty and source.height >= _MANY_NEW_ROWS:
        raise InputError(
            f"{source.name} has no value of {listed(empty)} in any of its {source.height:,} rows, but the run was "
            "fitted on it. Check the export, or make a run without it."
        )
    return replace(dataset, notices=(*dataset.notices, *text.notices))


def _features(verdicts: dict[str, Verdict]) -> list[str]:
    return [name for name, (role, _) in verdicts.items() if role == "feature"]


def _no_features(source: Source, verdicts: dict[str, Verdict]) -> InputError:
    reasons = ", ".join(f"{quoted(name)} ({reason})" for name, (_, reason) in list(verdicts.items())[:10])
    layout = "Check input.separator and input.decimal, or name" if len(verdicts) == 1 else "Name"
    return InputError(
        f"{source.name} has no numeric column that varies, nor text that repeats, so there is no feature to fit on. "
        f"It has {reasons}. {layout} columns in input.features or input.categorical."
    )


def _validate_dissimilarity(source: Source, spec: InputSpec) -> Dataset:
    if spec.categorical:
        raise SpecError("A dissimilarity matrix has no text features. Leave input.categorical out.")
    id_column, square = square_columns(source, spec)
    matrix = checked_matrix(source.name, _values(source, square), square)
    extremes = Extremes.of(source.numbers)
    verdicts = within_lists(assign_roles(source, spec, id_column, extremes), spec)
    verdicts |= dict.fromkeys(square, ("feature", "dissimilarities"))
    if extremes.gaps.any():  # one triangle was given
        source = source.with_numbers(dict(zip(square, matrix, strict=True)))
        extremes = Extremes.of(source.numbers)
    check(source, spec, verdicts, extremes)
    dataset = _dataset(source, spec, verdicts, square, extremes, id_column)
    ids = dataset.ids if id_column else dataset.numeric.alias("id")
    dataset = replace(dataset, values=matrix, ids=ids, dissimilarity=True)
    if spec.dissimilarity:
        return dataset
    notice = Notice(
        "dissimilarity_detected",
        "The table is square and symmetric with a zero diagonal, so it was read as the dissimilarities between its "
        "rows. To fit on its columns, give --input.dissimilarity false.",
    )
    return replace(dataset, notices=(*dataset.notices, notice), detected={"input.dissimilarity": True})


def _dataset(
    source: Source,
    spec: InputSpec,
    verdicts: dict[str, Verdict],
    features: list[str],
    extremes: Extremes,
    id_column: str | None,
) -> Dataset:
    text = {*spec.named_categorical}
    numeric = [name for name in features if name not in text]
    categorical = {name: label_text(source.text(name)) for name in features if name in text}
    ids, values = row_ids(source, id_column), _values(source, numeric)
    gaps = dict(zip(source.numeric, extremes.gaps.tolist(), strict=True)) | source.excluded
    gaps |= {name: column.null_count() for name, column in source.others.items()}

    observed = np.full(source.height, len(features))
    if any(gaps[name] for name in numeric):
        observed -= np.isnan(values).sum(axis=1)
    for column in categorical.values():
        observed -= column.is_null().to_numpy()
    notices = [
        *_row_notice("empty_rows", "Rows with no observed feature are left out", ids, observed == 0),
        *_row_notice(
            "nearly_empty_rows",
            "Rows with at most a quarter of their features observed rest mostly on filled values",
            ids,
            (observed > 0) & (observed <= _NEARLY_EMPTY * len(features)),
        ),
    ]
    if (censored := _censored(source, numeric, values)) is not None:
        names = listed(name for name in numeric if name in source.limits)
        message = (
            f"{len(censored.rows):,} cells give only a limit, in {names}. They are gaps, and are filled within it."
        )
        notices.append(Notice("limits", message))
    roles, reasons = zip(*verdicts.values(), strict=True)
    rest = [name for name, (role, _) in verdicts.items() if role != "feature" and name not in source.excluded]
    return Dataset(
        columns=pl.DataFrame(
            {
                "feature": list(verdicts),
                "role": roles,
                "reason": reasons,
                "n_missing": [gaps[name] for name in verdicts],
            }
        ),
        ids=ids,
        id_column=id_column,
        included=observed > 0,
        numeric=pl.Series("feature", numeric, pl.String),
        values=values,
        categorical=categorical,
        labels={name: label_text(source.text(name)) for name in rest if verdicts[name][0] == "label"},
        others={name: source.column(name) for name in rest},
        notices=(*source.notices, *notices),
        censored=censored,
        exact={name: column for name, column in source.exact.items() if name in numeric},
        given_ids=None if id_column is None else source.given.get(id_column, source.column(id_column)).alias(id_column),
        index=source.index,
    )


def _values(source: Source, names: Sequence[str]) -> Floats:
    places = [source.numeric[name] for name in names]
    return source.numbers if places == list(range(source.numbers.shape[1])) else source.numbers.take(places, axis=1)


def _censored(source: Source, numeric: list[str], values: Floats) -> Censored | None:
    """In a column with no negative value, what lies below a limit lies above 0."""
    parts = []
    for at, name in enumerate(numeric if source.limits else ()):
        if given := source.limits.get(name):
            limits, below = np.array(given.limits), np.array(given.below)
            floor = np.where((limits > 0) & ~(values[:, at] < 0).any(), 0.0, -np.inf)
            bounds = np.where(below, floor, limits), np.where(below, limits, np.inf)
            parts.append((np.array(given.rows), np.full(len(limits), at), *bounds))
    return Censored(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


def _row_notice(code: str, message: str, ids: pl.Series, rows: Mask) -> Iterator[Notice]:
    if count := int(rows.sum()):
        yield Notice(code, f"{message} ({count:,}): {listed(ids.gather(np.flatnonzero(rows)[:10]), count)}.")

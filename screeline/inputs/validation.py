"""From a typed table to a checked one whose columns have roles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Mask
from screeline.errors import InputError, SpecError
from screeline.inputs.columns.ids import find_id, is_distinct, row_ids
from screeline.inputs.columns.roles import CONSTANT, EMPTY, Extremes, Verdict, assign_roles, label_text
from screeline.inputs.contract import check
from screeline.inputs.dataset import Dataset
from screeline.inputs.dissimilarity import checked_matrix
from screeline.inputs.names import listed, names_id, quoted
from screeline.inputs.source import Source
from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec

_NEARLY_EMPTY = 0.25  # a row with at most this share of its features


def validate(source: Source, spec: InputSpec) -> Dataset:
    """Give the columns their roles, check the table against the rules, and leave out the empty rows."""
    if source.height < 2:
        raise InputError(f"{source.name} has only one row of data, and an analysis needs at least 2 rows.")
    if spec.dissimilarity:
        return _validate_dissimilarity(source, spec)
    extremes, id_column = Extremes.of(source.numbers), find_id(source, spec)
    verdicts = assign_roles(source, spec, id_column, extremes)
    check(source, spec, verdicts, extremes)
    features = [name for name, (role, _) in verdicts.items() if role == "feature"]
    if not features:
        reasons = ", ".join(f"{quoted(name)} ({reason})" for name, (_, reason) in list(verdicts.items())[:10])
        raise InputError(
            f"{source.name} has no numeric column that varies, so there is no feature to fit on. It has {reasons}. "
            "Check input.separator and input.decimal, or name columns in input.features or input.categorical."
        )
    dataset = _dataset(source, spec, verdicts, features, extremes)
    notices = (*_column_notices(source, spec, verdicts, id_column), *_spelling_notices(dataset))
    return replace(dataset, notices=(*dataset.notices, *notices))


def validate_new_rows(source: Source, spec: InputSpec) -> Dataset:
    """Check rows for a finished run. Its features are taken as they are, even if constant or empty here."""
    features = [*(spec.features or ()), *spec.categorical]
    if spec.id not in source.columns:
        spec = spec.model_copy(update={"id": None})
    verdicts: dict[str, Verdict] = dict.fromkeys(source.columns, ("dropped", "not a feature of the run"))
    verdicts |= {name: ("feature", "a feature of the run") for name in features if name in verdicts}
    if spec.id is not None:
        verdicts[spec.id] = ("id", "the id of the run")
    extremes = Extremes.of(source.numbers)
    check(source, spec, verdicts, extremes)
    return _dataset(source, spec, verdicts, features, extremes)


def _validate_dissimilarity(source: Source, spec: InputSpec) -> Dataset:
    if spec.categorical:
        raise SpecError("A dissimilarity matrix has no text features. Leave input.categorical out.")
    extremes, id_column = Extremes.of(source.numbers), find_id(replace(source, bare=not source.others), spec)
    square = [name for name in source.numeric if name not in (id_column, *spec.exclude, *(spec.labels or ()))]
    if id_column is None and len(square) == source.height + 1 and not np.diagonal(source.numbers, 1).any():
        id_column = square.pop(0) if is_distinct(source, square[0]) else None
    verdicts = assign_roles(source, spec, id_column, extremes)
    verdicts |= dict.fromkeys(square, ("feature", "dissimilarities"))
    check(source, spec, verdicts, extremes)
    dataset = _dataset(source, spec, verdicts, square, extremes)
    values = checked_matrix(source.name, dataset.values, square)
    ids = dataset.ids if id_column else dataset.numeric.alias("id")
    return replace(dataset, values=values, ids=ids, dissimilarity=True)


def _dataset(
    source: Source, spec: InputSpec, verdicts: dict[str, Verdict], features: list[str], extremes: Extremes
) -> Dataset:
    text = {*spec.categorical}
    numeric = [name for name in features if name not in text]
    categorical = {name: label_text(source.text(name)) for name in features if name in text}
    id_column = next((name for name, (role, _) in verdicts.items() if role == "id"), None)
    ids, values = row_ids(source, id_column), _values(source, numeric)
    gaps = dict(zip(source.numeric, extremes.gaps.tolist(), strict=True))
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
    roles, reasons = zip(*verdicts.values(), strict=True)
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
        labels={name: label_text(source.text(name)) for name, (role, _) in verdicts.items() if role == "label"},
        others={name: source.column(name) for name, (role, _) in verdicts.items() if role != "feature"},
        notices=(*source.notices, *notices),
    )


def _values(source: Source, names: Sequence[str]) -> Floats:
    places = [source.numeric[name] for name in names]
    return source.numbers if places == list(range(source.numbers.shape[1])) else source.numbers.take(places, axis=1)


def _row_notice(code: str, message: str, ids: pl.Series, rows: Mask) -> Iterator[Notice]:
    if count := int(rows.sum()):
        yield Notice(code, f"{message} ({count:,}): {listed(ids.gather(np.flatnonzero(rows)[:10]), count)}.")


def _column_notices(
    source: Source, spec: InputSpec, verdicts: dict[str, Verdict], id_column: str | None
) -> Iterator[Notice]:
    asked = {*(spec.features or ()), *spec.categorical}
    for verdict, code in ((CONSTANT, "constant_columns"), (EMPTY, "empty_columns")):
        if names := [name for name, given in verdicts.items() if given == verdict]:
            lost = " The run has fewer features than the spec names." if asked.intersection(names) else ""
            yield Notice(code, f"Columns that are {verdict[1]} were dropped: {listed(names, most=30)}.{lost}")
    settled = {id_column, *spec.exclude, *(spec.labels or ()), *spec.categorical, *source.joined}
    detected = [name for name in source.others if name not in settled and spec.features is None]
    if mixed := [name for name in detected if (s := source.strays.get(name)) and 4 * s.numbers >= s.count]:
        advice = "To fit on one, list its text under input.missing."
        yield Notice(
            "mixed_columns", f"Columns that mix numbers with text are not fitted on: {listed(mixed)}. {advice}"
        )
    if codes := [name for name in detected if verdicts[name][1].startswith("digits")]:
        advice = "To fit on one, name it in input.features."
        yield Notice(
            "code_columns", f"Digits such as 007 were taken for codes, not amounts, in {listed(codes)}. {advice}"
        )
    if id_column is None and (repeating := [name for name in detected if names_id(name) or name == source.row_names]):
        message = f"{listed(repeating)} has repeats or gaps, so it cannot name the rows. Ids are positions instead."
        yield Notice("id_not_unique", message)


def _spelling_notices(dataset: Dataset) -> Iterator[Notice]:
    """`Dream` and `dream.` are probably one value, but `A` and `a` may be two, so they are reported and not merged."""
    for name, column in (dataset.labels | dataset.categorical).items():
        values = column.drop_nulls().unique().sort()
        folded = values.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
        if len(alike := values.filter(folded.is_duplicated())):
            message = (
                f"In {quoted(name)}, {listed(alike)} count as different values. If they are not, spell them alike."
            )
            yield Notice("similar_spellings", message)

"""Reads the files of SPSS, Stata and SAS, with their value labels and the gap codes that they declare."""

import io
import re
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl

from screeline.inputs.cells import Cells
from screeline.inputs.columns.answers import are_yes_and_no, find_orders, is_no_answer
from screeline.inputs.limits import check_shape
from screeline.inputs.readers.entries import Format
from screeline.inputs.readers.typed import Table, from_table
from screeline.inputs.source import narrowed
from screeline.schemas.spec.input import InputSpec

_BATTERY = 3  # so many columns with the same labels are items on one scale, in whatever language


def _read(function: str, name: str, content: bytes, spec: InputSpec) -> Cells:
    import pyreadstat

    options = {"output_format": "polars"} | ({"encoding": spec.encoding} if spec.encoding else {})
    load = partial(getattr(pyreadstat, function), **options)
    try:
        _, meta = load(io.BytesIO(content), metadataonly=True)
        check_shape(name, meta.number_rows or 0, meta.number_columns)
        frame, meta = load(io.BytesIO(content))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from None
    labels = {column: _answers(each) for column, each in meta.variable_value_labels.items()}
    shared = Counter(tuple(each.items()) for each in labels.values())
    columns = []
    for column in frame.get_columns():
        if (answers := labels.get(column.name)) is not None and column.dtype.is_numeric():
            unanswered = [
                code for code, label in meta.variable_value_labels[column.name].items() if is_no_answer(label)
            ]
            column = column.cast(pl.Float64)
            column = column.set(column.is_in(_numbers(unanswered)).fill_null(False), None)
            is_scale = meta.variable_measure.get(column.name) == "ordinal" or shared[tuple(answers.items())] >= _BATTERY
            column = _labelled(column, answers, is_scale, spec)
        columns.append(column)
    return from_table(name, Table(frame.columns, columns), spec)


def _numbers(codes: list[Any]) -> list[float]:
    return [float(code) for code in codes if not isinstance(code, str)]


def _answers(labels: Mapping[Any, str]) -> dict[float, str]:
    return {code: labels[code] for code in _numbers(list(labels)) if not is_no_answer(labels[code])}


def _labelled(column: pl.Series, labels: dict[float, str], is_scale: bool, spec: InputSpec) -> pl.Series:
    """The labels in place of the codes, unless the codes are a scale, or have labels only here and there."""
    words = list(labels.values())
    if column.name not in spec.named_as_text:
        is_scale = (is_scale and len(words) > 2) or bool(find_orders({"": words}))
        if not column.drop_nulls().is_in(list(labels)).all() or column.count() == 0:
            return column
        if (is_scale or column.name in (spec.features or ())) and not are_yes_and_no(words):
            return column
    unlabelled = narrowed(column).cast(pl.String)
    return column.replace_strict(labels, default=unlabelled, return_dtype=pl.String).cast(pl.Categorical)


def _format(name: str, start: bytes, function: str) -> Format:
    return Format(name, lambda content: bool(re.match(start, content[:256], re.DOTALL)), partial(_read, function))


SPSS = _format("SPSS", rb"\$FL[23]@\(#\)", "read_sav")
STATA = _format("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01.", "read_dta")
SAS = _format("SAS", rb"\0{12}\xc2\xea\x81\x60", "read_sas7bdat")
SAS_TRANSPORT = _format("a SAS transport file", rb"HEADER RECORD\*{7}LIB", "read_xport")

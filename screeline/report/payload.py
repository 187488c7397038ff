"""The data that the page's script works from, as JSON that is safe inside HTML."""

import json
import math
from collections.abc import Container, Mapping, Sequence

import polars as pl

from screeline.report.figures.figure import Figure
from screeline.report.figures.style import CLUSTER_COLOURS, CONFIG, IN_THE_DARK, Json, text_on
from screeline.report.parts.rows import RowList
from screeline.report.privacy import abridged

_DIGITS_DRAWN = 6


def figures_json(views: Mapping[str, Sequence[Figure]], run_id: str) -> str:
    """Every view of every figure, and the frames that they share."""
    datasets: dict[str, pl.DataFrame] = {}
    specs = {name: [_view(view, datasets) for view in some] for name, some in views.items()}
    whole = {
        "runId": run_id,
        "config": CONFIG,
        "dark": IN_THE_DARK,
        "badges": [(colour, text_on(colour)) for colour in CLUSTER_COLOURS],
        "views": specs,
        "datasets": {name: _packed(frame) for name, frame in datasets.items()},
    }
    return _in_html(whole)


def rows_json(rows: RowList | None) -> str:
    """The list of rows, or null."""
    if rows is None:
        return _in_html(None)
    return _in_html({"titles": rows.titles, "columns": _packed(rows.frame, exact=rows.titles)})


def _in_html(whole: Json | None) -> str:
    return json.dumps(whole, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _view(figure: Figure, datasets: dict[str, pl.DataFrame]) -> Json:
    texts = {"title": figure.title, "reading": figure.reading, "note": figure.note, "sql": list(figure.sql)}
    return {"spec": figure.spec(datasets), "leastWidth": figure.least_width, **texts}


def _packed(frame: pl.DataFrame, exact: Container[str] = ()) -> Json:
    """A frame by columns, with each text written once, which keeps the page small."""
    columns: Json = {}
    for column in frame:
        if column.name == "run_id":
            continue
        values = column.to_list()
        if column.dtype == pl.String:
            places = {text: place for place, text in enumerate(dict.fromkeys(values))}
            columns[column.name] = {"texts": list(map(abridged, places)), "values": [places[text] for text in values]}
        elif column.dtype.is_float():
            digits = "" if column.name in exact else f".{_DIGITS_DRAWN}g"
            rounded = [
                float(format(value, digits)) if value is not None and math.isfinite(value) else None for value in values
            ]
            columns[column.name] = {"values": rounded}
        else:
            columns[column.name] = {"values": values}
    return columns

"""The report as one HTML file, and the summary that a notebook shows."""

import json
import math
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
import yaml

from screeline.report import words
from screeline.report.facts import CHANGES, Facts, Row
from screeline.report.figures.charts import SECTIONS
from screeline.report.figures.figure import Figure, Kind
from screeline.report.figures.style import CONFIG, Json, cluster_colour, text_on
from screeline.report.findings import findings_of
from screeline.report.libraries import javascript
from screeline.report.privacy import MOST_LISTED, abridged
from screeline.store import RunTables

_TEMPLATES = Path(__file__).parent / "templates"
_CONTROLS = {"fill": "Method", "colour": "Colour by"}


@dataclass(frozen=True)
class _Card:
    """A figure with a view for every combination of its controls, the last control changing fastest."""

    kind: Kind
    controls: dict[str, list[str]]
    views: list[Figure]


def render(tables: RunTables) -> str:
    """The whole page, which needs no network and no other file."""
    facts = Facts(tables)
    cards = {title: [card for kind in kinds if (card := _card(facts, kind))] for title, kinds in SECTIONS.items()}
    datasets: dict[str, pl.DataFrame] = {}
    views = {card.kind.name: [_view(view, datasets) for view in card.views] for some in cards.values() for card in some}
    payload = {"config": CONFIG, "views": views, "datasets": {name: _packed(frame) for name, frame in datasets.items()}}
    return _template("report.html").render(
        **_summary(facts),
        sections={title: some for title, some in cards.items() if some},
        changes=facts.rows(CHANGES),
        notices=facts.rows("from notices"),
        columns=facts.rows(f"select *, count(*) over () as total from features limit {MOST_LISTED}"),
        most_listed=MOST_LISTED,
        spec=_compact_yaml(abridged(facts.spec)),
        versions=json.loads(facts.run["versions"]),
        payload=json.dumps(payload, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        libraries=javascript() if views else "",
        **{kind: (_TEMPLATES / f"report.{kind}").read_text(encoding="utf-8") for kind in ("css", "js")},
    )


def notebook_html(tables: RunTables) -> str:
    """The findings and the clusters, with no script, in the notebook's own colours."""
    return _template("notebook.html").render(_summary(Facts(tables)))


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (
        words.contrast,
        words.number,
        words.percent,
        words.clipped,
        words.counted,
        words.sentence,
        cluster_colour,
        text_on,
    )
    environment.filters.update({helper.__name__: helper for helper in helpers})
    return environment.get_template(name)


def _summary(facts: Facts) -> dict[str, Any]:
    clusters: list[Row] = []
    if subject := facts.subject:
        clusters = facts.clusters(subject)
        marks = facts.marks(subject)
        typical = facts.rows(f"from typical_rows where {subject.shown} order by all") if facts.shows_rows else []
        for row in clusters:
            row["marks"] = [mark for mark in marks if mark["cluster"] == row["cluster"]][:3]
            row["typical"] = [one["id"] for one in typical if one["cluster"] == row["cluster"]]
    return {"run": facts.run, "findings": findings_of(facts), "subject": subject, "clusters": clusters}


def _card(facts: Facts, kind: Kind) -> _Card | None:
    if not (first := kind.draw(facts)):
        return None
    choices = {option: some for option, some in kind.choices(facts).items() if len(some) > 1}
    others = list(product(*([(option, value) for _, value in some] for option, some in choices.items())))[1:]
    controls = {_CONTROLS.get(option, option.title()): [text for text, _ in some] for option, some in choices.items()}
    return _Card(kind, controls, [first, *(kind.draw(facts, **dict(options)) or first for options in others)])


def _view(figure: Figure, datasets: dict[str, pl.DataFrame]) -> Json:
    texts = {"reading": figure.reading, "note": figure.note, "sql": ";\n\n".join(figure.sql)}
    return {"spec": figure.spec(datasets), "leastWidth": figure.least_width, **texts}


def _packed(frame: pl.DataFrame) -> Json:
    """A frame by columns, with each text written once, which keeps the page small."""
    columns: Json = {}
    for column in frame.drop("run_id", strict=False):
        values = column.to_list()
        if column.dtype.is_float():
            values = [float(f"{value:.6g}") if value is not None and math.isfinite(value) else None for value in values]
        if column.dtype == pl.String:
            places = {text: place for place, text in enumerate(dict.fromkeys(values))}
            texts = [abridged(text) for text in places]
            columns[column.name] = {"texts": texts, "values": [places[text] for text in values]}
        else:
            columns[column.name] = {"values": values}
    return columns


def _compact_yaml(settings: Json) -> str:
    """One line for each section."""
    lines = (
        yaml.safe_dump({key: value}, sort_keys=False, allow_unicode=True, default_flow_style=True, width=math.inf)
        for key, value in settings.items()
    )
    return "\n".join(line.strip()[1:-1] for line in lines)

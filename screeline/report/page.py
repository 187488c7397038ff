"""The report as one HTML file, and the summary that a notebook shows."""

import json
import math
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import jinja2
import polars as pl
import yaml

from screeline.report import words
from screeline.report.facts import CHANGES, Facts
from screeline.report.figures.charts import KINDS
from screeline.report.figures.figure import Figure, Kind
from screeline.report.figures.style import Json, cluster_colour, text_on
from screeline.report.findings import at_length, findings_of, hand_over
from screeline.report.findings.answer import answer
from screeline.report.findings.gaps import how_filled
from screeline.report.findings.room import Room
from screeline.report.findings.segments import gathered_flags
from screeline.report.findings.verdict import steadiness
from screeline.report.libraries import CompiledTemplates, javascript
from screeline.report.parts.cards import cards
from screeline.report.parts.choosing import choice
from screeline.report.parts.history import history
from screeline.report.parts.rows import oddities, row_list
from screeline.report.payload import figures_json, rows_json
from screeline.report.privacy import MOST_LISTED, abridged
from screeline.store import RunTables

_TEMPLATES = Path(__file__).parent / "templates"
_SCRIPTS = ("data.js", "charts.js", "rows.js", "page.js")  # one module, in this order
_DATA_BYTES = 3_000_000  # with the libraries and the longest texts, the page then stays under 5 MB
_LEAST_LIST_BYTES = 200_000
_CONTROLS = {"fill": "Method", "colour": "Colour by"}


@dataclass(frozen=True)
class _Panel:
    """A figure with a view for every combination of its controls, the last control changing fastest."""

    kind: Kind
    controls: dict[str, list[str]]
    views: list[Figure]


def render(tables: RunTables, completed: pl.LazyFrame | None = None) -> str:
    """The whole page, which needs no network and no other file. A run in memory brings its `completed` table."""
    facts = Facts(tables)
    subject, said = facts.subject, at_length(facts)
    panels = {name: panel for name, kind in KINDS.items() if (panel := _panel(facts, kind))}
    figures = figures_json({name: panel.views for name, panel in panels.items()}, facts.run["run_id"])
    rows = row_list(facts, completed, max(_DATA_BYTES - len(figures.encode()), _LEAST_LIST_BYTES))
    page = _template("report.html").render(
        facts=facts,
        run=facts.run,
        subject=subject,
        answer=answer(facts),
        said=said,
        cards=cards(facts, subject) if subject else [],
        flags=gathered_flags(facts, subject, Room(3, 60, facts.names)) if subject else "",
        choice=choice(facts, subject) if subject else None,
        rows=rows,
        oddities=oddities(facts) if facts.shows_rows else {},
        how_filled=how_filled(facts),
        history=history(facts),
        changes=facts.rows(CHANGES),
        panels=panels,
        columns=facts.rows(f"select *, count(*) over () as total from features limit {MOST_LISTED}"),
        most_listed=MOST_LISTED,
        spec=_compact_yaml(abridged(facts.spec)),
        versions=json.loads(facts.run["versions"]),
        store=facts.store_name and shlex.quote(facts.store_name),
        figures_json=figures,
        rows_json=rows_json(rows),
        libraries=javascript() if panels else "",
        css=_asset("report.css"),
        js="\n".join(map(_asset, _SCRIPTS)),
    )
    hand_over(facts)
    return page


def notebook_html(tables: RunTables) -> str:
    """The findings and the clusters, with no script, in the notebook's own colours."""
    facts = Facts(tables)
    clusters = facts.clusters(facts.subject) if facts.subject and facts.subject.is_published else []
    return _template("notebook.html").render(run=facts.run, findings=findings_of(facts), clusters=clusters)


def _asset(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=CompiledTemplates(),
    )
    written = (words.number, words.percent, words.clipped, words.counted, words.sentence, words.day, words.listed)
    environment.filters.update({one.__name__: one for one in (*written, steadiness, cluster_colour, text_on)})
    return environment.get_template(name)


def _panel(facts: Facts, kind: Kind) -> _Panel | None:
    if not (first := kind.draw(facts)):
        return None
    choices = {option: some for option, some in kind.choices(facts).items() if len(some) > 1}
    others = list(product(*([(option, value) for _, value in some] for option, some in choices.items())))[1:]
    controls = {
        _CONTROLS.get(option, option.title()): [facts.names.short(text, 40) for text, _ in some]
        for option, some in choices.items()
    }
    return _Panel(kind, controls, [first, *(kind.draw(facts, **dict(options)) or first for options in others)])


def _compact_yaml(settings: Json) -> str:
    """One line for each section."""
    lines = (
        yaml.safe_dump({key: value}, sort_keys=False, allow_unicode=True, default_flow_style=True, width=math.inf)
        for key, value in settings.items()
    )
    return "\n".join(line.strip()[1:-1] for line in lines)

"""What a run found, in plain sentences that together fit one screen."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from screeline.report.facts import Facts
from screeline.report.findings import changes, components, gaps, reading, recommendation, segments
from screeline.report.findings.room import Room
from screeline.report.words import cells
from screeline.store import RunTables

MOST_LINES = 16
TEXT_COLUMNS = 88  # a screen of 100, less the topics


@dataclass(frozen=True)
class Finding:
    """A sentence or two of plain text, and a word for what they are about."""

    topic: str
    text: str


_ROOMS = (Room(6, 40), Room(4, 30), Room(3, 24), Room(2, 20), Room(1, 16), Room(1, 10))
_Writer = Callable[[Facts, Room], str | None]


def findings(tables: RunTables) -> list[Finding]:
    """The findings, in the order of the stages."""
    return findings_of(Facts(tables))


def findings_of(facts: Facts) -> list[Finding]:
    """While there are too many lines, the longest finding is written again with shorter lists."""
    texts = {topic: text for topic, write in _WRITERS.items() if (text := write(facts, _ROOMS[0]))}
    unused = {topic: list(_ROOMS[1:]) for topic in texts}
    while sum(map(_lines, texts.values())) > MOST_LINES:
        if not (loose := [topic for topic, text in texts.items() if unused[topic] and _lines(text) > 1]):
            break
        topic = max(loose, key=lambda topic: _lines(texts[topic]) + len(unused[topic]))
        texts[topic] = _WRITERS[topic](facts, unused[topic].pop(0)) or ""
    return [Finding(topic, text) for topic, text in texts.items()]


def _lines(text: str) -> int:
    return len(textwrap.wrap("".join(letter * cells(letter) for letter in text), TEXT_COLUMNS, break_on_hyphens=False))


_WRITERS: dict[str, _Writer] = {
    "Read": reading.read,
    "Columns": reading.columns,
    "Gaps": gaps.gaps,
    "Error grid": lambda facts, _: gaps.grid_finding(facts),
    "Components": components.components,
    "Clusters": lambda facts, room: segments.segments(facts, room) or recommendation.clusters(facts, room),
    "Profiles": segments.profiles,
    "Labels": segments.labels,
    "Outliers": components.outliers,
    "Changes": changes.changes,
}

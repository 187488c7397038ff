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


_ROOMS = ((6, 40), (4, 30), (3, 24), (2, 20), (1, 16), (1, 10))
_PAGE_ROOM = (8, 80)
_Writer = Callable[[Facts, Room], str | None]
_handed_over: dict[str, Facts] = {}


def hand_over(facts: Facts) -> None:
    """Keep what the page has read of a run for the summary that follows it, which then reads little or nothing."""
    facts.detach()
    _handed_over.clear()
    _handed_over[facts.run["run_id"]] = facts


def facts_of(tables: RunTables) -> Facts:
    """Those that the page has just read, or else new ones."""
    handed = _handed_over.pop(tables.run_id, None)
    return handed.attached(tables) if handed else Facts(tables)


def findings(tables: RunTables) -> list[Finding]:
    """The findings, the answer first."""
    return findings_of(facts_of(tables))


def findings_of(facts: Facts, columns: int = TEXT_COLUMNS) -> list[Finding]:
    """While there are too many lines, the longest finding is written again with shorter lists."""
    widest, *rooms = (Room(*size, facts.names) for size in _ROOMS)
    texts = _written(facts, widest)
    unused = {topic: list(rooms) for topic in texts}
    while sum(_lines(text, columns) for text in texts.values()) > MOST_LINES:
        if not (loose := [topic for topic, text in texts.items() if unused[topic] and _lines(text, columns) > 1]):
            break
        topic = max(loose, key=lambda topic: _lines(texts[topic], columns) + len(unused[topic]))
        texts[topic] = _WRITERS[topic](facts, unused[topic].pop(0)) or ""
    return [Finding(topic, text) for topic, text in texts.items()]


def at_length(facts: Facts) -> dict[str, str]:
    """The findings by topic, for a page, which has room."""
    return _written(facts, Room(*_PAGE_ROOM, facts.names))


def _written(facts: Facts, room: Room) -> dict[str, str]:
    return {topic: text for topic, write in _WRITERS.items() if (text := write(facts, room))}


def _lines(text: str, columns: int) -> int:
    return len(textwrap.wrap("".join(letter * cells(letter) for letter in text), columns, break_on_hyphens=False))


_WRITERS: dict[str, _Writer] = {
    "Clusters": recommendation.clusters,
    "Profiles": segments.profiles,
    "Changes": changes.changes,
    "Labels": segments.labels,
    "Components": components.components,
    "Outliers": components.outliers,
    "Error grid": lambda facts, _: gaps.grid_finding(facts),
    "Gaps": gaps.gaps,
    "Read": reading.read,
    "Columns": reading.columns,
}

"""The few plain sentences that the page opens with."""

from dataclasses import dataclass

from screeline.report.facts import Facts
from screeline.report.findings.changes import in_brief
from screeline.report.findings.components import components, main_patterns, unusual_rows
from screeline.report.findings.gaps import best_way_to_fill, grid_finding, how_filled
from screeline.report.findings.room import Room
from screeline.report.findings.segments import closest_label
from screeline.report.findings.verdict import Verdict, verdict
from screeline.report.words import counted


@dataclass(frozen=True)
class Answer:
    """The main result, and what else a reader should know, by the section that says more."""

    verdict: Verdict
    points: dict[str, str]


def answer(facts: Facts) -> Answer:
    """It leads with the furthest stage that ran."""
    room, subject = Room(3, 60, facts.names), facts.subject
    is_published = subject is not None and subject.is_published
    points = {
        "changes": in_brief(facts),
        "detail": closest_label(facts, room) if is_published else None,
        "components": main_patterns(facts) if facts.variance and subject and not is_published else None,
        "unusual": unusual_rows(facts, room),
        "filling": how_filled(facts),
    }
    return Answer(_lead(facts, room), {section: text for section, text in points.items() if text})


def _lead(facts: Facts, room: Room) -> Verdict:
    if facts.subject:
        return verdict(facts, facts.subject)
    if facts.variance:
        return Verdict(main_patterns(facts), components(facts, room) or "")
    if grid := grid_finding(facts):
        return Verdict(best_way_to_fill(facts), grid)
    size = f"{counted(facts.run['n_rows'], 'row')} and {counted(facts.run['n_features'], 'feature')}"
    return Verdict(f"The table has {size}.", "No components or clusters were asked for.")

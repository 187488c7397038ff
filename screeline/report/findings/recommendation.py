"""Whether there are clusters, and which clustering to use."""

from screeline.report.facts import Facts, Subject
from screeline.report.findings.room import Room
from screeline.report.findings.verdict import instead, verdict
from screeline.report.words import clipped, counted, listed, sentence

_ALL_SIZES = 6  # clusters have every size given, however little room there is


def _sizes(facts: Facts, subject: Subject, room: Room) -> str:
    most = subject.k if subject.k <= _ALL_SIZES else 2 * room.items
    return "sizes " + listed((f"{row['size']:,}" for row in facts.clusters(subject)), most, subject.k)


def clusters(facts: Facts, room: Room) -> str | None:
    """What was published and how sure it is, or why nothing was."""
    if not (subject := facts.subject):
        return None
    found, described = verdict(facts, subject), f"{subject.name}: {_sizes(facts, subject, room)}"
    if subject.standing == "recommended":
        count, grounds = counted(subject.k, "cluster"), f" {found.grounds}" * (room.items > 2)
        return f"Recommended: {count}, with {found.confidence} confidence.{grounds} {sentence(described)}."
    if subject.standing == "asked for":
        return f"As asked, {described}. {found.grounds}"
    if subject.is_published:
        confidence = f" Confidence is {found.confidence}." if found.confidence else ""
        return f"{found.headline}{confidence} {found.grounds} {sentence(described)}."
    if "stability" not in facts.spec["stages"]:
        return instead(facts)
    why = clipped(subject.row["reason"], 90 + 10 * room.items)
    advice = " For segments anyway, use --segments.k 3-6." * (instead(facts) == found.headline)
    return f"{instead(facts)} The best candidate, not recommended, is {described}. {why}{advice}"

"""What the clusters are like, and how they meet the labels."""

from screeline.report.facts import Facts, Subject
from screeline.report.findings.room import Room
from screeline.report.words import contrast, listed

_NOTABLE_EFFECT = 0.3  # standard deviations


def _described(facts: Facts) -> Subject | None:
    """A mere candidate's clusters may be arbitrary slices, so they are not interpreted."""
    return facts.subject if facts.subject and facts.subject.standing != "best candidate" else None


def profiles(facts: Facts, room: Room) -> str | None:
    """What most sets each cluster apart."""
    if not (subject := _described(facts)) or not (marks := facts.marks(subject)) or subject.k == 1:
        return None
    parts: list[str] = []
    for cluster in subject.numbers[: room.items]:
        first, *others = (mark for mark in marks if mark["cluster"] == cluster)
        own = [first, *(mark for mark in others if abs(mark["effect"]) >= _NOTABLE_EFFECT)][: 1 + (room.items > 4)]
        traits = (
            f"{'high' if mark['effect'] > 0 else 'low'} {room.name(mark['feature'])} "
            f"({' vs '.join(contrast(mark))}{' overall' * (mark is marks[0])})"
            for mark in own
        )
        parts.append(f"{'Cluster ' * (not parts)}{cluster}: {', '.join(traits)}")
    more = [f"{subject.k - len(parts):,} more"] * (subject.k > len(parts))
    return "; ".join(parts + more) + "."


def labels(facts: Facts, room: Room) -> str | None:
    """How far the labels agree with the clusters."""
    if not (subject := _described(facts)) or not (agreements := facts.agreements(subject)):
        return None
    scores = (f"{room.name(row['label'])} {round(row['ari'], 2) + 0.0:.2f}" for row in agreements)
    return f"Agreement with the clusters (ARI): {listed(scores, room.items)}."

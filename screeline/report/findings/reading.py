"""What was read, and the role of each column."""

from screeline.report.facts import Facts, Row
from screeline.report.findings.room import Room
from screeline.report.words import counted


def _with_role(facts: Facts, role: str) -> tuple[list[Row], list[str], int]:
    groups = [group for group in facts.columns if group["role"] == role]
    return groups, [name for group in groups for name in group["names"]], sum(group["n"] for group in groups)


def read(facts: Facts, room: Room) -> str:
    """The size of the table, and its features."""
    rows = facts.run["n_rows"]
    if facts.spec["input"]["dissimilarity"]:
        return f"The dissimilarities between {counted(rows, 'item')}."
    _, names, total = _with_role(facts, "feature")
    text = f"{counted(rows, 'row')} and {counted(total, 'feature')}: {room.names(names, total)}."
    if empty := facts.rows("select count(*) as n from observations where not included")[0]["n"]:
        text += f" Left out {counted(empty, 'row')} with no values."
    return text


def columns(facts: Facts, room: Room) -> str | None:
    """The columns that are not features, and why."""
    if facts.spec["input"]["dissimilarity"] and not _with_role(facts, "label")[0]:
        return None
    parts = [] if facts.run["real_ids"] else ["Id: row position."]
    for role, heading in (("id", "Id"), ("label", "Labels"), ("dropped", "Dropped")):
        groups, _, total = _with_role(facts, role)
        shown = groups[: room.items]
        reasons = [f"{room.names(group['names'], group['n'])} ({group['reason']})" for group in shown]
        if others := total - sum(group["n"] for group in shown):
            reasons.append(f"{others:,} more")
        if reasons:
            parts.append(f"{heading}: {'; '.join(reasons)}.")
    return " ".join(parts)

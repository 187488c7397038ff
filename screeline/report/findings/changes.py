"""What has changed since the previous run."""

from screeline.report.facts import CHANGES, Facts, Row
from screeline.report.findings.room import Room
from screeline.report.words import clipped, counted, day, listed, number, percent, sentence

NOTABLE_DRIFT = 0.1  # standard deviations


def changes(facts: Facts, room: Room) -> str | None:
    """The largest changes."""
    if not (changes := facts.rows(CHANGES)):
        return "Nothing since the previous run." if facts.run["matched_run_id"] else None
    found = {(row["topic"], row["item"]): row for row in changes}

    def shift(topic: str, item: str, words: str) -> list[str]:
        rows = [found[topic, item]] if (topic, item) in found else []
        return [f"{words} {_value(row['earlier'])} to {_value(row['later'])}" for row in rows]

    moves = [f"{count:,} {status}" for status, count in move_counts(facts).items() if count and status != "stayed"]
    keys = [row["item"] for row in changes if row["topic"] == "spec"]
    parts = [
        *shift("clusters", "chosen clustering", "clustering"),
        *([f"rows in clusters: {', '.join(moves)}"] if moves else []),
        *shift("input", "rows", "rows"),
        *shift("input", "features", "features"),
        *(_drifted(row, room) for row in _drifts(facts)[:1]),
        *([f"the spec differs in {listed(map(clipped, keys), room.items)}"] if keys else []),
        *shift("components", "retained", "components"),
        *shift("gaps", "all features", "gaps"),
    ]
    parts = parts or [f"small differences in {listed(dict.fromkeys(row['topic'] for row in changes))}"]
    more = ["more in the table changes"] * (len(parts) > room.items)
    return f"{of_the_clusters(facts, room)}Since the previous run: {'; '.join(parts[: room.items] + more)}."


def in_brief(facts: Facts) -> str | None:
    """What became of the clusters, how many rows moved, and what drifted most."""
    if not facts.rows(CHANGES) and not facts.run["matched_run_id"]:
        return None
    room, counts, parts = Room(3, 60, facts.names), move_counts(facts), []
    noun = facts.subject.noun if facts.subject else "cluster"
    if moved := counts.get("moved"):
        parts.append(f"{counted(moved, 'row')} ({percent(moved / (moved + counts['stayed']))}) changed {noun}")
    elif counts.get("stayed"):
        parts.append(f"no row changed {noun}")
    for status, verb in (("new", "came"), ("gone", "left")):
        if count := counts.get(status):
            parts.append(f"{count:,} {verb}")
    drifts = [_drifted(row, room) for row in _drifts(facts)[:1]]
    since = f"since the run of {day(facts.compared_with)}" if facts.compared_with else "since the previous run"
    told = "; ".join(filter(None, [listed(parts), *drifts]))
    if not told and not facts.rows(CHANGES):
        return f"Nothing has changed {since}."
    return f"{sentence(since)}, {told or 'no feature has drifted far'}. {of_the_clusters(facts, room)}".strip()


def move_counts(facts: Facts) -> dict[str, int]:
    """The rows that stayed, moved, are new or are gone. Empty if all stayed, or if rows cannot be matched."""
    rows = (row for row in facts.rows(CHANGES) if row["topic"] == "clusters" and row["item"].startswith("rows "))
    return {row["item"].removeprefix("rows "): int(row["later"]) for row in rows}


def _drifts(facts: Facts) -> list[Row]:
    return [row for row in facts.rows(CHANGES) if row["topic"] == "drift" and abs(row["change"]) >= NOTABLE_DRIFT]


def means_of(drift: Row) -> tuple[str, str]:
    """A feature's earlier and later mean, with the digits that tell them apart."""
    earlier, later = float(drift["earlier"]), float(drift["later"])
    return number(earlier, later - earlier), number(later, later - earlier)


def _drifted(drift: Row, room: Room) -> str:
    way = "rose" if drift["change"] > 0 else "fell"
    return f"the mean of {room.name(drift['item'])} {way} from {' to '.join(means_of(drift))}"


def of_the_clusters(facts: Facts, room: Room) -> str:
    """Whether the series kept its clustering, and which clusters began or ended."""
    sentences: list[str] = []
    if (status := facts.publication.get("status")) not in (None, "first"):
        sentences += filter(None, [f"The clustering was {status}.", facts.publication["reason"]])
    events = facts.rows(
        "select event, cluster, list(other_cluster order by other_cluster) as others "
        "from cluster_events group by all order by cluster"
    )
    for row in events[: room.items]:
        others = listed(map(str, row["others"]))
        told = {"new": "is new", "gone": "has gone", "split": f"split from {others}", "merged": f"merged into {others}"}
        sentences.append(f"Cluster {row['cluster']} {told[row['event']]}.")
    return "".join(f"{sentence} " for sentence in sentences)


def _value(text: str) -> str:
    return f"{int(text):,}" if text.isdigit() else text.replace(", ", " with ")

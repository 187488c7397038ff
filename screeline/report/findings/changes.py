"""What has changed since the previous run."""

from screeline.report.facts import CHANGES, Facts
from screeline.report.findings.room import Room
from screeline.report.words import clipped, listed

_NOTABLE_DRIFT = 0.1  # standard deviations


def changes(facts: Facts, room: Room) -> str | None:
    """The largest changes."""
    if not (changes := facts.rows(CHANGES)):
        return "Nothing since the previous run." if facts.run["matched_run_id"] else None
    found = {(row["topic"], row["item"]): row for row in changes}

    def shift(topic: str, item: str, words: str) -> list[str]:
        rows = [found[topic, item]] if (topic, item) in found else []
        return [f"{words} {_value(row['earlier'])} to {_value(row['later'])}" for row in rows]

    moves = [
        f"{int(row['later']):,} {item.removeprefix('rows ')}"
        for item in ("rows moved", "rows new", "rows gone")
        if (row := found.get(("clusters", item))) and int(row["later"])
    ]
    keys = [row["item"] for row in changes if row["topic"] == "spec"]
    drifts = [row for row in changes if row["topic"] == "drift" and abs(row["change"]) >= _NOTABLE_DRIFT]
    parts = [
        *shift("clusters", "chosen clustering", "clustering"),
        *([f"rows in clusters: {', '.join(moves)}"] if moves else []),
        *shift("input", "rows", "rows"),
        *shift("input", "features", "features"),
        *(f"{room.name(row['item'])} drifted {row['change']:+.2f} SD" for row in drifts[:1]),
        *([f"the spec differs in {listed(map(clipped, keys), room.items)}"] if keys else []),
        *shift("components", "retained", "components"),
        *shift("gaps", "all features", "gaps"),
    ]
    parts = parts or [f"small differences in {listed(dict.fromkeys(row['topic'] for row in changes))}"]
    more = ["more in the table changes"] * (len(parts) > room.items)
    return f"{_of_the_clusters(facts, room)}Since the previous run: {'; '.join(parts[: room.items] + more)}."


def _of_the_clusters(facts: Facts, room: Room) -> str:
    """Whether the series kept its clustering, and which clusters began or ended."""
    sentences = []
    for row in facts.rows("from publication where status <> 'first'"):
        sentences.append(f"The clustering was {row['status']}." + f" {row['reason']}" * bool(row["reason"]))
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

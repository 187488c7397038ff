"""Why the described clustering has its K, and the candidates that it was chosen from."""

from dataclasses import dataclass

from screeline.core.recommendation.policy import POLICY
from screeline.model.clusterers.registry import title_of
from screeline.report.facts import Facts, Row, Subject
from screeline.report.words import clipped, percent, sentence
from screeline.store import literal

_MOST_CANDIDATES = 6


@dataclass(frozen=True)
class Choice:
    """The reason in words, and a few rows of `clusterings`, each with a `title` and its `weakest` Jaccard."""

    title: str
    reason: str
    candidates: list[Row]


def choice(facts: Facts, subject: Subject) -> Choice:
    """A convenient cut is set beside the other cuts of its method, and any other beside the best at each K."""
    if subject.standing == "convenient cut":
        methods = (subject.method, subject.method.removeprefix("carried_"))
        rivals = [row for row in facts.clusterings if row["method"] in methods]
    else:
        rivals = list({row["k"]: row for row in reversed(facts.clusterings)}.values())
        rivals.sort(key=lambda row: row["preference"])
    rows = [subject.row, *(row for row in rivals if row is not subject.row)][:_MOST_CANDIDATES]
    among = ", ".join(literal(row["method"]) for row in rows)
    sql = f"select method, k, min(jaccard) from clusters where method in ({among}) group by all"
    weakest = {(method, k): jaccard for method, k, jaccard in facts.frame(sql).rows()}
    candidates = [
        row | {"title": sentence(title_of(row["method"])), "weakest": weakest.get((row["method"], row["k"]))}
        for row in rows
    ]
    title = f"Why {subject.k} {subject.noun}s" if subject.is_published and subject.k > 1 else "The search for clusters"
    return Choice(title, _reason(facts, subject), candidates)


def _reason(facts: Facts, subject: Subject) -> str:
    name, tried = sentence(subject.name), len(facts.clusterings)
    if facts.publication.get("status") == "kept" and subject.method.startswith("carried_"):
        return (
            f"{name} comes from the previous run. A series keeps its {subject.noun}s until others are clearly better."
        )
    if subject.standing == "convenient cut":
        least = percent(facts.spec["segments"]["min_share"])
        return (
            f"No usable clustering in the range that was asked for has real borders, so {subject.name} makes the cut. "
            f"Of the cuts in which each segment has {least} of the rows, it explains the most, "
            "after a charge for each further segment and for unstable ones."
        )
    if subject.standing == "asked for":
        return f"K = {subject.k} was asked for."
    if subject.row["score"] is None:
        return f"{name} ranks first of the {tried:,} clusterings that were tried. {clipped(subject.row['reason'], 600)}"
    rule = f"Each of {tried:,} clusterings was given a score, and its borders were tested."
    if subject.standing == "natural groups":
        kept = " It is kept from the previous run." * (facts.publication.get("status") == "kept")
        return f"{rule} {name} is in the range that was asked for, and all its borders are real.{kept}"
    if not subject.is_published:
        return f"{rule} The best, {subject.name}, is not recommended."
    others = [row["score"] for row in facts.clusterings if row["clear"] and row["k"] != subject.k]
    if not others:
        return f"{rule} {name} scores highest of those that pass, and none with another K passes."
    lead = subject.row["score"] - max(others)
    if lead < 0:
        return f"{rule} {name} passes, and is kept from the previous run since no other is far better."
    margin = "a clear lead" if lead >= POLICY.margin else f"a narrow lead, since it takes {POLICY.margin:g} to be clear"
    return f"{rule} {name} scores highest of those that pass, by {lead:.1f} over any other K: {margin}."

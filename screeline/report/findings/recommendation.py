"""Whether there are clusters, and which clustering to use."""

from screeline.model.assessment.tables import CLEAR_ELSEWHERE
from screeline.model.clusterers.registry import title_of
from screeline.report.facts import Facts, Subject
from screeline.report.findings.room import Room
from screeline.report.words import clipped, listed


def _sizes(facts: Facts, subject: Subject, room: Room) -> str:
    return "sizes " + listed((f"{row['size']:,}" for row in facts.clusters(subject)), 2 * room.items, subject.k)


def clusters(facts: Facts, room: Room) -> str | None:
    """The recommendation, or why there is none."""
    if not (subject := facts.subject):
        return None
    best = facts.clusterings[0]
    stability = "" if subject.row["stability"] is None else f"; stability {subject.row['stability']:.2f}"
    described = f"{subject.name}: {_sizes(facts, subject, room)}{stability}"
    if subject.standing == "recommended":
        return f"Recommended: {described}."
    advice = ""
    if best["recommended"]:
        verdict = f"Recommended: {title_of(best['method'])} with K = {best['k']}."
    elif elsewhere := facts.rows(f"select message from notices where code = '{CLEAR_ELSEWHERE}'"):
        verdict = elsewhere[0]["message"]
    elif "stability" in facts.spec["stages"]:
        verdict, advice = "There are no clear clusters.", " For segments anyway, use --segments.k 3-6."
    else:
        verdict = "None was assessed: add stability to the stages for a recommendation."
    if subject.standing == "asked for":
        return f"{verdict} As asked, {described}."
    if "stability" not in facts.spec["stages"]:
        return verdict
    why = clipped(best["reason"], 90 + 10 * room.items)
    return f"{verdict} The best candidate, not recommended, is {described}. {why}{advice}"

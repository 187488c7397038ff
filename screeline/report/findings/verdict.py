"""Whether the table has clusters, and how sure that is, in words that need no statistics."""

import math
from dataclasses import dataclass

from screeline.core.recommendation.policy import POLICY
from screeline.model.assessment.tables import CLEAR_ELSEWHERE
from screeline.model.clusterers.registry import title_of
from screeline.report.facts import Facts, Subject
from screeline.report.words import counted

# Hennig's (2007) bounds on a cluster's Jaccard similarity with its refits.
_VERY_STABLE, _STABLE, _DOUBTFUL = 0.85, 0.75, 0.6
_WELL_PAST = 1.5  # times the gate, which a table with no clusters does sometimes just reach


@dataclass(frozen=True)
class Verdict:
    """The answer on clusters."""

    headline: str
    grounds: str
    confidence: str | None = None  # high, moderate or low: that the clusters are real. None if that is not claimed.


def steadiness(jaccard: float) -> str:
    """How well a cluster comes back when it is sought again in half of the rows."""
    if jaccard >= _STABLE:
        return "very stable" if jaccard >= _VERY_STABLE else "stable"
    return "fairly stable" if jaccard >= _DOUBTFUL else "unstable"


def verdict(facts: Facts, subject: Subject) -> Verdict:
    """What a reader may take the described clustering for."""
    rows = f"The {counted(facts.run['n_rows'], 'row')}"
    if subject.standing in ("recommended", "natural groups"):
        return _found(facts, subject, rows)
    refits = _refits(facts, subject)
    if subject.standing == "convenient cut":
        caution = "They are a convenient cut, not natural groups: rows near a border could go either way."
        return Verdict(f"{rows} are cut into {counted(subject.k, 'segment')}.", f"{caution} {refits}".strip())
    if subject.standing == "asked for":
        headline = f"{rows} are cut into {counted(subject.k, 'cluster')}, as asked."
        return Verdict(headline, f"{instead(facts)} {refits}".strip())
    if "stability" not in facts.spec["stages"]:
        return Verdict("The rows were clustered, but the clusters were not tested.", instead(facts))
    if _clear_elsewhere(facts) or facts.clusterings[0]["recommended"]:
        return Verdict("No clustering was published.", instead(facts))
    grounds = "No way of dividing the rows passed the test for real groups. For segments anyway, use --segments.k 3-6."
    return Verdict("There are no clear clusters.", grounds)


def instead(facts: Facts) -> str:
    """What the tests say, where they do not recommend the described clustering."""
    best = facts.clusterings[0]
    if best["recommended"]:
        return f"Recommended: {title_of(best['method'])} with K = {best['k']}."
    if "stability" not in facts.spec["stages"]:
        return "None was assessed: add stability to the stages for a recommendation."
    return _clear_elsewhere(facts) or "There are no clear clusters."


def _clear_elsewhere(facts: Facts) -> str | None:
    return next((row["message"] for row in facts.notices if row["code"] == CLEAR_ELSEWHERE), None)


def _found(facts: Facts, subject: Subject, rows: str) -> Verdict:
    row, weakest = subject.row, _weakest(facts, subject)
    # A run from before the score was stored has passed another test, and has no separation of this kind.
    separation = math.inf if row["score"] is None else row["separation"] or 0
    overlap, narrow = separation < POLICY.gate, separation < _WELL_PAST * POLICY.gate
    rival = _rival(facts, subject)
    if weakest is not None and weakest[0] < (_STABLE if overlap else _DOUBTFUL):
        confidence = "low"
    else:
        confidence = "moderate" if narrow or rival or weakest is None or weakest[0] < _STABLE else "high"
    apart = "The closest two are only just apart." if narrow else "They are clearly separated."
    if row["score"] is None:
        apart = "They passed the test for real groups."
    if subject.standing == "natural groups":
        headline = f"{rows} fall into {counted(subject.k, 'segment')}, which are natural groups."
    else:
        headline = f"{rows} fall into {counted(subject.k, 'cluster')}."
    grounds = [
        "Some of them overlap." if overlap else apart,
        _refits(facts, subject),
        f"A division into {rival} fits almost as well." if rival else "",
    ]
    return Verdict(headline, " ".join(filter(None, grounds)), confidence)


def _rival(facts: Facts, subject: Subject) -> int | None:
    """Another K that is clear, and that the subject does not clearly beat."""
    if subject.row["score"] is None or subject.standing != "recommended":
        return None
    others = (row for row in facts.clusterings if row["clear"] and row["k"] != subject.k)
    return next((row["k"] for row in others if subject.row["score"] - row["score"] < POLICY.margin), None)


def _weakest(facts: Facts, subject: Subject) -> tuple[float, int] | None:
    tested = (row for row in facts.every_cluster(subject) if row["jaccard"] is not None)
    return min(((row["jaccard"], row["cluster"]) for row in tested), default=None)


def _refits(facts: Facts, subject: Subject) -> str:
    if not (weakest := _weakest(facts, subject)):
        return ""
    jaccard, cluster = weakest
    if jaccard >= _STABLE:
        closely = "nearly" if jaccard >= _VERY_STABLE else "much"
        return f"Random halves of the table give {closely} the same {subject.noun}s."
    extent = "somewhat" if jaccard >= _DOUBTFUL else "a lot"
    return f"In random halves of the table, {subject.noun} {cluster} changes {extent}."

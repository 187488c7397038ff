"""A card for each cluster: its name, what sets it apart, and its rule."""

import re
from dataclasses import dataclass

from screeline.report.facts import CHANGES, Facts, Row, Subject
from screeline.report.findings.verdict import steadiness
from screeline.report.names import distinct
from screeline.report.words import clipped, contrast

_TRAITS = 3
_NAME_COLUMNS = 44
_IDENTIFIER = r'"(?:[^"]|"")*"'
_TOKEN = re.compile(rf"""(?:NULLIF\()*({_IDENTIFIER})(?:, [-+.\de]+\))*|'((?:[^']|'')*)'| (AND|IN|>=|<>)(?= )""")
_IN_WORDS = {"AND": "and", "IN": "is one of", ">=": "≥", "<>": "≠"}


@dataclass(frozen=True)
class Trait:
    """A feature in which a cluster stands out."""

    feature: str
    is_high: bool
    is_median: bool
    own: str
    overall: str


@dataclass(frozen=True)
class Card:
    """One cluster."""

    number: int
    name: str
    size: int
    share: float
    earlier_size: int | None  # if it differs
    traits: list[Trait]
    rule: Row | None  # of `cluster_rules`, with `words`
    steadiness: str | None
    typical: list[str]


def cards(facts: Facts, subject: Subject) -> list[Card]:
    """Those of the clusters that are described one by one."""
    rules = {
        row["cluster"]: row | {"words": in_words(row["condition"], facts)}
        for row in facts.rows(f"from cluster_rules where {subject.shown}")
    }
    typical = facts.rows(f"from typical_rows where {subject.shown} order by all") if facts.shows_rows else []
    ids = distinct((row["id"] for row in typical), 28)
    earlier = {row["item"]: row["earlier"] for row in facts.rows(CHANGES) if row["topic"] == "clusters"}
    marks = [mark for mark in facts.marks(subject) if mark["feature_rank"] <= _TRAITS]
    made = []
    for row in facts.clusters(subject):
        number = row["cluster"]
        was = earlier.get(f"size of cluster {number}")
        card = Card(
            number=number,
            name=facts.names.within(row["name"] or f"{subject.noun.title()} {number}", _NAME_COLUMNS),
            size=row["size"],
            share=row["share"],
            earlier_size=None if was is None else int(was),
            traits=[_trait(mark, facts) for mark in marks if mark["cluster"] == number],
            rule=rules.get(number),
            steadiness=None if row["jaccard"] is None else steadiness(row["jaccard"]),
            typical=[ids[one["id"]] for one in typical if one["cluster"] == number],
        )
        made.append(card)
    return made


def _trait(mark: Row, facts: Facts) -> Trait:
    name = facts.names.short(mark["feature"], _NAME_COLUMNS)
    return Trait(name, mark["effect"] > 0, mark["median"] is not None, *contrast(mark))


def in_words(condition: str, facts: Facts) -> str:
    """A rule's SQL without its quotes and its gap codes: `age ≥ 40 and town ≠ Leeds`."""

    def plain(token: re.Match[str]) -> str:
        column, text, operator = token.groups()
        if column is not None:
            return facts.names.short(column[1:-1].replace('""', '"'), _NAME_COLUMNS)
        return f" {_IN_WORDS[operator]}" if operator else clipped(text.replace("''", "'"), 80)

    return _TOKEN.sub(plain, condition)

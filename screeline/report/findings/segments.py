"""What the clusters are like, and how they meet the labels."""

from screeline.report.facts import Facts, Row, Subject
from screeline.report.findings.room import Room
from screeline.report.words import contrast, listed, percent

_STRONG, _MODERATE, _WEAK = 0.5, 0.3, 0.1  # Cohen's bounds, on Cramér's V or the correlation ratio
_MOST_LISTED = 6  # clusters are all listed, however little room there is
_NEARLY_ALL = 0.9
_FEWEST_FLAGGED = 20
_NOTABLE_LIFT = 1.3
_BEYOND_CHANCE = 3.0  # standard deviations of a count


def profiles(facts: Facts, room: Room) -> str | None:
    """Each cluster's name and size, and the figure that most sets it apart."""
    if not (subject := facts.subject) or not (marks := facts.marks(subject)) or subject.k == 1:
        return None
    parts: list[str] = []
    for row in facts.clusters(subject)[: _MOST_LISTED if subject.k <= _MOST_LISTED else room.items]:
        mark = next(mark for mark in marks if mark["cluster"] == row["cluster"])
        trait = f"{'high' if mark['effect'] > 0 else 'low'} {room.name(mark['feature'])}"
        figures = [percent(row["share"]), *[_figure(mark, room, first=not parts)] * (room.items > 3)]
        parts.append(
            f"{row['cluster']}: {facts.names.within(row['name'] or trait, room.columns)} ({'; '.join(figures)})"
        )
    more = [f"{subject.k - len(parts):,} more"] * (subject.k > len(parts))
    return f"{_caveat(subject)}Cluster {'. '.join(parts + more)}.{gathered_flags(facts, subject, room)}"


def gathered_flags(facts: Facts, subject: Subject, room: Room) -> str:
    """The 0/1 features that are too rare to show in a profile, but whose rows one cluster has nearly all of."""
    flags = facts.rows(
        "select feature, cluster, least(p.mean * share / f.mean, 1) as held from cluster_profiles p "
        "join clusters using (method, k, cluster) join features f using (feature) join fitted_columns using (feature) "
        f"where {subject.where} and lowest = 0 and highest = 1 and abs(sd * sd - f.mean * (1 - f.mean)) < 1e-9 "
        f"and p.mean < 0.5 and p.mean * size >= {_FEWEST_FLAGGED} "
        f"and held >= {_NEARLY_ALL} and held >= {_NOTABLE_LIFT} * share order by held desc, feature"
    )
    if not flags:
        return ""
    own = [row for row in flags if row["cluster"] == flags[0]["cluster"]]
    told = listed((f"{room.name(row['feature'])} ({percent(row['held'])})" for row in own[: max(2, room.items)]), 6)
    return f" Cluster {own[0]['cluster']} has nearly all the rows with {told}."


def _figure(mark: Row, room: Room, *, first: bool) -> str:
    kind = "" if mark["median"] is None else "median "
    return f"{kind}{room.name(mark['feature'])} {' vs '.join(contrast(mark))}{' overall' * first}"


def labels(facts: Facts, room: Room) -> str | None:
    """How strongly each label goes with the clusters, and the plainest sign of it."""
    if not (subject := facts.subject) or not facts.agreements(subject):
        return None
    if not (tied := _tied(facts, subject)):
        return f"{_caveat(subject)}None has much to do with the clusters."
    parts = [_tie(tied[0], subject, room)]
    if others := [f"{room.name(row['label'])} ({row['degree']})" for row in tied[1:]]:
        parts.append(f"Also {listed(others, room.items)}.")
    return _caveat(subject) + " ".join(parts)


def closest_label(facts: Facts, room: Room) -> str | None:
    """The label that goes most with the clusters, if any does."""
    tied = _tied(facts, facts.subject) if facts.subject else []
    return _tie(tied[0], facts.subject, room) if facts.subject and tied else None


def degree(agreement: Row) -> str | None:
    """How strongly a label goes with the clusters. A run from before `strength` was stored has only the ARI."""
    strength = agreement["ari"] if agreement["strength"] is None else agreement["strength"]
    bounds = {"strongly": _STRONG, "clearly": _MODERATE, "somewhat": _WEAK}
    return next((word for word, bound in bounds.items() if strength >= bound), None)


def _tied(facts: Facts, subject: Subject) -> list[Row]:
    signs = {row["label"]: row for row in _plainest_signs(facts, subject)}
    found = (row for row in facts.agreements(subject) if degree(row) and row["label"] in signs)
    return [signs[row["label"]] | {"degree": degree(row)} for row in found]


def _tie(sign: Row, subject: Subject, room: Room) -> str:
    count = "all" if sign["n_rows"] == sign["total"] else f"{sign['n_rows']:,} of the"
    value = room.name(sign["value"])
    which = f"where it is {value}" if value.startswith('"') else f"with {value}"
    return (
        f"The {subject.noun}s are {sign['degree']} related to {room.name(sign['label'])}: "
        f"{count} {sign['total']:,} rows {which} are in {subject.noun} {sign['cluster']}."
    )


def _plainest_signs(facts: Facts, subject: Subject) -> list[Row]:
    """For each label, the cluster and value that meet most often beyond what chance gives, if any do."""
    return facts.rows(
        "from (select label, cluster, value, n_rows, sum(n_rows) over (partition by label, value)::bigint as total, "
        "coalesce(lift, share * sum(n_rows) over (partition by label) / total) as times "
        f"from cluster_labels where {subject.where}) where times >= {_NOTABLE_LIFT} "
        f"and (times - 1) * sqrt(n_rows / times) >= {_BEYOND_CHANCE} * sqrt(greatest(1 - n_rows / times / total, 0)) "
        "qualify row_number() over (partition by label order by n_rows * ln(times) desc, cluster, value) = 1"
    )


def _caveat(subject: Subject) -> str:
    return "Of the best candidate, which is not recommended. " if not subject.is_published else ""

"""What the clusters are like, and how they meet the labels."""

from screeline.model.clusterers.registry import title_of
from screeline.report.facts import Facts, Row, Subject
from screeline.report.findings.room import Room
from screeline.report.words import clipped, contrast, counted, listed, percent
from screeline.store import literal

_STRONG, _MODERATE, _WEAK = 0.5, 0.3, 0.1  # Cohen's bounds, on Cramér's V or the correlation ratio
_MOST_LISTED = 6  # clusters are all listed, however little room there is
_NEARLY_ALL = 0.9
_FEWEST_FLAGGED = 20
_NOTABLE_LIFT = 1.3
_BEYOND_CHANCE = 3.0  # standard deviations of a count


def segments(facts: Facts, room: Room) -> str | None:
    """What was published for `segments.k`, and whether it is natural."""
    published = facts.rows("from publication where basis in ('natural groups', 'convenient cut')")
    if not published or not (subject := facts.subject):
        return None
    if published[0]["basis"] == "natural groups":
        text = f"{counted(subject.k, 'segment')}, which are natural groups: the rows thin out between them."
    else:
        text = (
            f"{counted(subject.k, 'segment')}, as a convenient cut: useful, but rows near a border could go either way."
        )
    jaccards = [row["jaccard"] for row in facts.clusters(subject) if row["jaccard"] is not None]
    stability = (
        f" In refits, the least stable keeps {percent(min(jaccards))} of its rows in common." if jaccards else ""
    )
    return f"{text} Found by {title_of(subject.method)}.{stability}"


def profiles(facts: Facts, room: Room) -> str | None:
    """Each cluster's name and size, and the figure that most sets it apart."""
    if not (subject := facts.subject) or not (marks := facts.marks(subject)) or subject.k == 1:
        return None
    parts: list[str] = []
    for row in facts.clusters(subject)[: _MOST_LISTED if subject.k <= _MOST_LISTED else room.items]:
        mark = next(mark for mark in marks if mark["cluster"] == row["cluster"])
        trait = f"{'high' if mark['effect'] > 0 else 'low'} {room.name(mark['feature'])}"
        figures = [percent(row["share"]), *[_figure(mark, room, first=not parts)] * (room.items > 3)]
        parts.append(f"{row['cluster']}: {clipped(row['name'] or trait, 2 * room.columns + 10)} ({'; '.join(figures)})")
    more = [f"{subject.k - len(parts):,} more"] * (subject.k > len(parts))
    return f"{_caveat(subject)}Cluster {'. '.join(parts + more)}.{_gathered_flags(facts, subject, room)}"


def _gathered_flags(facts: Facts, subject: Subject, room: Room) -> str:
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
    if not (subject := facts.subject) or not (agreements := facts.agreements(subject)):
        return None
    if agreements[0]["strength"] is None:  # a run from before it was stored
        scores = (f"{room.name(row['label'])} {round(row['ari'], 2) + 0.0:.2f}" for row in agreements)
        return f"{_caveat(subject)}Agreement with the clusters (ARI): {listed(scores, room.items)}."
    signs = {row["label"]: _plainest_sign(facts, subject, row["label"]) for row in agreements[: 2 * room.items]}
    tied = [row for row in agreements if row["strength"] >= _WEAK and signs.get(row["label"])]
    if not tied:
        return f"{_caveat(subject)}None has much to do with the clusters."
    told, parts = tied[: max(1, room.items // 2)], []
    for row in told:
        degree = "strongly" if row["strength"] >= _STRONG else "clearly" if row["strength"] >= _MODERATE else "somewhat"
        sign = signs[row["label"]][0]
        parts.append(
            f"{room.name(row['label'])} goes {degree} with the clusters ({row['strength']:.2f}): {sign['n_rows']:,} of "
            f"the {sign['total']:,} rows with {room.name(sign['value'])} are in cluster {sign['cluster']} "
            f"(lift {sign['lift']:.1f})."
        )
    if others := [f"{room.name(row['label'])} ({row['strength']:.2f})" for row in tied[len(told) :]]:
        parts.append(f"Also {listed(others, room.items)}.")
    return _caveat(subject) + " ".join(parts)


def _plainest_sign(facts: Facts, subject: Subject, label: str) -> list[Row]:
    """The cluster and value that meet most often beyond what chance gives, if any do."""
    return facts.rows(
        "from (select cluster, value, n_rows, lift, sum(n_rows) over (partition by value)::bigint as total "
        f"from cluster_labels where {subject.where} and label = {literal(label)}) "
        f"where lift >= {_NOTABLE_LIFT} "
        f"and (lift - 1) * sqrt(n_rows / lift) >= {_BEYOND_CHANCE} * sqrt(1 - n_rows / lift / total) "
        "order by n_rows * ln(lift) desc, cluster, value limit 1"
    )


def _caveat(subject: Subject) -> str:
    return "Of the best candidate, which is not recommended. " if subject.standing == "best candidate" else ""

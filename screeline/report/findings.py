"""What a run found, in plain sentences that together fit one screen."""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from screeline.report.facts import CANDIDATES, CHANGES, GRID, Facts, Row, Subject
from screeline.report.words import cells, clipped, contrast, counted, listed, method_name, named, number, percent
from screeline.store import RunTables

MOST_LINES = 16
TEXT_COLUMNS = 88  # a screen of 100, less the topics
_NOTABLE_DRIFT, _NOTABLE_EFFECT = 0.1, 0.3  # standard deviations


@dataclass(frozen=True)
class Finding:
    """A sentence or two of plain text, and a word for what they are about."""

    topic: str
    text: str


@dataclass(frozen=True)
class _Room:
    """How much a finding may say."""

    items: int  # of a list
    columns: int  # of a name

    def name(self, name: str) -> str:
        return named(name, self.columns)

    def names(self, names: Iterable[str], total: int | None = None) -> str:
        return listed(map(self.name, names), self.items, total)


_ROOMS = (_Room(6, 40), _Room(4, 30), _Room(3, 24), _Room(2, 20), _Room(1, 16), _Room(1, 10))
_Writer = Callable[[Facts, _Room], str | None]


def findings(tables: RunTables) -> list[Finding]:
    """The findings, in the order of the stages."""
    return findings_of(Facts(tables))


def findings_of(facts: Facts) -> list[Finding]:
    """While there are too many lines, the longest finding is written again with shorter lists."""
    texts = {topic: text for topic, write in _WRITERS.items() if (text := write(facts, _ROOMS[0]))}
    unused = {topic: list(_ROOMS[1:]) for topic in texts}
    while sum(map(_lines, texts.values())) > MOST_LINES:
        if not (loose := [topic for topic, text in texts.items() if unused[topic] and _lines(text) > 1]):
            break
        topic = max(loose, key=lambda topic: _lines(texts[topic]) + len(unused[topic]))
        texts[topic] = _WRITERS[topic](facts, unused[topic].pop(0)) or ""
    return [Finding(topic, text) for topic, text in texts.items()]


def _lines(text: str) -> int:
    return len(textwrap.wrap("".join(letter * cells(letter) for letter in text), TEXT_COLUMNS, break_on_hyphens=False))


def _with_role(facts: Facts, role: str) -> tuple[list[Row], list[str], int]:
    groups = [group for group in facts.columns if group["role"] == role]
    return groups, [name for group in groups for name in group["names"]], sum(group["n"] for group in groups)


def _read(facts: Facts, room: _Room) -> str:
    rows = facts.run["n_rows"]
    if facts.spec["input"]["dissimilarity"]:
        return f"The dissimilarities between {counted(rows, 'item')}."
    _, names, total = _with_role(facts, "feature")
    text = f"{counted(rows, 'row')} and {counted(total, 'feature')}: {room.names(names, total)}."
    if empty := facts.rows("select count(*) as n from observations where not included")[0]["n"]:
        text += f" Left out {counted(empty, 'row')} with no values."
    return text


def _columns(facts: Facts, room: _Room) -> str | None:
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


def _gaps(facts: Facts, room: _Room) -> str | None:
    run, fill, method = facts.run, facts.fill, facts.spec["impute"]["method"]
    if not run["n_missing"]:
        return None if facts.spec["input"]["dissimilarity"] else "None, so nothing was filled."
    used = sorted((row for row in facts.rows(CANDIDATES) if row["weight"]), key=lambda row: -row["weight"])
    if len(used) > 1 and room.items > 2:
        method += f" (a blend of {listed((row['candidate'] for row in used), min(room.items - 1, 3))})"
    elif len(used) == 1 and used[0]["candidate"] != method:
        method += f" ({used[0]['candidate']})"
    elif fill and fill["rank"]:
        method += f" at rank {fill['rank']}"
    share = percent(run["n_missing"] / (run["n_rows"] * run["n_features"]))
    text = f"Filled {counted(run['n_missing'], 'cell')} ({share}) by {method}"
    if not fill or fill["mse"] is None:
        return f"{text}; too few cells to test it."
    text += f"; held-out error {number(fill['mse'] ** 0.5)} SD"
    means = [row["mse"] for row in facts.rows(CANDIDATES) if row["candidate"] == "mean" and row != fill]
    return f"{text}, against {number(means[0] ** 0.5)} for column means." if means and room.items > 1 else f"{text}."


def grid_finding(facts: Facts) -> str | None:
    """The cell of the error grid with the least error, beside column means at the same fraction."""
    if not (grid := facts.rows(GRID)):
        return None
    best = min(grid, key=lambda cell: cell["mse"])
    rank = f" at rank {best['rank']}" if best["rank"] else ""
    method = "the column mean" if best["method"] == "mean" else best["method"]
    text = f"Best is {method}{rank}: MSE {number(best['mse'])} with {percent(best['fraction'])} hidden"
    means = [cell for cell in grid if cell["method"] == "mean" and cell["fraction"] == best["fraction"]]
    text += f" (column means: {number(means[0]['mse'])})" if means and best["method"] != "mean" else ""
    return text + ("." if best["converged_share"] == 1 else ", not converged.")


def retention_finding(facts: Facts) -> str:
    """How many components are stronger than chance."""
    retained = [row for row in facts.variance if row["retained"]]
    if not retained:
        return f"No component is stronger than chance; PC1 explains {percent(facts.variance[0]['pve'])}."
    verb, share = "matters" if len(retained) == 1 else "matter", percent(retained[-1]["cumulative_pve"])
    return f"{counted(len(retained), 'component')} {verb}, with {share} of the variance."


def _components(facts: Facts, room: _Room) -> str | None:
    if not facts.variance:
        return None
    top = facts.rows("from pca_loadings where feature_rank <= 3 and component <= 4 order by component, feature_rank")
    parts = [retention_finding(facts)]
    for row in [row for row in facts.variance if row["retained"]][: min(room.items, 4)]:
        own = [loading for loading in top if loading["component"] == row["component"]]
        strong = [one for one in own if abs(one["loading"]) >= abs(own[0]["loading"]) / 2][: room.items]
        names = ", ".join(room.name(one["feature"]) + " (−)" * (one["loading"] < 0) for one in strong)
        parts.append(f"PC{row['component']} ({percent(row['pve'])}): {names}.")
    return " ".join(parts)


def _sizes(facts: Facts, subject: Subject, room: _Room) -> str:
    return "sizes " + listed((f"{row['size']:,}" for row in facts.clusters(subject)), 2 * room.items, subject.k)


def _clusters(facts: Facts, room: _Room) -> str | None:
    if not (subject := facts.subject):
        return None
    best = facts.clusterings[0]
    stability = "" if subject.row["stability"] is None else f"; stability {subject.row['stability']:.2f}"
    described = f"{subject.name}: {_sizes(facts, subject, room)}{stability}"
    if subject.standing == "recommended":
        return f"Recommended: {described}."
    if best["recommended"]:
        verdict = f"Recommended: {method_name(best['method'])} with K = {best['k']}."
    elif "stability" in facts.spec["stages"]:
        verdict = "There are no clear clusters."
    else:
        verdict = "None was assessed: add stability to the stages for a recommendation."
    if subject.standing == "asked for":
        return f"{verdict} As asked, {described}."
    if "stability" not in facts.spec["stages"]:
        return verdict
    return f"{verdict} The best candidate is {subject.name}. {clipped(best['reason'], 90 + 10 * room.items)}"


def _described(facts: Facts) -> Subject | None:
    """A mere candidate's clusters may be arbitrary slices, so they are not interpreted."""
    return facts.subject if facts.subject and facts.subject.standing != "best candidate" else None


def _profiles(facts: Facts, room: _Room) -> str | None:
    if not (subject := _described(facts)) or not (marks := facts.marks(subject)) or subject.k == 1:
        return None
    parts = []
    for cluster in range(1, min(subject.k, room.items) + 1):
        first, *others = (mark for mark in marks if mark["cluster"] == cluster)
        own = [first, *(mark for mark in others if abs(mark["effect"]) >= _NOTABLE_EFFECT)][: 1 + (room.items > 4)]
        traits = (
            f"{'high' if mark['effect'] > 0 else 'low'} {room.name(mark['feature'])} "
            f"({' vs '.join(contrast(mark))}{' overall' * (mark is marks[0])})"
            for mark in own
        )
        parts.append(f"{'Cluster ' * (cluster == 1)}{cluster}: {', '.join(traits)}")
    more = [f"{subject.k - len(parts):,} more"] * (subject.k > len(parts))
    return "; ".join(parts + more) + "."


def _labels(facts: Facts, room: _Room) -> str | None:
    if not (subject := _described(facts)) or not (agreements := facts.agreements(subject)):
        return None
    scores = (f"{room.name(row['label'])} {round(row['ari'], 2) + 0.0:.2f}" for row in agreements)
    return f"Agreement with the clusters (ARI): {listed(scores, room.items)}."


def _outliers(facts: Facts, room: _Room) -> str | None:
    if not facts.variance:
        return None
    if not facts.outliers:
        return "None."
    total = facts.outliers[0]["n"]
    ids = listed((clipped(row["id"], room.columns) for row in facts.outliers), room.items, total)
    which = "Its id is" if total == 1 else "Ids, farthest first:"
    return f"{counted(total, 'row')} ({percent(total / facts.run['n_rows'])}). {which} {ids}."


def _changes(facts: Facts, room: _Room) -> str | None:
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
    return f"Since the previous run: {'; '.join(parts[: room.items] + more)}."


def _value(text: str) -> str:
    return f"{int(text):,}" if text.isdigit() else text.replace(", ", " with ")


_WRITERS: dict[str, _Writer] = {
    "Read": _read,
    "Columns": _columns,
    "Gaps": _gaps,
    "Error grid": lambda facts, _: grid_finding(facts),
    "Components": _components,
    "Clusters": _clusters,
    "Profiles": _profiles,
    "Labels": _labels,
    "Outliers": _outliers,
    "Changes": _changes,
}

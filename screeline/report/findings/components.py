"""What the components are, and which rows lie far from them."""

from dataclasses import dataclass

from screeline.model.row_totals import ONLY_SIZE
from screeline.report.facts import EXCESS, Facts, Row
from screeline.report.findings.room import Room
from screeline.report.names import NEVER_CUT, distinct
from screeline.report.words import cells, counted, listed, percent

_STRONG_LABEL = 0.5  # a quarter of a component's variance
_CLEAR_OF_CHANCE = 12  # rows × strength², and 2 more for each value past the second: about a 0.1% test
_MANY_OUTLIERS = 0.1
_MOST_DESCRIBED = 4
_ODDEST_CELLS = f"""
select id, feature, if(value > expected, 'high', 'low') as way
from outlier_reasons join pca_distances using (id), pca_limits
qualify row_number() over (partition by id order by share desc, feature) = 1
order by {EXCESS} desc, id
limit 8
"""


@dataclass(frozen=True)
class Axes:
    """The components that are described: the rotated ones, if the run has two or more."""

    rotation: str | None
    variance: list[Row]

    def name(self, component: int) -> str:
        """`PC1`, or `RC1` for a rotated one."""
        return f"{'RC' if self.rotation else 'PC'}{component}"

    def table(self, what: str) -> str:
        """The table of their `loadings`, `scores` or `labels`."""
        return f"pca_rotated_{what}" if self.rotation else f"pca_{what}"


def axes_of(facts: Facts) -> Axes:
    """The components that a run's summary and figures describe."""
    rotation = facts.spec["pca"].get("rotation", "none")
    rotated = [] if rotation == "none" else facts.rows("from pca_rotated_variance order by component")
    return Axes(rotation, rotated) if len(rotated) > 1 else Axes(None, facts.variance)


def retention_finding(facts: Facts) -> str:
    """How many components are stronger than chance."""
    retained = [row for row in facts.variance if row["retained"]]
    if not retained:
        return f"No component is stronger than chance; PC1 explains {percent(facts.variance[0]['pve'])}."
    verb, share = "matters" if len(retained) == 1 else "matter", percent(retained[-1]["cumulative_pve"])
    return f"{counted(len(retained), 'component')} {verb}, with {share} of the variance."


def main_patterns(facts: Facts) -> str:
    """The same, for a reader who has not met the word component."""
    if not (retained := [row for row in facts.variance if row["retained"]]):
        return "The features share no pattern that is stronger than chance."
    patterns, holds = (
        ("one main pattern", "holds") if len(retained) == 1 else (f"{len(retained)} main patterns", "hold")
    )
    share = percent(retained[-1]["cumulative_pve"])
    return f"The features come down to {patterns}, which {holds} {share} of the variation."


def components(facts: Facts, room: Room) -> str | None:
    """The leading components, each with its strongest features; and what else they go with."""
    if not facts.variance:
        return None
    axes, parts = axes_of(facts), [retention_finding(facts)]
    described = [row for row in axes.variance if row.get("retained", True)]
    shown = described[: room.items if axes.rotation else min(room.items, _MOST_DESCRIBED)]
    if axes.rotation:
        parts.append(f"{axes.rotation.capitalize()} rotation of {len(described)}:")
    top = facts.rows(f"from {axes.table('loadings')} where feature_rank <= 3 and component <= 6 order by feature_rank")
    for row in shown:
        own = [loading for loading in top if loading["component"] == row["component"]]
        strong = [one for one in own if abs(one["loading"]) >= abs(own[0]["loading"]) / 2][: room.items]
        names = ", ".join(room.name(one["feature"]) + " (−)" * (one["loading"] < 0) for one in strong)
        parts.append(f"{axes.name(row['component'])} ({percent(row['pve'])}): {names}.")
    first = facts.variance[0]
    if first["retained"] and abs(first["total_correlation"] or 0) >= ONLY_SIZE:
        parts.append(f"PC1 is little more than size, each row's total (r = {abs(first['total_correlation']):.2f}).")
    labels = _strong_labels(facts, axes, max(len(described), 1))
    parts += [_label_sentence(row, axes, room) for row in labels[: max(room.items // 2, 1)]]
    return " ".join(parts)


def _strong_labels(facts: Facts, axes: Axes, components: int) -> list[Row]:
    """Each with the component that it goes with most, the strongest first."""
    return facts.rows(
        "select label, component, max(strength) as size, max(correlation) as correlation, count(value) as n_values "
        f"from {axes.table('labels')} where component <= {components} group by label, component "
        f"having size >= {_STRONG_LABEL} "
        f"and sum(n_rows) * size ^ 2 >= {_CLEAR_OF_CHANCE} + 2 * greatest(n_values - 2, 0) "
        "qualify row_number() over (partition by label order by size desc, component) = 1 order by size desc, label"
    )


def _label_sentence(row: Row, axes: Axes, room: Room) -> str:
    label, component = room.name(row["label"]), axes.name(row["component"])
    if row["n_values"]:
        return f"{label} explains {percent(row['size'] ** 2)} of {component}."
    correlation = f"{row['correlation']:.{3 if row['size'] > 0.99 else 2}f}".replace("-", "−")
    return f"{label} correlates {correlation} with {component}."


def outliers(facts: Facts, room: Room) -> str | None:
    """How many rows are outliers, and the farthest, each with the feature that most makes it so."""
    if not facts.variance:
        return None
    if not facts.outliers:
        return "None."
    total = facts.outliers[0]["n"]
    share = total / facts.run["n_rows"]
    count = f"{counted(total, 'row')} ({percent(share)}){_if_many(facts)}."
    if not facts.shows_rows:
        return count
    which = "Its id is" if total == 1 else "Ids, farthest first:"
    return f"{count} {which} {listed(_farthest(facts, room), room.items, total)}."


def unusual_rows(facts: Facts, room: Room) -> str | None:
    """The same in one sentence, if there are any."""
    if not facts.variance or not facts.outliers:
        return None
    total = facts.outliers[0]["n"]
    count = f"{counted(total, 'row')} ({percent(total / facts.run['n_rows'])}) {'is' if total == 1 else 'are'} unusual"
    if not facts.shows_rows or _if_many(facts):
        return f"{count}{_if_many(facts)}."
    farthest = f"{'' if facts.run['real_ids'] else 'row '}{_farthest(facts, room)[0]}"
    return f"{count}: {farthest}." if total == 1 else f"{count}, above all {farthest}."


def _if_many(facts: Facts) -> str:
    is_many = facts.outliers[0]["n"] >= max(_MANY_OUTLIERS * facts.run["n_rows"], 10)
    return ", so many that they may be a group of their own" if is_many else ""


def _farthest(facts: Facts, room: Room) -> list[str]:
    oddest = {row["id"]: f" ({row['way']} {room.name(row['feature'])})" for row in facts.rows(_ODDEST_CELLS)}
    wholes = [row["id"] for row in facts.outliers]
    ids = distinct(wholes, room.columns if max(map(cells, wholes)) > NEVER_CUT else NEVER_CUT)
    return [short + oddest.get(whole, "") for whole, short in ids.items()]

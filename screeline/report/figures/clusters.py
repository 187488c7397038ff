"""Figures of what the clusters of one clustering are."""

import polars as pl

from screeline.report.facts import MOST_CLUSTERS, Facts, Subject
from screeline.report.figures.figure import Choices, Figure, Kind, chosen, part_of, with_lines
from screeline.report.figures.style import (
    DIVERGING,
    INK,
    PAPER,
    SEQUENTIAL,
    Json,
    amount,
    category,
    cluster_colour,
    layer,
    literally,
    name_axis,
    text_on,
    tips,
)
from screeline.report.findings.segments import degree
from screeline.report.words import cells as columns_of
from screeline.report.words import number
from screeline.store import literal

_MOST_FEATURES, _MOST_VALUES, _OFFERED_LABELS = 16, 20, 12


def _by_cluster(shade: Json, dark: str, hover: list[Json], subject: Subject) -> list[Json]:
    """A table of `text` with a row for each `name`, and each cluster's badge over its column."""
    numbers = subject.numbers[:MOST_CLUSTERS]
    colours = [cluster_colour(cluster) for cluster in numbers]
    badges = pl.DataFrame({"cluster": numbers, "colour": colours, "ink": list(map(text_on, colours))})
    x = category("cluster", axis=None, scale={"domain": numbers})
    y = name_axis("lines")
    ink = {"condition": {"test": dark, "value": "white"}, "value": INK}
    return [
        layer("rect", {"stroke": PAPER, "strokeWidth": 2}, x=x, y=y, color=shade, tooltip=hover),
        layer("text", x=x, y=y, text={"field": "text"}, color=ink, tooltip=hover),
        layer("circle", {"y": -14, "size": 400, "opacity": 1}, data=badges, x=x, fill=literally("colour")),
        layer(
            "text", {"y": -14, "fontWeight": 700}, data=badges, x=x, text={"field": "cluster"}, fill=literally("ink")
        ),
    ]


def _size(cells: pl.DataFrame, subject: Subject) -> tuple[int, int]:
    """The height of such a table, and its least width."""
    rows = cells["name"].n_unique()
    names = 16 + 6 * max(columns_of(line) for lines in cells["lines"].unique() for line in lines.split("\n"))
    column = max(30, 8 + 6 * max(map(len, cells["text"])))
    return rows * (36 if rows < 7 else 26), names + column * min(subject.k, MOST_CLUSTERS)


def profiles(facts: Facts) -> Figure | None:
    """Each cluster's means, shaded by how far they are from the mean of all rows."""
    if not (subject := facts.subject):
        return None
    sql = (
        "with own as (\n  select feature, cluster, mean, effect,\n"
        "    row_number() over (partition by cluster order by abs(effect) desc, feature) as place\n"
        f"  from cluster_profiles where {subject.shown}),\n"
        "top as (\n  select feature, first(cluster order by effect desc, cluster) as peak, max(effect) as height\n"
        f"  from own group by all order by min(place), max(abs(effect)) desc, feature limit {_MOST_FEATURES})\n"
        "select feature as name, cluster, mean, effect, (select max(place) from own) as features\n"
        "from own join top using (feature) order by peak, height desc, feature, cluster"
    )
    if (cells := facts.frame(sql)).is_empty():
        return None
    spreads = cells.select("mean", spread=(pl.col("mean").max() - pl.col("mean").min()).over("name"))
    cells = with_lines(cells, "name").with_columns(
        text=pl.Series([number(mean, spread / 3) for mean, spread in spreads.rows()])
    )
    scale = {"domain": [-2, -1, 0, 1, 2], "range": DIVERGING, "clamp": True, "interpolate": "lab"}
    shade = amount("effect", "Standard deviations from the mean", scale=scale, legend={"orient": "bottom"})
    hover = tips(name="Feature", cluster="Cluster", text="Mean", effect="Effect (SD)|+.2f")
    layers = _by_cluster(shade, "abs(datum.effect) > 1.55", hover, subject)
    top = max(cells.to_dicts(), key=lambda cell: abs(cell["effect"]))
    reading = (
        f"The sharpest contrast is {facts.names.quoted(top['name'])} in {subject.noun} {top['cluster']}: "
        f"{abs(top['effect']):.1f} standard deviations {'above' if top['effect'] > 0 else 'below'} the mean."
    )
    note = f"Means in the units of the input, for {subject.name} ({subject.standing})."
    note += part_of(_MOST_FEATURES, top["features"], "features") + part_of(MOST_CLUSTERS, subject.k, "clusters")
    height, least = _size(cells, subject)
    return Figure("Profiles", reading, [sql], cells, layers, height, note, least)


def _label_choices(facts: Facts) -> Choices:
    agreements = facts.agreements(facts.subject) if facts.subject else []
    return {"label": [(row["label"], row["label"]) for row in agreements[:_OFFERED_LABELS]]}


def crosstab(facts: Facts, label: str | None = None) -> Figure | None:
    """The rows with each value of a label in each cluster."""
    if not (subject := facts.subject) or not (agreements := {row["label"]: row for row in facts.agreements(subject)}):
        return None
    label = chosen("label", label, agreements)
    sql = (
        "select value as name, cluster, n_rows, share from cluster_labels\n"
        f"where {subject.shown} and label = {literal(label)}\n"
        "order by n_rows desc, value, cluster"
    )
    if (found := facts.frame(sql)).is_empty():
        return None
    values = found.group_by("name").agg(total=pl.col("n_rows").sum(), peak=pl.col("cluster").first())
    shown = values.sort("total", "name", descending=[True, False]).head(_MOST_VALUES)
    cells = found.join(shown, on="name").sort("peak", "name", "cluster")
    cells = with_lines(cells, "name").with_columns(text=pl.Series([f"{rows:,}" for rows in cells["n_rows"]]))
    scale = {"domain": [0, 1], "range": SEQUENTIAL, "interpolate": "lab"}
    shade = amount("share", "Share of the cluster", scale=scale, legend={"orient": "bottom", "format": ".0%"})
    hover = tips(name="Value", cluster="Cluster", text="Rows", share="Share of the cluster|.0%")
    layers = _by_cluster(shade, "datum.share > 0.6", hover, subject)
    tie = f"are {strength} related to" if (strength := degree(agreements[label])) else "have little to do with"
    reading = f"The {subject.noun}s {tie} {facts.names.quoted(label)}."
    note = f"Counts of rows, for {subject.name} ({subject.standing}). Labels take no part in the fit."
    note += f" Adjusted Rand index: {round(agreements[label]['ari'], 2) + 0.0:.2f}."
    note += part_of(len(shown), len(values), "values") + part_of(MOST_CLUSTERS, subject.k, "clusters")
    height, least = _size(cells, subject)
    return Figure("Clusters against a label", reading, [sql], cells, layers, height, note, least)


PROFILES = Kind("profiles", profiles)
CROSSTAB = Kind("crosstab", crosstab, choices=_label_choices)

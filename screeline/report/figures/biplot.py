"""The rows and the features on two components."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import polars as pl

from screeline.errors import QueryError
from screeline.report.facts import Facts
from screeline.report.figures.figure import Choices, Figure, Kind, chosen, shared, short_ids
from screeline.report.figures.placing import HEIGHT, LINE, WIDTH, Canvas, Span, text_width
from screeline.report.figures.sample import (
    MOST_COMPONENTS,
    among_sample,
    clusters_sql,
    sample_note,
    sampled_rows,
    scores_sql,
    widened,
)
from screeline.report.figures.style import (
    CLUSTER_COLOURS,
    FAINT,
    INK,
    MUTED,
    OTHER_COLOURS,
    PAPER,
    SHAPES,
    WARNING,
    Json,
    amount,
    cluster_colour,
    keyed,
    layer,
    literally,
    text_on,
    tips,
)
from screeline.report.findings.components import axes_of
from screeline.report.names import distinct
from screeline.report.words import clipped, percent
from screeline.store import literal

_OFFERED_LABELS = 5
_MOST_ARROWS, _MOST_BADGES, _MOST_NAMED = 8, 60, 64
_LEGEND_COLUMNS, _ARROW_COLUMNS = 28, 26
_TELLING_LABEL = 0.3  # its strength on the first plane, below which its colours are only confetti
_LEAST_ANGLE = math.radians(6)
_REST = "(other or none)"


@dataclass(frozen=True)
class _Plane:
    """What the views of two components share, however their points are coloured."""

    points: pl.DataFrame
    x: Json
    y: Json
    arrows: list[Json]
    badges: list[Json]
    names: list[Json]
    reading: str
    sql: list[str]


@shared
def _colourings(facts: Facts) -> dict[str, str]:
    """The words for each value of `colour`, from the best to open with. A label called cluster is `label:cluster`."""
    subject = facts.subject
    names = [row["label"] for row in facts.agreements(subject)] if subject else []
    names = names or [name for group in facts.columns if group["role"] == "label" for name in group["names"]]
    labels = {"label:" * (name in ("cluster", "none") or name.startswith("label:")) + name: name for name in names}
    if subject and subject.is_published:
        return {"cluster": subject.noun.title(), **labels, "none": "Nothing"}
    sql = f"select label, max(strength) from {axes_of(facts).table('labels')} where component <= 2 group by all"
    strengths = {label: strength or 0 for label, strength in facts.frame(sql).rows()} if labels else {}
    ranked = sorted(labels, key=lambda key: -strengths.get(labels[key], 1))
    telling = {key: labels[key] for key in ranked if strengths.get(labels[key], 1) >= _TELLING_LABEL}
    return telling | {"none": "Nothing"} | labels | ({"cluster": "Best candidate"} if subject else {})


def _choices(facts: Facts) -> Choices:
    axes = axes_of(facts)
    pairs = combinations(range(1, min(len(axes.variance), MOST_COMPONENTS) + 1), 2)
    labels = [colour for colour in _colourings(facts) if colour not in ("cluster", "none")]
    return {
        "components": [(f"{axes.name(x)} and {axes.name(y)}", (x, y)) for x, y in sorted(pairs, key=max)],
        "colour": [(words, key) for key, words in _colourings(facts).items() if key not in labels[_OFFERED_LABELS:]],
    }


@shared
def _points(facts: Facts) -> pl.DataFrame:
    rows = sampled_rows(facts)
    leading = [f"pc{row['component']}" for row in axes_of(facts).variance[:MOST_COMPONENTS]]
    links = ["source_row"] * facts.shows_rows
    return rows.select(short_ids(rows["id"]), "cluster", "outlier", *links, *leading, row=pl.int_range(pl.len()))


def _label_sql(facts: Facts, label: str) -> str:
    return f"select id, value from labels\nwhere label = {literal(label)} and {among_sample(facts)}"


@shared
def _by_label(facts: Facts, label: str) -> tuple[Json, Json]:
    """The transform that gives each point its value of a label, with the rare values as one; and its channels."""
    found = sampled_rows(facts).join(facts.frame(_label_sql(facts, label)), on="id", how="left", maintain_order="left")
    counts = found["value"].drop_nulls().value_counts().sort("count", "value", descending=[True, False])
    common = distinct(sorted(counts["value"].head(len(OTHER_COLOURS))), _LEGEND_COLUMNS)
    groups = [common.get(value, _REST) for value in found["value"]]
    table = pl.DataFrame({"row": range(len(groups)), "group": groups})
    values, colours = [*common.values(), *[_REST] * (_REST in groups)], [*OTHER_COLOURS[: len(common)], FAINT]
    channels = keyed("group", values, colours, legend={"title": clipped(label)})
    return {"lookup": "row", "from": {"data": table, "key": "row", "fields": ["group"]}}, channels


def _arrows(loadings: list[tuple[str, float, float]], canvas: Canvas, across: Span, up: Span) -> pl.DataFrame:
    """The loadings, all stretched alike to fit among the scores, each with a place for its name."""
    rooms = [axis.room(value) for _, x, y in loadings for axis, value in ((across, x), (up, y)) if value]
    stretch, arrows = 0.8 * min(rooms, default=1), []
    names = distinct((feature for feature, _, _ in loadings), _ARROW_COLUMNS)
    for feature, *loading in loadings:
        name, (x, y) = names[feature], (stretch * value for value in loading)
        width, level = text_width(name), abs(x / across.length) > 2 * abs(y / up.length)
        aside, outwards = level * width * (0.4 if x > 0 else -0.4), LINE / 2 if y >= 0 else -LINE / 2
        offsets = [(aside, side * step * outwards) for step in range(2, 30) for side in (1, -1)]
        arrows.append((name, x, y, *(canvas.place(x, y, width, offsets) or (x, y))))
    return pl.DataFrame(arrows, ["feature", "x", "y", "name_x", "name_y"], orient="row")


def _arrow_layers(arrows: pl.DataFrame, x: Json, y: Json, across: Span, up: Span) -> list[Json]:
    tip = {"x": x | {"field": "x"}, "y": y | {"field": "y"}}
    name = {"x": x | {"field": "name_x"}, "y": y | {"field": "name_y"}, "text": {"field": "feature"}}
    angle = {"expr": f"atan2(datum.x / {across.length} * width, datum.y / {up.length} * height) * 180 / PI"}
    head = {"shape": "triangle", "filled": True, "color": INK, "opacity": 1, "size": 50, "angle": angle}
    font = {"fontWeight": 600, "fontSize": {"expr": f"width < {WIDTH} ? 9 : 11"}}
    halo = {"stroke": PAPER, "strokeWidth": 3.5, "strokeJoin": "round", "opacity": 0.85}
    leader = {"x2": {"field": "name_x"}, "y2": {"field": "name_y"}}
    return [
        layer("rule", {"color": INK, "opacity": 0.65}, data=arrows, **tip, x2={"datum": 0}, y2={"datum": 0}),
        layer("rule", {"color": MUTED, "strokeDash": [1, 2]}, data=arrows, **tip, **leader),
        layer("point", head, data=arrows, **tip),
        layer("text", font | halo, data=arrows, **name),
        layer("text", font, data=arrows, **name),
    ]


def _badges(points: pl.DataFrame, canvas: Canvas, x: Json, y: Json) -> list[Json]:
    """Each cluster's number, as near its median as there is room."""
    fields, badges = [x["field"], y["field"]], []
    medians = points.drop_nulls("cluster").group_by("cluster").agg(pl.col(fields).median()).sort("cluster")
    for cluster, across, up in medians.head(_MOST_BADGES).rows():
        if place := canvas.place(across, up, 22, [(0, 0), (0, 20), (0, -20), (20, 0), (-20, 0)]):
            badges.append((cluster, *place, cluster_colour(cluster), text_on(cluster_colour(cluster))))
    data = pl.DataFrame(badges, ["cluster", *fields, "colour", "ink"], orient="row")
    shown = {"opacity": {"expr": f"width < {WIDTH} ? 0 : 1"} if len(badges) > len(CLUSTER_COLOURS) else 1}
    disc = shown | {"size": 400, "stroke": INK, "strokeWidth": 1.2}
    return [
        layer("circle", disc, data=data, x=x, y=y, fill=literally("colour")),
        layer(
            "text", shown | {"fontWeight": 700}, data=data, x=x, y=y, text={"field": "cluster"}, fill=literally("ink")
        ),
    ]


def _row_names(points: pl.DataFrame, canvas: Canvas, x: Json, y: Json) -> list[Json]:
    """The ids of a few rows, wherever there is room."""
    fields, names = [x["field"], y["field"]], []
    short = distinct(points["id"], 18)
    for whole, across, up in points.select("id", *fields).rows():
        name = short[whole]
        if place := canvas.place(across, up, 0.8 * text_width(name), [(0, 11), (0, -11)]):
            names.append((name, *place))
    look = {"fontSize": 9.5, "color": MUTED, "opacity": {"expr": f"width < {WIDTH} ? 0 : 1"}}
    return [
        layer("text", look, data=pl.DataFrame(names, ["id", *fields], orient="row"), x=x, y=y, text={"field": "id"})
    ]


def _strongest(facts: Facts, pair: tuple[int, int]) -> tuple[list[tuple[str, float, float]], str]:
    """The loadings of the features that give a plane the most variance, and their query."""
    axes, leading = axes_of(facts), f"component <= {max(*pair, MOST_COMPONENTS)}"
    table = axes.table("loadings")
    sql = (
        f"select component, feature, loading from {table} where {leading} and feature in\n"
        f"(select feature from {table} where {leading} and feature_rank <= 50)\norder by all"
    )
    xs, ys = ([row[1:] for row in facts.frame(sql).rows() if row[0] == component] for component in pair)
    # Rotated loadings are already in proportion to their components' spreads.
    across, up = (1 if axes.rotation else axes.variance[component - 1]["pve"] for component in pair)
    both = [(feature, x, y) for (feature, x), (_, y) in zip(xs, ys, strict=True)]
    both.sort(key=lambda row: -across * row[1] ** 2 - up * row[2] ** 2)
    return (both if len(both) <= _MOST_ARROWS else _fanned(both)), sql


def _fanned(loadings: list[tuple[str, float, float]]) -> list[tuple[str, float, float]]:
    """The first few, without those that would lie on top of an earlier one."""
    kept: dict[float, tuple[str, float, float]] = {}
    for loading in loadings:
        angle = math.atan2(loading[2], loading[1])
        if len(kept) < _MOST_ARROWS and all(
            abs(math.remainder(angle - other, math.tau)) > _LEAST_ANGLE for other in kept
        ):
            kept[angle] = loading
    return list(kept.values())


@shared
def _plane(facts: Facts, pair: tuple[int, int]) -> _Plane:
    axes, points, sql = axes_of(facts), _points(facts), scores_sql(facts)
    if max(pair) > MOST_COMPONENTS:
        sql = scores_sql(facts, f"component in {pair}")
        points = points.with_columns(widened(facts.frame(sql)).drop("id"))
    across, up = (Span.of(points[f"pc{component}"]) for component in pair)
    shares = [axes.variance[component - 1]["pve"] for component in pair]
    x, y = (
        amount(
            f"pc{component}",
            f"{axes.name(component)} ({percent(share)} of the variance)",
            scale={"domain": [span.low, span.low + span.length], "nice": False},
            axis={"format": ",.6~g"},
        )
        for component, share, span in zip(pair, shares, (across, up), strict=True)
    )
    canvas, (loadings, loadings_sql) = Canvas(across, up), _strongest(facts, pair)
    arrows = _arrow_layers(_arrows(loadings, canvas, across, up), x, y, across, up)
    few = facts.shows_rows and len(points) <= _MOST_NAMED  # a badge would hide one of them
    badges, names = ([], _row_names(points, canvas, x, y)) if few else (_badges(points, canvas, x, y), [])
    reading = f"Rows that lie close are alike. This view holds {percent(sum(shares))} of the variance."
    if (stacked := max(points.group_by(x["field"], y["field"]).len()["len"])) > max(5, len(points) / 20):
        reading += f" {percent(stacked / len(points))} of the rows lie on one point."
    return _Plane(points, x, y, arrows, badges, names, reading, [sql, loadings_sql])


def biplot(facts: Facts, components: Sequence[int] = (1, 2), colour: str | None = None) -> Figure | None:
    """Scores as points, coloured by cluster or by a label, and the strongest loadings as arrows."""
    if (count := len(axes_of(facts).variance)) < 2:
        return None
    if not isinstance(components, tuple | list) or len(components) != 2 or components[0] == components[1]:
        raise QueryError(f"components is two different numbers, such as (1, 3), not {components!r}.")
    first, second = (int(chosen("components", one, range(1, count + 1))) for one in components)
    colour, plane = chosen("colour", colour, _colourings(facts)), _plane(facts, (first, second))
    size = 80 if len(plane.points) < 100 else 52 if len(plane.points) < 800 else 24
    look = {"filled": True, "size": size, "opacity": 0.72, "color": "#6f87ad"}
    dots = layer("point", look, x=plane.x, y=plane.y, tooltip=tips(id="Id"))
    ring = {"size": 2.5 * size + 40, "stroke": WARNING, "strokeWidth": 1.4, "opacity": 1}
    rings = layer("point", ring, x=plane.x, y=plane.y) | {"transform": [{"filter": "datum.outlier"}]}
    layers, sql = [dots, *plane.names, *plane.arrows], list(plane.sql)
    note = "A biplot: arrows point to where the main features are high."
    if plane.points["outlier"].any():
        layers.insert(1, rings)
        note += " Red rings mark outliers."
    if colour == "cluster" and (subject := facts.subject):
        if subject.k <= len(CLUSTER_COLOURS):
            legend = {"columnPadding": 8}
            dots["encoding"] |= keyed(
                "cluster",
                subject.numbers,
                list(map(cluster_colour, subject.numbers)),
                subject.noun.title(),
                legend=legend,
            )
        else:  # colours and shapes repeat with different periods, so their pairs stay distinct
            period = len(SHAPES) * len(CLUSTER_COLOURS)
            dots["transform"] = [{"calculate": f"(datum.cluster - 1) % {period}", "as": "style"}]
            dots["encoding"] |= keyed("style", range(period), CLUSTER_COLOURS, legend=None)
        dots["encoding"]["tooltip"] += tips(cluster="Cluster")
        layers += plane.badges
        note += f" Clusters: {subject.name} ({subject.standing})."
        sql.append(clusters_sql(facts))
    elif colour != "none":
        lookup, channels = _by_label(facts, _colourings(facts)[colour])
        dots["transform"] = [lookup]
        dots["encoding"] |= channels | {"tooltip": tips(id="Id", group="Label")}
        sql.append(_label_sql(facts, _colourings(facts)[colour]))
    return Figure("Map of the rows", plane.reading, sql, plane.points, layers, HEIGHT, note + sample_note(facts))


BIPLOT = Kind("biplot", biplot, "wide", _choices)

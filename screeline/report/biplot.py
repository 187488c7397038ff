"""The rows and the features on two components."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import polars as pl

from screeline.errors import QueryError
from screeline.report.facts import Facts
from screeline.report.figure import Choices, Figure, Kind, chosen, shared, short_ids
from screeline.report.sample import among_sample, clusters_sql, sample_note, sampled_rows, scores_sql, widened
from screeline.report.style import (
    CLUSTER_COLOURS,
    FAINT,
    INK,
    OTHER_COLOURS,
    Json,
    amount,
    cluster_colour,
    keyed,
    layer,
    literally,
    text_on,
    tips,
)
from screeline.report.words import cells, clipped, percent
from screeline.store import literal

_OFFERED_COMPONENTS, _OFFERED_LABELS, _MOST_ARROWS, _MOST_BADGES = 5, 5, 8, 60
_HEIGHT = 430
_NARROW = 400  # names are placed so that they do not collide in a plot of this many pixels
_REST = "(other or none)"


@dataclass(frozen=True)
class _Range:
    low: float
    span: float

    @classmethod
    def of(cls, scores: pl.Series) -> "_Range":
        low, high = min(scores.to_numpy().min(), 0), max(scores.to_numpy().max(), 0)
        span = float(high - low) or 1.0
        low, high = min(low, -0.25 * span), max(high, 0.25 * span)  # leaves room for arrows on both sides
        return cls(float(low - 0.05 * span), float(high - low + 0.1 * span))

    def share(self, value: float) -> float:
        return (value - self.low) / self.span

    def room(self, direction: float) -> float:
        return (self.low + self.span if direction > 0 else self.low) / direction


@shared
def _colourings(facts: Facts) -> dict[str, str]:
    """The words for each value of `colour`, from the best to open with. A label called cluster is `label:cluster`."""
    subject = facts.subject
    names = [row["label"] for row in facts.agreements(subject)] if subject else []
    names = names or [name for group in facts.columns if group["role"] == "label" for name in group["names"]]
    labels = {"label:" * (name in ("cluster", "none") or name.startswith("label:")) + name: name for name in names}
    if subject and subject.standing != "best candidate":
        return {"cluster": "Cluster", **labels, "none": "Nothing"}
    return {**labels, "none": "Nothing"} | ({"cluster": "Cluster (best candidate)"} if subject else {})


def _choices(facts: Facts) -> Choices:
    pairs = combinations(range(1, min(len(facts.variance), _OFFERED_COMPONENTS) + 1), 2)
    labels = [colour for colour in _colourings(facts) if colour not in ("cluster", "none")]
    return {
        "components": [(f"PC{x} and PC{y}", (x, y)) for x, y in sorted(pairs, key=max)],
        "colour": [(words, key) for key, words in _colourings(facts).items() if key not in labels[_OFFERED_LABELS:]],
    }


@shared
def _points(facts: Facts) -> pl.DataFrame:
    rows = sampled_rows(facts)
    leading = [f"pc{component}" for component in range(1, min(len(facts.variance), _OFFERED_COMPONENTS) + 1)]
    return rows.select(short_ids(rows["id"]), "cluster", *leading, row=pl.int_range(pl.len()))


def _label_sql(facts: Facts, label: str) -> str:
    return f"select id, value from labels\nwhere label = {literal(label)} and {among_sample(facts)}"


def _label_groups(facts: Facts, label: str) -> tuple[pl.DataFrame, list[str]]:
    """Each point's value of a label, with the rare values as one; and the values."""
    if (key := (_label_groups, label)) not in facts.made:
        found = (
            sampled_rows(facts)
            .select("id")
            .join(facts.frame(_label_sql(facts, label)), on="id", how="left", maintain_order="left")
        )
        counts = found["value"].drop_nulls().value_counts().sort("count", "value", descending=[True, False])
        common = {value: clipped(value, 80) for value in sorted(counts["value"].head(len(OTHER_COLOURS)))}
        groups = [common.get(value, _REST) for value in found["value"]]
        facts.made[key] = pl.DataFrame({"row": range(len(groups)), "group": groups}), list(common.values())
    made: tuple[pl.DataFrame, list[str]] = facts.made[key]
    return made


def _arrows(loadings: pl.DataFrame, across: _Range, up: _Range) -> pl.DataFrame:
    """The loadings, all stretched alike to fit among the scores, each with a free place for its name."""
    found = loadings.rows()
    rooms = [axis.room(value) for _, x, y in found for axis, value in ((across, x), (up, y)) if value]
    stretch, line = 0.8 * min(rooms, default=1), 14 / _HEIGHT
    taken: list[tuple[float, float, float]] = []
    arrows = []
    for feature, x, y in found:
        name, outwards = clipped(feature, 24), 1 if y >= 0 else -1
        half = 3.2 * cells(name) / _NARROW
        level = abs(x / across.span) > 2 * abs(y / up.span)
        middle = min(max(across.share(x * stretch) + level * half * (0.9 if x > 0 else -0.9), half), 1 - half)
        start = up.share(y * stretch) + outwards * line
        steps = (start + outwards * side * step * line / 2 for step in range(40) for side in (1, -1))
        height = next(
            (
                height
                for height in steps
                if 0 < height < 1
                and all(abs(middle - m) > half + h or abs(height - at) > 0.95 * line for m, h, at in taken)
            ),
            start,
        )
        taken.append((middle, half, height))
        arrows.append((name, x * stretch, y * stretch, across.low + middle * across.span, up.low + height * up.span))
    return pl.DataFrame(arrows, ["feature", "x", "y", "name_x", "name_y"], orient="row")


def _arrow_layers(arrows: pl.DataFrame, x: Json, y: Json, across: _Range, up: _Range) -> list[Json]:
    tip = {"x": x | {"field": "x"}, "y": y | {"field": "y"}}
    named = {"x": x | {"field": "name_x"}, "y": y | {"field": "name_y"}}
    angle = {"expr": f"atan2(datum.x / {across.span} * width, datum.y / {up.span} * height) * 180 / PI"}
    head = {"shape": "triangle", "filled": True, "color": INK, "opacity": 1, "size": 50, "angle": angle}
    halo = {"stroke": "white", "strokeWidth": 3.5, "strokeJoin": "round", "opacity": 0.85, "fontWeight": 600}
    return [
        layer("rule", {"color": INK, "opacity": 0.65}, data=arrows, **tip, x2={"datum": 0}, y2={"datum": 0}),
        layer(
            "rule",
            {"color": FAINT, "strokeDash": [1, 2]},
            data=arrows,
            **tip,
            x2={"field": "name_x"},
            y2={"field": "name_y"},
        ),
        layer("point", head, data=arrows, **tip),
        layer("text", halo, data=arrows, **named, text={"field": "feature"}),
        layer("text", {"fontWeight": 600}, data=arrows, **named, text={"field": "feature"}),
    ]


def _badges(points: pl.DataFrame, x: Json, y: Json) -> list[Json]:
    """Each cluster's number, at its median."""
    fields = x["field"], y["field"]
    middles = points.group_by("cluster").agg(pl.col(*set(fields)).median()).sort("cluster").head(_MOST_BADGES)
    colours = [cluster_colour(cluster) for cluster in middles["cluster"]]
    middles = middles.with_columns(colour=pl.Series(colours), ink=pl.Series(list(map(text_on, colours))))
    disc = {"size": 380, "opacity": 1, "stroke": "white", "strokeWidth": 2}
    return [
        layer("circle", disc, data=middles, x=x, y=y, fill=literally("colour")),
        layer("text", {"fontWeight": 700}, data=middles, x=x, y=y, text={"field": "cluster"}, fill=literally("ink")),
    ]


def biplot(facts: Facts, components: Sequence[int] = (1, 2), colour: str | None = None) -> Figure | None:
    """Scores as points, coloured by cluster or by a label, and the strongest loadings as arrows."""
    if len(facts.variance) < 2:
        return None
    if not isinstance(components, tuple | list) or len(components) != 2 or components[0] == components[1]:
        raise QueryError(f"components is two different numbers, such as (1, 3), not {components!r}.")
    pair = [chosen("components", one, range(1, len(facts.variance) + 1)) for one in components]
    colour, points, sql = chosen("colour", colour, _colourings(facts)), _points(facts), [scores_sql(facts)]
    if max(pair) > _OFFERED_COMPONENTS:
        sql = [scores_sql(facts, f"component in {tuple(pair)}")]
        points = points.with_columns(widened(facts.frame(sql[0])).drop("id"))
    across, up = (_Range.of(points[f"pc{component}"]) for component in pair)
    x, y = (
        amount(
            f"pc{component}",
            f"PC{component} ({percent(facts.variance[component - 1]['pve'])} of the variance)",
            scale={"domain": [axis.low, axis.low + axis.span], "nice": False},
            axis={"format": ",.6~g"},
        )
        for component, axis in zip(pair, (across, up), strict=True)
    )
    look = {"filled": True, "size": 80 if len(points) < 100 else 52 if len(points) < 800 else 24, "opacity": 0.72}
    dots = layer("point", look | {"color": "#6f87ad"}, x=x, y=y, tooltip=tips(id="Id"))
    over, note = [], "Arrows are the strongest loadings, stretched to fit. Point at a row for its id."
    if colour == "cluster" and (subject := facts.subject):
        numbers = range(1, points["cluster"].to_numpy().max() + 1)[: 7 * len(CLUSTER_COLOURS)]  # then both repeat
        legend = {"columns": 12, "columnPadding": 6} if subject.k <= len(CLUSTER_COLOURS) else None
        dots["encoding"] |= keyed("cluster", numbers, [*map(cluster_colour, numbers)], "Cluster", legend=legend)
        dots["encoding"]["tooltip"] += tips(cluster="Cluster")
        over, note = _badges(points, x, y), f"{note} Clusters: {subject.name} ({subject.standing})."
        sql.append(clusters_sql(facts))
    elif colour != "none":
        label = _colourings(facts)[colour]
        groups, values = _label_groups(facts, label)
        rest = [_REST] * (_REST in groups["group"])
        colours = [*OTHER_COLOURS[: len(values)], FAINT]
        dots["encoding"] |= keyed("group", values + rest, colours, legend={"title": clipped(label)})
        dots["encoding"]["tooltip"] += tips(group="Label")
        dots["transform"] = [{"lookup": "row", "from": {"data": groups, "key": "row", "fields": ["group"]}}]
        sql.append(_label_sql(facts, label))
    sql.append(_loadings_sql(max(*pair, _OFFERED_COMPONENTS)))
    arrows = _arrows(_strongest(facts.frame(sql[-1]), *pair), across, up)
    share = percent(sum(facts.variance[component - 1]["pve"] for component in pair))
    reading = f"This plane holds {share} of the variance; {arrows['feature'][0]} pulls hardest in it."
    layers = [dots, *_arrow_layers(arrows, x, y, across, up), *over]
    return Figure("Biplot", reading, sql, points, layers, _HEIGHT, note + sample_note(facts))


def _loadings_sql(components: int) -> str:
    return (
        f"select component, feature, loading from pca_loadings where component <= {components} and feature in\n"
        f"(select feature from pca_loadings where component <= {components} and feature_rank <= 50)\norder by all"
    )


def _strongest(loadings: pl.DataFrame, first: int, second: int) -> pl.DataFrame:
    x, y = (loadings.filter(pl.col("component") == component) for component in (first, second))
    both = pl.DataFrame({"feature": x["feature"], "x": x["loading"], "y": y["loading"]})
    return both.sort(-(pl.col("x") ** 2) - pl.col("y") ** 2, "feature").head(_MOST_ARROWS)


BIPLOT = Kind("biplot", biplot, "wide", _choices)

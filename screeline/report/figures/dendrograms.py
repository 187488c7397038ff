"""The dendrogram, and the heat map that is ordered by two of them."""

import numpy as np
import polars as pl

from screeline.model.clusterers.registry import title_of
from screeline.report.facts import Facts
from screeline.report.figures.figure import Choices, Figure, Kind, chosen, part_of
from screeline.report.figures.style import (
    DIVERGING,
    MUTED,
    WARNING,
    Json,
    amount,
    cluster_colour,
    layer,
    literally,
    tips,
)
from screeline.report.figures.trees import MERGES, RowTree, elbows, leaves_sql, linkages, merges
from screeline.report.names import distinct
from screeline.report.words import clipped, counted, number, sentence

_MOST_NAMED, _BRANCHES, _MOST_BRANCHES = 64, 30, 120
_MOST_BINS = 100
_NAME_COLUMNS = 26
_TRUNK = "#8893a3"


def _choices(facts: Facts) -> Choices:
    return {"linkage": [(name, name) for name in linkages(facts)]}


def _cut(facts: Facts, linkage: str, k: int) -> tuple[int, float]:
    """The K and height of the linkage's cut that is nearest to k."""
    cuts = [(row["k"], row["height"]) for row in facts.clusterings if row["method"] == linkage]
    return min(cuts, key=lambda cut: (abs(cut[0] - k), cut[0]))


def dendrogram(facts: Facts, linkage: str | None = None) -> Figure | None:
    """A tree of the rows on its side, so that names read across, with its cut."""
    if not (subject := facts.subject) or not linkages(facts):
        return None
    linkage, rows = chosen("linkage", linkage, linkages(facts)), facts.run["n_rows"]
    k, cut = _cut(facts, linkage, subject.k)
    tree = RowTree(facts, linkage, rows if rows <= _MOST_NAMED else min(max(_BRANCHES, k + 10), _MOST_BRANCHES))
    commonest = {node: tree.commonest(branch) for node, branch in tree.branches.items()}
    lines = elbows(tree.top, {tip.node: place for place, tip in enumerate(tree.tips)})
    standing = tree.top["step"][-1] - (k - 1)  # cuts go by the order of the fusions
    colours = [
        cluster_colour(commonest[node][0]) if step <= standing else _TRUNK
        for node, step in lines.select("node", "step").rows()
    ]
    lines = lines.with_columns(colour=pl.Series(colours))
    ids = distinct((tree.only_id(tip) for tip in tree.tips if tip.size == 1), _NAME_COLUMNS)
    ends = pl.DataFrame(
        {
            "place": place,
            "name": ids[tree.only_id(tip)] if tip.size == 1 else counted(tip.size, "row"),
            "cluster": commonest[tip.node][0],
            "share": commonest[tip.node][1],
            "colour": cluster_colour(commonest[tip.node][0]),
            "size": tip.size,
        }
        for place, tip in enumerate(tree.tips)
    )
    highest = 1.03 * max(cut, *tree.top["height"]) or 1
    x = amount("low", "Height", scale={"domain": [highest, 0], "nice": False}, axis={"format": ",.6~g", "grid": False})
    y = amount("place", scale={"domain": [len(ends) - 0.4, -0.6], "nice": False}, axis=None)
    stroke, at_cut = {"strokeWidth": 1.6, "strokeCap": "round"}, pl.DataFrame({"low": [cut]})
    hover = tips(name="Leaf", cluster="Mostly cluster", share="Share in it|.0%")
    area = amount("size", scale={"domain": [1, max(2, *ends["size"])], "range": [35, 150], "zero": False}, legend=None)
    layers = [
        layer("rule", stroke, data=lines, x=x, x2={"field": "high"}, y=y, color=literally("colour")),
        layer(
            "rule", stroke, data=lines, x=x | {"field": "high"}, y=y, y2={"field": "middle"}, color=literally("colour")
        ),
        layer("rule", {"color": WARNING, "strokeDash": [5, 4], "strokeWidth": 1.3}, data=at_cut, x=x),
        layer("text", {"color": WARNING, "y": -7, "text": f"K = {k}", "fontWeight": 600}, data=at_cut, x=x),
        layer("circle", {"x": "width", "opacity": 1}, y=y, color=literally("colour"), size=area, tooltip=hover),
        layer("text", {"x": "width", "dx": 11, "align": "left"}, y=y, text={"field": "name"}, tooltip=hover),
    ]
    least = next(row for row in facts.clusterings if (row["method"], row["k"]) == (linkage, k))["smallest_cluster"]
    reading = (
        f"{sentence(title_of(linkage))}, cut at height {number(cut)}, gives {counted(k, 'cluster')}; "
        f"the smallest has {counted(least, 'row')}."
    )
    note = f"A branch has the colour of most of its rows in {subject.name} ({subject.standing})."
    note += f" Truncated to the last {len(ends)} branches." * (len(ends) < rows)
    note += " The tree is built on a summary of the rows." * bool(tree.top["approximate"].any())
    height = max(120, 14 * len(ends))
    return Figure("Dendrogram", reading, [MERGES, leaves_sql(facts)], ends, layers, height, note)


def _tree_layers(lines: pl.DataFrame, along: str, depth: float, margin: float, axes: dict[str, Json]) -> list[Json]:
    """A small tree outside the map, whose places run along one axis."""
    out = "y" if along == "x" else "x"
    lines = lines.with_columns(pl.col("low", "high") * -depth / (max(lines["high"], default=0) or 1) - margin)
    place, look = {along: axes[along] | {"field": "place"}}, {"color": _TRUNK, "strokeCap": "round"}
    return [
        layer("rule", look, data=lines, **place, **{out: axes[out] | {"field": "low"}, f"{out}2": {"field": "high"}}),
        layer(
            "rule", look, data=lines, **place, **{out: axes[out] | {"field": "high"}, f"{along}2": {"field": "middle"}}
        ),
    ]


def _cells_sql(facts: Facts) -> str:
    return (
        "select id, cluster, list(value order by feature) as cells, list(feature order by feature) as features\n"
        f"from heatmap_cells join {facts.members} using (id) group by all order by id"
    )


_PLACES_SQL = (
    "select method, axis, item, node, leaf_order from leaves\n"
    "where if(axis = 'rows', item in (select id from heatmap_cells), item in (select feature from heatmap_cells))\n"
    "order by method, axis, leaf_order, item"
)


def heatmap(facts: Facts, linkage: str | None = None) -> Figure | None:
    """The table, with rows and features each in the order of their tree."""
    if not (subject := facts.subject) or not linkages(facts):
        return None
    linkage, total = chosen("linkage", linkage, linkages(facts)), facts.run["n_rows"]
    places = facts.frame(_PLACES_SQL).filter(method=linkage)
    if (features := places.filter(axis="features").rename({"item": "feature"})).is_empty():
        return None
    rows = (
        places.filter(axis="rows").select(id="item").join(facts.frame(_cells_sql(facts)), "id", maintain_order="left")
    )
    n, q, stored = len(rows), len(features), rows["features"][0].to_list()
    table = rows["cells"].list.to_array(len(stored)).to_numpy()[:, list(map(stored.index, features["feature"]))]
    edges = np.linspace(0, n, min(n, _MOST_BINS) + 1).round().astype(int)
    values = np.add.reduceat(table, edges[:-1]) / np.diff(edges)[:, None]
    ids, clusters = rows["id"].to_list(), rows["cluster"].to_numpy()
    spans = list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))
    commonest = [int(np.bincount(clusters[start:end]).argmax()) for start, end in spans]
    bins = pl.DataFrame(
        {
            "x": edges[:-1] / n,
            "x2": edges[1:] / n,
            "middle": (edges[:-1] + edges[1:]) / (2 * n),
            "name": [clipped(ids[start], 60) + " and others" * (end - start > 1) for start, end in spans],
            "cluster": commonest,
            "colour": list(map(cluster_colour, commonest)),
        }
    )
    line = max(13, min(40, 240 // q))  # pixels for each feature; y counts pixels, and x shares of the rows
    names = features.select("feature", y=pl.int_range(q) * line).with_columns(
        y2=pl.col("y") + line, middle=pl.col("y") + line / 2
    )
    short = pl.Series("short", list(distinct(names["feature"], _NAME_COLUMNS).values()))
    cells = bins.select("x", "x2", "name").join(names.drop("middle"), how="cross", maintain_order="left_right")
    cells = cells.with_columns(value=pl.Series(values.ravel()))
    axes = {
        "x": amount("x", scale={"domain": [-0.1, 1], "nice": False}, axis=None),
        "y": amount("y", scale={"domain": [q * line, -90], "nice": False}, axis=None),
    }
    reach = float(max(np.quantile(np.abs(values), 0.98), 2 * values.std())) or 1.0
    shades = {"domain": np.linspace(-reach, reach, 5).tolist(), "range": DIVERGING, "clamp": True, "interpolate": "lab"}
    shade = amount("value", "Scaled value, less the mean", scale=shades, legend={"format": ".2~g"})
    across = {"x": axes["x"], "x2": {"field": "x2"}}
    tree = RowTree(facts, linkage, total if total <= _MOST_NAMED else 2 * _BRANCHES)
    row_lines = elbows(tree.top, {tip.node: (tip.start + tip.size / 2) / total for tip in tree.tips})
    feature_lines = elbows(
        merges(facts)["features", linkage], dict(zip(features["node"], names["middle"], strict=True))
    )
    hover = tips(name="Row", feature="Feature", value="Value|.2~f")
    strip = {
        "y": {"datum": -16, "type": "quantitative", "axis": None},
        "y2": {"datum": -4},
        "fill": literally("colour"),
    }
    side = {"x": "width", "dx": 6, "align": "left"}
    layers = [
        layer("rect", {"x2Offset": 0.5}, **across, y=axes["y"], y2={"field": "y2"}, color=shade, tooltip=hover),
        layer("rect", {"x2Offset": 0.5}, data=bins, **across, **strip, tooltip=tips(cluster="Cluster")),
        layer("text", side, data=names.with_columns(short), y=axes["y"] | {"field": "middle"}, text={"field": "short"}),
        *_tree_layers(row_lines, "x", 70, 19, axes),
        *_tree_layers(feature_lines, "y", 0.09, 0.005, axes),
    ]
    if few := total <= _MOST_NAMED:
        below = {
            "y": {"expr": "height + 5"},
            "angle": 270,
            "align": "right",
            "fontSize": 10,
            "color": MUTED,
        }
        feet = bins.select("middle", name=pl.Series(list(distinct(ids, _NAME_COLUMNS).values())))
        layers.append(layer("text", below, data=feet, x=axes["x"] | {"field": "middle"}, text={"field": "name"}))
    varied = features["feature"][int(values.std(axis=0).argmax())]
    reading = f"Along the tree of {title_of(linkage)}, {facts.names.quoted(varied)} changes most."
    note = f"Rows run across, under their cluster in {subject.name} ({subject.standing})."
    if n > _MOST_BINS:
        note += f" {f'A sample of {n:,} rows is' if total > n else 'Rows are'} averaged in {_MOST_BINS} bins."
    note += part_of(q, facts.rows("select count(*) as n from fitted_columns")[0]["n"], "features")
    sql = [_cells_sql(facts), _PLACES_SQL, MERGES]
    least = 150 + 12 * total if few else 0
    return Figure("Clustered heat map", reading, sql, cells, layers, q * line + 90, note, least)


DENDROGRAM = Kind("dendrogram", dendrogram, "full", _choices)
HEATMAP = Kind("heatmap", heatmap, "full")

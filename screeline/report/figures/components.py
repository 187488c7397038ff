"""Figures of the principal components, and of the rows that lie far from them."""

import polars as pl

from screeline.report.facts import EXCESS, VARIANCE, Facts
from screeline.report.figures.figure import Choices, Figure, Kind, chosen, part_of, short_ids, with_lines
from screeline.report.figures.sample import MOST_ROWS
from screeline.report.figures.style import (
    ACCENT,
    FAINT,
    INK,
    PALE,
    WARNING,
    Json,
    amount,
    category,
    layer,
    name_axis,
    tips,
)
from screeline.report.findings.components import axes_of, retention_finding
from screeline.report.words import clipped, counted, listed, percent

_MOST_COMPONENTS, _MOST_LOADINGS, _MOST_OUTLIERS = 30, 15, 500
_COMPONENT = category("component", "Component", axis={"labelOverlap": True})
_RETAINED = {"condition": {"test": "datum.retained", "value": "#5d7fb5"}, "value": PALE}
_ROTATED_LOADINGS = """(
  select *, null::double as loading_low, null::double as loading_high,
    100 * loading ^ 2 / sum(loading ^ 2) over (partition by component) as contribution
  from pca_rotated_loadings
)"""


def _variance_note(facts: Facts) -> str:
    sampled = " Intervals and the test of chance use a sample." * bool(facts.variance[0]["approximate"])
    return sampled + part_of(_MOST_COMPONENTS, len(facts.variance), "components")


def scree(facts: Facts) -> Figure | None:
    """Each component's share of the variance, against what chance would give."""
    if not facts.variance:
        return None
    chance = pl.col("null_variance") * pl.col("pve").sum() / pl.col("variance").sum()
    shown = facts.frame(VARIANCE).with_columns(chance=chance).head(_MOST_COMPONENTS)

    def share(field: str) -> Json:
        return amount(field, "Variance explained", axis={"format": ".3~%"})

    hover = tips(component="Component", pve="Explains|.1%", pve_low="From|.1%", pve_high="To|.1%", chance="To beat|.1%")
    dashed = {"color": WARNING, "strokeDash": [4, 3], "point": {"color": WARNING, "size": 30}}
    whisker = {"x": _COMPONENT, "y": share("pve_low"), "y2": {"field": "pve_high"}}
    layers = [
        layer("bar", {"width": {"band": 0.75}}, x=_COMPONENT, y=share("pve"), color=_RETAINED, tooltip=hover),
        layer("rule", {"color": INK, "strokeWidth": 1.5}, data=shown.drop_nulls("pve_low"), **whisker),
        layer("line", dashed, data=shown.drop_nulls("chance"), x=_COMPONENT, y=share("chance")),
    ]
    note = (
        "Blue bars are retained: they pass the dashed line, which is what chance gives, and at least 0.7 of a column."
    )
    note += " Whiskers are 95% intervals." * (not shown["pve_low"].has_nulls()) + _variance_note(facts)
    return Figure("Scree plot", retention_finding(facts), [VARIANCE], shown, layers, 230, note)


def cumulative(facts: Facts) -> Figure | None:
    """The share of the variance that the first M components explain together."""
    if not facts.variance:
        return None
    shown = facts.frame(VARIANCE).head(_MOST_COMPONENTS)
    y = amount("cumulative_pve", "Variance explained", axis={"format": ".0%"}, scale={"domain": [0, 1]})
    place = {"x": _COMPONENT, "y": y}
    hover = tips(component="Components", cumulative_pve="Explain|.1%")
    layers = [
        layer("area", {"color": ACCENT, "opacity": 0.07}, **place),
        layer("line", {"color": ACCENT}, **place),
        layer("circle", {"size": 70, "opacity": 1}, **place, color=_RETAINED, tooltip=hover),
    ]
    if len(shown) <= 8:
        layers.append(layer("text", {"dy": -12, "fontSize": 10}, **place, text=amount("cumulative_pve", format=".0%")))
    enough = next((row for row in facts.variance if row["cumulative_pve"] >= 0.8), facts.variance[-1])
    first = "component explains" if enough["component"] == 1 else f"{enough['component']} components explain"
    reading = f"The first {first} {percent(enough['cumulative_pve'])} of the variance."
    note = "Blue points are retained." + part_of(len(shown), len(facts.variance), "components")
    return Figure("Cumulative variance", reading, [VARIANCE], shown, layers, 230, note)


def _component_choices(facts: Facts) -> Choices:
    axes = axes_of(facts)
    return {"component": [(axes.name(row["component"]), row["component"]) for row in axes.variance[:10]]}


def loadings(facts: Facts, component: int | None = None) -> Figure | None:
    """The features that weigh most in one component."""
    if not facts.variance:
        return None
    axes = axes_of(facts)
    component = chosen("component", component, range(1, len(axes.variance) + 1))
    source = _ROTATED_LOADINGS if axes.rotation else "pca_loadings"
    sql = (
        "select component, feature, loading, loading_low, loading_high, contribution, feature_rank\n"
        f"from {source} where feature_rank <= {_MOST_LOADINGS} and component <= {max(10, component)}\n"
        "order by component, feature_rank"
    )
    shown = with_lines(facts.frame(sql).filter(pl.col("component") == component), "feature")
    y, x = name_axis("lines"), amount("loading", f"Loading on {axes.name(component)}")
    x["axis"] = {"tickCount": 4}
    colour = {"condition": {"test": "datum.loading < 0", "value": "#d98f7a"}, "value": "#7f9cc7"}
    hover = tips(feature="Feature", loading="Loading|.3f", contribution="Contribution, %|.1f")
    whisker = {"x": x | {"field": "loading_low"}, "x2": {"field": "loading_high"}}
    layers = [
        layer(
            "bar",
            {"height": {"band": 0.62 if len(shown) > 6 else 0.42}},
            x=x | {"stack": None},
            y=y,
            color=colour,
            tooltip=hover,
        ),
        layer("rule", {"color": INK, "strokeWidth": 1.2}, data=shown.drop_nulls("loading_low"), y=y, **whisker),
    ]
    leading = shown.head(2)
    names, share = listed(map(facts.names.quoted, leading["feature"])), percent(sum(leading["contribution"]) / 100)
    reading = f"{names} make{'s' * (len(leading) == 1)} up {share} of {axes.name(component)}."
    fitted = facts.rows("select count(*) as n from fitted_columns")[0]["n"]
    note = "Whiskers are 95% intervals." * (not shown["loading_low"].has_nulls())
    note += f"After {axes.rotation} rotation." if axes.rotation else ""
    note += part_of(len(shown), fitted, "features")
    return Figure("Top loadings", reading, [sql], shown, layers, min(max(26, 230 // len(shown)), 70) * len(shown), note)


def outliers(facts: Facts) -> Figure | None:
    """How far each row lies within, and from, the retained components."""
    if not facts.variance:
        return None
    rows, usual = facts.run["n_rows"], MOST_ROWS - _MOST_OUTLIERS
    select = (
        f"select id, score_distance, orthogonal_distance, outlier, {EXCESS} as excess\nfrom pca_distances, pca_limits"
    )
    sql = (
        f"({select} where outlier order by excess desc, id limit {_MOST_OUTLIERS})\n"
        f"union all ({select} where not outlier order by hash(id) limit {usual})\n"
        "order by outlier desc, excess desc, id"
    )
    shown, limits = facts.frame(sql), facts.frame("from pca_limits")
    shown = shown.with_columns(short_ids(shown["id"])).drop("excess")
    x, y = amount("score_distance", "Distance within the components (SD)"), amount("orthogonal_distance")
    y |= {"title": "Distance from the components", "axis": {"format": ",.6~g"}}
    if not limits["components"][0]:  # every row is at the centre of a space with no dimensions
        shown = shown.with_columns(place=pl.col("id").rank("ordinal"))
        x = amount("place", "Rows, by id", axis={"labels": False, "grid": False})
        y["title"] = "Distance from the centre"
    colour = {"condition": {"test": "datum.outlier", "value": WARNING}, "value": "#7d8ba1"}
    hover = tips(id="Id", score_distance="Within|.3~g", orthogonal_distance="From|.3~g")
    dashed = {"strokeDash": [5, 4], "color": FAINT, "strokeWidth": 1.5}
    layers = [
        layer("rule", dashed, data=limits, y=y | {"field": "orthogonal_limit"}),
        layer("rule", dashed, data=limits.filter(pl.col("components") > 0), x=x | {"field": "score_limit"}),
        layer("circle", {"size": 30, "opacity": 0.6}, x=x, y=y, color=colour, tooltip=hover),
    ]
    label = {"dy": -10, "limit": 110, "color": WARNING}
    farthest = shown.filter("outlier").head(1 if facts.shows_rows else 0)
    layers.append(layer("text", label, data=farthest, x=x, y=y, text={"field": "id"}))
    reading = "No row lies beyond the limits."
    if far := facts.outliers:
        which = f", of which {clipped(far[0]['id'])} is the farthest" * facts.shows_rows
        reading = f"Beyond the limits: {counted(far[0]['n'], 'row')}{which}."
    note = "Dashed lines are the limits. A row to the right is extreme; one high up breaks the usual pattern."
    if len(shown) < rows:
        note += (
            f" Shows a sample of {len(shown):,} of the {rows:,} rows, with up to {_MOST_OUTLIERS} farthest outliers."
        )
    return Figure("Distances from the components", reading, [sql, "from pca_limits"], shown, layers, 280, note)


SCREE = Kind("scree", scree)
CUMULATIVE = Kind("cumulative", cumulative)
LOADINGS = Kind("loadings", loadings, "half", _component_choices)
OUTLIERS = Kind("outliers", outliers)

"""Figures that compare the clusterings: which method, and how many clusters."""

from functools import partial
from itertools import chain, cycle

import polars as pl

from screeline.model.clusterers.registry import METHODS, title_of
from screeline.report.facts import CLUSTERINGS, Facts
from screeline.report.figures.figure import Figure, Kind
from screeline.report.figures.style import ACCENT, INK, OTHER_COLOURS, amount, keyed, layer, tips, whole_numbers
from screeline.report.words import number, percent, sentence

_MOST_SPOTS = 2_000
_MEASURES = {
    "wcss": ("Within-cluster sum of squares", "WCSS", "It falls as K grows; look for an elbow."),
    "silhouette": ("Silhouette", "Mean silhouette width", "Higher is better, unless a few rows are only peeled off."),
    "stability": ("Stability", "Mean ARI with refits", "At 1, refits on half of the rows find the same clusters."),
}


def against_k(measure: str, facts: Facts) -> Figure | None:
    """One measure of every clustering, with a line for each method."""
    if not (subject := facts.subject) or len(found := facts.frame(CLUSTERINGS).drop_nulls(measure)) < 2:
        return None
    title, axis, note = _MEASURES[measure]
    is_subject = (pl.col("method") == subject.method) & (pl.col("k") == subject.k)
    shown = found.select("method", "k", "reason", value=measure, ringed=is_subject).sort(
        pl.col("method") == subject.method, "method", "k"
    )
    stored = set(shown["method"])
    colours = dict(zip([*METHODS, *sorted(stored - METHODS.keys())], chain([INK], cycle(OTHER_COLOURS)), strict=False))
    methods = [method for method in colours if method in stored]
    key = keyed("method", methods, [colours[method] for method in methods])
    ticks = "~s" if 1e6 <= max(shown["value"]) < 1e15 else ",.6~g"
    place = {
        "x": whole_numbers("k", "Clusters (K)", shown["k"].to_list()),
        "y": amount(
            "value", axis, axis={"format": ticks}, scale={"zero": measure != "wcss", "padding": 10, "nice": False}
        ),
    }
    hover = tips(method="Method", k="K", value=f"{title}|,.4~g", reason="Verdict")
    layers = [
        layer("line", {"strokeWidth": 1.5, "opacity": 0.8}, **place, color=key["color"]),
        layer("point", {"filled": True, "size": 36, "opacity": 1}, **place, **key, tooltip=hover),
        layer(
            "point",
            {"size": 260, "stroke": INK, "strokeWidth": 1.5, "opacity": 1},
            data=shown.filter("ringed"),
            **place,
        ),
    ]
    own = dict(shown.filter(pl.col("method") == subject.method).select("k", "value").rows())
    if subject.k not in own:
        reading = f"It is not defined for {subject.name}."
    elif measure != "wcss":
        reading = f"{sentence(subject.name)} has {own[subject.k]:.2f}; the highest is {max(shown['value']):.2f}."
    elif own[subject.k] and subject.k + 1 in own:
        saved = percent(max(0, 1 - own[subject.k + 1] / own[subject.k]))
        reading = f"One more cluster than K = {subject.k} saves {saved} for {title_of(subject.method)}."
    else:
        reading = f"{sentence(subject.name)} leaves {number(own[subject.k])}."
    note += f" Ringed: {subject.standing}."
    note += " Some values come from a sample or summary of the rows." * found["approximate"].any()
    return Figure(title, reading, [CLUSTERINGS], shown, layers, 220, note)


def starts(facts: Facts) -> Figure | None:
    """How far above the best each start of K-means ended."""
    sql = (
        "select k, round(coalesce(wcss / nullif(best, 0) - 1, 0), 3) as excess,\n"
        "  count(*) as starts, max(n_rows) as n_rows\n"
        "from (select *, min(wcss) over (partition by k) as best from kmeans_starts)\ngroup by all order by all"
    )
    if (spots := facts.frame(sql)).is_empty():
        return None
    shown = spots.gather_every(-(-len(spots) // _MOST_SPOTS))
    top = max(0.01, *shown["excess"])
    dots = layer(
        "circle",
        {"color": ACCENT, "opacity": 0.55},
        x=whole_numbers("k", "Clusters (K)", shown["k"].to_list()),
        y=amount(
            "excess",
            "WCSS above the best start",
            axis={"format": ".3~%"},
            scale={"domain": [0, top], "padding": 12, "nice": False},
        ),
        size=amount(
            "starts", scale={"domain": [1, max(2, *shown["starts"])], "range": [25, 320], "zero": False}, legend=None
        ),
        tooltip=tips(k="K", excess="Above the best|.1%", starts="Starts"),
    )
    k = facts.subject.k if facts.subject and facts.subject.k in spots["k"] else spots["k"][-1]
    own = spots.filter(pl.col("k") == k)
    reading = f"At K = {k}, {own['starts'][0]:,} of {own['starts'].sum():,} starts came within 0.05% of the best."
    note = "Larger dots hold more starts." + " Shows a sample of the dots." * (len(shown) < len(spots))
    if (rows := min(spots["n_rows"])) < facts.run["n_rows"]:
        note += f" The starts ran on a sample of {rows:,} rows."
    return Figure("The spread over starts of K-means", reading, [sql], shown, [dots], 240, note)


KINDS = (*(Kind(measure, partial(against_k, measure)) for measure in _MEASURES), Kind("starts", starts))

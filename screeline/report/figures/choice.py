"""Figures that compare the clusterings: which method, and how many clusters."""

from functools import partial
from itertools import chain, cycle

import polars as pl

from screeline.core.recommendation.policy import POLICY
from screeline.model.clusterers.registry import METHODS, title_of
from screeline.report.facts import CLUSTERINGS, Facts
from screeline.report.figures.figure import Figure, Kind
from screeline.report.figures.style import (
    ACCENT,
    FAINT,
    INK,
    OTHER_COLOURS,
    PAPER,
    WARNING,
    Json,
    amount,
    keyed,
    layer,
    tips,
    whole_numbers,
)
from screeline.report.words import listed, number, percent, sentence

_MOST_SPOTS = 2_000
_MEASURES = {
    "wcss": ("Within-cluster sum of squares", "WCSS", "It falls as K grows; look for an elbow."),
    "silhouette": (
        "Silhouette",
        "Mean silhouette width",
        "It favours a few round clusters, and those that only peel a few rows off.",
    ),
    "stability": (
        "Stability",
        "Mean ARI with refits",
        "At 1, refits on half of the rows find the same clusters, as a coarse cut often does.",
    ),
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
        top = shown.sort("value", "ringed").row(-1, named=True)
        other = f"{top['value']:.2f}, for {title_of(top['method'])} with K = {top['k']}"
        peak = ", the highest" if top["ringed"] else f"; the highest is {other}"
        reading = f"{sentence(subject.name)} has {own[subject.k]:.2f}{peak}."
    elif own[subject.k] and subject.k + 1 in own:
        saved = percent(max(0, 1 - own[subject.k + 1] / own[subject.k]))
        reading = f"One more cluster than K = {subject.k} saves {saved} for {title_of(subject.method)}."
    else:
        reading = f"{sentence(subject.name)} leaves {number(own[subject.k])}."
    note += f" Ringed: {subject.standing}."
    note += " Some values come from a sample or summary of the rows." * found["approximate"].any()
    return Figure(title, reading, [CLUSTERINGS], shown, layers, 220, note)


def _best_at_each_k(facts: Facts, measure: str) -> pl.DataFrame:
    """The first in order of preference, of those that were scored; and the subject."""
    subject, scored = facts.subject, facts.frame(CLUSTERINGS).drop_nulls(["score", measure])
    if subject is None:
        return scored
    ringed = (pl.col("method") == subject.method) & (pl.col("k") == subject.k)
    best = scored.with_columns(ringed=ringed).filter(pl.col("k").is_first_distinct() | ringed)
    titles = pl.Series([sentence(title_of(method)) for method in best["method"]], dtype=pl.String)
    return best.select(
        "k", "clear", "ringed", "reason", value=measure, first=pl.col("k").is_first_distinct(), method=titles
    ).sort("k")


def _evidence(shown: pl.DataFrame, y: Json) -> list[Json]:
    place = {"x": whole_numbers("k", "Clusters (K)", shown["k"].to_list()), "y": y}
    fill = {"condition": {"test": "datum.clear", "value": ACCENT}, "value": PAPER}
    hover = tips(method="Method", k="K", value=f"{y['title']}|.1f", reason="Verdict")
    ring = {"size": 380, "stroke": INK, "strokeWidth": 1.5, "opacity": 1}
    return [
        layer("line", {"color": FAINT, "strokeWidth": 1.5}, data=shown.filter("first"), **place),
        layer(
            "point", {"size": 75, "opacity": 1, "stroke": ACCENT, "strokeWidth": 1.5}, **place, fill=fill, tooltip=hover
        ),
        layer("point", ring, data=shown.filter("ringed"), **place),
    ]


def score(facts: Facts) -> Figure | None:
    """What ranks the clusterings."""
    if not (subject := facts.subject) or len(shown := _best_at_each_k(facts, "score")) < 2:
        return None
    layers = _evidence(shown, amount("value", "Score", scale={"zero": False, "padding": 14, "nice": False}))
    passed = shown.filter("clear").sort("value")
    reading = (
        f"Of those that pass the test, K = {passed['k'][-1]} scores highest."
        if len(passed)
        else "None passes the test."
    )
    note = "The best clustering at each K. The score rewards clusters that lie apart, fit well and are not tiny. "
    note += f"Filled points pass the test for real groups. Ringed: {subject.standing}."
    return Figure("Score", reading, [CLUSTERINGS], shown, layers, 190, note)


def separation(facts: Facts) -> Figure | None:
    """What says whether there are clusters at all."""
    if not facts.subject or len(shown := _best_at_each_k(facts, "separation")) < 2:
        return None
    y, gate = (
        amount("value", "Separation", scale={"padding": 14, "nice": False}),
        pl.DataFrame({"value": [POLICY.gate]}),
    )
    label = {"x": "width", "align": "right", "dy": -8, "color": WARNING, "text": "a real border"}
    layers = [
        layer("rule", {"color": WARNING, "strokeDash": [5, 4]}, data=gate, y=y),
        layer("text", label, data=gate, y=y),
        *_evidence(shown, y),
    ]
    real = shown.filter(pl.col("value") >= POLICY.gate)["k"].unique(maintain_order=True)
    reading = (
        f"Every border is real at K = {listed(map(str, real), 8)}."
        if len(real)
        else "Each of these has a border that may not be real."
    )
    note = (
        "The same clusterings: how clearly the rows thin out between the two clusters that are hardest to tell apart."
    )
    return Figure("The weakest border", reading, [CLUSTERINGS], shown, layers, 190, note)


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


KINDS = (
    Kind("score", score),
    Kind("separation", separation),
    *(Kind(measure, partial(against_k, measure)) for measure in _MEASURES),
    Kind("starts", starts),
)

"""Figures of the gaps, and of how well they can be filled."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from screeline.model.imputer.quoted import Quoted
from screeline.report.facts import CANDIDATES, GRID, Facts
from screeline.report.figures.figure import Choices, Figure, Kind, chosen, part_of, with_lines
from screeline.report.figures.style import (
    ACCENT,
    BETTER,
    FAINT,
    INK,
    MUTED,
    PALE,
    PAPER,
    WARNING,
    WASH,
    WORSE,
    amount,
    category,
    layer,
    name_axis,
    tips,
    whole_numbers,
)
from screeline.report.findings.gaps import COLUMN_ERRORS, grid_finding, grid_unit
from screeline.report.words import counted, number, percent

_MOST_FEATURES, _MOST_BINS = 24, 160
_MOST_RANKS, _MOST_FRACTIONS = 10, 8


def pattern(facts: Facts) -> Figure | None:
    """Where the gaps are, by feature and by place in the input."""
    if not facts.run["n_missing"]:
        return None
    rows = facts.rows("select max(source_row) as n from observations")[0]["n"]
    step = -(-rows // _MOST_BINS)
    totals_sql = "select feature, count(*) as gaps from imputed_cells group by all order by gaps desc, feature"
    sql = (
        f"select feature, (source_row - 1) // {step} * {step} + 1 as first_row, count(*) as gaps\n"
        "from imputed_cells join observations using (id)\n"
        f"where feature in (select feature from ({totals_sql} limit {_MOST_FEATURES}))\ngroup by all order by all"
    )
    totals, n = facts.frame(totals_sql), facts.run["n_rows"]
    shown = with_lines(totals.head(_MOST_FEATURES), "feature")
    shown = shown.with_columns(text=pl.Series([f"{gaps:,} ({percent(gaps / n)})" for gaps in shown["gaps"]]))
    end = (pl.col("first_row") + step).clip(upper_bound=rows + 1)
    cells = facts.frame(sql).join(shown.select("feature", "lines"), "feature", maintain_order="left")
    cells = cells.with_columns(
        start=pl.col("first_row") - 0.5, end=end - 0.5, share=pl.col("gaps") / (end - pl.col("first_row"))
    )
    y = name_axis("lines")
    x = amount("start", "Row of the input", scale={"domain": [0.5, rows + 0.5], "nice": False, "zero": False})
    x["axis"] = {"grid": False, "tickMinStep": 1, "format": ",d", "tickCount": 4}
    band = {"height": {"band": 0.8}}
    marks = layer(
        "rect",
        {"color": ACCENT, **band},
        data=cells,
        x=x,
        x2={"field": "end"},
        y=y,
        opacity=amount("share", scale={"zero": True, "range": [0.15, 1]}, legend=None),
        tooltip=tips(feature="Feature", first_row="From row|,d", gaps="Gaps|,d"),
    )
    layers = [
        layer("rect", {"color": WASH, **band}, y=y),
        layer("text", {"x": "width", "dx": 8, "align": "left", "color": MUTED}, y=y, text={"field": "text"}),
        marks,
    ]
    feature, most = totals.row(0)
    reading = f"Gaps are in {counted(len(totals), 'feature')}; {facts.names.quoted(feature)} has the most ({most:,})."
    binned = f"Binned by {step:,} rows; in the darkest bin, {percent(max(cells['share']))} are gaps."
    note = binned if step > 1 else "Each mark is one gap."
    note += part_of(len(shown), len(totals), "features with gaps")
    return Figure(
        "Where the gaps are", reading, [sql], shown, layers, min(max(24, 240 // len(shown)), 70) * len(shown), note
    )


def fills(facts: Facts) -> Figure | None:
    """The error of each way of filling, on cells that were held out."""
    tried = facts.frame(CANDIDATES).drop_nulls("mse").select("candidate", "chosen", error=pl.col("mse").sqrt())
    if not facts.run["n_missing"] or len(tried) < 2 or not (fill := facts.fill) or fill["mse"] is None:
        return None
    tried = tried.with_columns(
        text=pl.Series([number(error) for error in tried["error"]]), used=pl.col("candidate") == fill["candidate"]
    )
    place = {"y": category("candidate", axis={"labelColor": INK}), "x": amount("error", "Root mean squared error (SD)")}
    colour = {"condition": [{"test": "datum.used", "value": ACCENT}, {"test": "datum.chosen", "value": BETTER}]}
    layers = [
        layer("bar", {"height": {"band": 0.7}, "cornerRadiusEnd": 2}, **place, color=colour | {"value": PALE}),
        layer("text", {"align": "left", "dx": 4}, **place, text={"field": "text"}),
    ]
    reading = (
        f"Expect the fills to miss by {number(fill['mse'] ** 0.5)} SD, going by {fill['n_cells']:,} held-out cells."
    )
    note = "The strongest blue made the fills; the other blue bars are part of it."
    return Figure(
        "The models that were tried on the gaps",
        reading,
        [CANDIDATES],
        tried,
        layers,
        max(22, min(240 // len(tried), 50)) * len(tried),
        note,
    )


def fills_by_column(facts: Facts) -> Figure | None:
    """The error to expect in each numeric column that has gaps, beside that of its mean."""
    if not (fill := facts.fill) or fill["candidate"] == "mean":
        return None
    sql = COLUMN_ERRORS.format(candidate=fill["candidate"])
    if (columns := facts.frame(sql).filter(pl.col("rmse_of_mean") > 0)).is_empty():
        return None
    shown = with_lines(columns.head(_MOST_FEATURES), "feature").with_columns(
        share=pl.col("rmse") / pl.col("rmse_of_mean")
    )
    texts = [f"±{number(own)} vs ±{number(mean)}" for own, mean in shown.select("rmse", "rmse_of_mean").rows()]
    shown = shown.with_columns(text=pl.Series(texts))
    y = name_axis("lines")
    x = amount("share", "Share of the mean's error", axis={"format": ".0%", "tickCount": 4})
    x["stack"] = None  # Vega cannot stack by a name such as "constructor"
    layers = [
        layer("bar", {"height": {"band": 0.7}, "cornerRadiusEnd": 2, "color": ACCENT}, x=x, y=y),
        layer("text", {"x": "width", "dx": 8, "align": "left", "color": MUTED}, y=y, text={"field": "text"}),
    ]
    worst = shown.sort("share").row(-1, named=True)
    name = facts.names.quoted(worst["feature"])
    reading = f"Fills do worst in {name}, with {worst['share']:.0%} of the error of its mean."
    note = "Beside each bar: the root mean squared error in the column's own units, against that of its mean."
    note += part_of(len(shown), len(columns), "features with gaps")
    return Figure(
        "The error in each column",
        reading,
        [sql],
        shown,
        layers,
        min(max(24, 240 // len(shown)), 50) * len(shown),
        note,
    )


def _thinned(values: Iterable[Any], most: int, kept: Iterable[Any]) -> list[Any]:
    """Evenly spaced values, and those that must be kept."""
    distinct = sorted(set(values) - {None})
    return sorted({*distinct[:: -(-len(distinct) // most) or 1], *kept} - {None})


def _grid_note(cells: pl.DataFrame, shown: pl.DataFrame) -> str:
    size = "{n_rows:,} rows and {n_features:,} features".format_map(cells.row(0, named=True))
    return (f" Run on a sample of {size}." if cells["approximate"].any() else "") + part_of(
        len(shown), len(cells), "cells"
    )


def _shown_cells(cells: pl.DataFrame, most_ranks: int) -> pl.DataFrame:
    """Each fraction that is shown keeps its best rank."""
    cells = cells.filter(
        pl.col("fraction").is_in(_thinned(cells["fraction"], _MOST_FRACTIONS, [Quoted.of(cells).fraction]))
    )
    best = cells.drop_nulls("rank").sort("mse").unique("fraction", keep="first")["rank"]
    return cells.filter(pl.col("rank").is_in(_thinned(cells["rank"], most_ranks, best)).fill_null(True)).with_columns(
        hidden=(100 * pl.col("fraction")).round(6).cast(pl.String).str.strip_suffix(".0") + "%",
        error=pl.col("mse").sqrt(),
        error_se=(pl.col("mse_se") / (2 * pl.col("mse").sqrt())).fill_nan(0),
    )


_CELL_TIPS = tips(
    method="Method",
    hidden="Hidden",
    error="Error|.3~g",
    error_se="Its standard error|.2~g",
    converged_share="Converged|.0%",
)


def grid(facts: Facts) -> Figure | None:
    """Every cell of the error grid, with its error written in it."""
    if (cells := facts.frame(GRID)).is_empty():
        return None
    mse, is_mean = pl.col("mse"), pl.col("method") == "mean"
    shown = _shown_cells(cells, _MOST_RANKS).sort(~is_mean, pl.col("rank").is_not_null(), "method", "rank", "fraction")
    texts = [
        (f"{error:.2f}" if 0.1 <= error < 10 else f"{error:.2g}") + "*" * (share is not None and share < 1)
        for error, share in shown.select("error", "converged_share").rows()
    ]
    name = pl.concat_str("method", "rank", separator=", rank ", ignore_nulls=True)
    shown = shown.with_columns(
        row=pl.when(is_mean).then(pl.lit("column means")).otherwise(name),
        text=pl.Series(texts),
        best=mse == mse.min().over("fraction"),
        worse=(mse > mse.filter(is_mean).max().over("fraction")).fill_null(False),
    )
    worst = mse.filter(~pl.col("worse")).max()
    shown = shown.with_columns(merit=((worst - mse) / (worst - mse.min())).fill_nan(0).clip(0, 1) ** 2)
    fractions = shown.sort("fraction")["hidden"].unique(maintain_order=True).to_list()
    place = {
        "x": category("hidden", "Share of cells hidden", axis={"orient": "top"}, scale={"domain": fractions}),
        "y": category("row", axis={"labelColor": INK}),
    }
    shade = amount("merit", scale={"domain": [0, 1], "range": [WASH, BETTER], "interpolate": "rgb"})
    fill = {"condition": {"test": "datum.worse", "value": WORSE}, **shade, "legend": None}
    layers = [
        layer("rect", {"stroke": PAPER, "strokeWidth": 1.5}, **place, color=fill, tooltip=_CELL_TIPS),
        layer("rect", {"filled": False, "stroke": INK, "strokeWidth": 1.5}, data=shown.filter("best"), **place),
        layer("text", **place, text={"field": "text"}, tooltip=_CELL_TIPS),
    ]
    note = f"Root mean squared error on hidden cells, in {grid_unit(facts)}. A frame marks the least of each column. "
    note += "auto, the default, was tried only where it has a cell. " * (
        0 < len(shown.filter(method="auto")) < len(fractions)
    )
    note += "Bluer is better, orange is worse than column means, "
    note += "and * marks a cell in which some fits did not converge." + _grid_note(cells, shown)
    rows = shown["row"].n_unique()
    height, least = rows * min(max(21, 300 // rows), 42), 120 + (6 + 6 * max(map(len, texts))) * len(fractions)
    return Figure("The error grid", grid_finding(facts) or "", [GRID], shown, layers, height, note, least)


def _ranked_methods(facts: Facts) -> list[str]:
    return facts.frame(GRID).drop_nulls("rank").sort("mse")["method"].unique(maintain_order=True).to_list()


def _method_choices(facts: Facts) -> Choices:
    return {"fill": [(method, method) for method in _ranked_methods(facts)]}


def grid_lines(facts: Facts, fill: str | None = None) -> Figure | None:
    """One method's error against the rank, with a line for each missing fraction."""
    if not (methods := _ranked_methods(facts)):
        return None
    fill, everything = chosen("fill", fill, methods), facts.frame(GRID)
    cells = everything.filter(pl.col("method") == fill)
    shown, means = (
        _shown_cells(cells, 50),
        everything.filter(pl.col("method") == "mean").select(error=pl.col("mse").mean().sqrt()),
    )
    errors = [*shown["error"], *means["error"].drop_nulls()]
    scale = (
        {"type": "log", "nice": False, "padding": 12}
        if max(errors) > 12 * min(errors) > 0
        else {"zero": False, "padding": 16, "nice": False}
    )
    y = amount("error", f"Root mean squared error ({grid_unit(facts)})", scale=scale, axis={"format": "~g"})
    colour = category("hidden", "Share of cells hidden", scale={"scheme": {"name": "viridis", "extent": [0.9, 0.2]}})
    colour["legend"] = {"columns": 4, "symbolType": "stroke", "symbolStrokeWidth": 3, "columnPadding": 6}
    place = {"x": whole_numbers("rank", "Rank", shown["rank"].to_list()), "y": y}
    crossed = {"shape": "M-1,-1L1,1M-1,1L1,-1", "size": 45, "stroke": WARNING, "strokeWidth": 1.5, "opacity": 1}
    baseline = {"x": 2, "align": "left", "dy": -8, "color": MUTED, "text": "column means"}
    layers = [
        layer("rule", {"strokeDash": [5, 4], "color": FAINT, "strokeWidth": 1.5}, data=means.drop_nulls(), y=y),
        layer("text", baseline, data=means.drop_nulls(), y=y),
        layer("line", {"strokeWidth": 1.8}, **place, color=colour),
        layer("circle", {"size": 30, "opacity": 1}, **place, color=colour, tooltip=_CELL_TIPS),
        layer("point", crossed, data=shown.filter(pl.col("converged_share") < 1), **place, tooltip=_CELL_TIPS),
    ]
    best = cells.sort("mse", "rank").unique("fraction", keep="first")["rank"].sort()
    ranks = f"{best[0]}" if best[0] == best[-1] else f"{best[0]} to {best[-1]}, by share hidden"
    ranks += ", and the last one tried may not be the best" * Quoted.of(cells).at_last_rank
    reading = f"With the method {fill}, the error is least at rank {ranks}."
    converged = (shown["converged_share"] == 1).all()
    note = "Every fit converged." if converged else "A cross marks a cell in which some fits did not converge."
    note += _grid_note(cells, shown)
    return Figure("Error against rank", reading, [GRID], shown, layers, 290, note)


KINDS = (
    Kind("gaps", pattern),
    Kind("fills", fills),
    Kind("fill_errors", fills_by_column),
    Kind("grid", grid),
    Kind("grid_lines", grid_lines, choices=_method_choices),
)

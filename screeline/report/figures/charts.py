"""Every figure by name, as an Altair chart or as a file."""

from __future__ import annotations

import inspect
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from screeline.errors import QueryError, StoreError
from screeline.report.facts import Facts
from screeline.report.figures import choice, gaps
from screeline.report.figures.biplot import BIPLOT
from screeline.report.figures.clusters import CROSSTAB, PROFILES
from screeline.report.figures.components import CUMULATIVE, LOADINGS, OUTLIERS, SCREE
from screeline.report.figures.dendrograms import DENDROGRAM, HEATMAP
from screeline.report.figures.figure import Figure, Kind
from screeline.report.figures.style import CONFIG, Json
from screeline.store import RunTables

if TYPE_CHECKING:
    import altair

KINDS = {
    kind.name: kind
    for kind in (
        BIPLOT,
        PROFILES,
        CROSSTAB,
        OUTLIERS,
        SCREE,
        LOADINGS,
        CUMULATIVE,
        *gaps.KINDS,
        *choice.KINDS,
        DENDROGRAM,
        HEATMAP,
    )
}
_WIDTHS = {"half": 460, "wide": 600, "full": 760}


def chart(tables: RunTables, name: str, **options: Any) -> altair.LayerChart:
    """One figure of the report. `method` and `k` choose the clustering, and other options are the figure's own."""
    import altair

    facts = Facts(tables, options.pop("method", None), options.pop("k", None))
    if "color" in options:
        options["colour"] = options.pop("color")
    figure = None
    if kind := KINDS.get(name):
        known = [*list(inspect.signature(kind.draw).parameters)[1:], "method", "k"]
        if unknown := sorted(options.keys() - known):
            raise QueryError(f'The chart "{name}" has no option "{unknown[0]}". It has: {", ".join(known)}.')
        figure = kind.draw(facts, **options)
    if not kind or not figure:
        there = ", ".join(other.name for other in KINDS.values() if other.draw(facts)) or "none"
        fault = f'This run has nothing to draw for "{name}"' if kind else f'There is no chart "{name}"'
        raise QueryError(f"{fault}. The charts of this run: {there}.")
    spec = standalone(kind, figure)
    datasets = spec.pop("datasets")  # Altair would take seconds to validate every row
    made = altair.LayerChart.from_dict(spec)
    made.datasets = datasets
    return made


def standalone(kind: Kind, figure: Figure) -> Json:
    """A whole Vega-Lite spec, with its data, its title and its note."""
    datasets: dict[str, Any] = {}
    spec = figure.spec(datasets)
    width = max(_WIDTHS[kind.size], figure.least_width)
    subtitle = [line for text in (figure.reading, figure.note.strip()) for line in textwrap.wrap(text, width // 6)]
    return spec | {
        "width": width,
        "title": {"text": figure.title, "subtitle": subtitle},
        "config": CONFIG | {"padding": 12},
        "datasets": {name: frame.to_dicts() for name, frame in datasets.items()},
    }


def save_figures(tables: RunTables, folder: str | Path, format: str = "svg") -> list[Path]:
    """Write each figure that the run has, as it first appears in the report, to `<folder>/<name>.<format>`."""
    import vl_convert

    if format not in ("svg", "png"):
        raise QueryError(f'Figures are saved as svg or png, not "{format}".')
    facts, folder, paths = Facts(tables), Path(folder), []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for kind in KINDS.values():
            if figure := kind.draw(facts):
                spec = standalone(kind, figure)
                paths.append(folder / f"{kind.name}.{format}")
                paths[-1].write_bytes(
                    vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
                    if format == "svg"
                    else vl_convert.vegalite_to_png(spec, scale=3, allowed_base_urls=[])
                )
    except OSError as error:
        raise StoreError(f"Cannot save the figures in {folder}: {error.strerror}. Choose another folder.") from error
    return paths

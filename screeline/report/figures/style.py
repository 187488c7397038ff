"""The look that every figure shares, and shorthand for Vega-Lite.

A user's names are only ever values in the data: Vega-Lite reads dots and brackets in a field's name as a path.
"""

from collections.abc import Sequence
from typing import Any

Json = dict[str, Any]

INK, MUTED, FAINT, RULE = "#1c2430", "#5b6675", "#aab3bf", "#e9ecf1"
ACCENT, WARNING = "#35507a", "#b4432b"
PAPER, WASH, PALE = "#ffffff", "#f1f4f9", "#d5dae2"
BETTER, WORSE = "#7fa3d6", "#f8d9c8"  # behind text

# Okabe and Ito's colours, then Paul Tol's: both sets stay distinct under the common kinds of colour blindness.
# Tol's darkest are lightened, so that they also show on a dark page.
CLUSTER_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#6650c8", "#999933", "#a33a6b", "#44aa99", "#ddcc77", "#777777"),
)
# Labels and methods get other colours, so that none is taken for a cluster.
OTHER_COLOURS = ("#aa3377", "#33bbee", "#ccbb44", "#3c8a3c", "#ee8866", "#5c62b0", "#99ddbb", "#94634a")
SHAPES = ("circle", "triangle-up", "square", "diamond", "cross", "triangle-down", "triangle-left")
DIVERGING = ["#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b"]
SEQUENTIAL = [WASH, "#3a5d96"]
# What the page draws in place of each colour in dark mode.
IN_THE_DARK = {
    **{INK: "#e6eaf0", MUTED: "#a3adbb", FAINT: "#66707e", RULE: "#2c3440", ACCENT: "#9db8e3", WARNING: "#f0937b"},
    **{PAPER: "#1a2029", WASH: "#242c38", PALE: "#485261", BETTER: "#3a629c", WORSE: "#5e3526"},
    **dict(zip(DIVERGING, ["#2f78c4", "#27496e", "#262d37", "#6e3a2e", "#c0432f"], strict=True)),
}

CONFIG: Json = {
    "font": "-apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, Helvetica, Arial, 'Liberation Sans', sans-serif",
    "background": PAPER,
    "padding": 4,
    "view": {"stroke": None},
    "mark": {"aria": False},
    "text": {"color": INK, "fontSize": 11},
    "title": {"anchor": "start", "color": INK, "fontSize": 14, "subtitleColor": MUTED, "offset": 12},
    "axis": {
        **{"domain": False, "ticks": False, "gridColor": RULE, "labelPadding": 6, "labelLimit": 170, "aria": False},
        **{"labelColor": MUTED, "labelFontSize": 11, "labelAngle": 0},
        **{"titleColor": MUTED, "titleFontSize": 12, "titleFontWeight": 500, "titlePadding": 8},
    },
    "axisQuantitative": {"tickCount": 5, "labelOverlap": True, "labelSeparation": 4},
    "legend": {
        **{"orient": "top", "columns": 5, "labelLimit": 190, "symbolOpacity": 1, "offset": 14, "aria": False},
        **{"labelColor": INK, "labelFontSize": 11, "titleColor": MUTED, "titleFontWeight": 500, "titleLimit": 280},
        **{"gradientLength": 150, "gradientThickness": 8},
    },
}


def cluster_colour(cluster: int) -> str:
    """The colour of a cluster, wherever it is shown."""
    return CLUSTER_COLOURS[(cluster - 1) % len(CLUSTER_COLOURS)]


def text_on(colour: str) -> str:
    """The colour of text that reads well on a fill."""
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 140 else "white"


def amount(field: str, title: str | None = None, **more: Any) -> Json:
    """A quantitative channel."""
    return {"field": field, "type": "quantitative", "title": title, **more}


def category(field: str, title: str | None = None, **more: Any) -> Json:
    """A discrete channel, in the order of the data."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, **more}


def name_axis(field: str) -> Json:
    """Names down the side, each on the one or two lines that `figure.with_lines` gave it."""
    lines = {
        "labelExpr": "split(datum.value, '\\n')",
        "labelOffset": {"expr": "indexof(datum.value, '\\n') < 0 ? 0 : -5"},
    }
    return category(field, axis={"labelColor": INK, "labelLineHeight": 11, "labelLimit": 220, **lines})


def literally(field: str) -> Json:
    """A channel whose field already holds colours."""
    return {"field": field, "type": "nominal", "scale": None}


def whole_numbers(field: str, title: str, values: Sequence[int]) -> Json:
    """A position by K or by rank, with ticks at whole numbers only."""
    ticks = sorted(set(values))
    axis: Json = {"format": "d", "grid": False, "labelOverlap": True}
    if ticks[-1] - ticks[0] < 12:
        axis |= {"values": ticks, "tickCount": 12}
    return amount(field, title, axis=axis, scale={"domain": [ticks[0] - 0.5, ticks[-1] + 0.5], "nice": False})


def keyed(field: str, names: Sequence[Any], colours: Sequence[str], title: str | None = None, **more: Any) -> Json:
    """Colour and shape together, so that colour is never the only difference. Both repeat if they run out."""
    return {
        channel: category(field, title, scale={"domain": list(names), "range": list(values)}, **more)
        for channel, values in (("color", colours), ("shape", SHAPES))
    }


def tips(**titles: str) -> list[Json]:
    """A tooltip, from fields to their titles. A format may follow a title, after a bar."""
    parts = {field: title.partition("|") for field, title in titles.items()}
    return [
        amount(field, title, format=style) if style else {"field": field, "type": "nominal", "title": title}
        for field, (title, _, style) in parts.items()
    ]


def layer(mark: str, look: Json | None = None, *, data: Any = None, **channels: Any) -> Json:
    """Marks of one kind, from their own frame or the figure's."""
    spec: Json = {"mark": {"type": mark, **(look or {})}, "encoding": channels}
    return spec | ({} if data is None else {"data": data})

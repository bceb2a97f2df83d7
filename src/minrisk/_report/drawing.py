"""What every chart shares: colours, size, theme, safe data, and the way to the page.

Field names are ours, and users' names are only ever values or titles: Vega reads dots, brackets and
quotes in a field's name, and runs expressions. A chart sets no `configure_*` of its own; `themed` adds them.
No text is smaller than `FONT`, and every colour is one of those named here.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, Final

import numpy as np
lazy import altair as alt

from minrisk._report.document import Chart
from minrisk._report.layout import Spec, drawn

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
PURPLE, SKY, YELLOW = "#cc79a7", "#56b4e9", "#f0e442"
# The page's dark mode finds these by their values, and recolours them.
INK, GREY, FAINT, PAPER, AXIS = "#1b2733", "#5b6875", "#e6eaee", "#ffffff", "#b6c0c9"
ON_LIGHT, ON_DARK = "#111111", "#fefefe"  # for text on a cell, whose colour is the same in either mode
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, YELLOW)
# To tell lines apart in black and white. The solid one is a long dash, since short ones leave seams in a PDF.
DASHES = ([100_000, 0], [6, 3], [2, 2], [8, 3, 2, 3])
RAMP: Final = "viridis"  # for an amount
HEAT: Final = "oranges"  # for an amount behind text
WIDTH, HEIGHT, FONT = 310, 240, 13  # of a plot, without its axes
PAGE_WIDTH = 384  # of a whole picture. A phone has 330 pixels for it, and so shows its text at over 11.

_TEXT = {"labelFontSize": FONT, "titleFontSize": FONT, "labelColor": GREY, "titleColor": INK}
_THEME = {
    "aria": False,  # a chart has one description, not a label on each mark
    "font": "Helvetica, Arial, 'Liberation Sans', sans-serif",
    "background": PAPER,
    "view": {"continuousWidth": WIDTH, "continuousHeight": HEIGHT, "stroke": None},
    "range": {"category": list(PALETTE), "heatmap": {"scheme": RAMP}, "ramp": {"scheme": RAMP}},
    "mark": {"color": BLUE},
    "line": {"strokeWidth": 2, "strokeJoin": "round"},
    "rule": {"color": INK},
    "text": {"color": INK, "fontSize": FONT},
    "title": {"anchor": "start", "color": INK, "fontSize": 15, "offset": 8, "frame": "bounds"}
    | {"subtitleColor": GREY, "subtitleFontSize": FONT},
    "header": _TEXT,
    "axis": _TEXT
    | {"titleFontWeight": "normal", "titlePadding": 6, "labelSeparation": 6}
    | {"gridColor": FAINT, "domainColor": AXIS, "tickColor": AXIS},
    "axisQuantitative": {"tickCount": 5},
    "legend": _TEXT
    | {"orient": "top", "offset": 8, "labelColor": INK, "titleFontWeight": "normal"}
    | {"labelLimit": 0, "titleLimit": 0},
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def chart_data(**columns: Any) -> dict[str, Any]:
    """Return what `alt.Chart` takes, from columns of one length. A lone value is repeated.

    A number that is not finite becomes null. Give each encoding its type, as in `"cost:Q"`.

    >>> chart_data(cut=[0.5, float("inf")], model="a.b")
    {'values': [{'cut': 0.5, 'model': 'a.b'}, {'cut': None, 'model': 'a.b'}]}
    """
    arrays = np.broadcast_arrays(*(np.atleast_1d(np.asarray(c, dtype=object)) for c in columns.values()))
    rows = zip(*([_strict(value) for value in array.ravel()] for array in arrays), strict=True)
    return {"values": [dict(zip(columns, row, strict=True)) for row in rows]}


def joined_data(parts: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Stack several results of `chart_data`, such as one for each model."""
    return {"values": [row for part in parts for row in part["values"]]}


def colours(names: Sequence[str]) -> Any:
    """Return the colour scale that gives these names the palette's colours, in order."""
    return alt.Scale(domain=list(names), range=list(PALETTE[: len(names)]))


def noted(drawing: Any, note: str) -> Any:
    """Put a line above a chart, for what a reader of the picture alone must be told."""
    style = {"fontSize": FONT, "fontWeight": "normal", "color": GREY}
    return drawing.properties(title={"text": note} | style) if note else drawing


def themed(drawing: Any) -> Any:
    """Return an Altair chart with the shared size and theme, beneath any settings of its own."""
    own = {} if drawing.config is alt.Undefined else drawing.config
    copy = drawing.copy(deep=False)
    copy.config = _merged(_THEME, own if isinstance(own, dict) else own.to_dict())
    return copy


def as_svg(chart: Chart) -> str:
    """Draw a chart for the page, which gives it its title."""
    return drawn(specification(chart), (WIDTH, HEIGHT), PAGE_WIDTH).svg


def specification(chart: Chart) -> Spec:
    """Return the chart in Vega-Lite, with the theme."""
    return printable(themed(chart.drawing).to_dict(validate=False))


def printable(value: Any) -> Any:
    """Replace the characters that SVG cannot hold."""
    if isinstance(value, dict):
        return {key: printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [printable(item) for item in value]
    return _NOT_IN_XML.sub("\ufffd", value) if isinstance(value, str) else _strict(value)


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in base.keys() & over.keys() if isinstance(base[key], dict)]
    return base | over | {key: base[key] | over[key] for key in both}


def _strict(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value

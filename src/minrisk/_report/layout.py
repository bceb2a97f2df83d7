"""Draw a Vega-Lite specification so that the whole picture, with its axes and legends, has a given size.

Vega-Lite sizes the plots, and can fit only a single one to a picture. So this draws, measures, shares the
difference among the plots, and draws again. Text keeps its size, and is wrapped to the room that it has.
"""

import copy
import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

lazy import vl_convert

type Spec = dict[str, Any]

LETTER = 6.6  # pixels: the width of a typical letter of a chart's text, with a little to spare
_GAPS = 18  # pixels beside each symbol and label of a legend
_SMALLEST_PLOT = 45
_TIGHTEST_NAMES = 0.62  # of its usual height, for a plot with a name on each line
_TRIES, _NEAR = 5, 4


class Picture(NamedTuple):
    svg: str
    width: float
    height: float


def drawn(spec: Spec, plot: tuple[float, float], width: float, height: float | None = None) -> Picture:
    """Come as near to the size as the plots can shrink. `plot` is the size of one that gives none."""
    spec = copy.deepcopy(spec)
    plots = spec.get("vconcat") or spec.get("concat") or [spec]
    across = min(len(plots), spec.get("columns", 1))
    for each in plots:
        each.setdefault("width", plot[0])
        each.setdefault("height", plot[1])
    lowest = [_lowest(each) for each in plots]
    for _ in range(_TRIES):
        svg = vl_convert.vegalite_to_svg(json.dumps(_wrapped(spec, width, across)), allowed_base_urls=[])
        found = Picture(svg, *map(float, re.findall(r'viewBox="0 0 (\S+) (\S+?)"', svg)[0]))
        wider, taller = width - found.width, 0 if height is None else height - found.height
        if 0 <= wider <= (_NEAR if height else width / 16) and 0 <= taller <= _NEAR:
            break
        stretch = 1 + (taller - 1) / sum(each["height"] for each in plots[::across]) if height else 1
        for each, least in zip(plots, lowest, strict=True):
            each["width"] = max(_SMALLEST_PLOT, each["width"] + (wider - 1) / across)
            each["height"] = max(least, each["height"] * stretch)
    return found


def _lowest(plot: Spec) -> float:
    has_names = any(channel.get("type") == "nominal" for channel in _channels(plot, "y"))
    return plot["height"] * _TIGHTEST_NAMES if has_names else min(plot["height"], _SMALLEST_PLOT)


def _wrapped(spec: Spec, width: float, across: int) -> Spec:
    """Break the titles into lines, and the legends into columns, that the plots have room for."""
    spec = copy.deepcopy(spec)
    plots = spec.get("vconcat") or spec.get("concat") or [spec]
    for plot in plots:
        for name, room in (("x", plot["width"] + 20), ("y", plot["height"] + 20)):
            for channel in _channels(plot, name):
                _wrap(channel, "title", room)
                _wrap(channel.get("axis") or {}, "title", room)
    room = width - 2 * spec.get("padding", 5)
    if isinstance(title := spec.get("title"), dict):
        _wrap(title, "text", room * 13 / title.get("fontSize", 18))  # bold letters are wider
        _wrap(title, "subtitle", room)
    room = min(room - 50, across * plots[0]["width"] + 20)
    for plot in plots:
        for channel in _channels(plot, "color", "fill", "shape", "strokeDash"):
            legend, names = channel.get("legend", {}), (channel.get("scale") or {}).get("domain")
            if legend is not None and channel.get("type") == "nominal" and names:
                _wrap(legend, "title", room)
                channel["legend"] = {
                    "columns": _columns(names, legend.get("symbolSize", 100) ** 0.5, room)
                } | legend
    return spec


def _wrap(holder: Spec, key: str, room: float) -> None:
    if isinstance(text := holder.get(key), str) and len(text) * LETTER > room:
        holder[key] = textwrap.wrap(text, max(12, int(room / LETTER)))


def _columns(names: list[str], symbol: float, room: float) -> int:
    """Return the most columns that fit, when the names fill the rows from left to right."""
    widths = [len(name) * LETTER + symbol + _GAPS for name in names]
    fits = (n for n in range(len(names), 1, -1) if sum(max(widths[at::n]) for at in range(n)) <= room)
    return next(fits, 1)


def _channels(plot: Spec, *names: str) -> Iterator[Spec]:
    yield from (plot["encoding"][name] for name in names if name in plot.get("encoding", ()))
    for layer in plot.get("layer", ()):
        yield from _channels(layer, *names)

"""A chart as a PNG, SVG or PDF file, of any size."""

import math
import re
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy import vl_convert

from minrisk._core.errors import InputError, joined, quoted
from minrisk._core.guard import AnyPath
from minrisk._report.document import Chart
from minrisk._report.drawing import FONT, HEIGHT, PAGE_WIDTH, PAPER, WIDTH, printable, specification
from minrisk._report.layout import Picture, Spec, drawn
from minrisk._tables.atomic import atomic_path

_FILE_WIDTH = 520
_PIXELS = {"in": 96.0, "cm": 96 / 2.54, "mm": 96 / 25.4, "pt": 96 / 72, "px": 1.0}
_SIZE = re.compile(r"(\d*\.?\d+) *([a-z]*?) *[x\N{MULTIPLICATION SIGN}] *(\d*\.?\d+) *([a-z]*)")
_INCHES, _WHOLE_PIXELS = (1, 30), (96, 8000)  # the least and the most, for either side
_DPI = 300
_SMALL, _SMALLEST = (points * _PIXELS["pt"] / FONT for points in (7, 6))  # zooms that give text these sizes
_ROOMY = 1.5  # times a chart's usual size: in any larger picture the text grows too


class Size(NamedTuple):
    """A picture's width and height."""

    width: float
    height: float
    unit: str

    def __str__(self) -> str:
        return f"{self.width:g}x{self.height:g}{self.unit}"

    def measured(self, unit: str) -> tuple[float, float]:
        factor = _PIXELS[self.unit] / _PIXELS[unit]
        return self.width * factor, self.height * factor


def picture_format(path: AnyPath) -> str:
    """Return the extension of a chart's file, refusing one that cannot be drawn."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        found = f"not {quoted(suffix)}" if suffix else "but it has no extension"
        raise InputError(f"a chart's file name must end in .png, .svg or .pdf, {found}.")
    return suffix


def picture_size(given: object) -> Size:
    """Read a size from text or a pair. With no unit, small numbers are inches and large ones pixels.

    >>> [str(picture_size(each)) for each in ("85 x 60 mm", (3.5, 2.5), (800, 500))]
    ['85x60mm', '3.5x2.5in', '800x500px']
    """
    mend = f"Write it as 3.5x2.5in, 85x60mm or 800x500px. The units are {joined(_PIXELS)}."
    sides, unit = list[Any](), ""
    if isinstance(given, str) and (found := _SIZE.fullmatch(given.strip().lower())):
        if found[2] in ("", unit := found[4]):
            sides = [float(found[1]), float(found[3])]
    elif isinstance(given, tuple | list | np.ndarray):
        sides = [x if isinstance(x, Real) and not isinstance(x, bool) else math.nan for x in given]
    if len(sides) != 2 or not all(0 < x < math.inf for x in sides) or (unit and unit not in _PIXELS):
        raise InputError(f"a chart's size must be a width and a height above 0, not {quoted(given)}.", mend)
    size = Size(float(sides[0]), float(sides[1]), unit or ("in" if max(sides) <= _INCHES[1] else "px"))
    least, most = _WHOLE_PIXELS if size.unit == "px" else _INCHES
    if not all(least <= round(x, 9) <= most for x in size.measured("px" if size.unit == "px" else "in")):
        raise InputError(
            f"a chart cannot be {size}: each side must be from {_INCHES[0]} to {_INCHES[1]} inches, or from "
            f"{_WHOLE_PIXELS[0]} to {_WHOLE_PIXELS[1]:,} pixels.",
            mend,
        )
    if size.unit == "px" and (size.width % 1 or size.height % 1):
        raise InputError(f"a chart cannot be {size}: pixels are whole numbers.", mend)
    return size


def save_chart(chart: Chart, path: AnyPath, size: Size | None = None) -> None:
    """Write a chart under its title. It is drawn before any file is made, since the renderer can abort."""
    suffix, spec = picture_format(path), specification(chart)
    note = {"subtitle": spec["title"]["text"]} if "title" in spec else {}
    spec |= {"title": {"text": printable(chart.title), **note}, "padding": 8}
    picture, zoom = drawn(spec, (WIDTH, HEIGHT), _FILE_WIDTH), 2 if size is None else 1
    picture = _filling(spec, picture, size) if size else picture
    size = size or Size(picture.width, picture.height, "px")
    if suffix == ".svg":
        content = _framed(picture, size.width, size.height, size.unit).encode()
    elif suffix == ".pdf":
        content = vl_convert.svg_to_pdf(_framed(picture, *size.measured("pt")))
    else:
        dpi = zoom * _PIXELS["in"] if size.unit == "px" else _DPI
        width, height = (round(side * dpi) for side in size.measured("in"))
        # The renderer takes a pixel for a point, and rounds the product down.
        content = vl_convert.svg_to_png(_framed(picture, width, height), scale=72.001 / dpi, ppi=dpi)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def _filling(spec: Spec, usual: Picture, size: Size) -> Picture:
    """Lay a chart out afresh in the shape of `size`, with text that is readable once it is scaled to that."""
    width, height = size.measured("px")
    room = min(width / PAGE_WIDTH, height / usual.height)
    zoom = max(_SMALL, min(1, room), room / _ROOMY)
    found = drawn(spec, (WIDTH, HEIGHT), width / zoom, height / zoom)
    if min(width / found.width, height / found.height) < _SMALLEST:
        least = Size(usual.width * _SMALL, usual.height * _SMALL, "px").measured(size.unit)
        across, down = (math.ceil(10 * x) / 10 if x < 20 else math.ceil(x) for x in least)
        enough = Size(max(across, size.width), max(down, size.height), size.unit)
        raise InputError(f"{size} is too small for this chart's text to be read. {enough} is enough.")
    return found


def _framed(picture: Picture, width: float, height: float, unit: str = "") -> str:
    """Return the SVG of a picture in the middle of a sheet of paper."""
    zoom = min(width / picture.width, height / picture.height)
    across, down = width / zoom, height / zoom
    left, top = (picture.width - across) / 2, (picture.height - down) / 2
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}{unit}" height="{height:g}{unit}" '
        f'viewBox="{left:g} {top:g} {across:g} {down:g}">'
        f'<rect x="{left - 1:g}" y="{top - 1:g}" width="{across + 2:g}" height="{down + 2:g}" '
        f'fill="{PAPER}"/>' + picture.svg.partition(">")[2]
    )

"""Names beside points, each on the side where it hides least."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy import altair as alt

from minrisk._core.arrays import Floats
from minrisk._report.drawing import PAPER, chart_data
from minrisk._report.layout import LETTER

_LINE = 15  # pixels
_SIDES = {"center": (0, -0.5), "left": (7, 0.0), "right": (-7, -1.0)}  # offset, and start in text widths
_ROWS = {1: 0, -1: 0, 0: 30, 2: 45, -2: 45}  # lines above the point, and how much harm that is
_ALONG = np.linspace(0, 1, 400)


class Label(NamedTuple):
    x: float
    y: float
    text: str
    colour: str


class PlotArea(NamedTuple):
    """The ends of a plot's two axes, and its usual size."""

    x: Sequence[float]
    y: Sequence[float]
    width: float
    height: float
    is_log: bool = False  # across

    def pixels(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Return (2, points): the distances from the left and the bottom."""
        across: Any = np.log if self.is_log else np.asarray
        axes: Any = (across(x), across(self.x), self.width), (y, self.y, self.height)
        return np.array([np.subtract(at, low) / (high - low) * size for at, (low, high), size in axes])


def padded(values: Iterable[float], margin: float) -> list[float]:
    """Return the ends of an axis over the values, with room for labels below and above."""
    low, *_, high = sorted([*values] * 2)
    room = margin * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
    return [float(low - room), float(high + room)]


def edged(base: Any, **style: Any) -> list[Any]:
    """Return layers of text on an edge of the paper's colour, which keeps it legible over other marks."""
    edge = base.mark_text(stroke=PAPER, strokeWidth=3, strokeJoin="round", **style)
    return [edge, base.mark_text(**style)]


def placed(
    labels: Sequence[Label],
    frame: PlotArea,
    channels: Sequence[Any],
    lines: Sequence[tuple[ArrayLike, ArrayLike]] = (),
) -> list[Any]:
    """Return layers of text that keep inside the plot, and off one another, the points and the lines.

    The first labels choose first. `channels` encode the fields `x` and `y`.
    """
    points = frame.pixels([each.x for each in labels], [each.y for each in labels])
    strokes = np.hstack([np.zeros((2, 0)), *(_traced(frame.pixels(*line)) for line in lines)])
    taken, layers = [np.array([x - 4, y - 4, x + 4, y + 4]) for x, y in points.T], []
    for label, (x, y) in zip(labels, points.T, strict=True):
        width, boxes = len(label.text) * LETTER, {}
        for row in _ROWS:
            for align, (offset, start) in _SIDES.items():
                left, bottom = x + offset + start * width, y + (row - 0.5) * _LINE
                boxes[align, row] = np.array([left, bottom, left + width, bottom + _LINE])
        harms = {way: _harm(box, frame, taken, strokes) + _ROWS[way[1]] for way, box in boxes.items()}
        align, row = min(harms, key=harms.__getitem__)
        taken.append(boxes[align, row])
        base = alt.Chart(chart_data(x=label.x, y=label.y, text=label.text)).encode(*channels, text="text:N")
        layers += edged(base, align=align, dx=_SIDES[align][0], dy=-row * _LINE, color=label.colour)
    return layers


def _traced(line: Floats) -> Floats:
    """Return evenly spaced points along a line."""
    length = np.r_[0, np.hypot(*np.diff(line)).cumsum()]
    return np.array([np.interp(_ALONG * length[-1], length, each) for each in line])


def _harm(box: Floats, frame: PlotArea, taken: Sequence[Floats], strokes: Floats) -> float:
    """Weigh the area outside the plot or over other text, and less, the lines that are crossed."""

    def shared(other: Floats) -> float:
        return float((np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2])).clip(0).prod())

    outside = shared(box) - shared(np.array([0, 0, frame.width, frame.height]))
    crossed = ((box[:2, None] <= strokes) & (strokes <= box[2:, None])).all(axis=0).sum()
    return round(8 * (outside + sum(map(shared, taken))) + 2.0 * crossed, 3)

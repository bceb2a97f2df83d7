"""Figures period by period."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

lazy import altair as alt

from minrisk._core.errors import joined
from minrisk._core.estimate import number, percent
from minrisk._core.periods import Timeline
from minrisk._report.charts.names import short_names
from minrisk._report.document import Chart
from minrisk._report.drawing import GREY, PALETTE, VERMILION, chart_data, colours, joined_data

_DOTTED = 40  # periods: up to here each has a point


class Trace(NamedTuple):
    """A value for each period, with None for a gap; and any level that was promised, and 95% intervals."""

    name: str
    values: Sequence[float | None]
    promised: float | None = None
    ends: Sequence[tuple[float | None, float | None]] = ()


class Marks(NamedTuple):
    """The starts of the periods in which the first alarm was raised, and from which labels are arriving."""

    alarm: str | float | None = None
    arriving: str | float | None = None


def lines_chart(
    timeline: Timeline,
    starts: Sequence[str | float],
    title: str,
    what: str,
    lines: Sequence[Trace],
    form: str = "~g",
    marks: Marks = Marks(),  # noqa: B008
) -> Chart:
    def placed(start: str | float) -> str | float:
        """Vega reads a date-time with no zone in the machine's own."""
        return f"{start}Z" if isinstance(start, str) and "T" in start else start

    short = short_names((line.name for line in lines), 40)
    lines = [line._replace(name=short[line.name]) for line in lines[: len(PALETTE)]]
    at, name = list(map(placed, starts)), timeline.timing.column
    x = alt.X("at:Q", title=name, scale=alt.Scale(zero=False, nice=False), axis=alt.Axis(format="~f"))
    if timeline.calendar.are_dates:
        x = alt.X("at:T", title=name, scale=alt.Scale(type="utc"), axis=alt.Axis(tickCount=5))
    y = alt.Y("y:Q", title=what, scale=alt.Scale(zero=False), axis=alt.Axis(format=form.replace("%", "~%")))
    legend = alt.Legend(title=None, symbolType="stroke", symbolOpacity=1)  # or it takes that of a band
    colour = alt.Color("name:N", scale=colours([line.name for line in lines]), legend=legend)
    layers: list[Any] = []
    for line in lines:
        if line.ends:
            low, high = zip(*line.ends, strict=True)
            band = alt.Chart(chart_data(at=at, y=low, high=high, name=line.name)).mark_area(opacity=0.18)
            layers.append(band.encode(x, y, colour, y2="high:Q"))
        if line.promised is not None:
            level = alt.Chart(chart_data(y=line.promised, name=line.name)).mark_rule(strokeDash=[6, 3])
            layers.append(level.encode(y, colour))
    drawn = alt.Chart(joined_data(chart_data(at=at, y=line.values, name=line.name) for line in lines[::-1]))
    layers.append(drawn.mark_line(strokeWidth=1.5, point=len(at) <= _DOTTED).encode(x, y, colour))
    for start, text, ink, row in (
        (marks.alarm, "alarm", VERMILION, 8),
        (marks.arriving, "labels arriving", GREY, 24),
    ):
        if start is not None:
            here, side = (
                alt.Chart(chart_data(at=placed(start), text=text)),
                starts.index(start) < len(starts) / 2,
            )
            label = here.mark_text(color=ink, align="left" if side else "right", dx=5 if side else -5)
            layers += [here.mark_rule(color=ink).encode(x), label.encode(x, y=alt.value(row), text="text:N")]
    return Chart(title, _description(timeline, lines, form == "%"), alt.layer(*layers))


def _description(timeline: Timeline, lines: Sequence[Trace], is_share: bool) -> str:
    def written(value: float) -> str:
        return percent(value) if is_share else number(value, 2)

    seen = {x.name: [v for v in x.values if v is not None and math.isfinite(v)] for x in lines}
    spans = [f"{name}, {written(min(own))} to {written(max(own))}" for name, own in seen.items() if own]
    keys = ["a dashed line is what was promised"] * any(line.promised is not None for line in lines)
    keys += ["the band is each one's 95% interval"] * any(line.ends for line in lines)
    text = f"The range by {timeline.calendar.noun}: {'; '.join(spans) or 'unknown'}."
    return text + f" {joined(keys).capitalize()}." * bool(keys)

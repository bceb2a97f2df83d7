"""Spend against accuracy for chains of models."""

from collections.abc import Sequence

import numpy as np
lazy import altair as alt

from minrisk._core.errors import listed
from minrisk._core.estimate import number, percent
from minrisk._evidence.frontier import Point
from minrisk._report.charts.labels import Label, PlotArea, padded, placed
from minrisk._report.charts.names import short_names
from minrisk._report.document import Chart
from minrisk._report.drawing import (
    BLUE,
    DASHES,
    GREY,
    HEIGHT,
    INK,
    PAPER,
    VERMILION,
    WIDTH,
    chart_data,
    joined_data,
)

_HEIGHT = 1.2 * HEIGHT
_BUNCHED = 20  # times the least spend: any wider range has a logarithmic axis


def frontier_chart(frontier: Sequence[Point], alone: Sequence[Point], chosen: Point) -> Chart:
    points = [*frontier, *alone, chosen]
    least, most = (end(point.spend for point in points) for end in (min, max))
    is_log = 0 < _BUNCHED * least < most
    lowest = min(p.spend for p in alone)
    spends = np.geomspace(lowest, most, 60) if is_log else np.linspace(lowest, most, 60)
    mixed = [Point((), x, 0).among(alone) for x in sorted({*spends.tolist(), *(p.spend for p in alone)})]
    lines = {
        "best chain": ([p.spend for p in frontier], [p.accuracy for p in frontier]),
        "random routing": ([p.spend for p in mixed], [p.random or 0 for p in mixed]),
    }
    ends = np.exp(padded(np.log([least, most]), 0.05)).tolist() if is_log else padded([least, most], 0.05)
    frame = PlotArea(ends, padded((p.accuracy for p in points), 0.12), WIDTH, _HEIGHT, is_log)
    x = alt.X(
        "x:Q",
        title="spend per question" + " (log scale)" * is_log,
        scale=alt.Scale(type="log" if is_log else "linear", domain=ends, nice=False, zero=False),
        axis=alt.Axis(
            format="~g",
            labelExpr="datum.value < 0 ? '' : datum.label",
            values=_round_numbers(*ends) if is_log else alt.Undefined,
        ),
    )
    y = alt.Y(
        "y:Q",
        title="accuracy",
        scale=alt.Scale(domain=frame.y, nice=False, zero=False),
        axis=alt.Axis(format="~%", labelExpr="datum.value > 1 ? '' : datum.label"),
    )
    curves = alt.Chart(joined_data(chart_data(x=a, y=b, line=name) for name, (a, b) in lines.items()))
    singles = alt.Chart(chart_data(x=[p.spend for p in alone], y=[p.accuracy for p in alone]))
    policy = alt.Chart(chart_data(x=chosen.spend, y=chosen.accuracy))
    short = short_names((p.chain[0] for p in alone), 18)
    labels = [Label(chosen.spend, chosen.accuracy, "the policy", VERMILION)]
    labels += [Label(p.spend, p.accuracy, short[p.chain[0]], INK) for p in alone]
    drawing = alt.layer(
        curves.mark_line().encode(
            x,
            y,
            alt.Color("line:N", title=None, scale=alt.Scale(domain=list(lines), range=[BLUE, GREY])),
            alt.StrokeDash("line:N", title=None, scale=alt.Scale(domain=list(lines), range=list(DASHES[:2]))),
        ),
        policy.mark_point(
            filled=True, color=VERMILION, opacity=1, size=190, shape="diamond", stroke=PAPER
        ).encode(x, y),
        singles.mark_circle(color=INK, opacity=1, size=45).encode(x, y),
        *placed(labels, frame, (x, y), list(lines.values())),
    )
    said = "The policy calls no model."
    if chosen.chain:
        said = (
            f"The policy may call {listed(short[name] for name in chosen.chain)}, and on the fitted rows is "
            f"right on {percent(chosen.accuracy)} of the questions, for {number(chosen.spend, 3)} each. "
            f"Random routing would reach {percent(chosen.among(alone).random or 0)} for that spend."
        )
    return Chart(
        "Spend against accuracy", f"{said} Dots are the models alone.", drawing.properties(height=_HEIGHT)
    )


def _round_numbers(low: float, high: float) -> list[float]:
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
    ticks = np.outer(powers, [1, 3] if len(powers) <= 3 else [1]).ravel()
    return [float(f"{tick:.1g}") for tick in ticks if low <= tick <= high]

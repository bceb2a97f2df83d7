"""Cost and accuracy against a single threshold, a plot for each model."""

from typing import Any

import numpy as np
lazy import altair as alt

from minrisk._core.arrays import Floats
from minrisk._core.errors import joined, quoted
from minrisk._core.estimate import number
from minrisk._report.charts.cuts.marks import cut_lines, label, roomy_scale
from minrisk._report.charts.cuts.profile import Profile, requirements_note
from minrisk._report.charts.cuts.view import FitView
from minrisk._report.document import Chart, sentences
from minrisk._report.drawing import (
    BLUE,
    DASHES,
    GREEN,
    HEIGHT,
    ORANGE,
    PAPER,
    PURPLE,
    SKY,
    VERMILION,
    WIDTH,
    chart_data,
    noted,
)

_SHADES = (SKY, ORANGE, GREEN, PURPLE)


def chart(view: FitView) -> Chart:
    profiles = view.profiles
    fees = joined(f"{number(p.fee, 3)} for {quoted(p.label)}" for p in profiles if p.fee)
    note = sentences(
        f"The cost includes a fee on every row: {fees}." * bool(fees), requirements_note(view.goal)
    )
    margin = 0.24 if view.is_cascade else 0.12
    cost = alt.Y(
        "y:Q",
        scale=roomy_scale((end for p in profiles for end in (p.cost.min(), p.cost.max())), margin),
        axis=alt.Axis(
            title=view.cost_title + ", with fees" * bool(fees),
            orient="left",
            titleColor=BLUE,
            labelColor=BLUE,
            tickCount=4,
        ),
    )
    accuracy = alt.Y(
        "y:Q",
        scale=roomy_scale((end for p in profiles for end in (p.accuracy.min(), p.accuracy.max())), margin),
        axis=alt.Axis(
            title="accuracy (dotted)",
            titleColor=VERMILION,
            labelColor=VERMILION,
            labelExpr="datum.value < 0 || datum.value > 1 ? '' : datum.label",
            format="%",
            grid=False,
            orient="right",
            tickCount=4,
        ),
    )
    plots = [_plot(view, profile, cost, accuracy) for profile in profiles]
    drawing = alt.vconcat(*plots, spacing=12) if view.is_cascade else plots[0]
    return Chart(
        "Cost and accuracy at each threshold", sentences(_description(view), note), noted(drawing, note)
    )


def _plot(view: FitView, profile: Profile, cost: Any, accuracy: Any) -> Any:
    x = alt.X(**profile.axis.encoding("x", f"threshold on {quoted(profile.label)}"))
    cuts = profile.curve_cuts()

    def curve(
        values: Floats, y: Any, best: int, name: str, dy: int, color: str, dash: list[int]
    ) -> list[Any]:
        points = chart_data(x=profile.axis.place(cuts), y=values[profile.positions(cuts)])
        spot = (float(profile.axis.place(profile.ledger.cut_at(best))), float(values[best]))
        no_axis = alt.Y("y:Q", scale=y["scale"], axis=None)  # Altair is slow to nest layers that share one
        return [
            alt.Chart(points).mark_line(color=color, strokeDash=dash).encode(x, y),
            alt.Chart(chart_data(x=spot[0], y=spot[1]))
            .mark_circle(size=80, color=color, opacity=1, stroke=PAPER)
            .encode(x, no_axis),
            *label(profile.axis, spot, name, (x, no_axis), color=color, dy=dy),
        ]

    layers = [
        *_spans(view, profile, x),
        cut_lines(profile, x),
        *curve(profile.accuracy, accuracy, profile.most_accurate, "most accurate", -11, VERMILION, DASHES[2]),
        *curve(profile.cost, cost, profile.cheapest, "cheapest", 12, BLUE, DASHES[0]),
    ]
    height = 0.56 * HEIGHT if view.is_cascade else HEIGHT
    return alt.layer(*layers).resolve_scale(y="independent").properties(width=WIDTH - 55, height=height)


def _spans(view: FitView, profile: Profile, x: Any) -> list[Any]:
    names = list(dict.fromkeys(name for spans in view.spans.values() for name in spans))
    spans = [
        (name, *span) for name, found in view.spans.get(profile.stage.name, {}).items() for span in found
    ]
    if not spans:
        return []
    name, low, high = zip(*spans, strict=True)
    legend = alt.Legend(title=None)
    fill = alt.Fill("name:N", scale=alt.Scale(domain=names, range=list(_SHADES)), legend=legend)
    opacities = alt.Scale(domain=names, range=[0.35, *[1] * len(names[1:])])
    data = chart_data(x=profile.axis.place(low), stop=profile.axis.place(high), name=name)
    shades = alt.Chart(data).encode(
        x, fill, alt.Opacity("name:N", scale=opacities, legend=legend), x2="stop:Q"
    )
    is_first = alt.FieldEqualPredicate(field="name", equal=names[0])
    return [  # the others are bars along the top, where they do not blend with the first
        shades.transform_filter(is_first).mark_rect(),
        shades.transform_filter(~is_first).mark_rect(y=0, y2=7),
    ]


def _description(view: FitView) -> str:
    below, above = (view.costs.actions[end] for end in view.ends)
    has_cuts = any(np.isfinite(profile.stage.cuts).any() for profile in view.profiles)
    shaded = list(dict.fromkeys(name for spans in view.spans.values() for name in spans if spans[name]))
    return sentences(
        f"One threshold between {below} and {above}, on the fitted rows.",
        *(profile.optima() for profile in view.profiles),
        "Dashed lines are the policy's cuts." if has_cuts else "",
        f"Shaded: {'; '.join(shaded)}." if shaded else "",
        "That is the policy's cost, with all its cuts, and not this curve's."
        * bool(shaded and len(view.profiles[0].stage.cuts) > 1),
        *(profile.axis.remark for profile in view.profiles),
    )

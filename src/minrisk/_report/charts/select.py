"""The charts of `select`."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
lazy import altair as alt

from minrisk._core.errors import quoted
from minrisk._core.estimate import Estimate, number
from minrisk._evidence.break_even import REACH, BreakEven
from minrisk._evidence.hull import lowest
from minrisk._report.charts.curves.offered import ratio_axis
from minrisk._report.charts.labels import edged
from minrisk._report.charts.names import left_out, model_colours, short_names
from minrisk._report.document import Chart
from minrisk._report.drawing import GREY, PALETTE, WIDTH, chart_data, joined_data, noted


def ranking_chart(
    models: Mapping[str, tuple[Estimate, Estimate]], everyone: Collection[str], per: str
) -> Chart:
    """Draw each model's (cost, difference from the first) as a point with the difference's interval."""
    best, (least, _) = next(iter(models.items()))
    floor, short = least.mean or 0.0, short_names(everyone, 18)
    colours = dict.fromkeys(models, GREY) | model_colours(everyone, list(models)[: len(PALETTE)])
    scale = alt.Scale(domain=[short[name] for name in colours], range=list(colours.values()))
    colour = alt.Color("model:N", scale=scale, legend=None)
    data = joined_data(
        chart_data(
            model=short[name],
            cost=cost.mean,
            text=cost.digits()[0],
            low=floor + (gap.low or 0),
            high=floor + (gap.high or 0),
        )
        for name, (cost, gap) in models.items()
    )
    base = alt.Chart(data).encode(alt.Y("model:N", sort=None, title=None))
    x = alt.X("cost:Q", title=f"held-out cost {per}", scale=alt.Scale(zero=False, padding=24))
    winner = alt.Chart(chart_data(cost=floor)).mark_rule(color=GREY, strokeDash=[3, 3]).encode(x="cost:Q")
    return Chart(
        "Models by cost on new rows",
        f"{quoted(short[best])} costs least, {least.digits()[0]} {per}. A bar is the 95% interval of "
        "a model's difference from it: one that reaches the dotted line is within noise.",
        alt.layer(
            winner,
            base.mark_circle(size=90, opacity=1).encode(x, colour),
            base.mark_rule(strokeWidth=2).encode(colour, x="low:Q", x2="high:Q"),
            base.mark_text(align="left", dx=5, dy=-12).encode(x=x, text="text:N"),
        ).properties(width=WIDTH * 3 // 4, height=44 * len(models)),
    )


def ratio_chart(ratios: BreakEven, ranked: Sequence[str], everyone: Collection[str], per: str) -> Chart:
    low, high, shown = ratios.ratio / REACH, ratios.ratio * REACH, ranked[: len(PALETTE)]
    x = np.unique(np.r_[np.geomspace(low, high, 201), [lead.low for lead in ratios.cheapest[:100]]])
    costs = {name: lowest(lines, x) for name, lines in ratios.lines.items()}
    least = np.min(list(costs.values()), axis=0)
    short, colours = short_names(everyone), model_colours(everyone, shown)
    scale = alt.Scale(domain=[short[name] for name in shown], range=list(colours.values()))
    data = joined_data(chart_data(model=short[name], x=x, y=costs[name] - least) for name in shown)
    lines = (
        alt.Chart(data)
        .mark_line()
        .encode(
            x=ratio_axis(low, high),
            y=alt.Y("y:Q", title=f"cost above the cheapest, {per}"),
            color=alt.Color("model:N", scale=scale, title=None),
        )
    )
    now = alt.Chart(chart_data(x=ratios.ratio)).encode(x="x:Q")
    label = edged(now.encode(y=alt.value(0)), text="your costs", color=GREY, align="left", dx=4, dy=8)
    note = left_out(ranked, shown, "cheapest")
    return Chart(
        "The cheapest model at other cost ratios",
        "Each model's least cost on the fitted rows, prices included, above that of the cheapest. The model "
        f"at zero wins. A miss now costs {number(ratios.ratio)} times a false alarm.",
        noted(alt.layer(lines, now.mark_rule(color=GREY, strokeDash=[3, 3]), *label), note),
    )

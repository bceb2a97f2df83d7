"""The cost of every pair of cuts, for a band or a cascade."""

import json
import math

import numpy as np
lazy import altair as alt

from minrisk._core.arrays import Floats
from minrisk._core.errors import quoted
from minrisk._core.estimate import number
from minrisk._core.expression import values_of
from minrisk._core.pairs import PairLedger, band_costs
from minrisk._report.charts.cuts.marks import label, passed_over
from minrisk._report.charts.cuts.view import FitView
from minrisk._report.document import Chart, sentences
from minrisk._report.drawing import HEIGHT, ON_DARK, ON_LIGHT, RAMP, chart_data, noted


def chart(view: FitView) -> Chart:
    profile = view.profiles[0]
    axis, steps = profile.axis, min(40, max(4, round(1.5 * math.sqrt(profile.rows))))
    cost = _mean_costs(view, np.array([*axis.grid(steps), *profile.stage.cuts]))
    policy, cost = cost[-2, -1], cost[:-2, :-2]
    lower, upper = np.triu_indices(steps + 1)
    cost = cost[lower, upper]

    places = axis.steps(steps)
    sides = np.array([places[0], *(places[:-1] + places[1:]) / 2, places[-1]])
    cells = chart_data(x=sides[lower], x2=sides[lower + 1], y=sides[upper], y2=sides[upper + 1], cost=cost)
    first, second = ("lower", "upper")[:: axis.sign]
    x = alt.X(**axis.encoding("x", f"{first} cut on {quoted(profile.label)}"))
    y = alt.Y(**axis.encoding("y", f"{second} cut"))
    least = float(min(cost.min(), policy))
    most = next((float(top) for top in np.quantile(cost, [0.4, 1]) if top > least), least + 1)
    is_clipped = bool(cost.max() > most)
    note = f"The colours stop at {number(most, 3)}, though costs reach {number(cost.max(), 3)}." * is_clipped
    colour = alt.Color(
        "cost:Q",
        scale=alt.Scale(scheme=RAMP, reverse=True, domain=[least, most], clamp=True, nice=False),
        legend=alt.Legend(
            title=view.cost_title,
            orient="top-left" if profile.falling else "bottom-right",
            direction="horizontal",
            gradientLength=130,
            values=[least, most],
            labelExpr=f"{json.dumps([number(least, 3), number(most, 3) + '+' * is_clipped])}[datum.index]",
        ),
    )
    spot = axis.place(profile.stage.cuts).tolist()
    is_high = spot[1] > 0.1 * axis.ends[0] + 0.9 * axis.ends[1]
    drawing = alt.layer(  # the cells overlap a little, to close the seams
        alt.Chart(cells)
        .mark_rect(x2Offset=0.6 * axis.sign, y2Offset=-0.6 * axis.sign)
        .encode(x, y, colour, x2="x2:Q", y2="y2:Q"),
        alt.Chart(chart_data(x=spot[0], y=spot[1]))
        .mark_circle(size=110, color=ON_DARK, opacity=1, stroke=ON_LIGHT, strokeWidth=2)
        .encode(x, y),
        *label(axis, tuple(spot), "the policy", (x, y), dy=16 if is_high else -15, fontWeight="bold"),
    ).properties(height=1.1 * HEIGHT)
    return Chart("Cost of each pair of cuts", _description(view, policy, least, note), noted(drawing, note))


def _second_cut(view: FitView) -> float:
    """Return the paid score's cut: the policy's, or its best alone if the policy never asks it."""
    low, high = view.rule.stages[0].cuts
    paid = view.profiles[1]
    return paid.stage.cuts[0] if low < high else paid.ledger.cut_at(paid.cheapest)


def _mean_costs(view: FitView, cuts: Floats) -> Floats:
    """Return [i, j]: the mean cost of the band from cuts[i] to cuts[j]."""
    first, rows = view.profiles[0], view.rows
    if view.is_cascade:
        cheap, paid = view.rule.stages
        cost = view.costs.realised(rows.outcome, rows.columns)
        cost = np.concatenate([cost, cost + values_of(view.prices.get(paid.name, 0.0), rows.columns)])
        scores = rows.columns[str(cheap.score)], rows.columns[str(paid.score)]
        pairs, second = PairLedger(*scores, rows.weights, cost * rows.weights), _second_cut(view)
    else:
        ledger = first.ledger
        pairs = PairLedger(ledger.low, ledger.low, ledger.weight.sum(axis=0), ledger.cost[[0, 2, 1, 1]])
        second = 0.0
    edges, at = np.unique(cuts, return_inverse=True)
    return band_costs(pairs, edges, second)[np.ix_(at, at)] / first.weight + first.fee


def _description(view: FitView, policy: float, least: float, note: str) -> str:
    between, held = f"get {quoted(view.rule.stages[0].actions[1])}", ""
    if view.is_cascade:
        paid = quoted(view.profiles[1].label)
        between, held = (
            f"ask {paid}",
            f"The cut on {paid} is {view.profiles[1].cut_text(_second_cut(view))} throughout.",
        )
    return sentences(
        f"The cost on the fitted rows when those between the two cuts {between}.",
        "Lighter is cheaper, and on the diagonal there is no band.",
        note,
        f"The policy costs {number(policy)} per row{', fees included' * any(p.fee for p in view.profiles)}.",
        passed_over(policy, least),
        held,
        view.profiles[0].axis.remark,
    )

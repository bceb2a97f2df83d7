"""The band on the cost curve, against what it would cost to pay or to reject on every row."""

from typing import Any

import numpy as np
lazy import altair as alt

from minrisk._core.errors import joined, quoted
from minrisk._core.estimate import number
from minrisk._core.labels import Labels
from minrisk._evidence.tally import tally
from minrisk._policies.terms import Terms
from minrisk._report.charts.cuts.marks import band_text, passed_over, roomy_scale, shaded_bands
from minrisk._report.charts.cuts.view import FitView
from minrisk._report.charts.names import short_names
from minrisk._report.document import Chart, sentences
from minrisk._report.drawing import (
    DASHES,
    GREEN,
    GREY,
    INK,
    chart_data,
    joined_data,
)

_MOST_RIVALS = 3


def chart(view: FitView) -> Chart:
    profile = view.profiles[0]
    alone, policy, rivals = float(profile.cost[profile.cheapest]), _policy_cost(view), _rivals(view)
    levels = {**rivals, "the policy": policy}
    names = [f"{name}: {number(cost)}" for name, cost in levels.items()]
    curve = f"one cut on {quoted(profile.label)}: {number(alone)}"

    cuts = profile.curve_cuts()
    ends = profile.axis.ends
    data = joined_data(
        [
            chart_data(x=profile.axis.place(cuts), y=profile.cost[profile.positions(cuts)], rule=curve),
            *(chart_data(x=ends, y=y, rule=name) for name, y in zip(names, levels.values(), strict=True)),
        ]
    )
    shown = [alone, *levels.values()]
    top = min(profile.cost.max(), max(shown) + 3 * np.ptp(shown)) if np.ptp(shown) else profile.cost.max()
    x = alt.X(**profile.axis.encoding("x", f"threshold on {quoted(profile.label)}"))
    y = alt.Y("y:Q", title=view.cost_title, scale=roomy_scale([*shown, top], 0.08))
    lines = alt.Chart(data).mark_line(clip=True).encode(x, y, *_key([curve, *names]))
    description = sentences(
        f"On the fitted rows the policy costs {number(policy)} per row, against {number(alone)} for the best "
        f"single threshold on {quoted(profile.label)}, "
        f"{joined([f'{number(cost)} for {name}' for name, cost in rivals.items()])}.",
        passed_over(policy, min(shown)),
        band_text(profile) or "The policy has no band.",
        profile.axis.remark,
    )
    title = "What the paid model adds" if view.is_cascade else "What the band adds"
    return Chart(title, description, alt.layer(*shaded_bands(profile, x), lines).properties(height=200))


def _policy_cost(view: FitView) -> float:
    return tally(view.rule, view.rows, Terms(view.costs, Labels(None, view.costs.outcomes), view.prices)).cost


def _rivals(view: FitView) -> dict[str, float]:
    """Return the mean cost of treating every row as the band does."""
    first, last = view.profiles[0], view.profiles[-1]
    if view.is_cascade:
        return {f"{quoted(last.label)} with its fee": float(last.cost[last.cheapest])}
    costs = first.ledger.cost.sum(axis=1) / first.weight + first.fee
    inner = sorted(range(1, len(costs) - 1), key=lambda action: costs[action])[:_MOST_RIVALS]
    short = short_names(view.costs.actions)
    return {f"{quoted(short[view.costs.actions[at]])} on every row": float(costs[at]) for at in inner}


def _key(names: list[str]) -> list[Any]:
    """Tell the curve, the rivals and the policy apart by their dashes. Bright colours are for models."""
    rivals = len(names) - 2
    legend = alt.Legend(title=None, orient="bottom", columns=1, symbolSize=400)
    colour = [INK, *[GREY] * rivals, GREEN]
    dash = [DASHES[0], *DASHES[1 : rivals + 1], DASHES[0]]
    return [
        alt.Color("rule:N", scale=alt.Scale(domain=names, range=colour), legend=legend),
        alt.StrokeDash("rule:N", scale=alt.Scale(domain=names, range=dash), legend=legend),
    ]

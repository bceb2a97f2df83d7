"""The charts of a Bayes rule: how true its probabilities are, and where its cost comes from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import altair as alt

from minrisk._core.errors import quoted
from minrisk._core.estimate import number, percent
from minrisk._core.rows import Rows
from minrisk._policies.bayes import BayesRule
from minrisk._policies.rule import Rule
from minrisk._policies.terms import Terms, decide_rows
from minrisk._report.charts.names import short_names
from minrisk._report.document import Chart
from minrisk._report.drawing import GREY, HEAT, ON_DARK, ON_LIGHT, PAPER, chart_data, colours, joined_data

_BINS = 10
_MOST_NAMES = 12  # on an axis
_ROOMY = 4  # actions: with more, a cell has room for only three or four letters


def reliability_chart(beliefs: Mapping[str, BayesRule], rows: Rows) -> Chart:
    """Set the predicted probability of a positive, or of the likeliest class, against its frequency."""
    parts, errors = [], []
    for name, rule in beliefs.items():
        probabilities = rule.probabilities(rows.columns)
        about = np.ones(len(rows), np.intp) if len(probabilities) == 2 else probabilities.argmax(axis=0)
        stated = probabilities[about, np.arange(len(rows))]
        edges = np.quantile(stated, np.linspace(0, 1, min(_BINS, max(1, len(rows) // 10)) + 1)[1:-1])
        bins = np.unique(np.searchsorted(edges, stated), return_inverse=True)[1]
        weight, said, seen = (np.bincount(bins, rows.weights * x) for x in (1, stated, rows.outcome == about))
        parts.append(chart_data(said=said / weight, seen=seen / weight, belief=name))
        errors.append(f"{name}, by {number(100 * np.abs(said - seen).sum() / weight.sum(), 2)} points")
    subject = quoted(rule.costs.outcomes[1], 24) if len(probabilities) == 2 else "the likeliest class"
    data = joined_data(parts)
    ends = [f(row[key] for row in data["values"] for key in ("said", "seen")) for f in (min, max)]
    x = alt.X("said:Q", title=f"predicted probability of {subject}", scale=alt.Scale(zero=False))
    y = alt.Y("seen:Q", title="how often it came true", scale=alt.Scale(zero=False))
    ideal = alt.Chart(chart_data(said=ends, seen=ends)).mark_line(
        color=GREY, strokeDash=[4, 4], strokeWidth=1
    )
    lines = alt.Chart(data).encode(x, y, alt.Color("belief:N", title=None, scale=colours(list(beliefs))))
    points = lines.mark_point(filled=True, size=55).encode(
        alt.Shape("belief:N", title=None, scale=alt.Scale(domain=list(beliefs)))
    )
    return Chart(
        "How true the probabilities are",
        f"On the diagonal, a predicted probability comes true that often. "
        f"The fitted rows are off it: {'; '.join(errors)}.",
        ideal.encode(x, y) + lines.mark_line() + points,
    )


def confusion_chart(rule: Rule, rows: Rows, terms: Terms) -> Chart:
    """Show the rows of each outcome that took each action, coloured by what they add to the cost."""
    costs, decisions = terms.costs, decide_rows(rule, rows)
    shape = len(costs.outcomes), len(costs.actions)
    cell = rows.outcome * np.intp(shape[1]) + terms.actions_taken(decisions)
    weight, cost = (
        np.bincount(cell, rows.weights * x, shape[0] * shape[1]).reshape(shape)
        for x in (1, terms.charge(decisions, rows))
    )
    cost = cost / weight.sum()
    outcomes, actions = (np.sort(np.argsort(-np.abs(cost).sum(axis=a))[:_MOST_NAMES]) for a in (1, 0))
    names: list[Any] = [
        value or name for value, name in zip(terms.labels.values, costs.outcomes, strict=True)
    ]
    shown = cost[np.ix_(outcomes, actions)]
    down, across, is_tight = short_names(names, 14), short_names(costs.actions, 14), len(actions) > _ROOMY
    data = chart_data(
        outcome=[[down[names[at]]] for at in outcomes],
        action=[across[costs.actions[at]] for at in actions],
        rows=[[_count(x, is_tight) for x in row] for row in weight[np.ix_(outcomes, actions)]],
        cost=shown,
        dark=shown > (shown.min() + 0.55 * np.ptp(shown)),
    )
    is_slanted = len(actions) * max(map(len, across.values())) > 36
    grid = alt.Chart(data).encode(
        alt.X(
            "action:N",
            title="action",
            sort=None,
            axis=alt.Axis(labelAngle=-45 * is_slanted, labelOverlap=False),
        ),
        alt.Y("outcome:N", title="outcome", sort=None),
    )
    tiles = grid.mark_rect(stroke=PAPER).encode(
        alt.Color("cost:Q", title="part of the cost per row", scale=alt.Scale(scheme=HEAT))
    )
    counts = grid.mark_text().encode(
        text="rows:N", color=alt.condition("datum.dark", alt.value(ON_DARK), alt.value(ON_LIGHT))
    )
    worst, total = np.unravel_index(cost.argmax(), shape), cost.clip(0).sum()
    some = f" Only the {_MOST_NAMES} costliest are shown." if max(shape) > _MOST_NAMES else ""
    most = (
        f" The largest part of the cost, {percent(cost.max() / total)}, is {quoted(costs.actions[worst[1]])} "
        f"taken for {quoted(names[worst[0]])}."
        if total
        else ""
    )
    return Chart(
        "Where the cost comes from",
        f"The fitted rows by outcome and action; darker cells cost more.{most}{some}",
        (tiles + counts).properties(height=max(120, 24 * len(outcomes))),
    )


def _count(rows: float, is_tight: bool) -> str:
    """Write a cell's rows; where there is little room, as `1.9k` for 1,900."""
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if is_tight and rows >= 0.9995 * size:
            return f"{rows / size:.{int(rows < 9.95 * size)}f}{letter}"
    return number(round(rows, 0 if is_tight and rows > 1 else 1)) if rows else ""

"""Several models' cost against the threshold, above their accuracy: why the most accurate is not cheapest."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import altair as alt

from minrisk._core.arrays import Floats
from minrisk._core.costs import Costs
from minrisk._core.errors import joined
from minrisk._core.estimate import number
from minrisk._core.requirements import Goal
from minrisk._evidence.model_ranking import Contenders
from minrisk._policies.stages import Stage
from minrisk._report.charts.axis import ScoreAxis
from minrisk._report.charts.cuts.profile import Profile, end_actions, profiles_of, requirements_note
from minrisk._report.charts.labels import Label, PlotArea, placed
from minrisk._report.charts.names import left_out, model_colours
from minrisk._report.document import Chart, sentences
from minrisk._report.drawing import DASHES, GREY, PALETTE, PAPER, WIDTH, chart_data, joined_data, noted

_HEIGHT = 160
_MOST_LABELLED = 3  # models. Of more, only the best is; the description has the figures of all.
_ALIKE = 0.4  # of a shared axis: the least that each model's scores must span, unless all are probabilities
_MARKS = {"cheapest": "circle", "most accurate": "diamond"}
_BY_SHARE: dict[str, Any] = {
    "field": "x",
    "type": "quantitative",
    "scale": {"domain": [0, 1]},
    "axis": {"title": "share of rows flagged", "format": "%", "grid": False},
}
_UNLIKE = "The scores are on different scales, so they go by the share of rows flagged."


class _Curve(NamedTuple):
    """One model's line. `marks` are the positions along it of its cheapest and its most accurate cut."""

    label: str
    colour: str
    x: Floats
    cost: Floats
    accuracy: Floats
    marks: Sequence[int]
    cuts: Sequence[str]  # at the marks, as the end of a label


def thresholds_chart(models: Contenders, goal: Goal, per: str) -> Chart:
    rows, costs, shown = models.rows, models.terms.costs, models.names[: len(PALETTE)]
    costs = costs.along_score(costs.typical(rows.columns, rows.weight))
    stages = [Stage(name, name, (), costs.actions[:1]) for name in shown]
    profiles = profiles_of(stages, rows, costs, models.terms.prices, models.falling)
    axis, colours = _shared_axis(profiles), model_colours(models.everyone, shown)
    curves = [_curve(each, axis, colours[each.stage.name]) for each in profiles]

    across = axis.encoding("x", "threshold") if axis else _BY_SHARE
    marked = np.array([each.cost[each.marks] for each in curves])
    top = marked.max() + (max(np.ptp(marked), abs(marked.max())) or np.inf)
    dearest, accuracy = max(each.cost.max() for each in curves), np.hstack([x.accuracy for x in curves])
    has_fees = any(each.fee for each in profiles)
    upper = across | {"axis": across["axis"] | {"title": None, "labels": False}}
    drawing = alt.vconcat(
        _plot(
            curves, "cost", upper, (marked.min(), min(top, dearest)), f"cost {per}" + ", with fees" * has_fees
        ),
        _plot(curves, "accuracy", across, (accuracy.min(), accuracy.max()), "accuracy"),
        spacing=8,
    )
    below, above = (costs.actions[at] for at in end_actions(costs, rows))
    note = sentences(requirements_note(goal), left_out(models.names, shown, "cheapest"))
    said = [
        f"One threshold between {below} and {above}, on the fitted rows.",
        *(each.optima() for each in profiles),
        _finer(costs),
        axis.remark if axis else _UNLIKE,
        note,
    ]
    return Chart("Cost and accuracy by threshold", sentences(*said), noted(drawing, note))


def _finer(costs: Costs) -> str:
    ways = ["weighs each row's own costs"] * bool(costs.columns)
    ways += ["has more actions"] * (len(costs.actions) > 2)
    return f"A policy that {joined(ways, 'or')} can cost less than any one threshold." * bool(ways)


def _shared_axis(profiles: Sequence[Profile]) -> ScoreAxis | None:
    """Return an axis for the scores of all the models, unless they are on different scales."""
    first = profiles[0]
    if len(profiles) == 1:
        return first.axis
    levels = np.linspace(0, 1, 101)
    each = np.array([p.ledger.low[np.searchsorted(p.rank[1:-1], levels)] for p in profiles])
    is_probability = (each[:, 0] >= 0) & (each[:, -1] <= 1)
    halves = each[:, [5, -6]] / 2
    are_alike = is_probability.all() or (
        not is_probability.any() and np.ptp(halves, axis=1).min() >= _ALIKE * np.ptp(halves)
    )
    if not are_alike or any(p.falling != first.falling for p in profiles):
        return None
    scores, counts = np.unique(each, return_counts=True)
    return ScoreAxis.fitting("", scores, np.r_[0, counts.cumsum()] / counts.sum(), first.falling)


def _curve(profile: Profile, axis: ScoreAxis | None, colour: str) -> _Curve:
    cuts, best = profile.curve_cuts(), [profile.cheapest, profile.most_accurate]
    at = profile.positions(cuts)
    fee = f" (fee {number(profile.fee, 3)})" * bool(profile.fee)
    cut_texts = (profile.cut_text(profile.ledger.cut_at(position)) for position in best)
    return _Curve(
        profile.label + fee,
        colour,
        axis.place(cuts) if axis else profile.flagged[at],
        profile.cost[at],
        profile.accuracy[at],
        np.searchsorted(at, best).tolist(),
        [(f" at {cut}" if axis else f", cut {cut}") * (len(cut) < 10) for cut in cut_texts],
    )


def _plot(
    curves: Sequence[_Curve], figure: str, across: Mapping[str, Any], ends: tuple[float, float], title: str
) -> Any:
    """Draw one figure of each model. Both of its marks are in both plots, and its own optimum is labelled."""
    is_cost, span = figure == "cost", ends[1] - ends[0] or abs(ends[1]) or 1.0
    domain = [
        float(ends[0] - span * (0.28 if is_cost else 0.04)),
        float(ends[1] + span * (0.04 if is_cost else 0.25)),
    ]
    shares = {"labelExpr": "datum.value < 0 || datum.value > 1 ? '' : datum.label", "format": "~%"}
    x = alt.X(**across)
    y = alt.Y(
        "y:Q",
        scale=alt.Scale(domain=domain, nice=False, zero=False),
        axis={"title": title, "tickCount": 4, "minExtent": 34} | ({} if is_cost else shares),
    )
    names, own = [each.label for each in curves], 0 if is_cost else 1
    legend = alt.Legend(title=None, symbolType="stroke", symbolSize=300, symbolStrokeWidth=2)
    scale = alt.Scale(domain=names, range=[each.colour for each in curves])
    dashes = alt.Scale(domain=names, range=[DASHES[PALETTE.index(c.colour) % len(DASHES)] for c in curves])
    lines, labels = [(each.x, getattr(each, figure)) for each in curves], []
    layers = [
        alt.Chart(joined_data(chart_data(model=n, x=a, y=b) for n, (a, b) in zip(names, lines, strict=True)))
        .mark_line(clip=True)
        .encode(
            x,
            y,
            alt.Color("model:N", scale=scale, legend=legend),
            alt.StrokeDash("model:N", scale=dashes, legend=legend),
        )
    ]
    shape = alt.Shape(
        "mark:N",
        scale=alt.Scale(domain=list(_MARKS), range=list(_MARKS.values())),
        legend=alt.Legend(title=None, orient="bottom", symbolFillColor=GREY, offset=6),
    )
    for each, (xs, ys) in zip(curves, lines, strict=True):
        marks = chart_data(model=each.label, x=xs[each.marks], y=ys[each.marks], mark=list(_MARKS))
        style: dict[str, Any] = {"filled": True, "opacity": 1, "size": 90, "stroke": PAPER, "strokeWidth": 1}
        layers.append(alt.Chart(marks).mark_point(color=each.colour, **style).encode(x, y, shape))
        at, cut = each.marks[own], each.cuts[own]
        text = number(ys[at], 3) if is_cost else f"{ys[at]:.1%}"
        labels.append(Label(xs[at], ys[at], text + cut, each.colour))
    frame = PlotArea(across["scale"]["domain"], domain, WIDTH, _HEIGHT)
    labels.sort(key=lambda label: label.y, reverse=not is_cost)
    layers += placed(labels if len(labels) <= _MOST_LABELLED else labels[:1], frame, (x, y), lines)
    return alt.layer(*layers).properties(height=_HEIGHT)

"""What each raw column adds to a trained model's log-odds, a few columns to a chart."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
lazy import altair as alt

from minrisk._core.errors import joined, quoted
from minrisk._core.estimate import percent
from minrisk._fitting.training.influence import Influence
from minrisk._policies.effects import Categorical, Curve, Effect, Line
from minrisk._report.charts.names import short_names
from minrisk._report.document import Chart
from minrisk._report.drawing import FONT, WIDTH, chart_data, colours, joined_data

MOST_DRAWN = 96  # columns
_PANELS, _ACROSS, _HEIGHT = 4, 2, 100
_MOST_CATEGORIES, _MOST_CLASSES = 7, 8
_SKEWED = 0.08  # of a curve's width: if half its knots lie within so little, its axis is logarithmic


def effect_charts(found: Sequence[Influence], classes: Sequence[str]) -> dict[str, Callable[[], Chart]]:
    """`classes` name the logits, if there are several."""
    return {
        "columns" + f"_{number}" * (number > 1): partial(_chart, found, start, classes)
        for number, start in enumerate(range(0, min(len(found), MOST_DRAWN), _PANELS), 1)
    }


def _chart(found: Sequence[Influence], start: int, classes: Sequence[str]) -> Chart:
    shown, has_rivals = found[start : start + _PANELS], len({each.model for each in found}) > 1
    points = [[_points(effect, each) for effect in each.effects[:_MOST_CLASSES]] for each in shown]
    reach = max(0.1, *(abs(y) for panel in points for _, ys in panel for y in ys))
    columns, models = short_names((x.column for x in found), 20), short_names((x.model for x in found), 18)
    panels = [
        _panel(each, own, [*short_names(classes).values()][:_MOST_CLASSES], reach).properties(
            width=(WIDTH - 30) // _ACROSS,
            height=_HEIGHT,
            title=alt.Title(
                columns[each.column],
                subtitle=[
                    *[f"in {models[each.model]}"] * has_rivals,
                    f"moves {percent(each.moves)}",
                    *_gap(each),
                ],
                fontSize=FONT,
                offset=4,
            ),
        )
        for each, own in zip(shown, points, strict=True)
    ]
    what = "each class's logit" if classes else "the log-odds of a positive"
    moves = joined(
        f"{quoted(columns[x.column])}{f' in {models[x.model]}' * has_rivals} {percent(x.moves)}"
        for x in shown
    )
    is_cut = any(
        isinstance(x := each.effects[0], Categorical) and len(x.weights) > _MOST_CATEGORIES for each in shown
    )
    return Chart(
        f"What each column adds: {start + 1} to {start + len(shown)} of {len(found)}"
        if len(found) > _PANELS
        else "What each column adds",
        f"What a value adds to {what}. The share of decisions that each column moves: {moves}."
        + f" Only the {_MOST_CATEGORIES} categories that add or take the most are drawn." * is_cut
        + f" Only the first {_MOST_CLASSES} classes are drawn." * (len(classes) > _MOST_CLASSES),
        alt.concat(*panels, columns=_ACROSS, spacing=18),
    )


def _points(effect: Effect, found: Influence) -> tuple[Sequence[Any], Sequence[float]]:
    if isinstance(effect, Line):
        low, high = found.span
        if low == high and abs(effect.mean - low) > 0.01 * effect.scale:
            # A rare flag. Its mean and spread give its other value.
            low, high = sorted((low, effect.mean + effect.scale**2 / (effect.mean - low)))
        return (low, high), effect.at(np.array([low, high])).tolist()
    if isinstance(effect, Curve):
        low, high = found.span if found.span[0] < found.span[1] else (effect.knots[0], effect.knots[-1])
        at = np.unique([low, *(x for x in effect.knots if low < x < high), high])
        at = np.interp(np.arange(8 * len(at) - 7) / 8, np.arange(len(at)), at)  # a log axis bends the pieces
        return at.tolist(), np.interp(at, effect.knots, effect.values).tolist()
    weights = [each.weights for each in found.effects if isinstance(each, Categorical)]
    names = sorted(effect.weights, key=lambda name: -max(abs(each[name]) for each in weights))
    names = sorted(names[:_MOST_CATEGORIES], key=lambda name: -weights[0][name])
    return [name or "(a gap)" for name in short_names(names, 13).values()], [
        effect.weights[name] for name in names
    ]


def _gap(found: Influence) -> list[str]:
    effect, *others = found.effects
    return (
        [f"a gap adds {effect.gap:+.2f}"]
        if found.has_gaps and isinstance(effect, Curve) and not others
        else []
    )


def _panel(
    found: Influence,
    points: Sequence[tuple[Sequence[Any], Sequence[float]]],
    classes: Sequence[str],
    reach: float,
) -> Any:
    effect, values = found.effects[0], points[0][0]
    is_date = not isinstance(effect, Categorical) and bool(effect.dates)
    data = joined_data(
        chart_data(value=np.multiply(xs, 86_400e3) if is_date else xs, adds=ys, name=name)
        for (xs, ys), name in zip(points, classes or [""], strict=True)
    )
    base, scale = alt.Chart(data), alt.Scale(domain=[-reach, reach], nice=True)
    base = base.encode(alt.Color("name:N", scale=colours(classes), title=None)) if classes else base
    adds = alt.Y("adds:Q", title=None, scale=scale, axis=alt.Axis(tickCount=4))
    if isinstance(effect, Categorical):
        axis = alt.Axis(labelAngle=-50, labelOverlap=False, labelSeparation=0)
        x = alt.X("value:N", title=None, scale=alt.Scale(domain=list(values)), axis=axis)
        return base.mark_circle(size=50, opacity=1).encode(x, adds)
    return base.mark_line().encode(_axis(values, is_date), adds)


def _axis(values: Sequence[float], is_date: bool) -> Any:
    low, middle, high = values[0], float(np.median(values)), values[-1]
    if is_date:
        axis = alt.Axis(tickCount=3, format="%b %Y" if high - low > 180 else "%d %b")
        return alt.X("value:T", title=None, scale=alt.Scale(type="utc"), axis=axis)
    scale, axis = alt.Scale(zero=False, nice=False), alt.Axis(tickCount=3)
    if low >= 0 and 0 < middle - low < _SKEWED * (high - low):
        ticks = 10.0 ** np.arange(np.floor(np.log10(middle)), np.log10(high))
        scale = alt.Scale(type="symlog", constant=middle / 3, zero=False, nice=False)
        axis = alt.Axis(
            values=[0, *ticks.tolist()], format="~g" if middle < 1 else "~s", labelOverlap="greedy"
        )
    return alt.X("value:Q", title=None, scale=scale, axis=axis)

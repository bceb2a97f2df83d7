"""The charts of a comparison: what chance alone would give, and what the true difference may be."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy import altair as alt

from minrisk._core.arrays import Bools, Floats
from minrisk._core.estimate import number
from minrisk._evidence.comparison import Answers, Design, answer, histogram
from minrisk._evidence.paired import Paired
from minrisk._inputs.paired import Compared
from minrisk._report.document import Chart
from minrisk._report.drawing import BLUE, GREY, ORANGE, VERMILION, chart_data, joined_data

_BARS = 60
_UNSEEN = 2e-4  # the chance in each tail that is left off a chart


@dataclass(frozen=True)
class CompareView:
    sides: Compared
    design: Design
    better: str  # the word for it
    rope: float

    @cached_property
    def answers(self) -> Answers:
        """Worked out again from the same seed, so that a result need hold only data."""
        return answer(Paired.of(*self.sides.results), self.design, lambda done, total: None)


def compare_charts(view: CompareView) -> dict[str, Callable[[], Chart]]:
    return {"null": lambda: _null(view), "posterior": lambda: _posterior(view)}


def _null(view: CompareView) -> Chart:
    test = view.answers.significance
    values, chances = test.null()
    shown = (chances.cumsum() > _UNSEEN) & (chances[::-1].cumsum()[::-1] > _UNSEEN)
    values, chances = values[shown], chances[shown]
    far = np.abs(values) >= abs(test.observed) * (1 - 1e-9)
    parts = {"nearer to 0": (GREY, ~far), "at least as far from 0 as observed": (VERMILION, far)}
    axis = (
        "mean of B - A"
        if view.design.statistic == "mean"
        else "share of rows with B higher, less share with B lower"
    )
    return Chart(
        "What chance alone would give",
        f"The null distribution of the {axis}. The line marks the observed {number(test.observed)}, and "
        "the coloured bars add up to the two-sided p-value.",
        _bars(values, chances, parts, axis) + _mark(test.observed, "observed"),
    )


def _posterior(view: CompareView) -> Chart:
    values, chances = histogram(view.answers.belief, 10 * _BARS)
    gain = -values if view.sides.lower_is_better else values
    parts = {
        f"A is {view.better}": (ORANGE, gain < -view.rope),
        "equivalent": (GREY, np.abs(gain) <= view.rope),
        f"B is {view.better}": (BLUE, gain > view.rope),
    }
    if not view.rope and len(values) > 1:
        del parts["equivalent"]
    return Chart(
        "What the true difference may be",
        f"The posterior of the mean of B - A, which centres on {number(view.answers.belief.mean)}. "
        f"Each colour's share of the area is its probability.",
        _bars(values, chances, parts, "true mean of B - A") + _mark(0.0, "no difference"),
    )


def _bars(values: Floats, chances: Floats, parts: Mapping[str, tuple[str, Bools]], axis: str) -> Any:
    """Stack the parts in bars. Each spans a whole number of the values' steps, so none is favoured."""
    span = float(np.ptp(values)) or abs(float(values[0])) or 1.0
    step = max(float(np.diff(values).min(initial=span)), span * 1e-9)
    width = step * math.ceil(span / _BARS / step)
    bar = ((values - values[0] + step / 2) // width).astype(np.intp)
    middle = values[0] + (width - step) / 2 + width * np.arange(bar[-1] + 1)
    half = min(width, span / 12) * 0.45
    top, data = np.zeros(len(middle)), []
    for name, (_, mask) in parts.items():
        base, top = top, top + np.bincount(bar, chances * mask)
        at = top > base
        data.append(
            chart_data(left=middle[at] - half, right=middle[at] + half, base=base[at], top=top[at], part=name)
        )
    scale = alt.Scale(domain=list(parts), range=[colour for colour, _ in parts.values()])
    return (
        alt.Chart(joined_data(data))
        .mark_rect()
        .encode(
            alt.X("left:Q", title=axis, scale=alt.Scale(zero=False, nice=False, padding=24)),
            alt.X2("right:Q"),
            alt.Y("top:Q", title="probability", axis=alt.Axis(format="~%")),
            alt.Y2("base:Q"),
            alt.Color("part:N", title=None, scale=scale, legend=alt.Legend(offset=24)),
        )
    )


def _mark(value: float, name: str) -> Any:
    at = alt.Chart(chart_data(left=value, name=name)).encode(alt.X("left:Q"))
    return at.mark_rule(strokeDash=[4, 3]) + at.mark_text(y=-7).encode(alt.Text("name:N"))

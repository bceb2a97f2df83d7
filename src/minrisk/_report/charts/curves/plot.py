"""What the charts of `curves` share: the models, their colours and their bands."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
lazy import altair as alt

from minrisk._core.errors import listed
from minrisk._evidence.bands import CURVES
from minrisk._evidence.roc import Roc
from minrisk._report.charts.labels import edged
from minrisk._report.charts.names import model_colours, short_names
from minrisk._report.document import Chart
from minrisk._report.drawing import GREY, chart_data, joined_data, noted

_POINTS = 900  # for all the models of one chart
_MOST_BANDS = 4  # any more hide the curves


class Plot:
    """The models of one chart, with the labels and colours that they have in every chart.

    `everyone` has all the models that get a colour, and `note` tells of any that are left out.
    """

    def __init__(self, rocs: Mapping[str, Roc], everyone: Collection[str], seed: int, note: str = "") -> None:
        self.rocs, self.note, self._seed = rocs, note, seed
        self.colours, short = model_colours(everyone, rocs), short_names(everyone)
        self.labels = {name: short[name] for name in rocs}
        self.size = min(300, _POINTS // len(rocs))
        self.names = listed(self.labels.values())
        first = next(iter(rocs.values()))
        self.prevalence = float(first.tp[-1] / (first.fp[-1] + first.tp[-1]))

    def chart(self, title: str, description: str, drawing: Any) -> Chart:
        return Chart(title, f"{description} {self.note}".rstrip(), noted(drawing, self.note))

    def colour(self, labels: Mapping[str, str] | None = None, **legend: Any) -> Any:
        """Encode the field `model`, which holds the models' labels."""
        scale = alt.Scale(domain=list((labels or self.labels).values()), range=list(self.colours.values()))
        style = {"symbolType": "stroke", "symbolOpacity": 1, "symbolStrokeWidth": 3, "title": None}
        return alt.Color("model:N", scale=scale, legend=style | legend)

    def banded(
        self,
        name: str,
        x: Any,
        y: Any,
        shape: str = "linear",
        labels: Mapping[str, str] | None = None,
        **legend: Any,
    ) -> Any:
        """Draw each model's curve over its band. `x` and `y` encode the fields of those names."""
        parts = []
        for model, roc in self.rocs.items():
            columns = list(CURVES[name](roc, self.size, self._seed).values())
            if shape == "step-before":  # the first step starts at 0
                columns = [np.r_[values[0] * bool(at), values] for at, values in enumerate(columns)]
            named = dict(zip(("x", "y", "low", "high"), columns, strict=True))
            parts.append(chart_data(model=(labels or self.labels)[model], **named))
        base = alt.Chart(joined_data(parts)).encode(x=x, color=self.colour(labels, **legend))
        style: dict[str, Any] = {"interpolate": shape, "clip": True}
        line = base.mark_line(**style).encode(y=y)
        if len(self.rocs) > _MOST_BANDS:
            return line
        return line + base.mark_area(opacity=0.15, **style).encode(y=alt.Y("low:Q"), y2="high:Q")


def share(channel: Any, field: str, title: str | None) -> Any:
    return channel(f"{field}:Q", title=title, scale={"domain": [0, 1]})


def reference(x: Any, y: Any, label: str, at: int, **side: Any) -> Any:
    """Return a grey line for what needs no model, named beside one of its points."""
    line = alt.Chart(chart_data(x=x, y=y)).mark_line(color=GREY, strokeWidth=1, clip=True)
    name = edged(alt.Chart(chart_data(x=x[at], y=y[at])), text=label, color=GREY, **side)
    return alt.layer(line, *name).encode(x="x:Q", y="y:Q")

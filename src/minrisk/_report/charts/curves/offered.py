"""Which charts the models have the curves for, and the two that need no file of their own."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
lazy import altair as alt

from minrisk._core.errors import listed
from minrisk._evidence.bands import has_curve
from minrisk._evidence.roc import Cut, Roc
from minrisk._report.charts.curves.decision import decision_chart
from minrisk._report.charts.curves.metrics import fdr_chart, metrics_chart
from minrisk._report.charts.curves.plot import Plot, reference, share
from minrisk._report.charts.curves.roc import roc_chart
from minrisk._report.charts.names import left_out, short_names
from minrisk._report.document import Chart
from minrisk._report.drawing import PALETTE


def curve_charts(
    rocs: Mapping[str, Roc], cuts: Mapping[str, Sequence[Cut]], chosen: str, seed: int
) -> dict[str, Callable[[], Chart]]:
    """They show the best models, as colours allow. `chosen` says what the `cuts` on the ROC curve are."""
    best = sorted(rocs, key=lambda name: -(rocs[name].auc or 0))[: len(PALETTE)]
    shown = [name for name in rocs if name in best]
    drawers: dict[str, tuple[str, Callable[[Plot], Chart]]] = {
        "roc": ("roc", partial(roc_chart, cuts=cuts, chosen=chosen)),
        "precision_recall": ("precision_recall", _precision_recall),
        "cost": ("cost", _cost),
        "decision": ("decision", decision_chart),
        "thresholds": ("roc", metrics_chart),
        "fdr": ("decision", fdr_chart),
    }
    charts: dict[str, Callable[[], Chart]] = {}
    for name, (needs, draw) in drawers.items():
        if models := {model: rocs[model] for model in shown if has_curve(needs, rocs[model].ranking)}:
            others = [label for model, label in short_names(shown).items() if model not in models]
            note = f"{left_out(rocs, shown, 'best')} {not_probabilities(others)}".strip()
            charts[name] = partial(draw, Plot(models, shown, seed, note))
    return charts


def not_probabilities(names: Sequence[str]) -> str:
    verb = "is not a probability, so it has" if len(names) == 1 else "are not probabilities, so they have"
    return f"{listed(names, 4)} {verb} no decision curve or predicted false discovery rate." * bool(names)


def _precision_recall(plot: Plot) -> Chart:
    x, y = share(alt.X, "x", "recall"), share(alt.Y, "y", "precision")
    side = -8 if plot.prevalence < 0.08 else 9
    chance = reference([0, 1], [plot.prevalence] * 2, "chance", 0, align="left", dx=8, dy=side)
    return plot.chart(
        "Precision and recall",
        f"Precision by recall for {plot.names}. The area under each curve is its average precision.",
        plot.banded("precision_recall", x, y, "step-before") + chance,
    )


def _cost(plot: Plot) -> Chart:
    ends = (1 - plot.prevalence) / plot.prevalence * np.array([0.01, 100])
    y = alt.Y("y:Q", title="cost, relative to no model", scale={"domain": [0, 1.1], "nice": False})
    constant = reference(ends, [1, 1], "no model", 0, align="left", dx=8, dy=-9)
    return plot.chart(
        "Cost at every cost ratio",
        f"The cost of the best threshold of {plot.names}, as a share of the cost of flagging all or nothing. "
        "The lowest curve is the cheapest model.",
        plot.banded("cost", ratio_axis(*ends.tolist()), y) + constant,
    )


def ratio_axis(low: float, high: float) -> Any:
    ticks = 10.0 ** np.arange(np.ceil(np.log10(low)), np.floor(np.log10(high)) + 1)
    return alt.X(
        "x:Q",
        title="cost of a miss, in false alarms",
        scale=alt.Scale(type="log", domain=[low, high], nice=False),
        axis=alt.Axis(values=ticks.tolist(), format=",~r"),
    )

"""Metrics against the threshold. Each model has its own plot, since scores may be on any scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import altair as alt

from minrisk._core.errors import quoted
from minrisk._evidence.bands import landmarks
from minrisk._evidence.thresholds import metrics
from minrisk._report.charts.axis import ScoreAxis
from minrisk._report.charts.curves.plot import Plot, share
from minrisk._report.document import Chart
from minrisk._report.drawing import DASHES, GREY, HEIGHT, WIDTH, chart_data, joined_data

_MOST_STACKED = 3  # plots; more go two abreast


def metrics_chart(plot: Plot) -> Chart:
    shown = {"f1": "F1", "precision": "precision", "recall": "recall", "accuracy": "accuracy"}
    return plot.chart(
        "Metrics at every threshold",
        f"F1, precision, recall and accuracy by threshold for {plot.names}.",
        _plots(plot, shown, "value"),
    )


def fdr_chart(plot: Plot) -> Chart:
    return plot.chart(
        "False discovery rate, real and predicted",
        f"The share of flagged rows that are negative, beside the share that {plot.names} would predict. "
        "The two agree for calibrated probabilities.",
        _plots(plot, {"fdr": "real", "posterior_fdr": "predicted"}, "false discovery rate"),
    )


def _plots(plot: Plot, shown: Mapping[str, str], title: str) -> Any:
    plots = [_plot(plot, model, shown, title) for model in plot.rocs]
    if len(plots) == 1:
        return plots[0]
    across = 1 if len(plots) <= _MOST_STACKED else 2
    sized = (each.properties(width=(WIDTH + 50) // across - 50, height=HEIGHT // 2) for each in plots)
    return alt.concat(*sized, columns=across, spacing=14)


def _plot(plot: Plot, model: str, shown: Mapping[str, str], title: str) -> Any:
    ranking, words = plot.rocs[model].ranking, list(shown.values())
    cuts = landmarks(plot.rocs[model], plot.size // 2)[::-1]
    rank = 1 - np.mean([side.flagged(np.r_[cuts, np.inf]) / side.total() for side in ranking.sides], axis=0)
    axis, table = ScoreAxis.fitting(model, cuts, rank, ranking.falling), metrics(ranking, cuts, 1)
    data = joined_data(
        chart_data(metric=word, x=axis.place(cuts), y=table[key]) for key, word in shown.items()
    )
    name = quoted(plot.labels[model])
    is_narrow = len(plot.rocs) > _MOST_STACKED
    return (
        alt.Chart(data)
        .mark_line(interpolate="step-after" if ranking.falling else "step-before", color=plot.colours[model])
        .encode(
            alt.X(**axis.encoding("x", name if is_narrow else f"threshold on {name}")),
            share(alt.Y, "y", None if is_narrow else title),
            alt.StrokeDash(
                "metric:N",
                scale=alt.Scale(domain=words, range=list(DASHES[: len(words)])),
                legend=alt.Legend(title=None, symbolSize=400, symbolStrokeColor=GREY),
            ),
        )
    )

"""The ROC curve, with its area and the cuts that were chosen."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
lazy import altair as alt

from minrisk._core.errors import joined, quoted
from minrisk._core.estimate import percent
from minrisk._evidence.roc import Cut
from minrisk._report.charts.curves.plot import Plot, reference, share
from minrisk._report.document import Chart, sentences
from minrisk._report.drawing import PAPER, WIDTH, chart_data, joined_data
from minrisk._report.layout import LETTER

_MOST_NAMED = 2  # cuts of one model, in the legend


def roc_chart(plot: Plot, cuts: Mapping[str, Sequence[Cut]], chosen: str, remark: str = "") -> Chart:
    """`chosen` says what the cuts are, as in "Youden's cut"."""
    labels, hulls, dots, said = {}, [], [], []
    for model, roc in plot.rocs.items():
        own, area = cuts.get(model, ()), f"AUC {roc.auc:.3f}"
        named = f", cut{'s' * (len(own) > 1)} {joined(map(_written, own))}" * (0 < len(own) <= _MOST_NAMED)
        label = f"{plot.labels[model]}: {area}{named}"
        if len(label) * LETTER > WIDTH:
            label = f"{plot.labels[model]}:\n{area}{named}"
        labels[model] = label
        at = np.unique(np.linspace(0, len(roc.fp) - 1, plot.size).round().astype(int))
        hulls.append(chart_data(model=label, x=roc.fp[at] / roc.fp[-1], y=roc.tp[at] / roc.tp[-1]))
        dots += [chart_data(model=label, x=cut.fpr, y=cut.recall) for cut in own]
        rates = (
            f"; cut {_written(x)} finds {percent(x.recall)} for {percent(x.fpr)} of the negatives"
            for x in own
        )
        said.append(f"{quoted(plot.labels[model])} has {area}{''.join(rates)}.")
    legend = {"orient": "bottom", "columns": 1, "title": f"A dot is {chosen}." if dots else None}
    legend["labelExpr"] = r"split(datum.label, '\n')"
    marks = {"x": "x:Q", "y": "y:Q", "color": plot.colour(labels, **legend)}
    x, y = share(alt.X, "x", "false positive rate"), share(alt.Y, "y", "recall (true positive rate)")
    drawing = alt.layer(
        plot.banded("roc", x, y, "linear", labels, **legend),
        alt.Chart(joined_data(hulls)).mark_line(strokeWidth=1, strokeDash=[3, 3]).encode(**marks),
        reference([0, 0.6, 1], [0, 0.6, 1], "chance", 1, align="left", dx=6, dy=8),
        alt.Chart(joined_data(dots)).mark_circle(size=110, opacity=1, stroke=PAPER).encode(**marks),
    )
    said += [
        f"A dot is {chosen}." * bool(dots),
        remark,
        "Only thresholds on the dotted hull can be cheapest.",
    ]
    return plot.chart("ROC curve", sentences(*said), drawing)


def _written(cut: Cut) -> str:
    if math.isclose(min(cut.fpr, cut.recall), 1):  # the threshold would be one row's own score
        return "before all scores"
    return repr(cut.threshold) if math.isfinite(cut.threshold) else "past all scores"

"""The histogram of the first score by outcome, with the policy's bands shaded."""

import math

import numpy as np
lazy import altair as alt

from minrisk._core.arrays import Floats
from minrisk._core.errors import joined, quoted
from minrisk._core.estimate import percent
from minrisk._core.ledger import running
from minrisk._report.charts.axis import ScoreAxis
from minrisk._report.charts.cuts.marks import band_text, cut_lines, named, shaded_bands
from minrisk._report.charts.cuts.view import FitView
from minrisk._report.charts.names import short_names
from minrisk._report.document import Chart, sentences
from minrisk._report.drawing import GREY, HEIGHT, PAPER, chart_data, colours, joined_data

_FINE = 20  # steps of a rounded score in a bin, beyond which one more does not show


def chart(view: FitView) -> Chart:
    """Draw the positive outcome upwards and the negative downwards, each as shares of its own rows."""
    profile = view.profiles[0]
    axis, bins = profile.axis, min(40, max(2, round(math.sqrt(profile.rows))))
    below = running(profile.ledger.weight)
    below /= np.where(below[:, -1:] > 0, below[:, -1:], 1)
    places, cuts = _bin_edges(axis, bins)
    shares = np.diff(below[:, profile.positions(cuts)])
    names = [f"truly {outcome}" for outcome in short_names(view.costs.outcomes).values()]
    data = joined_data(
        chart_data(x=places[:-1], stop=places[1:], share=sign * share, outcome=name)
        for sign, share, name in zip((-1, 1), shares, names, strict=True)
    )
    x = alt.X(**axis.encoding("x", quoted(profile.label)))
    y = alt.Y(
        "share:Q",
        axis=alt.Axis(title="share of each outcome's rows", labelExpr="format(abs(datum.value), '~%')"),
    )
    colour = alt.Color("outcome:N", scale=colours(names), legend=alt.Legend(title=None, orient="bottom"))
    drawing = alt.layer(
        *shaded_bands(profile, x),
        alt.Chart(data)
        .mark_rect(stroke=PAPER, strokeWidth=0.6)
        .encode(x, y, colour, x2="stop:Q", y2=alt.datum(0)),
        alt.Chart(chart_data(share=0)).mark_rule(color=GREY).encode(y),
        cut_lines(profile, x),
    ).properties(height=1.1 * HEIGHT if view.is_cascade else HEIGHT - 30)
    description = sentences(
        f"Rows that are {names[1]} stand above the line, and those {names[0]} hang below it.",
        *(_fates(view, name, shares) for name, shares in zip(names[::-1], below[::-1], strict=True)),
        band_text(profile),
        axis.remark,
    )
    return Chart("Scores by outcome", description, drawing)


def _bin_edges(axis: ScoreAxis, bins: int) -> tuple[Floats, Floats]:
    """Return the places of the bins' edges, and the cuts there.

    Rounded scores get bins of a whole number of their steps. Others would hold two values and three by turns,
    and draw a comb that is not in the data.
    """
    scores, width = axis.scores, (axis.stop - axis.start) / bins
    if axis.ranks is None and len(scores) > 2 and (step := np.diff(scores).min()) > width / _FINE:
        steps = (scores - scores[0]) / step
        if np.allclose(steps, steps.round(), rtol=0, atol=0.05):
            each = math.ceil(width / step)
            cuts = scores[0] + step * (np.arange(0, round(steps[-1]) + each + 1, each) - 0.5)
            return axis.place(cuts), cuts
    return axis.steps(bins), axis.grid(bins)


def _fates(view: FitView, name: str, below: Floats) -> str:
    """Say which actions an outcome's rows take, from the share of them below each position."""
    profile = view.profiles[0]
    taken = [
        f"{percent(np.ptp(below[profile.positions(ends)]))} {named(action)}"
        for action, *ends in profile.stage.spans()
    ]
    return f"Actions for the {name}: {joined(taken)}." if below[-1] else f"No row is {name}."

"""A few metrics segment by segment, each with its interval."""

from collections.abc import Mapping, Sequence

lazy import altair as alt

from minrisk._core.errors import joined, quoted
from minrisk._core.estimate import Estimate
from minrisk._evidence.segments import Breakdown
from minrisk._report.charts.names import short_names
from minrisk._report.document import Chart
from minrisk._report.drawing import BLUE, GREY, WIDTH, chart_data, joined_data

_MOST_SEGMENTS, _COLUMNS = 20, 2


def segments_chart(found: Breakdown, metrics: Sequence[str], overall: Mapping[str, Estimate]) -> Chart:
    largest = sorted(found.segments, key=lambda name: -found.segments[name].rows)[:_MOST_SEGMENTS]
    names, plots = [name for name in found.segments if name in largest], []
    short = short_names(names, 16)
    for at, metric in enumerate(metrics):
        data = joined_data(
            chart_data(segment=short[name], **found.segments[name].metrics[metric].to_dict())
            for name in names
        )
        axis = None if at % _COLUMNS else alt.Axis(ticks=False, domain=False, grid=True)
        y = alt.Y(
            "segment:N",
            scale=alt.Scale(domain=list(short.values())),
            title=None,
            axis=axis or alt.Axis(labels=False, ticks=False, domain=False, grid=True),
        )
        x = alt.X("mean:Q", title=metric, scale=alt.Scale(zero=False, padding=8), axis=alt.Axis(tickCount=3))
        base = alt.Chart(data).encode(y)
        whole = alt.Chart(chart_data(mean=overall.get(metric, Estimate(None)).mean)).mark_rule(
            color=GREY, strokeDash=[3, 3]
        )
        bars = base.mark_rule(color=BLUE, strokeWidth=2).encode(x=alt.X("low:Q", title=metric), x2="high:Q")
        drawn = base.mark_circle(size=60, opacity=1).encode(x) + bars + whole.encode(x)
        plots.append(drawn.properties(width=(WIDTH - 50) // _COLUMNS, height=max(48, 20 * len(names))))
    gaps = [
        f"{found.gaps[name].digits()[0]} in {name}" for name in metrics if found.gaps[name].mean is not None
    ]
    return Chart(
        f"Metrics by {quoted(found.column)}",
        "A bar is a segment's 95% interval"
        + ", and the dotted line is for all the rows" * bool(overall)
        + "."
        + f" The widest gaps are {joined(gaps)}." * bool(gaps)
        + f" Only the {_MOST_SEGMENTS} largest segments are drawn." * (len(names) < len(found.segments)),
        alt.concat(*plots, columns=_COLUMNS, spacing=14),
    )

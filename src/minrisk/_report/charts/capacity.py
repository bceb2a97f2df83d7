"""What another cap on reviews, asks or spend would add to the cost, or save."""

lazy import altair as alt

from minrisk._core.errors import joined
from minrisk._core.estimate import number, percent
from minrisk._fitting.capacity import Capacity
from minrisk._report.document import Chart
from minrisk._report.drawing import GREY, VERMILION, chart_data


def capacity_chart(capacity: Capacity, what: str, per: str) -> Chart:
    """Draw the change in cost against capacity, and mark the cap. `what` and `per` name the axes."""
    known, cap, is_share = capacity.curve(), capacity.cap.bound, capacity.cap.metric.highest == 1

    def written(level: float) -> str:
        return percent(level) if is_share else number(level, 3)

    x = alt.X("level:Q", title=what, axis=alt.Axis(format="~%" if is_share else "~g"))
    y = alt.Y("cost:Q", title=f"change in expected cost, {per}")
    curve = alt.Chart(chart_data(level=list(known), cost=list(known.values()))).mark_line().encode(x, y)
    here = alt.Chart(chart_data(level=cap, cost=0.0, label=f"cap: {written(cap)}"))
    side = 1 if cap < 0.7 * max(known) else -1
    marks = (
        here.mark_rule(color=GREY, strokeDash=[4, 3]).encode(x),
        here.mark_point(color=VERMILION, filled=True, size=70, opacity=1).encode(x, y),
        here.mark_text(align="left" if side > 0 else "right", dx=8 * side, dy=-10).encode(
            x, y, text="label:N"
        ),
    )
    ample = min(level for level, change in known.items() if change == known[max(known)])
    changes = [
        f"{number(abs(known[level]), 3)} {'more' if known[level] > 0 else 'less'} at {written(level)}"
        for level in (min(known), ample)
        if known[level]
    ]
    description = (
        f"Refitted under another cap, the policy is expected to cost ({per}) {joined(changes) or 'the same'}."
    )
    return Chart("Cost against capacity", description, alt.layer(curve, *marks))

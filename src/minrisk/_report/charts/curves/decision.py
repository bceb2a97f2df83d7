"""The decision curve, over the thresholds that someone might choose."""

import numpy as np
lazy import altair as alt

from minrisk._evidence.thresholds import net_benefit
from minrisk._report.charts.curves.plot import Plot, reference
from minrisk._report.document import Chart

_ODDS = 5  # times the outcome's own: the thresholds reach at least this far
_FURTHEST = 0.9


def decision_chart(plot: Plot) -> Chart:
    share, reach = plot.prevalence, _reach(plot)
    floor = -0.2 * share
    x = alt.X("x:Q", title="threshold probability", scale={"domain": [0, reach], "nice": False})
    y = alt.Y("y:Q", title="net benefit", scale={"domain": [floor, 1.05 * share], "nice": False})
    # Flagging every row, until that leaves the plot. Both names go below 0, where few curves run.
    benefit = np.linspace(share, floor, 25)
    at = (share - benefit) / (1 - benefit)
    is_far = at[-3] > 0.6 * reach
    everyone = reference(
        at, benefit, "flag all", -2, align="right" if is_far else "left", dx=-6 if is_far else 6
    )
    nobody = reference(
        [0, reach],
        [0, 0],
        "flag none",
        0 if at[-1] > 0.3 * reach else 1,
        dy=10,
        **({"align": "left", "dx": 4} if at[-1] > 0.3 * reach else {"align": "right"}),
    )
    return plot.chart(
        "Decision curve",
        f"The net benefit of {plot.names} by threshold probability, against flagging all or none. "
        f"Thresholds above {reach:g} are left off.",
        plot.banded("decision", x, y) + everyone + nobody,
    )


def _reach(plot: Plot) -> float:
    """Go a few times past the outcome's own odds, and on while a model keeps half of the most benefit."""
    share, tried = plot.prevalence, np.geomspace(1e-4, _FURTHEST, 200)
    reach = _ODDS * share / (_ODDS * share + 1 - share)
    for roc in plot.rocs.values():
        fp, tp = (side.flagged(tried) for side in roc.ranking.sides)
        is_good = net_benefit(fp, tp, roc.fp[-1] + roc.tp[-1], tried) >= share / 2
        reach = max(reach, tried[is_good].max(initial=0))
    step = 10.0 ** np.floor(np.log10(reach))
    return float(f"{min(np.ceil(reach / step) * step, max(_FURTHEST, min(0.99, (1 + share) / 2))):.2g}")

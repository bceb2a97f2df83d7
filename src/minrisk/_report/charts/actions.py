"""Who takes which action under a rule by row: the score against each amount that the costs read.

The picture is made of cells with round edges. One that holds only a few rows is left empty, and the others
give their actions in tenths, so that it shows no row.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
lazy import altair as alt

from minrisk._core.arrays import Floats, Ints
from minrisk._core.between import cut_between
from minrisk._core.costs import NEGATIVE, POSITIVE, REJECT, Costs
from minrisk._core.errors import joined, listed, quoted
from minrisk._core.estimate import percent
from minrisk._core.rows import Rows
from minrisk._fitting.findings import Findings
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import BySegment
from minrisk._policies.terms import decide_rows
from minrisk._report.charts.axis import named_ticks
from minrisk._report.charts.cuts.profile import FEWEST_ROWS
from minrisk._report.charts.names import short_names
from minrisk._report.document import Chart, sentences
from minrisk._report.drawing import BLUE, HEIGHT, PALETTE, VERMILION, YELLOW, chart_data, noted

_MOST_BINS = 16  # along the score; an amount has two thirds as many
_USUAL_ROWS = 20  # in a cell, at least
_MOST_AMOUNTS = 2
_PARTS = 10  # of a cell
_BY_ROLE = {NEGATIVE: BLUE, REJECT: YELLOW, POSITIVE: VERMILION}


@dataclass(frozen=True)
class _Bins:
    """A column's rising inner edges, each row's bin, and how far along that bin its rank is."""

    name: str
    edges: list[float]
    of_rows: Ints
    along: Floats

    def __len__(self) -> int:
        return len(self.edges) + 1


class _Cells(NamedTuple):
    """By score, amount and action: the rows' weight, and where in the cell they lie on average."""

    weight: Floats  # 0 in a cell that has too few rows
    across: Floats
    up: Floats


def actions_chart(found: Findings, pooled: BayesRule) -> Chart:
    rows, rule, costs = found.rows, found.solution.rule, found.family.terms.costs
    taken = found.family.terms.actions_taken(decide_rows(rule, rows))
    # In placing the edges, half of the pull is shared equally by the actions, so that a rare one is seen.
    totals = np.bincount(taken, rows.weights)
    pull = rows.weights * (1 / totals.sum() + 1 / totals[taken] / np.count_nonzero(totals))
    count = int(np.clip(np.sqrt(1.5 * rows.size / _USUAL_ROWS), 2, _MOST_BINS))
    score = _binned(*_score(pooled, rows, found.falling), pull, count)
    labels = short_names(costs.columns)
    amounts = [
        _binned(quoted(labels[x]), rows.columns[x], pull, max(2, count * 2 // 3)) for x in costs.columns
    ]
    cells = [_cells(score, amount, taken, rows, len(costs.actions)) for amount in amounts]
    varied = [at for at, name in enumerate(costs.columns) if np.ptp(rows.columns[name])]
    binned = [at for at in varied if amounts[at].edges] or varied[:1] or [0]
    drawn = sorted(binned, key=lambda at: -cells[at].weight.max(axis=2).sum())[:_MOST_AMOUNTS]

    key = _key(costs, found)
    height = HEIGHT if len(drawn) == 1 else 0.75 * HEIGHT
    plots = [_plot(score, amounts[at], cells[at], key).properties(height=height) for at in drawn]
    others = [costs.columns[at] for at in varied if at not in drawn]
    unseen = ["other amounts"] * (len(varied) > 1) + ["segment"] * isinstance(rule, BySegment)
    is_part = rows.size < found.size
    said = [
        f"{'A part of the' if is_part else 'The'} fitted rows, in cells that are divided as their rows are "
        f"among the actions. A cell with under {FEWEST_ROWS} rows is left empty.",
        "The axes give room to the rarer actions, so read the shares from the legend.",
        f"A row's action also turns on its {joined(unseen)}." * bool(unseen),
        f"Not drawn: {listed(others)}." * bool(others),
        "The requirements are allowed for: a capped action goes to the rows on which it saves most."
        * bool(found.goal.requirements and np.any(pooled.surcharges)),
    ]
    drawing = alt.vconcat(*plots, spacing=10) if len(plots) > 1 else plots[0]
    note = f"On {rows.size:,} of the {found.size:,} rows." * is_part
    return Chart("Who takes which action", sentences(*said), noted(drawing, note))


def _score(rule: BayesRule, rows: Rows, falling: tuple[str, ...]) -> tuple[str, Floats]:
    """Name and return the one number that stands for a row's probabilities, on the user's own scale."""
    if len(rule.inputs) == 1:
        (name,), (label,) = rule.inputs, short_names(rule.inputs).values()
        return quoted(label), 0.0 - rows.columns[name] if name in falling else rows.columns[name]
    probabilities = rule.probabilities(rows.columns)
    if len(probabilities) == 2:
        return f"probability of {quoted(rule.costs.outcomes[1], 24)}", probabilities[1]
    return "probability of the likeliest class", probabilities.max(axis=0)


def _binned(name: str, values: Floats, pull: Floats, count: int) -> _Bins:
    """Put edges at short decimals near even steps of rank, with enough rows between any two."""
    order = np.argsort(values, kind="stable")
    rising, rank = values[order], pull[order].cumsum() / pull.sum()
    around = np.searchsorted(rank, np.add.outer(np.arange(1, count), [-0.4, 0.4]) / count)
    edges, last = list[float](), 0
    for low, high in rising[around.clip(max=len(rising) - 1)].tolist():
        above = np.searchsorted(rising, low, "right")
        if above < len(rising):  # an edge lies past any tied values, and never on one row's own
            edge = cut_between(low, max(high, rising[above]))
            below = int(np.searchsorted(rising, edge))
            if min(below - last, len(rising) - below) >= FEWEST_ROWS:
                edges, last = [*edges, edge], below
    starts, at = (
        np.r_[0, np.searchsorted(rising, edges), len(rising)],
        np.searchsorted(edges, values, "right"),
    )
    return _Bins(name, edges, at, (np.searchsorted(rising, values) - starts[at]) / np.diff(starts)[at])


def _cells(score: _Bins, amount: _Bins, taken: Ints, rows: Rows, actions: int) -> _Cells:
    cell, size = score.of_rows * len(amount) + amount.of_rows, len(score) * len(amount)
    weights = rows.weights * (np.bincount(cell, rows.counts, size) >= FEWEST_ROWS)[cell]
    weight, *sums = (
        np.bincount(cell * actions + taken, weights * x, size * actions).reshape(len(score), len(amount), -1)
        for x in (1, score.along, amount.along)
    )
    across, up = (x / np.where(weight > 0, weight, 1) for x in sums)
    return _Cells(weight.astype(np.float64), across, up)


def _pieces(cells: _Cells, column: int, row: int) -> Iterator[tuple[float, float, float, float, int]]:
    """Yield (left, right, bottom, top, action). A cell is divided the way in which its actions lie apart."""
    weight, across, up = (each[column, row] for each in cells)
    present = np.flatnonzero(weight)
    is_stacked = np.ptp(up[present]) >= np.ptp(across[present])
    present = present[np.argsort((up if is_stacked else across)[present], kind="stable")]
    ends = (np.r_[0, weight[present].cumsum()] / weight.sum() * _PARTS).round() / _PARTS
    for (start, stop), action in zip(pairwise(ends.tolist()), present.tolist(), strict=True):
        left, right, bottom, top = (0, 1, start, stop) if is_stacked else (start, stop, 0, 1)
        if start < stop:
            yield column + left, column + right, row + bottom, row + top, action


def _key(costs: Costs, found: Findings) -> list[tuple[str, str]]:
    """Return each action's label and colour. Beyond the palette, the rarest actions share the last one."""
    shares, short = found.tally.shares, short_names(costs.actions)
    labels = [f"{short[action]} ({percent(shares[action])})" for action in costs.actions]
    if costs.is_shorthand:
        return [(label, _BY_ROLE[role]) for label, role in zip(labels, costs.roles, strict=True)]
    if len(labels) <= len(PALETTE):
        return list(zip(labels, PALETTE, strict=False))
    common = sorted(costs.actions, key=lambda action: -shares[action])[: len(PALETTE) - 1]
    return [
        (label, PALETTE[common.index(action)]) if action in common else ("any other", PALETTE[-1])
        for label, action in zip(labels, costs.actions, strict=True)
    ]


def _plot(score: _Bins, amount: _Bins, cells: _Cells, key: list[tuple[str, str]]) -> Any:
    filled = np.argwhere(cells.weight.any(axis=2)).tolist()
    pieces = [piece for cell in filled for piece in _pieces(cells, *cell)]
    x, x2, y, y2, action = np.array(pieces).reshape(-1, 5).T
    colours = dict(key)
    return (
        alt.Chart(chart_data(x=x, x2=x2, y=y, y2=y2, action=[key[int(at)][0] for at in action]))
        .mark_rect(x2Offset=0.5, y2Offset=-0.5)  # the cells overlap a little, to close the seams
        .encode(
            alt.X(**_axis("x", score, 3)),
            alt.Y(**_axis("y", amount, 2)),
            alt.Color(
                "action:N", title=None, scale={"domain": list(colours), "range": list(colours.values())}
            ),
            x2="x2:Q",
            y2="y2:Q",
        )
    )


def _axis(field: str, bins: _Bins, every: int) -> dict[str, Any]:
    places = sorted(range(len(bins) - 1, 0, -every if len(bins) > 6 else -1))
    axis = {"title": f"{bins.name} (by rank)", "grid": False}
    axis |= named_ticks(places, [bins.edges[at - 1] for at in places])
    return {
        "field": field,
        "type": "quantitative",
        "scale": {"domain": [0, len(bins)], "nice": False},
        "axis": axis,
    }

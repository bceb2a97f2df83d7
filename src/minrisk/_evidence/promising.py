"""From a fit to the promise that its policy keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from minrisk._core.arrays import Floats, blocks, summed
from minrisk._core.between import cut_between
from minrisk._core.estimate import Estimate
from minrisk._core.periods import RECENT, Timeline
from minrisk._core.requirements import Goal
from minrisk._core.rows import Rows
from minrisk._core.version import __version__
from minrisk._evidence.gauges import Panel, events
from minrisk._evidence.moments import Moments
from minrisk._inputs.decided import DecidedRows
from minrisk._policies.policy import Policy
from minrisk._policies.promise import Bands, Promise, Span
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms

_BANDS, _FEWEST_ROWS = 20, 20  # in each
_MOST_ROWS = 50_000  # which place a share to within half a point


def promised(
    policy: Policy,
    rows: Rows,
    stand_in: Rows,
    terms: Terms,
    goal: Goal,
    metrics: Mapping[str, Estimate],
    size: int,
    is_weighted: bool,
) -> Policy:
    """Record what a policy's rows were like, as it weighs them. `size` counts all that it was fitted on."""
    totals = summed(stand_in.outcome, stand_in.weight, len(terms.costs.outcomes))
    few = sampled(rows)
    decided = DecidedRows.of(policy._rule, few, terms)
    edges, happened = _edges(decided.score, few, policy._rule), events(decided)
    band = np.searchsorted(edges, decided.score, "right")
    weight, hits = (summed(band, few.weights * each, len(edges) + 1) for each in (1, happened))

    def shares(weight: Floats) -> dict[str, float]:
        taken = summed(decided.decisions.codes, weight, len(policy.actions))
        return dict(zip(policy.actions, _rounded(taken / taken.sum()), strict=True))

    promise = Promise(
        version=__version__,
        rows=size,
        effective_rows=_rounded([_effective_rows(few, happened)])[0],
        goal=goal,
        metrics=metrics,
        outcomes=dict(zip(terms.costs.outcomes, _rounded(totals / totals.sum()), strict=True)),
        shares=shares(few.weights),
        unweighted_shares=shares(few.counts) if is_weighted else None,
        grouped=rows.group is not None,
        score=Bands(edges, _rounded(weight / weight.sum()), _rounded(hits / weight)),
        swings={},
        segment=rows.segments.column if rows.segments else None,
    )
    return replace(policy, _promise=promise)


def _effective_rows(rows: Rows, happened: Floats) -> float:
    """Return Kish's effective size; or with groups, what their design effect on the events' rate leaves."""
    effective = float(rows.weights.sum() ** 2 / rows.squares.sum())
    if rows.group is None:
        return effective
    _, mean_variance = Moments.of([happened], rows).spread({0: 1})
    if not mean_variance:
        return effective
    variance = np.average((happened - np.average(happened, weights=rows.count)) ** 2, weights=rows.count)
    return min(effective, max(float(variance) / mean_variance, len(np.unique(rows.group))))


def with_time(policy: Policy, rows: Rows, terms: Terms, timeline: Timeline, half_life: float) -> Policy:
    """Add the span of time, and how much the watched figures swung in the recent periods."""
    recent = replace(rows, fold=timeline.position).take(timeline.position >= len(timeline) - RECENT)
    by_period = DecidedRows.of(policy._rule, sampled(recent), terms).by_fold()
    swings = {
        name: _rounded([swing])[0]
        for each in Panel(policy).readings(by_period, by_period)
        for name in each.names
        if not name.startswith("events") and (swing := each.series(name).swing()[0])
    }
    timing, ends = timeline.timing, (timeline.start(0), timeline.start(-1))
    span = Span(
        timing.column,
        timeline.calendar.period,
        timing.delay or 0,
        *ends,
        half_life if half_life < np.inf else None,
    )
    return amended(policy, time=span, swings=swings)


def amended(policy: Policy, **fields: object) -> Policy:
    assert policy._promise is not None
    return replace(policy, _promise=replace(policy._promise, **fields))  # type: ignore[arg-type]


def digest(score: Floats, rows: Rows) -> str | None:
    """Return a checksum of the rows' first scores and outcomes that no order of theirs changes."""
    if rows.count is not None:
        return None
    total = 0
    for block in blocks(len(rows)):  # the mixing is that of SplitMix64
        bits = (score[block] + 0.0).view(np.uint64) + rows.outcome[block].astype(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
        total += int(bits.sum())
    return f"{total % 2**64:016x}"


def sampled(rows: Rows) -> Rows:
    """Return the rows; or of many, one at random from each of some equal stretches."""
    if len(rows) <= 2 * _MOST_ROWS or rows.count is not None:
        return rows
    ends = np.linspace(0, len(rows), 1 + _MOST_ROWS).astype(np.intp)
    return rows.take(np.random.default_rng(0).integers(ends[:-1], ends[1:]))


def _edges(score: Floats, rows: Rows, rule: Rule) -> tuple[float, ...]:
    """Return cuts between the scores, so that none is a row's own, and every band holds some rows."""
    values, entry = np.unique(score, return_inverse=True)
    below, bands = summed(entry, rows.weight).cumsum(), min(_BANDS, rows.size // _FEWEST_ROWS)
    ends = np.searchsorted(below / below[-1], np.arange(1, bands) / max(1, bands) - 1e-9)
    edges = {at: cut_between(*values[at : at + 2]) for at in ends[ends < len(values) - 1].tolist()}
    for cut in rule.stages[0].cuts[:_BANDS] if isinstance(rule, Stages) else ():
        if values[0] < cut <= values[-1]:  # labels often stop there, as where only flagged rows get one
            edges[int(np.searchsorted(values, cut)) - 1] = cut
    return tuple(sorted(edges.values()))


def _rounded(values: Floats | Sequence[float]) -> tuple[float, ...]:
    """Keep the digits that the order of summing does not change."""
    return tuple(float(f"{value:.6g}") for value in values)

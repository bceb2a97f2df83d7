"""A deployed policy, period by period: which periods its labels can speak for, and what each one shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints, summed
from minrisk._core.estimate import Estimate
from minrisk._core.metrics import SPEND
from minrisk._core.periods import Timeline
from minrisk._evidence.assessment import cost_of
from minrisk._evidence.audit import Audit
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.drift import NOTABLE
from minrisk._evidence.folded import in_decided
from minrisk._evidence.gauges import Panel
from minrisk._evidence.marked import Marked
from minrisk._evidence.rates import Rates
from minrisk._evidence.scorecard import Scorecard
from minrisk._evidence.segment_alarms import figure_of, is_segmented_alike, segment_sums
from minrisk._evidence.segments import Breakdown
from minrisk._evidence.tally import Tally
from minrisk._evidence.watching import audit, with_selective
from minrisk._inputs.decided import DecidedRows
from minrisk._inputs.watched import Watched
from minrisk._policies.policy import Policy

_SELECTIVE = 4.0  # standard errors, by which the labelled rows must differ from the rest to be selective
_LACKING = 3.0  # standard errors, by which a period must have fewer labels than usual to be waiting for some
_OF_MEDIAN = 1.6  # times the variance of a mean: about pi / 2
_FEW = 0.01  # of a period's labels, which may lack without holding it up
_NEARLY_ALL = 0.9  # of a band's rows: with fewer labels, those may be its highest scores alone
_TINY = 30  # rows, which may all be labelled by chance


@dataclass(frozen=True)
class Period:
    """One period of a deployed policy.

    Attributes:
        start: An ISO date, or a number.
        labelled: How many of its `rows` have a label.
        status: "judged"; "arriving" while its labels are still coming in; or "unlabelled".
        cost: Per row. None unless the period is judged and its labelled rows stand for the rest.
        metrics: Those that the policy was fitted to meet, as far as the period can tell them.
        base_rate: The share of positives among the labelled rows, where the cost is known.
    """

    start: str | float
    rows: int
    labelled: int
    status: str
    cost: Estimate | None
    shares: Mapping[str, float]
    metrics: Mapping[str, Estimate]
    base_rate: float | None


@dataclass(frozen=True, eq=False)
class Course:
    """All that `monitor` found."""

    policy: Policy
    timeline: Timeline
    periods: Sequence[Period]
    cost: Estimate | None  # over the judged periods
    audit: Audit
    selective: int  # how many judged periods have labelled rows that do not stand for the rest
    notes: Sequence[str | Diagnostic]
    breakdown: Breakdown


def followed(policy: Policy, watched: Watched) -> Course:
    """A period is judged once its labels are in, and priced unless they are selective."""
    line, labelled = watched.timeline, watched.labelled.by_fold() if watched.labelled else {}
    everyone = watched.everyone.by_fold()
    rows = np.array([each.rows.size for each in everyone.values()])
    known = np.array([labelled[at].rows.size if at in labelled else 0 for at in everyone])
    is_arriving = _arriving(rows, known, line)
    judged = {at: each for at, each in labelled.items() if not is_arriving[at]}
    panel = Panel(policy)
    partly = {at: x for at, x in judged.items() if known[at] < (1 - _FEW) * rows[at] or rows[at] < _TINY}
    pairs = [everyone[at] for at in partly], list(partly.values())
    selective = {} if _are_representative(panel, *pairs) else partly
    everyone |= {at: each for at, each in labelled.items() if known[at] == rows[at]}  # these have weights
    priced = {at: each for at, each in judged.items() if at not in selective}
    tallies = {at: Tally.of(x.decisions, x.rows, x.terms) for at, x in priced.items() if not policy._aim}

    def period(at: int) -> Period:
        taken, own = everyone[at].decisions.codes, priced.get(at)
        shares = summed(taken, everyone[at].rows.count, len(policy.actions)) / rows[at]
        is_binary = own and len(own.terms.costs.outcomes) == 2
        return Period(
            line.start(at),
            int(rows[at]),
            int(known[at]),
            "judged" if at in judged else "arriving" if is_arriving[at] else "unlabelled",
            tallies[at].estimate if at in tallies else None,
            dict(zip(policy.actions, shares.tolist(), strict=True)),
            _metrics(panel, everyone[at], own),
            float(np.average(own.rows.outcome, weights=own.rows.weight)) if own and is_binary else None,
        )

    found = audit(policy, everyone, priced)
    if selective:
        present, with_labels = (sum(_by_band(panel, x, x.rows.count) for x in side) for side in pairs)
        found = with_selective(found, policy, selective, np.asarray(with_labels > _NEARLY_ALL * present))
    cost = reduce(add, tallies.values()).estimate if tallies else None
    periods = list(map(period, everyone))
    return Course(
        policy,
        line.without_rows,
        periods,
        cost,
        found,
        len(selective),
        [*watched.notes, *(in_decided(policy._rule, watched.labelled) if watched.labelled else ())],
        _breakdown(panel, watched, list(priced), bool((known == rows).all())),
    )


def _metrics(panel: Panel, everyone: DecidedRows, labelled: DecidedRows | None) -> dict[str, Estimate]:
    """Return the figures of the goal that one period can tell: overall, and then across segments."""
    found = {}
    for metric in panel.goal.metrics:
        if decided := labelled if panel.needs_labels(metric) else everyone:
            found[metric.name] = Rates.of(metric, [Marked.under(panel.policy._rule, decided)]).value()
    for one in panel.goal.across:
        decided = labelled if panel.needs_labels(one.metric) else everyone
        if decided and is_segmented_alike(panel, decided):
            found[one.subject] = Estimate(figure_of(one, segment_sums(panel, one, decided)))
    return found


def _breakdown(panel: Panel, watched: Watched, priced: Sequence[int], is_all_labelled: bool) -> Breakdown:
    """What needs no label is from every row, and the rest from the periods whose labels can be priced."""
    policy, everyone = panel.policy, watched.everyone
    if everyone.rows.segments is None:
        return Breakdown()

    def card(decided: DecidedRows) -> Scorecard:
        return Scorecard(
            [Marked.under(policy._rule, replace(decided, rows=replace(decided.rows, fold=None)))]
        )

    # A spend is known without labels only where the prices were read for it.
    free = [
        x for x in policy._metrics if not panel.needs_labels(x) and (x is not SPEND or policy._watches_spend)
    ]
    found = Breakdown.of(card(everyone), free)
    if not (watched.labelled and priced):
        return found
    known = watched.labelled.take(np.isin(np.asarray(watched.labelled.rows.fold), priced))
    rest = [x for x in policy._metrics if x not in free or is_all_labelled]
    return found.joined(Breakdown.of(card(known), rest, lambda at: cost_of(policy._rule, known.take(at))))


def _arriving(rows: Ints, known: Ints, line: Timeline) -> Bools:
    """Mark the last periods: those within the delay, or else those with fewer labels than is usual.

    The labels that come first are seldom like the rest, so such a period is not judged on them.
    """
    is_arriving = np.zeros(len(rows), bool)
    if not known.any():
        return is_arriving
    if line.timing.delay is not None:
        is_arriving[len(rows) - line.arriving :] = True
        return is_arriving
    for at in reversed(range(len(rows))):
        before = np.flatnonzero(known[:at])
        usual = float(np.median(known[before] / rows[before])) if len(before) else 0.0
        noise = (usual * (1 - usual) * (1 / rows[at] + _OF_MEDIAN / max(1, int(rows[before].sum())))) ** 0.5
        if known[at] and known[at] / rows[at] >= usual * (1 - _FEW) - _LACKING * noise:
            break
        is_arriving[at] = True
    return is_arriving


def _by_band(panel: Panel, decided: DecidedRows, weight: Floats | None) -> Floats:
    return summed(panel.band(decided), weight, len(panel.policy._bands) + 1)


def _are_representative(
    panel: Panel, everyone: Sequence[DecidedRows], labelled: Sequence[DecidedRows]
) -> bool:
    """Whether the labelled rows have each action and band in its usual share, as they are or as weighted.

    Each period is set against its own rows, so a change in how many are labelled is no fault.
    """
    actions, bands = len(panel.policy.actions), len(panel.policy._bands) + 1

    def counts(x: DecidedRows, weight: Floats | None) -> Floats:
        by_band = _by_band(panel, x, weight).cumsum()[:-1]
        return np.append(summed(x.decisions.codes, weight, actions), by_band)

    def agree(is_weighted: bool) -> bool:
        (seen, expected), total, squares = np.zeros((2, actions + bands - 1)), 0.0, 0.0
        for whole, part in zip(everyone, labelled, strict=True):
            weight = part.rows.weights if is_weighted else part.rows.counts
            seen += counts(part, weight)
            expected += counts(whole, whole.rows.count) / whole.rows.size * weight.sum()
            total += weight.sum()
            if part.rows.group is None:
                squares += (part.rows.squares if is_weighted else weight).sum()
            else:
                squares += (summed(part.rows.group, weight) ** 2).sum()
        angles = 2 * np.arcsin(np.sqrt((np.array([seen, expected]) / total).clip(0, 1)))
        return bool(np.ptp(angles, axis=0).max() <= max(NOTABLE / 2, _SELECTIVE * squares**0.5 / total))

    return not labelled or agree(is_weighted=False) or agree(is_weighted=True)

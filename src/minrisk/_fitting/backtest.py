"""What a walk forward shows: each period, how often to refit, and any broken guarantee."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
lazy from scipy.special import bdtrc

from minrisk._core.arrays import summed
from minrisk._core.estimate import Estimate
from minrisk._core.metrics import Metric
from minrisk._core.requirements import Requirement
from minrisk._evidence.backtest import Backtest, Miss, Schedule, Start, Step, period_costs, recent_if_moved
from minrisk._evidence.held_out import HeldOut, Refits
from minrisk._evidence.splitters import WalkForward
from minrisk._fitting.forgetting import shortfall
from minrisk._fitting.walk import Walk
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stages

_MOST_LOST = 0.1  # of what refitting every period gains, for a longer wait to be advised
_MOST_MISSED = 0.1  # the most that a longer wait may add to a shortfall, in log-odds: 0.9 against 0.89
_WAITS = (2, 4, 8, 16, 32)  # periods
_BY_CHANCE = 0.025  # how often a period's 95% interval lies wholly outside a bound that is just met
_SIGNIFICANCE = 0.01  # of the binomial test that more periods missed a bound than that


def backtest(
    walk: Walk, played: Refits, half_life: float, aims: Sequence[Requirement], falling: Sequence[str] = ()
) -> Backtest:
    """Return the figures of a walk, given the rule that was `played` in each period.

    `half_life` and `aims` are those of the returned policy. `falling` names the scores on which low values
    point to the positive outcome.
    """
    family, goal, line = walk.procedure.family, walk.procedure.goal, walk.timeline
    order = list(played.by_fold)
    waits = [1, *(wait for wait in _WAITS if 2 * wait <= len(order))]
    # Each period's rule under each schedule: a refit after every wait, and last of all no refit.
    in_force = [{at: played.by_fold[order[n - n % wait]] for n, at in enumerate(order)} for wait in waits]
    in_force.append(dict.fromkeys(order, walk.frozen))
    refits = [played._replace(by_fold=rules) for rules in in_force]
    held = HeldOut.of(refits, walk.rows, family.terms)
    rates = {metric: family.held_out(metric, refits, walk.rows) for metric in goal.metrics}
    schedules = tuple(
        Schedule(wait, held.cost(at), held.excess(at, 0), {m.name: x.value(at) for m, x in rates.items()})
        for at, wait in enumerate([*waits, None])
    )
    by_period = {m: [each.in_fold(at).value() for at in order] for m, each in rates.items()}
    misses = {
        one: Miss(
            [shortfall(one, rates[one.metric].by_row.value(at)) for at in range(len(refits))],
            sum(bool(shortfall(one, rate)) for rate in by_period[one.metric]),
        )
        for one in goal.requirements
    }
    withdrawn = [one for one, miss in misses.items() if goal.guarantee and _is_contradicted(walk, one, miss)]
    aim, by_row = goal.aim, replace(held, runs=None)
    losses = [
        rates[aim.metric].by_row.gain(aim, 0, at) if aim else by_row.excess(at, 0)
        for at in range(len(refits))
    ]
    # Advise refitting only on a sign of drift. Without one, the frozen rule lost merely because it was fitted
    # on fewer rows, and the returned policy is fitted on them all.
    drifts = half_life < math.inf or tuple(aims) != goal.requirements or bool(withdrawn)
    first = len(walk.splits[0].fitted)
    as_saved = {at: rule.flipped(falling) for at, rule in played.by_fold.items()}
    return Backtest(
        time=line.timing.column,
        period=line.calendar.period,
        delay=line.timing.delay or 0,
        half_life=_finite(half_life),
        aims=tuple(map(str, aims)),
        periods=_steps(walk, as_saved, held, by_period),
        saving=schedules[-1].extra,
        schedules=schedules,
        refit_every=_advice(waits, losses, list(misses.values())) if drifts else None,
        withdrawn=tuple(map(str, withdrawn)),
        _timeline=line.without_rows,
        _start=Start(int((line.position < first).sum()), first < WalkForward(line).warm_up(walk.dealt)),
        _window=int(np.count_nonzero(walk.weights(len(line), half_life))),
        _misses={str(one): miss for one, miss in misses.items()},
        _recent=recent_if_moved(*period_costs(held)),
    )


def _steps(
    walk: Walk, played: Mapping[int, Rule], held: HeldOut, metrics: Mapping[Metric, Sequence[Estimate]]
) -> tuple[Step, ...]:
    rows, line, steps = walk.dealt, walk.timeline, []
    sizes, positives = summed(line.position, None), summed(line.position, rows.weights * rows.outcome)
    is_binary = len(walk.procedure.family.terms.costs.outcomes) == 2
    for n, (at, rule) in enumerate(played.items()):
        weight, cost, *_, frozen = held.by_fold[at].sums.tolist()
        stages = rule.stages if isinstance(rule, Stages) else ()
        steps.append(
            Step(
                line.start(at),
                int(sizes[at]),
                cost / weight,
                frozen / weight,
                float(positives[at]) / weight if is_binary else None,
                {metric.name: values[n].mean for metric, values in metrics.items()},
                {stage.name: stage.own_cuts for stage in stages},
                _finite(walk.chosen[line.known(at)].half_life),
            )
        )
    return tuple(steps)


def _advice(waits: Sequence[int], losses: Sequence[Estimate], misses: Sequence[Miss]) -> int | None:
    """Return the longest wait that keeps nine tenths of the gain, and the requirements about as well.

    The `losses` are those of each wait against the first, and then that of never refitting. Return None if
    never refitting does as well.
    """

    def keeps(at: int) -> bool:
        return all(miss.by_schedule[at] <= miss.by_schedule[0] + _MOST_MISSED for miss in misses)

    gain = losses[-1].mean if (losses[-1].low or 0) > 0 else None
    if gain is None and keeps(-1):
        return None
    for at in range(1, len(waits)):
        loses_too_much = gain is not None and (losses[at].mean or 0) > _MOST_LOST * gain
        if loses_too_much or not keeps(at):
            return waits[at - 1]
    return waits[-1]


def _is_contradicted(walk: Walk, one: Requirement, miss: Miss) -> bool:
    """Whether a rate fell short over the whole walk, or in more periods than chance allows.

    The first is asked of the rules that were played, of the frozen one, and of those that forget nothing.
    """
    keeping_all = shortfall(one, walk.record.rates[one.metric].value(0))
    overall = miss.by_schedule[0] or miss.by_schedule[-1] or keeping_all
    too_often = miss.periods > 0 and bdtrc(miss.periods - 1, len(walk.splits), _BY_CHANCE) < _SIGNIFICANCE
    return bool(overall or too_often)


def _finite(half_life: float) -> float | None:
    return half_life if half_life < math.inf else None

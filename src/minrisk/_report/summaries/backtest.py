"""What a walk forward adds to a summary: the next period, forgetting, how often to refit, and its charts."""

import math
from functools import partial

from minrisk._core.errors import counted, joined, option, quoted
from minrisk._core.estimate import Estimate, number
from minrisk._core.periods import RECENT, Timeline
from minrisk._core.requirements import Goal
from minrisk._evidence.backtest import Backtest
from minrisk._fitting.figures import Cost
from minrisk._report.charts.time import Trace, lines_chart
from minrisk._report.document import Chart, Document, Figure, Section
from minrisk._report.summaries.wording import Wording


def assumed(has_time: bool = False) -> Section:
    """Say what random folds take for granted."""
    text = (
        "The folds are drawn at random, which assumes that new rows are like these and that nothing drifts."
    )
    mend = f" If the rows came in time, pass {option('time')} to test that."
    return Section("What is assumed", text=[text + mend * (not has_time)])


def backtest_part(
    walk: Backtest, cost: Cost, goal: Goal, wording: Wording, is_priced: bool = True
) -> Document:
    noun, figures = walk._timeline.calendar.noun, []
    if is_priced and (ahead := cost.next_period):
        _, low, high = ahead.scaled(wording.volume).digits()
        broke = joined(name for name, miss in walk._misses.items() if miss.by_schedule[-1])
        recent = counted(min(RECENT, len(walk.periods)), noun)
        span = f"{low} to {high} {wording.per(wording.volume)}"
        figures = [
            Figure(f"Next {noun}'s cost", span, f"95%, from the last {recent}"),
            wording.saving("never refitting" + f" (which broke {broke})" * bool(broke), walk.saving),
        ]
    text = [_walked(walk), _forgetting(walk, goal), _advice(walk, goal)]
    header = ["refit", *["cost per row", "extra cost"] * is_priced, *walk.schedules[0].metrics]
    table = [
        (
            _every(each.every, noun),
            *[each.cost.digits()[0], "-" if each.every == 1 else str(each.extra)] * is_priced,
            *(rate.digits()[0] for rate in each.metrics.values()),
        )
        for each in walk.schedules
    ]
    thin = (
        f"The walk had to start from only {counted(walk._start.rows, 'row')}, too few or of one outcome, "
        f"so its figures may be far off for this policy. Add rows, or pass a shorter {option('period')}."
    )
    return Document(
        figures=figures,
        sections=[Section("Walking forward", header, table, text)],
        charts=_charts(walk, wording, is_priced),
        warnings=[
            *_lagging(walk, cost.held_out, wording) * is_priced,
            *shortfalls(walk, goal),
            *[thin] * walk._start.is_thin,
        ],
    )


def periods_of(line: Timeline) -> str:
    """Say how the time was cut, as in `12 weeks of "date"`."""
    calendar, timing = line.calendar, line.timing
    text = counted(len(line), calendar.noun)
    if isinstance(width := calendar.period, float):
        text += f" of {number(width, 12)}{' days' * calendar.are_dates} in {quoted(timing.column)}"
    else:
        text += f" of {quoted(timing.column)}"
    text += f", {line.start(0)} to {line.start(-1)}"
    text += f", less {line.empty:,} with no rows" * bool(line.empty)
    return text + f" ({option('period')} sets another length)" * (timing.period is None)


def _every(periods: int | None, noun: str) -> str:
    return "never" if periods is None else f"every {noun if periods == 1 else counted(periods, noun)}"


def _walked(walk: Backtest) -> str:
    line = walk._timeline
    before = (
        "before it"
        if not walk.delay
        else f"that ended at least {counted(walk.delay, line.calendar.noun)} before it"
    )
    return (
        f"The rows fall into {periods_of(line)}. Each of the last {len(walk.periods):,} was decided by a "
        f"policy fitted on those {before}, so the figures for new rows are those of refitting that often. "
        f'"Never" keeps the first of them, fitted on {counted(walk._start.rows, "row")}.'
    )


def _forgetting(walk: Backtest, goal: Goal) -> str:
    noun, text = walk._timeline.calendar.noun, "The policy keeps all the past: forgetting has not paid."
    if half_life := walk.half_life:
        how = f"a row counts half as much for every {counted(round(half_life), noun)} of its age"
        if goal.guarantee:
            how = f"the policy is fitted on the last {counted(walk._window, noun)}"
        text = f"Forgetting the past has done best so far, so {how.replace('every 1 ', 'each ')}."
    if aims := [aim for aim, one in zip(walk.aims, goal.requirements, strict=True) if aim != str(one)]:
        text += f" The policy aims at {joined(aims)}, to make up for what slips between {noun}s."
    return text


def _advice(walk: Backtest, goal: Goal) -> str:
    if walk.refit_every is None:
        why = "Refitting has gained nothing beyond noise"
        if (walk.saving.low or 0) > 0 or any(miss.by_schedule[-1] for miss in walk._misses.values()):
            why = "Refitting has done better, but forgetting old rows has not, so more rows may be the reason"
        return f"{why}. Run monitor, and refit when it raises an alarm or the rows have doubled."
    lost = "over a tenth of what refitting gains" + ", or did worse by the requirements" * bool(
        goal.requirements
    )
    longest = walk.refit_every == walk.schedules[-2].every
    why = "the longest wait that was tried" if longest else f"a longer wait lost {lost}"
    return f"Refit {_every(walk.refit_every, walk._timeline.calendar.noun)}: {why}."


def _lagging(walk: Backtest, expected: Estimate, wording: Wording) -> list[str]:
    """Warn if the cost has moved so far that the interval for new rows does not hold its latest level."""
    recent, noun = walk._recent, walk._timeline.calendar.noun
    if not recent or expected.low is None or expected.high is None:
        return []
    if expected.low <= recent.cost <= expected.high:
        return []
    moved, way = ("risen", "low") if recent.cost > expected.high else ("fallen", "high")
    cost = number(recent.cost * wording.volume, like=expected.scaled(wording.volume))
    return [
        f"The cost has {moved}: over the last {counted(recent.periods, noun)} it was {cost} "
        f"{wording.per(wording.volume)}. The cost on new rows is a mean over "
        f"{counted(len(walk.periods), noun)}, so it is too {way} if the change lasts. "
        "Plan on the recent figure if you know of a lasting cause; a season will pass."
    ]


def shortfalls(walk: Backtest, goal: Goal) -> list[str]:
    noun, said = walk._timeline.calendar.noun, []
    for one in goal.overall:
        fresh, frozen = (walk.schedules[at].metrics[one.metric.name] for at in (0, -1))
        seen = f"{one.metric} was {fresh.digits()[0]} with a refit every {noun} and "
        seen += f"{frozen.digits()[0]} with none"
        if missed := walk._misses[str(one)].periods:
            seen += f", and it clearly missed its bound in {missed:,} of {counted(len(walk.periods), noun)}"
        if str(one) in walk.withdrawn:
            said.append(
                f"The guarantee of {one} is withdrawn. It assumes that new rows are like the old, and the "
                f"walk forward contradicts that: {seen}. Treat the bound as an aim, and run monitor."
            )
        elif walk._misses[str(one)].by_schedule[0]:
            said.append(
                f"{one} did not hold in the walk forward: {seen}. Leave it more room, and run monitor."
            )
    return said


def _charts(walk: Backtest, wording: Wording, is_priced: bool) -> dict[str, partial[Chart]]:
    steps, line = walk.periods, walk._timeline
    draw, noun = partial(lines_chart, line, [step.start for step in steps]), line.calendar.noun
    charts = {}
    if is_priced:
        lines = [
            Trace(f"refitted every {noun}", [step.cost for step in steps]),
            Trace("never refitted", [step.frozen for step in steps]),
        ]
        charts["cost_over_time"] = partial(draw, "Cost over time", f"cost {wording.per()}", lines)
    if steps[0].base_rate is not None:
        lines = [Trace("the base rate", [step.base_rate for step in steps])]
        charts["base_rate_over_time"] = partial(draw, "Base rate over time", "share of positives", lines, "%")
    if steps[0].metrics:
        lines = [Trace(name, [step.metrics[name] for step in steps]) for name in steps[0].metrics]
        charts["metrics_over_time"] = partial(draw, "Metrics over time", "rate", lines)
    cuts = [{(name, at): x for name, own in step.cuts.items() for at, x in enumerate(own)} for step in steps]
    lines = []
    for stage, at in dict.fromkeys(key for each in cuts for key, cut in each.items() if math.isfinite(cut)):
        name = f"cut {at + 1} on {stage}" if (stage, 1) in cuts[-1] else f"the cut on {stage}"
        lines.append(Trace(name, [each.get((stage, at)) for each in cuts]))
    if lines:
        charts["cuts_over_time"] = partial(draw, "Cuts over time", "score", lines)
    return charts

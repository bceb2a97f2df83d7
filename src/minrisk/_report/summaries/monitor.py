"""What `monitor` has to say."""

from collections.abc import Sequence
from functools import partial

from minrisk._core.errors import counted, option, quoted
from minrisk._core.estimate import number, percent
from minrisk._evidence.gauges import commonest
from minrisk._evidence.monitoring import Course, Period
from minrisk._report.charts.time import Marks, Trace, lines_chart
from minrisk._report.document import Chart, Document, Figure, Section
from minrisk._report.summaries.backtest import periods_of
from minrisk._report.summaries.legend import legend
from minrisk._report.summaries.promise import alarm_sections, broken, crossed, promise_section, unheeded
from minrisk._report.summaries.segments import segments_part
from minrisk._report.summaries.warnings import worded
from minrisk._report.summaries.wording import Wording, cost_figure, other_figures

_SHOWN, _ON_PAGE = 8, 400  # periods
_PATIENCE = 3  # periods that may await their labels without a warning
_MOST_ACTIONS = 4  # in a table or a chart
_METHOD = (
    "Each promise has a test that stays valid however often it is run, so long as the periods keep their "
    "length. It allows for the promise's own uncertainty, and ignores a change of under 5%. If nothing "
    "changes, the chance that any alarm is ever raised is under 5%. An alarm outlasts its cause.",
    "A change in calibration or the base rate is an alarm only if another rule would do better, or the "
    "labels cannot tell. A change in the action shares is one only while no labels tell what it costs.",
    "A refit's saving is cross-validated, and is that of giving the rows at either end of an action's scores "
    "another action. A full refit may save more.",
)


def monitor_document(found: Course, wording: Wording) -> Document:
    line, audit, policy = found.timeline, found.audit, found.policy
    sections = alarm_sections(audit, policy, wording, line)
    sections += [
        *other_figures(_promised(found, wording)),
        promise_section(audit, policy, ", over all the periods"),
        _periods(found, "The latest periods", slice(-_SHOWN, None)),
    ]
    by_segment = segments_part(found.breakdown, policy, {}, "over all the periods")
    sections += by_segment.sections
    if len(line) > _SHOWN:
        sections.append(_periods(found, "Earlier periods", slice(-_ON_PAGE, -_SHOWN), page_only=True))
    sections.append(Section("Method", text=_METHOD, page_only=True))
    return Document(
        "How the policy is doing",
        _headline(found),
        _figures(found, wording),
        sections,
        {**_charts(found, wording), **by_segment.charts},
        warnings=monitor_warnings(found),
        legend=f"The policy: {policy} {legend(policy)}".rstrip(),
        question=wording.question(policy),
    )


def monitor_warnings(found: Course) -> tuple[str, ...]:
    judged, noun = [x for x in found.periods if x.status == "judged"], found.timeline.calendar.noun
    rows, known, said = sum(each.rows for each in judged), sum(each.labelled for each in judged), []
    if found.selective:
        said.append(
            f"In {counted(found.selective, noun)}, which rows have labels depends on their action or score, "
            "so the labelled rows do not stand for the rest. No cost is claimed there, and they show only "
            "calibration, at scores where nearly every row has one. Label a random sample; or pass "
            f"{option('weight')} with each labelled row's inverse chance of being labelled."
        )
    elif known < 0.99 * rows:
        said.append(
            f"{percent(known / rows)} of the rows in the judged periods have a label. They are taken to "
            "stand for the rest, which misleads if whether a row has one depends on its outcome."
        )
    delay = found.timeline.timing.delay
    if judged and (waiting := _waiting(found)) > (_PATIENCE if delay is None else delay):
        mend = f" If they are all in, pass {option('delay')} with how many periods they take." * (
            delay is None
        )
        said.append(
            f"{counted(waiting, noun)} at the end went unjudged, for too few labels, so harm there would be "
            f"missed. Check that labels still arrive.{mend}"
        )
    return (
        *worded(found.notes),
        *unheeded(found.audit, found.policy),
        *crossed(found.audit),
        *said,
        *worded(found.breakdown.diagnostics()),
    )


def _waiting(found: Course) -> int:
    """Count the periods after the last one that is judged."""
    return [*(each.status for each in reversed(found.periods)), "judged"].index("judged")


def _headline(found: Course) -> str:
    line, audit = found.timeline, found.audit
    if audit.breaches:
        since = line.named(min(each.since for each in audit.breaches))
        if all(each.until is not None for each in audit.breaches):
            return f"Alarm: {broken(audit, found.policy)}, from {since}. It has since passed."
        return f"Alarm: {broken(audit, found.policy)}, since {since}."
    over = f"No alarm in {counted(len(line), line.calendar.noun)}."
    if not any(each.labelled for each in found.periods):
        column = found.policy._terms.labels.column
        lacking = f"no labels in {quoted(column)}" if column else "no labels"
        if len(found.policy._terms.costs.outcomes) == 1:
            lacking = "no question graded for every model"
        return f"{over} With {lacking}, only the scores and actions are watched, and the cost is unknown."
    if not any(each.status == "judged" for each in found.periods):
        return f"{over} The labels are still arriving, so only the scores and actions are watched."
    waiting = counted(_waiting(found), line.calendar.noun)
    return over + f" Labels have yet to judge {waiting} at the end." * bool(_waiting(found))


def _figures(found: Course, wording: Wording) -> list[Figure]:
    line, audit, figures = found.timeline, found.audit, []
    if found.cost:
        judged = sum(each.status == "judged" for each in found.periods)
        some = f"{judged - found.selective:,} of " * bool(found.selective)
        name = f"Cost in {some}the {counted(judged, f'judged {line.calendar.noun}')}"
        figures.append(cost_figure(name, found.cost, wording.per()))
    if audit.saving and audit.since is not None:
        name = f"Since {line.named(audit.since)}, a refit would have saved" + " at least" * audit.is_rough
        if (audit.saving.low or 0) > 0:
            figures.append(cost_figure(name, audit.saving, wording.per()))
        elif not (audit.breaches or audit.is_rough):
            figures.append(Figure(name, "nothing beyond noise"))
    return figures


def _promised(found: Course, wording: Wording) -> list[Figure]:
    promise = found.policy._promise
    if not (promise and promise.cost) or (expected := promise.expected_cost) is None:
        return []
    if expected == promise.cost.mean:
        return [cost_figure("Promised", promise.cost, wording.per())]
    whole = f"as in the fit's last periods; {promise.cost.digits()[0]} over all of them"
    return [Figure("Promised", f"{number(expected, 3)} {wording.per()}", whole)]


def _periods(found: Course, title: str, shown: slice, page_only: bool = False) -> Section:
    periods, alarmed = found.periods, {each.raised for each in found.audit.breaches}
    actions, metrics = _actions(periods), dict.fromkeys(name for each in periods for name in each.metrics)

    def cells(at: int, period: Period) -> dict[str, str]:
        notes = ["alarm"] * (at in alarmed) + ["labels arriving"] * (period.status == "arriving")
        return {
            "start": str(period.start),
            "rows": f"{period.rows:,}",
            "labelled": f"{period.labelled:,}",
            **({"cost": period.cost.digits()[0] if period.cost else "-"} if found.cost else {}),
            **{name: period.metrics[name].digits()[0] if name in period.metrics else "-" for name in metrics},
            **{f"share {action}": percent(period.shares[action]) for action in actions},
            "": ", ".join(notes),
        }

    table = [cells(at, period) for at, period in enumerate(periods)][shown]
    text = [] if page_only else [f"The rows fall into {periods_of(found.timeline)}."]
    return Section(title, list(table[0]), [tuple(x.values()) for x in table], text, page_only)


def _actions(periods: Sequence[Period]) -> tuple[str, ...]:
    totals = {name: sum(each.shares[name] for each in periods) for name in periods[0].shares}
    return commonest(list(totals), totals, _MOST_ACTIONS)


def _charts(found: Course, wording: Wording) -> dict[str, partial[Chart]]:
    periods, promise, audit = found.periods, found.policy._promise, found.audit
    raised = min((each.raised for each in audit.breaches), default=None)
    waiting = next((each.start for each in periods if each.status == "arriving"), None)
    marks = Marks(None if raised is None else periods[raised].start, waiting)
    draw = partial(lines_chart, found.timeline, [each.start for each in periods], marks=marks)
    fitted, charts = found.policy._fitted or {}, {}
    if found.cost:
        means = [each.cost.mean if each.cost else None for each in periods]
        ends = [(each.cost.low, each.cost.high) if each.cost else (None, None) for each in periods]
        line = Trace("the cost", means, promise.expected_cost if promise else None, ends)
        charts["cost"] = partial(draw, "Cost over time", f"cost {wording.per()}", [line])
    if any(each.base_rate is not None for each in periods):
        before = promise.outcomes.get(found.policy._terms.costs.outcomes[-1]) if promise else None
        line = Trace("the base rate", [each.base_rate for each in periods], before)
        charts["base_rate"] = partial(draw, "Base rate over time", "share of positives", [line], "%")
    bounds = {one.subject: one.bound for one in promise.goal.requirements} if promise else {}
    if lines := [
        Trace(
            name,
            [each.metrics[name].mean if name in each.metrics else None for each in periods],
            bounds.get(name),
        )
        for name in dict.fromkeys(name for each in periods for name in each.metrics)
    ]:
        charts["metrics"] = partial(draw, "Metrics over time", "rate", lines)
    total = 0 if promise and promise.unweighted_shares else sum(fitted.values())
    lines = [
        Trace(
            action,
            [each.shares[action] for each in periods],
            fitted.get(action, 0) / total if total else None,
        )
        for action in _actions(periods)
    ]
    return charts | {"shares": partial(draw, "Actions over time", "share of the rows", lines, "%")}

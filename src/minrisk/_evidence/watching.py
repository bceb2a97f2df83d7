"""Promised against actual. `evaluate` looks once, and `monitor` at every period, by the same gauges."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import inf
from operator import add
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Bools
from minrisk._core.estimate import Estimate, within
from minrisk._core.metrics import quotient
from minrisk._core.periods import RECENT
from minrisk._core.rows import Rows
from minrisk._evidence.audit import IF_HARMFUL, Audit, Breach, Check
from minrisk._evidence.gauges import SLIGHT, SURE, Gauge, Panel
from minrisk._evidence.marked import Marked
from minrisk._evidence.readings import Readings, Series
from minrisk._evidence.reassigning import Reassigning
from minrisk._evidence.scorecard import constant_costs
from minrisk._evidence.segment_alarms import is_segmented_alike, with_segments
from minrisk._evidence.sequential import Detection, Excess, detect, look_once
from minrisk._evidence.stakes import cost_span
from minrisk._inputs.decided import DecidedRows
from minrisk._policies.policy import Policy

_LEVEL = 0.005  # for each requirement, and for each other kind of gauge
_CALM = 3  # periods, before a change is said to have passed
_ORDER = ("cost", "requirement", "metric", "constant", "calibration", "base_rate", "shares", "scores")


class _Change(NamedTuple):
    """A figure that has moved past its limit beyond noise. It is not yet known to do harm."""

    gauge: Gauge
    readings: Readings
    raised: int  # positions among the readings' periods
    since: int


def audit(
    policy: Policy,
    everyone: Mapping[int, DecidedRows],
    labelled: Mapping[int, DecidedRows],
    once: bool = False,
) -> Audit:
    """Hold a policy to its promise. The `labelled` rows of a period must stand for all of its rows."""
    panel = Panel(policy)
    if labelled and not panel.goal.aim:
        panel = Panel(policy, _best_constant(panel, list(labelled.values())))
    found = _Watch(panel, everyone, labelled, once).audit()
    found = with_segments(found, panel, everyone, labelled, once)
    lacks = {
        "weight": panel.is_weighted and labelled and all(_is_plain(x.rows) for x in labelled.values()),
        "group": panel.promise
        and panel.promise.grouped
        and all(x.rows.group is None for x in everyone.values()),
    }
    is_watched = all(is_segmented_alike(panel, each) for each in everyone.values())
    unheeded = [name for name, is_lacking in lacks.items() if is_lacking]
    return replace(
        found, unheeded=unheeded, unwatched=[] if is_watched else list(map(str, panel.goal.across))
    )


def with_selective(found: Audit, policy: Policy, labelled: Mapping[int, DecidedRows], bands: Bools) -> Audit:
    """Add periods whose labels are no fair sample. They show only calibration, in these `bands`."""
    if policy._promise is None or any(each.check.kind == "calibration" for each in found.breaches):
        return found
    more = _Watch(Panel(policy, labelled_bands=bands), {}, labelled, once=False).audit()
    breaches = sorted((*found.breaches, *more.breaches), key=lambda each: each.raised)
    return replace(found, checks=[*found.checks, *more.checks], breaches=breaches)


def _is_plain(rows: Rows) -> bool:
    return np.array_equal(rows.weights, rows.counts)


@dataclass(frozen=True, eq=False)
class _Watch:
    panel: Panel
    everyone: Mapping[int, DecidedRows]
    labelled: Mapping[int, DecidedRows]
    once: bool

    @property
    def is_representative(self) -> bool:
        return self.panel.labelled_bands is None

    def audit(self) -> Audit:
        checks, broken = list[Check](), dict[int, _Change]()
        for at, gauges in enumerate(self._by_check()):
            level = _LEVEL / len(gauges)
            moved = [each for gauge in gauges if (each := self._moved(gauge, level))]
            harmful = [each for change in moved if (each := self._harmful(change, level))]
            first = min(harmful or moved, key=lambda each: each.raised, default=None)
            if first and harmful:
                broken[at] = first
            shown = first.gauge if first else self._farthest(gauges)
            checks.append(self._check(shown, "moved" if moved else "kept"))
        restores = any(each.gauge.kind == "requirement" for each in broken.values())
        found = {at: self._breach(each, restores) for at, each in broken.items()}
        checks = [found[at].check if at in found else check for at, check in enumerate(checks)]
        breaches = sorted(found.values(), key=lambda each: each.raised)
        known = [each for each in breaches if each.saving and each.until is None]
        if earliest := min(known, key=lambda each: each.since, default=None):
            return Audit(checks, breaches, earliest.since, earliest.saving, earliest.is_rough)
        if self.once or not (recent := list(self.labelled)[-RECENT:]):
            return Audit(checks, breaches)
        return Audit(checks, breaches, recent[0], *self._saving(slice(-RECENT, None), restores))

    def _by_check(self) -> list[list[Gauge]]:
        """Group the gauges that share a level and give one check: each requirement's, and each other kind."""
        found: dict[tuple[str, str], list[Gauge]] = {}
        for gauge in sorted(self._gauges, key=lambda gauge: _ORDER.index(gauge.kind)):
            name = gauge.name if gauge.kind == "requirement" else ""
            found.setdefault((gauge.kind, name), []).append(gauge)
        return list(found.values())

    @cached_property
    def _readings(self) -> list[Readings]:
        return self.panel.readings(self.labelled, self.everyone, with_shares=not self.once)

    def _source(self, gauge: Gauge) -> Readings | None:
        if not self.is_representative and gauge.kind != "calibration":
            return None
        return next((each for each in self._readings if gauge.figure in each.names), None)

    @cached_property
    def _span(self) -> tuple[float, float]:
        least, most = np.array([cost_span(x.terms, x.rows) for x in self.labelled.values()] or [(0, 0)]).T
        return float(least.min()), float(most.max())

    @cached_property
    def _gauges(self) -> list[Gauge]:
        found = [gauge for gauge in self.panel.gauges(*self._span) if self._source(gauge)]
        slack = SLIGHT * abs(self._readings[0].series("cost").mean or 0) if self.labelled else 0.0
        return [gauge._replace(slack=slack) if gauge.kind == "constant" else gauge for gauge in found]

    @cached_property
    def _reassigning(self) -> Reassigning | None:
        return Reassigning.of(self.panel, self.labelled)

    def _detection(self, gauge: Gauge, readings: Readings, level: float, start: int = 0) -> Detection:
        """Test a figure against its limit, from the period `start` on.

        Looking once, the promise's error is one more source of noise. Over many looks it never averages
        out, so the limit is moved by all that it could be.
        """
        series, promise = readings.series(gauge.figure).take(slice(start, None)), self.panel.promise
        swing = promise.swings.get(gauge.figure, 0.0) if promise else 0.0
        allowance, error = (0.0, gauge.error) if self.once else (max(gauge.slack, SURE * gauge.error), 0.0)
        limit = gauge.promised + gauge.side * allowance
        total, squares = gauge.side * (series.above - limit * series.below), series.squares(limit)
        step = abs(limit - gauge.end) * readings.heaviest[start:]
        step = np.where(np.isfinite(step), step, np.sqrt(squares))  # no unit lies farther out than that
        shared = (swing**2 + error**2) * series.below**2
        if not self.once:
            return detect(Excess(total, squares, step, shared), level)
        found = look_once(Excess(total, squares, step, shared), SURE)
        return found._replace(is_over=found.is_over & (total > gauge.slack * series.below))

    def _moved(self, gauge: Gauge, level: float) -> _Change | None:
        readings = self._source(gauge)
        assert readings is not None
        return _first(gauge, readings, self._detection(gauge, readings, level))

    def _harmful(self, moved: _Change, level: float) -> _Change | None:
        """Return the alarm that a change earns: none if labels show that it does no harm."""
        gauge, readings = moved.gauge, moved.readings
        if gauge.kind == "scores":  # they matter only through the actions
            return None
        if gauge.kind == "shares":
            return self._unexplained(moved, level)
        if gauge.kind not in IF_HARMFUL or not self.is_representative:  # then no label can rule harm out
            return moved
        found = self._detection(gauge, readings, level)
        for at in np.flatnonzero(found.is_over).tolist():
            since = int(found.since[at])
            if self._reassigning and self._reassigning.would_help(slice(since, at + 1)):
                return _Change(gauge, readings, at, since)
        return None

    def _unexplained(self, moved: _Change, level: float) -> _Change | None:
        """Return the change in an action's share that no labels have judged.

        Where there are labels, the cost tells whether a change did harm. Later periods raise an alarm only
        by moving further, against the last that have labels.
        """
        gauge, readings, raised, since = moved
        first_unlabelled = 1 + readings.periods.index(max(self.labelled)) if self.labelled else 0
        if raised >= first_unlabelled:
            return moved
        if first_unlabelled == len(readings.periods):
            return None
        before = readings.series(gauge.figure).take(
            slice(max(since, first_unlabelled - RECENT), first_unlabelled)
        )
        error = float(before.squares(before.mean or 0).sum() ** 0.5 / before.below.sum())
        share = (max if gauge.side > 0 else min)(before.mean or 0, gauge.promised)
        further = gauge._replace(promised=share, error=max(error, gauge.error))
        found = _first(gauge, readings, self._detection(further, readings, level, first_unlabelled))
        return found and found._replace(
            raised=first_unlabelled + found.raised, since=first_unlabelled + found.since
        )

    def _farthest(self, gauges: Sequence[Gauge]) -> Gauge:
        if gauges[0].kind == "calibration":
            return gauges[0]
        return max(gauges, key=lambda gauge: gauge.side * ((self._series(gauge).mean or 0) - gauge.promised))

    def _series(self, gauge: Gauge, periods: slice = slice(None)) -> Series:
        readings = self._source(gauge)
        assert readings is not None
        return readings.series(gauge.figure).take(periods)

    def _check(self, gauge: Gauge, status: str, periods: slice = slice(None)) -> Check:
        """Return what was promised and what came.

        For calibration these are the rates of events that the scores predicted and that came. For "constant",
        the best constant action's cost stands for the promise, since a policy is worth having only below it.
        """
        promised, actual = gauge.promised, self._series(gauge, periods).mean
        if status == "kept" and actual is not None:
            beyond = abs(actual) if gauge.kind == "calibration" else gauge.side * (actual - promised)
            slack = 0.0 if gauge.kind == "requirement" else gauge.slack
            if beyond > slack + 1e-12:
                status = "within noise"
        if gauge.kind in ("calibration", "constant") and actual is not None:
            whole = "cost" if gauge.kind == "constant" else f"events in {gauge.name}"
            actual, excess = self._series(gauge._replace(figure=whole), periods).mean or 0.0, actual
            promised = actual - excess
        return Check(gauge.kind, gauge.name, promised, actual, status)

    def _breach(self, moved: _Change, restores: bool) -> Breach:
        gauge, periods = moved.gauge, moved.readings.periods
        last = self._end_of(moved)
        since, until = periods[moved.since], None if last is None else periods[last]
        check = self._check(gauge, "broken", slice(moved.since, None if last is None else last + 1))
        found = Breach(check, periods[moved.raised], since, until)
        within_it = [
            n for n, at in enumerate(self.labelled) if since <= at <= (inf if until is None else until)
        ]
        if not (self.is_representative and within_it):
            return found
        window = slice(within_it[0], within_it[-1] + 1)
        aim = next((self._check(x, "kept", window) for x in self._gauges if x.kind == "metric"), None)
        found = found._replace(
            rows=sum(self.everyone[at].rows.size for at in list(self.labelled)[window]), aim=aim
        )
        if self.panel.policy._aim:
            return found
        cost = within(reduce(add, self._readings[0].costs[window]).cost(0), *self._span)
        saving, is_rough = self._saving(window, restores)
        return found._replace(cost=cost, saving=saving, restores=restores, is_rough=is_rough)

    def _end_of(self, moved: _Change) -> int | None:
        """Return where a change ended, if the figure has been nearer its promise for some periods since."""
        gauge, series = moved.gauge, self._series(moved.gauge)
        excess = gauge.side * (series.above - gauge.promised * series.below)
        seen = slice(moved.since, moved.raised + 1)
        halfway = min(excess[seen].sum() / series.below[seen].sum() / 2, max(gauge.slack, SURE * gauge.error))
        # The change ends at the peak of the CUSUM of its excess over a level between the promise and it.
        gathered = (excess - halfway * series.below).cumsum()[moved.raised :]
        last = moved.raised + int(gathered.argmax())
        fallen, noise = gathered.max() - gathered[-1], series.squares(gauge.promised)[last + 1 :].sum() ** 0.5
        return last if len(excess) - 1 - last >= _CALM and fallen > noise else None

    def _saving(self, window: slice, restores: bool) -> tuple[Estimate | None, bool]:
        """A move knows nothing of segments, so under a limit across them it is no guide to a refit."""
        if (
            self._reassigning is None
            or self.panel.goal.aim
            or self.panel.goal.across
            or not self.is_representative
        ):
            return None, False
        return self._reassigning.saving(window, restores), self._reassigning.is_rough(window)


def _first(gauge: Gauge, readings: Readings, found: Detection) -> _Change | None:
    at = int(found.is_over.argmax())
    return _Change(gauge, readings, at, int(found.since[at])) if found.is_over[at] else None


def _best_constant(panel: Panel, periods: Sequence[DecidedRows]) -> str | None:
    """Return the action that would have cost least on every row, of those that meet the requirements."""
    terms, rule = periods[0].terms, panel.policy._rule
    if len(terms.costs.outcomes) == 1:  # a chain's actions are models, and none is free
        return None
    paid = np.sum([constant_costs(each.rows, terms) for each in periods], axis=0)
    totals = dict(zip(terms.costs.actions, paid.tolist(), strict=True))

    def meets(action: str) -> Iterator[bool]:
        for one in panel.goal.alone:
            parts = (
                (Marked.under(rule, x.always(action)).parts(one.metric), x.rows.weights) for x in periods
            )
            above, below = np.sum([(pair[0] @ weight, pair[1] @ weight) for pair, weight in parts], axis=0)
            yield one.is_met_by(quotient(float(above), float(below)))

    return next((action for action in sorted(totals, key=totals.__getitem__) if all(meets(action))), None)

"""The cost on new rows, by cross-validating the whole fitting procedure."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Ints, blocks
from minrisk._core.estimate import Estimate, covering, within
from minrisk._core.progress import progress
from minrisk._core.rows import Rows
from minrisk._evidence.moments import Moments
from minrisk._evidence.splitters import MANY_ROWS, Split
from minrisk._evidence.stakes import Stakes, cost_span
from minrisk._policies.rule import Rule
from minrisk._policies.terms import Terms, decide_rows

type Fitter = Callable[[Rows], Rule]

_INSTABILITY = 1.75
_RUNS = 12  # of periods: enough for an interval, and each long enough to outlast a good or a bad spell


class Refits(NamedTuple):
    """One procedure's rule on all the rows, and by the fold that each of its other rules is judged on."""

    whole: Rule
    by_fold: dict[int, Rule]
    is_forward: bool = False  # whether the folds are periods, each judged by a rule from before it


def refitted(fitters: Sequence[tuple[Fitter, Rule]], rows: Rows, splits: Sequence[Split]) -> list[Refits]:
    """Fit each procedure on each split. Each comes with the rule that it gave on all the rows."""
    found = [Refits(whole, {}) for _, whole in fitters]
    assert rows.fold is not None
    with progress("Cross-validating") as update:
        for done, split in enumerate(splits, 1):
            seen = rows.take(np.isin(rows.fold, split.fitted))
            for (fitter, _), refits in zip(fitters, found, strict=True):
                refits.by_fold[split.judged] = fitter(seen)
            update(done, len(splits))
    return found


@dataclass(frozen=True)
class HeldOut:
    """What some procedures cost on the rows that they were not fitted on.

    The folds' rules are fitted on each other's rows, so their errors are not independent, and the spread
    of the held-out costs understates the variance of their mean. What is missing grows with how much a
    row's cost changes when it is held out. A multiple of that variance, set by simulation, is added.

    In a walk forward no rule has seen a later row, so nothing is added. But one period is like the next,
    so the interval also takes in that of the means of long `runs` of periods (batch means).
    """

    moments: Moments | None  # of each procedure held out, and then with few rows, of each as fitted
    size: int
    span: tuple[float, float]  # the least and the most that a row can cost
    by_fold: Mapping[int, Moments] = field(default_factory=dict)
    runs: Moments | None = None

    @classmethod
    def of(cls, refits: Sequence[Refits], rows: Rows, terms: Terms) -> HeldOut:
        span, stakes, parts = cost_span(terms, rows), Stakes.of(rows, terms), list[tuple[int, Moments]]()
        rates = stakes.rates([decide_rows(each.whole, rows) for each in refits], rows) if stakes else []
        for fold, rules, held in judged_parts(refits, rows):
            decided = [decide_rows(rule, held) for rule in rules]
            moments = Moments.of((terms.charge(decisions, held) for decisions in decided), held)
            if stakes:
                expected = stakes.expected(rules[: len(refits)], decided[: len(refits)], held, rates)
                moments = replace(moments, expected=expected)
            parts.append((fold, moments))
        if not parts:
            return cls(None, len(refits), span)
        by_fold = summed_by_key(parts)
        return cls(reduce(add, by_fold.values()), len(refits), span, by_fold, in_runs(by_fold, refits))

    def cost(self, at: int, dearest: float = -np.inf) -> Estimate:
        """Return a procedure's cost. `dearest` is the most that its rule can cost on one row."""
        if self.moments is None:
            return Estimate(None)
        by_row = self.moments.cost(at, self._missing({at: 1}), dearest)
        if len(self.moments.sums) > 1 + self.size:
            by_row = beside_fitted(by_row, self.moments.mean(self.size + at))
        return within(covering(by_row, self.runs.mean(at) if self.runs else by_row), *self.span)

    def excess(self, at: int, over: int) -> Estimate:
        """Return how much more one procedure costs than another, paired row by row."""
        if self.moments is None:
            return Estimate(None)
        mix, most = {} if at == over else {at: 1.0, over: -1.0}, self.span[1] - self.span[0]
        by_row = self.moments.mean(at, over, self._missing(mix))
        return within(covering(by_row, self.runs.mean(at, over) if self.runs else by_row), -most, most)

    def _missing(self, mix: dict[int, float]) -> float:
        return instability(self.moments, self.size, mix) if self.moments else 0.0


def judged_parts(refits: Sequence[Refits], rows: Rows) -> Iterator[tuple[int, list[Rule], Rows]]:
    """Yield a fold's rows with each procedure's rule for them, and then with few rows, each one's whole."""
    whole = [each.whole for each in refits] if also_as_fitted(refits[0], rows) else []
    for part in [rows] if rows.group is not None else map(rows.take, blocks(len(rows), 1 << 18)):
        for fold in np.flatnonzero(np.bincount(np.asarray(part.fold))).tolist():
            if fold in refits[0].by_fold:
                held = part.take(np.asarray(part.fold == fold))
                yield fold, [*(each.by_fold[fold] for each in refits), *whole], held


def also_as_fitted(refits: Refits, rows: Rows) -> bool:
    """Whether the folds' rules may differ enough from the whole one to need its figures beside theirs."""
    return rows.size < MANY_ROWS and not refits.is_forward


def run_of(fold: Ints, periods: Sequence[int]) -> Ints:
    """Return the run of periods that each of these is in."""
    return np.searchsorted(periods, fold) * _RUNS // len(periods)


def summed_by_key(parts: Iterable[tuple[int, Moments]]) -> dict[int, Moments]:
    found: dict[int, Moments] = {}
    for key, moments in parts:
        found[key] = found[key] + moments if key in found else moments
    return found


def in_runs(by_fold: Mapping[int, Moments], refits: Sequence[Refits]) -> Moments | None:
    """Return the sums of a walk forward, with each run of periods as one unit."""
    if not refits[0].is_forward:
        return None
    periods = sorted(by_fold)
    runs = summed_by_key(
        zip(run_of(np.array(periods), periods).tolist(), map(by_fold.__getitem__, periods), strict=True)
    )
    return reduce(add, (run.as_one() for run in runs.values()))


def beside_fitted(held: Estimate, fitted: Estimate) -> Estimate:
    """Take in the interval as fitted, if its figure lies outside the held-out one.

    The fit may flatter that much. But it may also be that some folds got another kind of rule, as when a
    requirement is only just met, and then they say little of this one.
    """
    if fitted.mean is None or held.low is None or held.high is None or held.low <= fitted.mean <= held.high:
        return held
    return covering(held, fitted)


def instability(moments: Moments, held: int, mix: Mapping[int, float]) -> float:
    """Return the variance that a mix of the first `held` figures lacks. Any others are those as fitted."""
    if len(moments.sums) <= 1 + held or min(mix, default=0) >= held:
        return 0.0
    return _INSTABILITY * moments.spread({**mix, **{held + at: -x for at, x in mix.items()}})[1]

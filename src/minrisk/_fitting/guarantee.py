"""Rules whose requirements hold on new rows with a stated probability, as in Learn then Test.

Some of the rows lay out a path of rules from safe to cheap, and the others test along it. But where the
metrics move one way with a single cut, the order is known beforehand: every row can test, and the result is
a tighter bound to fit under.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from minrisk._core.arrays import Floats, summed
from minrisk._core.errors import InputError, counted, joined, option
from minrisk._core.estimate import number
from minrisk._core.requirements import Goal, Requirement
from minrisk._core.rows import Rows, once_for_rows
from minrisk._evidence.guarantee import LEARNING_SHARE, Hypothesis, Sample, certified, learning_rows
from minrisk._evidence.segment_guarantee import AcrossSegments
from minrisk._fitting.conflicts import Unmet
from minrisk._fitting.family import Family, Search, Solution
from minrisk._fitting.figures import GuaranteeDetails
from minrisk._fitting.path import safest_first
from minrisk._fitting.segments.search import search_of
from minrisk._policies.rule import Rule

NEARLY_ALL = 0.95  # of the rows: a rule that gives so many one action hardly uses the score


@dataclass(frozen=True)
class Guarantee:
    family: Family
    goal: Goal
    chance: float
    seed: int
    choices: int = 1  # families that are guaranteed side by side: any may be chosen, so they share the risk

    def of_member(self, member: Family) -> Guarantee:
        return replace(self, family=member, goal=member.part_of(self.goal), choices=self.family.choices)

    def hypotheses(self, rows: Rows | None = None, rule: Rule | None = None) -> list[Hypothesis]:
        """Return the requirements that could be broken: by a rule, or by any."""
        plain = (self.family.hypothesis(one, rule) for one in self.goal.requirements)
        found = (AcrossSegments(**vars(each)) if each.requirement.across else each for each in plain)
        return [replace(each, largest_group=largest_group(rows)) for each in found if each.level > 0]

    @cached_property
    def is_ordered(self) -> bool:
        """Whether the order of testing is known without looking at any row."""
        metrics = [each.requirement.metric for each in self.hypotheses()]
        if metrics and (self.family.per_segment or self.goal.across):
            return False
        return not metrics or self.family.monotone_score(metrics) is not None

    @cached_property
    def risk(self) -> float:
        """The level of each test. A cut that is held from both sides can err on either, so they share it."""
        sides = (
            len({self._is_lower_safer(each.requirement) for each in self.hypotheses()})
            if self.is_ordered
            else 1
        )
        return (1 - self.chance) / (max(sides, 1) * self.choices)

    def _is_lower_safer(self, one: Requirement) -> bool:
        """Whether a lower threshold is the safer one."""
        added = self.family.cells(one.metric)[0].sum(axis=0)
        return one.is_floor == bool(added[-1] > added[0])

    def solve(self, search: Search) -> Solution | None:
        """Return the best rule that can be guaranteed on the search's rows."""
        rows = search.rows
        if any(hypothesis.level >= 1 for hypothesis in self.hypotheses()):
            return None
        if self.is_ordered:
            if (bounds := self._tightened_on(rows)) is None:
                return None
            return search.meeting([*bounds, *self.goal.requirements], self.goal.aim)
        learning, testing = self._split(rows)
        if not len(testing):
            return None
        passed = certified(self.path(learning), partial(self._passes, rows, self._search(testing)))
        metrics = [each.requirement.metric for each in self.hypotheses()]
        metrics += [self.goal.aim.metric] if self.goal.aim else []
        for rule in reversed(passed):
            if self.family.broken(rule, rows, self.goal.requirements):
                continue
            if self._is_needlessly_constant(rule, search):
                return None
            return Solution(self.family.completed(rule, rows, metrics))
        return None

    def _is_needlessly_constant(self, rule: Rule, search: Search) -> bool:
        """A few rows can certify a rule that treats nearly all alike, but that is not what was asked for."""

        def is_nearly_constant(each: Rule) -> bool:
            return self.family.marked(each, search.rows).commonest()[1] >= NEARLY_ALL

        if not (self._compares_segments and is_nearly_constant(rule)):
            return False
        unproven = search.meeting(self.goal.requirements, self.goal.aim)
        return unproven is not None and not is_nearly_constant(unproven.rule)

    def path(self, rows: Rows) -> list[Rule]:
        return safest_first(self._search(rows), partial(self.hypotheses, rows), self.goal.aim)

    def passes(self, rule: Rule, rows: Rows) -> bool:
        """Whether a rule passes every test on the rows."""
        return self._passes(rows, self._search(rows), rule)

    def tightened(self, count: Floats) -> list[Requirement] | None:
        """Return what independent rows, so many of each outcome, must show. None if they are too few."""
        found = [each.tightened(self._trials(each, count), self.risk) for each in self.hypotheses()]
        return None if None in found else list(filter(None, found))

    def details(self, rows: Rows) -> GuaranteeDetails:
        is_binomial = largest_group(rows) == 1 and all(each.is_binomial for each in self.hypotheses(rows))
        tested = rows.size if self.is_ordered else len(self._split(rows)[1])
        test = "exact binomial" if is_binomial else "bounded mean"
        return {"chance": self.chance, "test": test, "tested_rows": tested}

    def too_few(self, rows: Rows) -> Unmet:
        """Say how many rows the guarantee needs."""
        return Unmet(
            f"{option('guarantee', self.chance)} cannot be given for {self._named} on "
            f"{counted(rows.size, 'row')}. {self._least_need(rows) or self._likely_need(_unweighted(rows))}",
            f"Add rows, ease the requirements, or lower {option('guarantee')}.",
        )

    def check(self, rows: Rows) -> None:
        """Refuse requirements and rows that the tests do not cover."""
        for hypothesis in self.hypotheses():
            if hypothesis.level >= 1:
                raise InputError(
                    f"{option('guarantee')} cannot cover {hypothesis.requirement}: no number of rows shows "
                    "that a rate is at the very end of its range. Leave it some room, or drop the "
                    "guarantee."
                )
        each = None if rows.weight is None else rows.squares / rows.weight
        if each is not None and not np.allclose([each, rows.weights / rows.counts], each[0], 1e-9, 0):
            raise InputError(
                f"{option('guarantee')} cannot cover unequal weights, because nothing bounds the weight of "
                "a new row. Fit on rows that are sampled as new ones will be, with no weights and no prior, "
                "or drop the guarantee."
            )

    def _search(self, rows: Rows) -> Search:
        return search_of(self.family, _unweighted(rows), self.goal, quick=True)

    def _passes(self, whole: Rows, tested: Search, rule: Rule) -> bool:
        """Test a rule on some of the rows. The whole of them say how large a group can be."""
        hypotheses = self.hypotheses(whole, rule)
        seen = tested.samples(rule, [each.requirement.metric for each in hypotheses])
        return all(each.passes(sample, self.risk) for each, sample in zip(hypotheses, seen, strict=True))

    def _split(self, rows: Rows) -> tuple[Rows, Rows]:
        """Return the rows that lay out the path, and those that test it."""
        by_segment = bool(self.family.per_segment or self.goal.across)
        return _split(rows, self.family.columns, by_segment, self.seed)

    def _trials(self, hypothesis: Hypothesis, count: Floats) -> int:
        return round(float(self.family.cells(hypothesis.requirement.metric)[1][:, 0] @ count))

    def _tightened_on(self, rows: Rows) -> list[Requirement] | None:
        if largest_group(rows) == 1:
            return self.tightened(summed(rows.outcome, rows.count, 2))
        found = [self._tightened_by_group(hypothesis, rows) for hypothesis in self.hypotheses(rows)]
        return None if None in found else list(filter(None, found))

    def _tightened_by_group(self, hypothesis: Hypothesis, rows: Rows) -> Requirement | None:
        """Find the loosest cut that passes, by bisection: a safer cut only ever has a smaller p-value."""
        one = hypothesis.requirement
        score = rows.columns[str(self.family.monotone_score([one.metric]))]
        added, below = (cells[rows.outcome] for cells in self.family.cells(one.metric))
        cuts = np.append(np.unique(score), np.inf)[:: -1 if self._is_lower_safer(one) else 1]

        def sample(at: int) -> Sample:
            return Sample(np.where(score >= cuts[at], added[:, -1], added[:, 0]), below[:, 0], rows.group)

        at = bisect_left(range(len(cuts)), True, key=lambda at: hypothesis.p_value(sample(at)) <= self.risk)
        return replace(one, bound=sample(at).rate) if at < len(cuts) else None

    def _least_need(self, rows: Rows) -> str | None:
        """Name the exact number of rows without which no cut passes, if there are fewer."""
        count = summed(rows.outcome, rows.count, 2)
        needs = [
            (each.fewest_trials(self.risk), self._trials(each, count), each.requirement)
            for each in self.hypotheses(rows)
            if self.is_ordered and each.is_binomial
        ]
        needed, trials, one = max(needs, key=lambda need: need[0] / max(need[1], 0.5), default=(0, 0, None))
        if one is None or trials >= needed:
            return None
        need = f"{one} needs at least {counted(needed, str(one.metric.counts))}"
        if 0 < trials < rows.size:
            need += f", which is about {_roughly(rows.size * needed / trials)} rows in all"
        return f"{need}; these rows have {trials:,}."

    def _likely_need(self, rows: Rows) -> str:
        """Estimate the rows at which the safest rule would pass, with room for bad luck."""
        rule, is_safest = self.path(rows)[0], True
        # Under a gap or a ratio the safest rule may treat nearly all rows alike, so go by the best one.
        if not self.goal.overall and self._compares_segments:
            found = search_of(self.family, rows, self.goal).meeting(self.goal.across, self.goal.aim)
            if found:
                rule, is_safest = found.rule, False
        hypotheses = self.hypotheses(rows, rule)
        seen = self.family.samples(rule, rows, [each.requirement.metric for each in hypotheses])
        pairs = list(zip(hypotheses, seen, strict=True))
        times = max((each.times_needed(sample, self.risk / 10) for each, sample in pairs), default=1)
        reached = joined(
            f"{each.requirement.subject} {number(sample.figure(each.requirement))}" for each, sample in pairs
        )
        across = [sample for each, sample in pairs if each.requirement.across and sample.segments]
        if any(not part.denominator.any() for sample in across for part in sample.by_segment()):
            return "Some segment has no row that the rate counts, so nothing is known of it."
        if math.isinf(times):
            return (
                f"The safest policy has {reached} on them, which leaves no room, so more rows may not help."
            )
        times = max(1.5, times / (1 if self.is_ordered else 1 - LEARNING_SHARE))
        groups = "" if rows.group is None else f" in {_roughly(times * len(np.unique(rows.group)))} groups"
        about = f"About {_roughly(times * rows.size)} rows{groups} are needed"
        return f"{about}, if the safest policy keeps its {reached}." if pairs and is_safest else f"{about}."

    @property
    def _compares_segments(self) -> bool:
        return any(one.across in ("gap", "ratio") for one in self.goal.requirements)

    @property
    def _named(self) -> str:
        return joined(str(hypothesis.requirement) for hypothesis in self.hypotheses())


def largest_group(rows: Rows | None) -> int:
    return 1 if rows is None or rows.group is None else int(np.bincount(rows.group).max())


@once_for_rows
def _split(rows: Rows, columns: tuple[str, ...], by_segment: bool, seed: int) -> tuple[Rows, Rows]:
    content = [*(rows.columns[name] for name in columns), rows.outcome]
    content += [rows.segments.codes] if rows.segments and by_segment else []
    learns, rows = learning_rows(content, rows.group, seed), _unweighted(rows)
    return rows.take(learns), rows.take(~learns)


def _unweighted(rows: Rows) -> Rows:
    """Return rows of equal weight with a weight of 1 each, so that sums of weights count them."""
    if rows.weight is rows.count is rows.square:
        return rows  # a copy would miss what `once_for_rows` has kept
    return replace(rows, weight=rows.count, square=rows.count)


def _roughly(count: float) -> str:
    """Round up to two significant digits."""
    unit = 10 ** max(0, math.floor(math.log10(count)) - 1)
    return f"{math.ceil(count / unit) * unit:,}"

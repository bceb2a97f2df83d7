"""Cuts on a score. One stage is a threshold or a band; further stages make a cascade."""

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from operator import ge, le
from typing import Any, ClassVar

import numpy as np

from minrisk._core.algebra import Algebra
from minrisk._core.arrays import Floats, Ints
from minrisk._core.costs import ASK, Costs, check_action
from minrisk._core.errors import InputError, counted, listed, quoted
from minrisk._policies.fields import field, finite, if_present, one_number, optional, texts, value_in
from minrisk._policies.rule import UNDECIDED, Ask, Decisions
from minrisk._policies.sentences import rank_sentences, sentence
from minrisk._tables import Table, open_table
from minrisk._tables.columns.arrays import as_column, settled
from minrisk._tables.columns.indexes import aligned

_SPELLED = {"always": -math.inf, "never": math.inf}


@dataclass(frozen=True)
class Stage:
    """`score >= cut` takes the action above the cut. `ask:NAME` passes a row on to a later stage.

    A cut of -inf or inf means that the action above it is always or never reached. A stage with no
    cuts needs no score. A `falling` stage cuts minus its score, and users see its cuts negated.
    """

    name: str
    score: str | None
    cuts: tuple[float, ...]
    actions: tuple[str, ...]
    falling: bool = False

    def __post_init__(self) -> None:
        if len(self.actions) != len(self.cuts) + 1 or (self.cuts and self.score is None):
            raise InputError(
                f"{quoted(self.name)} has {counted(len(self.cuts), 'cut')} for the actions "
                f"{listed(self.actions)}. It needs a score, and one cut between each action and the next."
            )
        if any(map(math.isnan, self.cuts)) or any(a > b for a, b in pairwise(self.cuts)):
            raise InputError(
                f"the cuts of {quoted(self.name)} must be in {'falling' if self.falling else 'rising'} "
                f"order, not {list(self.own_cuts)}."
            )

    def turned(self, value: Any) -> Any:
        """Go from the score's own scale to that of the cuts, or back."""
        return 0.0 - value if self.falling else value

    @property
    def own_cuts(self) -> tuple[float, ...]:
        return tuple(map(self.turned, self.cuts))

    def spans(self) -> list[tuple[str, float, float]]:
        """Return (action, from, below) for the actions that some score takes."""
        ends = pairwise((-math.inf, *self.cuts, math.inf))
        return [(action, a, b) for action, (a, b) in zip(self.actions, ends, strict=True) if a < b]

    def to_dict(self) -> dict[str, Any]:
        words = {cut: word for word, cut in _SPELLED.items()}
        cuts = [words.get(cut, self.turned(cut)) for cut in self.cuts]
        found = {"name": self.name, "score": self.score, "cuts": cuts, "actions": list(self.actions)}
        return found | {"falling": True} if self.falling else found

    @classmethod
    def from_dict(cls, saved: object) -> Stage:
        sign = -1 if if_present(saved, "falling", bool) else 1
        cuts = tuple(
            _SPELLED.get(str(c)) or sign * finite(c, "cuts") + 0.0 for c in field(saved, "cuts", list)
        )
        name, score = field(saved, "name", str), optional(saved, "score", str)
        return cls(name, score, cuts, texts(saved, "actions"), sign < 0)


@dataclass(frozen=True)
class Stages:
    """The rule that starts every row at the first stage and follows its `ask:` actions."""

    KIND: ClassVar[str] = "cuts"
    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        names = [stage.name for stage in self.stages]
        if not names or len(set(names)) < len(names):
            raise InputError(f"a rule needs stages with different names, not {listed(names)}.")
        for at, stage in enumerate(self.stages):
            for action in set(stage.actions) - {ASK + name for name in names[at + 1 :]}:
                check_action(action)

    @classmethod
    def always(cls, action: str) -> Stages:
        return cls((Stage("", None, (), (action,)),))

    @classmethod
    def on(cls, score: str, cuts: Sequence[float], actions: Sequence[str]) -> Stages:
        """Return the rule with one stage."""
        return cls((Stage(score, score, tuple(cuts), tuple(actions)),))

    @classmethod
    def cascade(cls, first: str, second: str, cuts: Sequence[float], actions: Sequence[str]) -> Stages:
        """Return the rule that asks `second` from cuts[0] to below cuts[1], and cuts it at cuts[2]."""
        below, above = actions
        cheap = Stage(first, first, tuple(cuts[:2]), (below, ASK + second, above))
        return cls((cheap, Stage(second, second, tuple(cuts[2:]), (below, above))))

    @cached_property
    def actions(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(a for stage in self.stages for a in stage.actions if not a.startswith(ASK))
        )

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(stage.score for stage in self.stages if stage.score is not None))

    @property
    def stage_names(self) -> tuple[str, ...]:
        return tuple(stage.name for stage in self.stages)

    def score(self, stage: Stage, table: Table, rows: Ints | None = None) -> Floats:
        """Return a stage's scores: on every row, or for a later stage on the rows that reach it."""
        if stage.score is None:
            return np.zeros(len(table if rows is None else rows))
        if rows is None:
            return table.numbers(stage.score)
        return table.numbers(stage.score)[rows] if table.has(stage.score) else np.full(len(rows), np.nan)

    def _one_score(self, stage: Stage, row: Mapping[str, Any]) -> float:
        if stage.score is None:
            return 0.0
        if stage.score in row:
            return one_number(row[stage.score], stage.score)
        return one_number(value_in(row, stage.score, is_needed=stage is self.stages[0]), stage.score)

    def _expressed(self, stage: Stage, ops: Algebra) -> tuple[Any, Any] | None:
        """Return a stage's score and when it is known (None for always); or None if its column is absent."""
        if stage.score is None:
            return ops.number(0), None
        if stage is not self.stages[0] and not ops.has(stage.score):
            return None
        score = ops.score(stage.score)
        return score, ops.is_finite(score)

    def decide(self, table: Table, ask: Ask | None = None) -> Decisions:
        first, *later = self.stages
        ask = self._checked(ask)
        names = (*self.actions, *(ASK + stage.name for stage in later))
        codes = codes_of(first, self.score(first, table), names, UNDECIDED)
        reached = {first.name: codes != UNDECIDED}
        for waiting, stage in enumerate(later, len(self.actions)):
            reached[stage.name] = codes == waiting
            if len(rows := np.flatnonzero(reached[stage.name])):
                score = _paid_for(self.score(stage, table, rows), stage, table, rows, ask)
                codes[rows] = codes_of(stage, score, names, waiting)
        return Decisions(names, codes, reached)

    def decide_one(self, row: Mapping[str, Any], ask: Ask | None = None) -> str | None:
        ask = self._checked(ask)
        action = None
        for stage in self.stages:
            if action is not None and action != ASK + stage.name:
                continue
            score = self._one_score(stage, row)
            if not math.isfinite(score) and stage.name in ask:
                score = one_number(ask[stage.name](row), stage.name)
            if not math.isfinite(score):
                break
            action = stage.actions[bisect_right(stage.cuts, stage.turned(score))]
        return action

    def first_score(self, table: Table) -> Floats:
        return self.stages[0].turned(self.score(self.stages[0], table))

    def express_first_score(self, ops: Algebra) -> Any:
        found = self._expressed(self.stages[0], ops)
        assert found is not None
        return ops.number(0) - found[0] if self.stages[0].falling else found[0]

    def preferences(self, table: Table, costs: Costs) -> tuple[tuple[str, ...], Floats]:
        """Take the probability of a positive as linear in the score. Each action's expected cost is then a
        line, whose slope the costs give, and which meets the next action's at their cut.
        """
        first = self.stages[0]
        score = self.first_score(table)
        seen = score[np.isfinite(score)]
        ends = [
            *seen[[seen.argmin(), seen.argmax()] if len(seen) else []],
            *filter(math.isfinite, first.cuts),
        ]
        cuts = np.clip(first.cuts, min(ends, default=0), max(ends, default=0))
        steps = [step * (score - cut) for step, cut in zip(_slope_steps(first, costs), cuts, strict=True)]
        return first.actions, np.cumsum([0 * score, *steps], axis=0)

    def express(self, ops: Algebra, until: str | None = None) -> Any:
        """With `until`, the rows that reach that stage are left there."""
        return self._ending(ops, lambda stage, at, _: ops.text(stage.spans()[at][0]), ops.text(None), until)

    def express_figures(self, ops: Algebra) -> dict[str, Any]:
        no_number, no_text = ops.number(None), ops.text(None)

        def nearest(stage: Stage, at: int, score: Any) -> tuple[Any, Any]:
            """Return the action across the nearer end of a span, and how far that end is."""
            spans, sides = stage.spans(), []
            for other, cut in ((at - 1, spans[at][1]), (at + 1, spans[at][2])):
                if math.isfinite(cut):
                    edge = ops.number(stage.turned(cut))
                    distance = score - edge if (other < at) != stage.falling else edge - score
                    sides.append((ops.text(spans[other][0]), distance))
            if not sides:
                return no_text, no_number
            actions, distances = zip(*sides, strict=True)
            return ops.first_least(distances, actions), ops.least(distances)

        return {
            "probability": self._ending(
                ops, lambda _, __, score: self._as_probability(score, ops), no_number
            ),
            "expected_cost": no_number,
            "runner_up": self._ending(ops, lambda *place: nearest(*place)[0], no_text),
            "margin": self._ending(ops, lambda *place: nearest(*place)[1], no_number),
        }

    def _as_probability(self, score: Any, ops: Algebra) -> Any:
        """Return the `probability` of an explanation. Plain cuts do not take a score for one."""
        return ops.number(None)

    def _ending(
        self, ops: Algebra, value: Callable[[Stage, int, Any], Any], undecided: Any, until: str | None = None
    ) -> Any:
        """Give each row the `value` of the last stage that can place it, its span there, and its score."""
        asked = {ASK + stage.name: stage for stage in self.stages}

        def onward(stage: Stage, stuck: Any) -> Any:
            if stage.name == until or not (found := self._expressed(stage, ops)):
                return stuck
            (score, is_known), spans = found, stage.spans()
            ends = [value(stage, at, score) for at in range(len(spans))]
            ends = [
                onward(asked[a], x) if a in asked else x for (a, _, _), x in zip(spans, ends, strict=True)
            ]
            reaches = le if stage.falling else ge
            starts = [reaches(score, ops.number(stage.turned(start))) for _, start, _ in spans[1:]]
            placed = ops.cases(list(zip(starts, ends[1:], strict=True))[::-1], ends[0])
            return placed if is_known is None else ops.cases([(is_known, placed)], stuck)

        return onward(self.stages[0], undecided)

    def flipped(self, columns: Collection[str]) -> Stages:
        stages = tuple(replace(s, falling=s.falling != (s.score in columns)) for s in self.stages)
        return replace(self, stages=stages)

    def reading(self, names: Mapping[str, str]) -> Stages:
        return replace(
            self, stages=tuple(replace(s, score=s.score and names.get(s.score, s.score)) for s in self.stages)
        )

    def _checked(self, ask: Ask | None) -> Ask:
        if ask and (unknown := ask.keys() - (paid := [stage.name for stage in self.stages[1:]])):
            raise InputError(
                f"ask= names {listed(sorted(unknown))}, but the paid stages are: {listed(paid)}."
            )
        return ask or {}

    def describe(self, asked: Mapping[str, str] | None = None) -> str:
        sentences, reachable = [], {self.stages[0].name}
        for stage in self.stages:
            if stage.name not in reachable:
                sentences.append(f"Never ask {quoted(stage.name)}.")
                continue
            reachable |= {a.removeprefix(ASK) for a, _, _ in stage.spans() if a.startswith(ASK)}
            sentences.append(sentence(stage.name, stage.spans(), asked or {}, stage.falling))
        return " ".join([*sentences, *rank_sentences(self.columns)])

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.KIND, "stages": [stage.to_dict() for stage in self.stages]}

    @classmethod
    def from_dict(cls, saved: object) -> Stages:
        return cls(tuple(map(Stage.from_dict, field(saved, "stages", list))))


def codes_of(
    stage: Stage, score: Floats, names: tuple[str, ...], missing: int, cuts: Iterable[Any] | None = None
) -> Ints:
    """Each cut that a score passes steps its code on to the next action's. Other `cuts` may differ by row."""
    steps = [names.index(action) for action in stage.actions]
    codes, score = np.full(len(score), steps[0], np.int32), stage.turned(score)
    for cut, (below, above) in zip(stage.cuts if cuts is None else cuts, pairwise(steps), strict=True):
        codes += (score >= cut) * np.int32(above - below)
    codes[~np.isfinite(score)] = missing
    return codes


def _slope_steps(stage: Stage, costs: Costs) -> Floats:
    """Return how the slope of the expected cost changes at each cut. A paid stage counts as always right."""
    if costs.columns or len(costs.outcomes) != 2:
        return -np.ones(len(stage.cuts))
    negative, positive = costs.matrix
    slope = dict(zip(costs.actions, positive - negative, strict=True))
    steps = np.diff([slope.get(action, positive.min() - negative.min()) for action in stage.actions])
    return steps if (steps < 0).all() else -np.ones(len(steps))


def _paid_for(score: Floats, stage: Stage, table: Table, rows: Ints, ask: Ask) -> Floats:
    """Use the scores that the table already gives, and pay for the rest if there is a way to."""
    lacking = ~np.isfinite(score)
    if stage.name in ask and lacking.any():
        given = {stage.name: settled(ask[stage.name](table.take(rows[lacking])))}
        if table.index is not None and len(as_column(stage.name, given[stage.name])) == lacking.sum():
            given = {**aligned(table.index[rows[lacking]], "the rows asked about", given).columns}
        answer = open_table(given).numbers(stage.name)
        if len(answer) != lacking.sum():
            raise InputError(
                f"the function for {quoted(stage.name)} returned {counted(len(answer), 'score')} for "
                f"{counted(int(lacking.sum()), 'row')}. Return one score for each row that it is given."
            )
        score[lacking] = answer
    return score

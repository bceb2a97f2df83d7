"""A rule with its own cuts or surcharges in each segment."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np

from minrisk._core.algebra import Algebra
from minrisk._core.arrays import Floats, Ints
from minrisk._core.costs import Costs
from minrisk._core.errors import InputError, counted, joined, listed, quoted
from minrisk._core.segments import by_code
from minrisk._policies.bayes import BayesRule
from minrisk._policies.fields import field, value_in
from minrisk._policies.rule import FIGURES, UNDECIDED, Ask, Decisions, Rule
from minrisk._policies.stages import Stages, codes_of
from minrisk._policies.vocabulary import GAP, Vocabulary
from minrisk._policies.weighing import Weighing
from minrisk._tables import Table
from minrisk._tables.columns.categories import name_of
from minrisk._tables.columns.views import Some

MOST_DESCRIBED = 6  # segments, in a sentence
NO_RULE, _POOLED = 0, 1  # among `rule_codes`; each segment's own rule follows
_ZONED = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]+(Z|[-+][\d:]+)")


@dataclass(frozen=True)
class BySegment:
    """Each rule is the `pooled` one with other first cuts, or other factors and surcharges.

    A segment that has none takes the pooled rule. A row whose segment is a gap is not decided.
    """

    KIND: ClassVar[str] = "segments"
    column: str
    pooled: Stages | BayesRule
    own: Mapping[str, Stages | BayesRule]

    @property
    def actions(self) -> tuple[str, ...]:
        return self.pooled.actions

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.pooled.columns, self.column)))

    @property
    def stage_names(self) -> tuple[str, ...]:
        return self.pooled.stage_names

    def each(self, change: Callable[[Any], Any]) -> BySegment:
        """Return it with every rule changed alike."""
        return replace(self, pooled=change(self.pooled), own={k: change(x) for k, x in self.own.items()})

    def unseen(self, table: Table) -> dict[str, int]:
        """Count the rows of each segment that has no rule of its own."""
        found, known = table.texts(self.column), self._vocabulary
        counts = np.bincount(found.codes[found.codes >= 0], minlength=len(found.names)).tolist()
        return {
            x: n for x, n in zip(found.names, counts, strict=True) if n and known.place(x) == known.unseen
        }

    def rule_codes(self, table: Table) -> Ints:
        """Say which rule each row takes. A row whose segment is a gap has `NO_RULE`."""
        found, own = table.texts(self.column), range(_POOLED + 1, _POOLED + 1 + len(self.own))
        codes = np.array([*own, _POOLED, NO_RULE], np.uint16)  # in the vocabulary's order
        return codes[self._vocabulary.places(found)].take(found.codes)

    def parts(self, table: Table) -> Iterator[tuple[Stages | BayesRule, Ints, Table]]:
        """Yield each rule with its rows. The pooled one always comes, so that a column it lacks is missed."""
        members = {_POOLED: np.zeros(0, np.intp)} | by_code(self.rule_codes(table))
        rules, numbers = [self.pooled, *self.own.values()], cache(table.numbers)
        for code in members.keys() - {NO_RULE}:
            yield rules[code - _POOLED], members[code], _Part(table, members[code], numbers)

    def decide(self, table: Table, ask: Ask | None = None) -> Decisions:
        if isinstance(rule := self.pooled, Stages) and len(rule.stages) == 1 and not ask:
            return self._by_one_score(rule, table)
        codes = np.full(len(table), UNDECIDED, np.int32)
        reached = {name: np.zeros(len(table), bool) for name in self.stage_names}
        for own, rows, part in self.parts(table):
            found = own.decide(part, ask)
            codes[rows] = found.codes
            for name, mask in found.reached.items():
                reached[name][rows] = mask
        return Decisions(found.names, codes, reached)

    def _by_one_score(self, rule: Stages, table: Table) -> Decisions:
        """Give each row its segment's cuts, which is several times quicker than parting the rows."""
        (stage,), which = rule.stages, self.rule_codes(table).astype(np.intp)
        by_rule_code = (rule, rule, *self.own.values())  # any cuts will do for `NO_RULE`
        cuts = np.array([x.stages[0].cuts for x in by_rule_code if isinstance(x, Stages)])
        row_cuts = (each.take(which) for each in cuts.T)
        codes = codes_of(stage, rule.score(stage, table), self.actions, UNDECIDED, row_cuts)
        codes[which == NO_RULE] = UNDECIDED
        return Decisions(self.actions, codes, {stage.name: codes != UNDECIDED})

    def decide_one(self, row: Mapping[str, Any], ask: Ask | None = None) -> str | None:
        place = self._vocabulary.place(name_of(value_in(row, self.column)))
        return None if place == GAP else self._rules[place].decide_one(row, ask)

    def first_score(self, table: Table) -> Floats:
        return self.pooled.first_score(table)

    def express_first_score(self, ops: Algebra) -> Any:
        return self.pooled.express_first_score(ops)

    def preferences(self, table: Table, costs: Costs) -> tuple[tuple[str, ...], Floats]:
        parts = [(rows, *rule.preferences(part, costs)) for rule, rows, part in self.parts(table)]
        _, names, _ = parts[0]
        found = np.full((len(names), len(table)), np.nan)
        for rows, _, figures in parts:
            found[:, rows] = figures
        return names, found

    def express(self, ops: Algebra, **until: Any) -> Any:
        if isinstance(self.pooled, BayesRule):
            return self._if_known(ops, self._weighing(ops, self.pooled).action(), ops.text(None))
        return self._choose(ops, [rule.express(ops, **until) for rule in self._rules], ops.text(None))

    def express_figures(self, ops: Algebra) -> dict[str, Any]:
        empty = {name: ops.text(None) if name == "runner_up" else ops.number(None) for name in FIGURES}
        if isinstance(self.pooled, BayesRule):
            found = self._weighing(ops, self.pooled).figures()
            return {name: self._if_known(ops, found[name], empty[name]) for name in FIGURES}
        each = [rule.express_figures(ops) for rule in self._rules]
        return {name: self._choose(ops, [own[name] for own in each], empty[name]) for name in FIGURES}

    def express_is_seen(self, ops: Algebra) -> Any:
        yes, no = ops.number(1), ops.number(0)
        return self._choose(ops, [*[yes] * len(self.own), no], no) >= yes

    def _weighing(self, ops: Algebra, pooled: BayesRule) -> Weighing:
        rules = [rule for rule in self._rules if isinstance(rule, BayesRule)]
        return pooled.weighing(ops, rules, lambda values: self._choose(ops, values, values[-1]))

    def _if_known(self, ops: Algebra, value: Any, otherwise: Any) -> Any:
        return ops.cases([(self._vocabulary.express_is_present(ops, self.column), value)], otherwise)

    def _choose(self, ops: Algebra, values: list[Any], gap: Any) -> Any:
        """Give each row the value that goes with its rule among `_rules`."""
        numbers = [*map(ops.number, range(len(values))), ops.number(None)]
        (place,) = ops.shared(
            "segments", ["segment"], lambda: [self._vocabulary.express(ops, self.column, numbers)]
        )
        return ops.lookup(place, dict(enumerate(values)), gap)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(tuple(self.own))

    @cached_property
    def _rules(self) -> list[Stages | BayesRule]:
        return [*self.own.values(), self.pooled]

    @property
    def spelled_variously(self) -> list[str]:
        """The segments that are times with a zone, which each engine writes in its own way."""
        return list(filter(_ZONED.fullmatch, self.own))

    def _alike(self) -> list[tuple[Stages | BayesRule, list[str]]]:
        rules, names = list(self.own.values()), dict[int, list[str]]()
        for name, rule in self.own.items():
            names.setdefault(rules.index(rule), []).append(name)
        return [(rules[at], own) for at, own in names.items()]

    def flipped(self, columns: Collection[str]) -> BySegment:
        return self.each(lambda rule: rule.flipped(columns))

    def reading(self, names: Mapping[str, str]) -> BySegment:
        return self.each(lambda rule: rule.reading(names))

    def describe(self, asked: Mapping[str, str] | None = None) -> str:
        column, pooled, alike = quoted(self.column), self.pooled.describe(), self._alike()
        if all(rule == self.pooled for rule, _ in alike):
            return f"{self.pooled.describe(asked)} That is the same for every {column}."
        if isinstance(self.pooled, BayesRule):
            plain = replace(self.pooled, surcharges=((0.0,),)).describe()
            return f"{plain} Each {column} has its own odds and surcharges, which the policy file lists."
        if len(self.own) > MOST_DESCRIBED:
            said = [f"Each of the {len(self.own)} segments of {column} has its own cuts."]
        else:
            said = [
                f"Where {column} is {joined(map(quoted, x), 'or')}: {_continued(rule.describe())}"
                for rule, x in alike
            ]
        return " ".join([*said, f"For any other: {_continued(pooled)}"])

    def to_dict(self) -> dict[str, Any]:
        def own(saved: dict[str, Any]) -> dict[str, Any]:
            if "stages" in saved:
                return {"cuts": saved["stages"][0]["cuts"]}
            return {key: saved[key] for key in ("factors", "surcharges")}

        segments = {name: own(rule.to_dict()) for name, rule in self.own.items()}
        return {
            "kind": self.KIND,
            "column": self.column,
            "pooled": self.pooled.to_dict(),
            "segments": segments,
        }

    @classmethod
    def from_dict(cls, saved: object, read: Callable[[object], Rule]) -> BySegment:
        """`read` builds a rule of any kind."""
        whole = field(saved, "pooled", dict)
        pooled = read(whole)
        if not isinstance(pooled, Stages | BayesRule) or whole["kind"] == "chain":
            raise InputError('"pooled" must be cuts or a Bayes rule.')

        def rule(own: object) -> Any:
            if isinstance(pooled, BayesRule):
                return read(whole | {key: field(own, key, list) for key in ("factors", "surcharges")})
            first, *later = whole["stages"]
            return read(whole | {"stages": [first | {"cuts": field(own, "cuts", list)}, *later]})

        own = {name: rule(each) for name, each in field(saved, "segments", dict).items()}
        return cls(field(saved, "column", str), pooled, own)


def _continued(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def pooled(rule: Rule) -> Rule:
    """Return the rule that shows what kind this one is."""
    return rule.pooled if isinstance(rule, BySegment) else rule


def unseen_note(column: str, rows: int, names: Collection[str] = ()) -> str:
    which = f" ({listed(names, 3)})" if names else ""
    return (
        f"{counted(rows, 'row')} had a {quoted(column)} that the policy was not fitted on{which}, and took "
        "the pooled rule. Check the spelling, or refit with rows from there."
    )


class _Part(Some):
    """A column of numbers is read once for all the parts, so that its decimal mark is settled as a whole."""

    def __init__(self, table: Table, rows: Ints, numbers: Callable[[str], Floats]) -> None:
        super().__init__(table, rows)
        self._numbers = numbers

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        return (self._table.numbers(name, lenient=True) if lenient else self._numbers(name))[self._rows]

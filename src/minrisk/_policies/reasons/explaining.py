"""Deciding a table, and then explaining those very decisions."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import BySegment
from minrisk._policies.capping import Capped
from minrisk._policies.logistic import Logistic
from minrisk._policies.promise import Promise
from minrisk._policies.reasons.bayes import explain_bayes
from minrisk._policies.reasons.cases import DISPLACED, FILLED, TIED, Cases
from minrisk._policies.reasons.cuts import explain_cuts
from minrisk._policies.reasons.phrases import plain
from minrisk._policies.reasons.undecided import explain_undecided
from minrisk._policies.rule import UNDECIDED, Ask, Decisions, Rule
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms
from minrisk._policies.trained import Trained, TrainedBayes
from minrisk._tables import Categories, Table, open_table
from minrisk._tables.columns.views import Forgiving, View


class Explaining:
    """Its `rule` and `table` read each column, and work out or pay for each score, once for both steps."""

    def __init__(
        self, rule: Rule, terms: Terms, promise: Promise | None, on_missing: str | None, table: Table
    ) -> None:
        self.rule, self._terms, self._promise = _scoring_once(rule), terms, promise
        self._on_missing = on_missing
        self.table = (_ForgivingOnce if isinstance(table, Forgiving) else _ReadOnce)(table)
        self._answers = defaultdict[str, deque[Any]](deque)

    def decide(self, ask: Ask | None) -> Decisions:
        def recorded(name: str, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
            def call(rows: Any) -> Any:
                self._answers[name].append(answer := open_table({name: function(rows)}).numbers(name).copy())
                return answer

            return call

        return self.rule.decide(self.table, {name: recorded(name, f) for name, f in (ask or {}).items()})

    def columns(self, decisions: Decisions, capped: Capped | None = None) -> pl.DataFrame:
        """Return each row's figures and reason."""
        codes, rows = decisions.codes, np.arange(len(self.table))
        fate = np.zeros(len(rows), np.int8)
        if capped:
            fate[capped.displaced], fate[capped.filled], fate[capped.tied] = DISPLACED, FILLED, TIED
        own = capped.own if capped else codes
        cases = Cases(self._terms, self._promise, self.table, decisions.names, rows, codes, own, fate)
        if not len(cases):
            return explain_undecided(self.rule, cases, self._on_missing)
        found = list(self._decided(cases, decisions))
        if len(gaps := cases.take(np.flatnonzero(codes == UNDECIDED))):
            found.append((gaps.rows, explain_undecided(self.rule, gaps, self._on_missing)))
        if len(found) == 1:
            return found[0][1]
        order = np.empty(len(rows), np.uint32)
        order[np.concatenate([at for at, _ in found])] = rows
        return pl.concat([frame for _, frame in found], rechunk=True)[order]

    def _decided(self, cases: Cases, decisions: Decisions) -> Iterator[tuple[Ints, pl.DataFrame]]:
        if not isinstance(rule := self.rule, BySegment):
            yield from self._by_one_rule(rule, cases, decisions)
            return
        column, named = plain(rule.column), {id(own): plain(name) for name, own in rule.own.items()}
        for own, rows, part in rule.parts(self.table):  # in the order in which `decide` asked
            under = "the pooled rule" if own is rule.pooled else f"the rule for {column} {named[id(own)]}"
            mine = replace(cases.take(rows), table=part, rows=np.arange(len(rows)), under=under)
            yield from ((rows[at], x) for at, x in self._by_one_rule(own, mine, decisions.take(rows)))

    def _by_one_rule(
        self, rule: Rule, cases: Cases, decisions: Decisions
    ) -> Iterator[tuple[Ints, pl.DataFrame]]:
        if not len(cases := cases.take(np.flatnonzero(cases.action != UNDECIDED))):
            return iter(())
        if isinstance(rule, BayesRule):
            return explain_bayes(rule, cases)
        assert isinstance(rule, Stages)
        return explain_cuts(rule, cases, decisions.reached, self._paid)

    def _paid(self, stage: str) -> Floats | None:
        return self._answers[stage].popleft() if self._answers[stage] else None


def _scoring_once(rule: Rule) -> Rule:
    if not isinstance(rule, Trained | TrainedBayes):
        return rule
    return replace(rule, models={name: _ScoredOnce(model.logits) for name, model in rule.models.items()})


@dataclass(frozen=True)
class _ScoredOnce(Logistic):
    _scores: dict[Table, Any] = field(default_factory=dict)

    def read(self, table: Table) -> tuple[list[Floats], dict[str, Bools]]:
        if table not in self._scores:
            self._scores[table] = super().read(table)
        return self._scores[table]


class _ReadOnce(View):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._numbers, self._texts = dict[tuple[str, bool], Floats](), dict[str, Categories]()

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        if (name, lenient) not in self._numbers:
            self._numbers[name, lenient] = self._table.numbers(name, lenient=lenient)
        return self._numbers[name, lenient]

    def texts(self, name: str) -> Categories:
        if name not in self._texts:
            self._texts[name] = self._table.texts(name)
        return self._texts[name]


class _ForgivingOnce(_ReadOnce, Forgiving):
    """Stays a `Forgiving`, which a view of some of its rows looks for."""

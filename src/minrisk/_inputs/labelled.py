"""The one reader of labelled rows, behind every verb that fits or ranks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from minrisk._core.arrays import Bools, Floats
from minrisk._core.costs import POSITIVE, Costs
from minrisk._core.errors import InputError, counted, option, quoted
from minrisk._core.expression import Amount, columns_of
from minrisk._core.gaps import Uneven
from minrisk._core.labels import Labels, spelling, two_outcomes
from minrisk._core.names import in_words
from minrisk._core.periods import Timeline, Times, Timing
from minrisk._core.rows import Rows
from minrisk._core.types import Prior
from minrisk._core.zoom import Interest
from minrisk._inputs.checker import Checker
from minrisk._inputs.layouts import as_known, class_columns, lone_positive
from minrisk._inputs.prior import prior_factors, with_factors
from minrisk._inputs.probabilities import by_class, check_probabilities
from minrisk._policies.rule import Rule
from minrisk._policies.terms import Terms, named_amounts
from minrisk._tables import Table
from minrisk._tables.columns.categories import name_of
from minrisk._tables.columns.views import ByRank


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What a verb wants of a table, by the names of its columns.

    Attributes:
        proba: In place of `scores`: names of columns, which are class -> column once it is `laid_out`.
        ranks: For each score that is an ordered category, the name that ranks it.
        falling: The scores on which lower is positive. They are negated as they are read.
        others: More columns of numbers, which no new rule reads.
        names: The user's words for the actions, which are known only once the outcomes are.
    """

    label: Any
    costs: Costs
    names: Mapping[str, str] = field(default_factory=dict)
    scores: tuple[str, ...] = ()
    proba: Any = None
    proba_classes: Any = None
    ranks: Mapping[str, str] = field(default_factory=dict)
    is_laid_out: bool = False
    logits: bool = False
    falling: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    prices: Mapping[str, Amount] = field(default_factory=dict)
    positive: object = None
    weight: str | None = None
    group: str | None = None
    segment: str | None = None
    missing: str = "error"
    timing: Timing | None = None

    def __post_init__(self) -> None:
        for name in {*self.falling} & {*self.costs.columns, *columns_of(self.prices.values())}:
            raise InputError(
                f"{quoted(name)} is in {option('lower_is_positive')}, so no cost or price can read it.",
                "Give them a copy of the column.",
            )

    @property
    def time(self) -> str | None:
        return self.timing.column if self.timing else None

    def checker(self, table: Table) -> Checker:
        table = ByRank(table, self.ranks) if self.ranks else table
        return Checker(table, self.missing, self.weight, self.group, self.segment)

    def laid_out(self, table: Table) -> Self:
        """Settle what the models' columns hold, from a table or its first rows."""
        if self.is_laid_out:
            return self
        if self.proba is None:
            ranks = {name: found for name in self.scores if (found := table.ranked(name))}
            return replace(self, ranks=ranks, is_laid_out=True)
        taken = [x for x in (self.label, self.weight, self.group, self.segment, self.time) if x is not None]
        return replace(
            self, proba=class_columns(table, self.proba, self.proba_classes, taken), is_laid_out=True
        )

    def inputs(self, table: Table) -> dict[str, str]:
        """Return the models' columns: by class for probabilities, where a lone one may have no class."""
        if self.proba is None:
            headers = [table.find(name) for name in self.scores]
            if twice := [header for at, header in enumerate(headers) if header in headers[:at]]:
                raise InputError(f"the scores name {quoted(twice[0])} twice. Give each model once.")
            return {name: name for name in self.scores}
        return dict(self.proba)

    def classes(self, table: Table) -> list[str | None]:
        """Return those that the options name, before any label is read."""
        return [*self.costs.outcomes, name_of(self.positive), *(self.inputs(table) if self.proba else ())]

    def outcomes(self, seen: Sequence[str], inputs: Mapping[str, str]) -> tuple[Terms, tuple[str, ...], bool]:
        """Settle the outcomes, given the labels `seen`.

        Return the terms, the inputs in order, and whether the outcomes are (negative, positive).
        """
        terms, ordered, has_positive = self._outcomes(seen, inputs)
        return replace(terms, costs=in_words(terms.costs, self.names)), ordered, has_positive

    def _outcomes(
        self, seen: Sequence[str], inputs: Mapping[str, str]
    ) -> tuple[Terms, tuple[str, ...], bool]:
        costs, positive = self.costs, name_of(self.positive)
        if self.proba is not None and len(inputs) > 1:
            inputs = as_known(inputs, seen)
            if positive is None and {spelling(name) for name in inputs} == {"0", "1"}:
                positive = next(name for name in inputs if spelling(name) == "1")
            costs, classes = by_class(costs.for_classes(list(inputs)), list(inputs), positive)
            has_positive = positive is not None or costs.outcomes[-1] == POSITIVE
            return Terms(costs, Labels(self.label, classes)), tuple(inputs[c] for c in classes), has_positive
        if self.proba is not None:  # the positive class's alone
            costs, positive = costs.for_labels(sorted(seen)), lone_positive(inputs, seen, positive)
        return Terms(*two_outcomes(costs, seen, positive, self.label), self.prices), (*inputs.values(),), True


@dataclass(frozen=True, eq=False)
class Labelled:
    """Checked rows, and the terms as the user stated them.

    The methods do nothing to rows in memory. An engine's sums override them, so no fit asks where it is.
    """

    rows: Rows
    terms: Terms
    inputs: tuple[str, ...]  # the scores' columns, or the classes'
    notes: tuple[str, ...]
    has_positive: bool = True  # whether the outcomes are two, as (negative, positive)
    factors: Floats | None = None  # by outcome: what a prior has multiplied the weights by
    uneven: Uneven | None = None  # where any dropped rows gather
    timeline: Timeline | None = None
    table: Table | None = None  # what the rows were read from, and which of its rows they are
    kept: Bools | None = None
    falling: tuple[str, ...] = ()  # the inputs that are held negated
    ranks: Mapping[str, str] = field(default_factory=dict)  # as in `Wanted`

    @classmethod
    def of(
        cls,
        checker: Checker,
        wanted: Wanted,
        times: Times | None,
        rows: Rows,
        terms: Terms,
        inputs: tuple[str, ...],
        has_positive: bool,
    ) -> Labelled:
        """Join a checker's rows with what it found on the way."""
        line = checker.timeline(wanted.timing, times) if wanted.timing and times else None
        notes = (*checker.warnings, *(line.notes if line else ()))
        rows = replace(rows, columns={**rows.columns, **{x: 0.0 - rows.columns[x] for x in wanted.falling}})
        read = cls(rows, terms, inputs, notes, has_positive, uneven=checker.uneven, falling=wanted.falling)
        return replace(read, timeline=line, table=checker.table, kept=checker.kept, ranks=wanted.ranks)

    def in_score_order(self) -> Self:
        """Order the actions from the one for the lowest scores to the one for the highest."""
        if not self.has_positive:
            return self
        typical = self.priced(self.terms).costs.typical(self.rows.columns, self.rows.weight)
        return replace(self, terms=replace(self.terms, costs=self.terms.costs.along_score(typical)))

    def under(self, prior: Prior | None) -> Self:
        """Weight the rows so that the outcomes have their shares in deployment."""
        factors = prior_factors(self.rows, self.terms, prior, self.has_positive)
        return replace(self, rows=with_factors(self.rows, factors), factors=factors)

    def only(self, *scores: str) -> Self:
        """Keep some of the models, and their prices."""
        prices = {name: self.terms.prices[name] for name in scores if name in self.terms.prices}
        return replace(self, inputs=scores, terms=replace(self.terms, prices=prices))

    def priced(self, terms: Terms) -> Terms:
        """Return terms that these rows have the columns for."""
        return terms

    def refined(self, terms: Terms, interests: Sequence[Interest], cuts: Sequence[float]) -> Self:
        """Return rows that are exact where a solver needs them to be, and beside some fixed cuts."""
        return self

    def snapped(self, rule: Rule) -> Rule:
        """Return a rule that takes the same actions on the real rows as on these."""
        return rule

    def by_group(self, rule: Rule, seed: int) -> Rows:
        """Return the rows with any groups kept apart, to judge a rule and the procedure that gave it."""
        return self.rows

    @property
    def span(self) -> tuple[float, float]:
        """The least and the most of the first input."""
        return float((values := self.rows.columns[self.inputs[0]]).min()), float(values.max())

    def varied(self, rows: Rows) -> Rows:
        """Return some of these rows, with costs that vary as much as on the real ones."""
        return rows

    @property
    def scans(self) -> dict[str, Any]:
        """What an engine did: its `scans`, the `rows_collected`, and the `gap` that binning may have left."""
        return {}


class ByModel(NamedTuple):
    """The rows that each score is ranked on, and how far binning may have moved its AUC."""

    rows: Mapping[str, Rows]
    terms: Terms
    gaps: Mapping[str, float]
    notes: Sequence[str]


def read_labelled(checker: Checker, wanted: Wanted) -> Labelled:
    inputs = wanted.inputs(checker.table)
    (checker.watch if wanted.proba is None else checker.watch_classes)(list(inputs.values()))
    checker.watch(wanted.costs.columns)
    times = checked_times(checker, wanted, [wanted.label])
    label = checker.categories(wanted.label, wanted.classes(checker.table))
    if wanted.proba is not None:
        check_probabilities(checker, list(inputs.values()), wanted.logits)
    for name in (*wanted.scores, *wanted.others):
        checker.numbers(name)
    checker.amounts(named_amounts(wanted.costs, wanted.prices))
    terms, ordered, has_positive = wanted.outcomes(checker.seen(label), inputs)
    rows = checker.rows(checker.outcomes(wanted.label, label, terms.labels))
    return Labelled.of(checker, wanted, times, rows, terms, ordered, has_positive).in_score_order()


def checked_times(checker: Checker, wanted: Wanted, labels: Sequence[str]) -> Times | None:
    """Read any times. If labels are still arriving for the last periods, leave those periods out whole.

    The labels that come first are seldom like the rest, and these rows would count the most.
    """
    if (timing := wanted.timing) is None:
        return None
    times = checker.times(timing.column)
    if timing.delay:
        line, late = checker.timeline(timing, times), np.zeros(len(checker.table), bool)
        first = len(line) - line.arriving
        late[checker.some_kept()] = line.position >= first

        if any((checker.table.categories(name).codes[late] < 0).any() for name in labels):
            checker.leave_out(late)
            checker.table.notes.append(
                f"Left out the {counted(int(late.sum()), 'row')} from {line.named(first)} "
                "on, whose labels are still arriving."
            )
    return times

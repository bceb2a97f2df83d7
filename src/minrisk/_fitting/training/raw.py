"""Reading a raw table to train on, and another to test on."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk._core.arrays import Ints
from minrisk._core.errors import InputError, listed, option, quoted
from minrisk._core.gaps import is_biased
from minrisk._core.labels import Labels, spelling
from minrisk._core.periods import Times
from minrisk._core.rows import Rows
from minrisk._fitting.training.features import Feature, read_feature
from minrisk._inputs.checker import Checker
from minrisk._inputs.labelled import Labelled, Wanted, read_labelled
from minrisk._inputs.options import Options
from minrisk._policies.logistic import Logistic
from minrisk._policies.terms import Terms, named_amounts, read_prices
from minrisk._tables import Table
from minrisk._tables.columns.times import read_times
from minrisk._tables.columns.views import Some

_MOST_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Usable:
    """The rows of a table that have all that they need, with their places in it."""

    table: Table
    places: Ints
    rows: Rows

    @classmethod
    def of(cls, checker: Checker, rows: Rows) -> Usable:
        return cls(checker.table, np.arange(len(checker.table))[checker.some_kept()], rows)

    def take(self, at: Ints) -> Usable:
        return Usable(self.table, self.places[at], self.rows.take(at))

    @property
    def raw(self) -> Table:
        return Some(self.table, self.places)

    def with_scores(self, scores: Mapping[str, Any]) -> Usable:
        return replace(self, rows=replace(self.rows, columns={**self.rows.columns, **scores}))


@dataclass(frozen=True, eq=False)
class RawTable:
    """A table as it is read for training. The features and the times are those of the usable rows."""

    read: Labelled
    usable: Usable
    features: Mapping[str, Feature]
    times: Times | None


def read_raw(options: Options, table: Table, columns: Mapping[str, Sequence[str]]) -> RawTable:
    fees = dict.fromkeys(columns, 0.0) | read_prices(options.prices, list(columns), [])
    wanted = _AnyClasses(**vars(options.wanted(vars(options), prices=fees)))
    if not options.is_priced:
        wanted = replace(wanted, costs=replace(wanted.costs, errors_alike=True))
    used = dict.fromkeys(column for names in columns.values() for column in names)
    checker = _checker(options, table, used)
    features = {column: read_feature(checker, table, column, options.missing) for column in used}
    read = read_labelled(checker, wanted)
    has_gaps = any(np.isnan(feature.values).any() for feature in features.values())
    if options.missing == "drop" and is_biased(checker.uneven) and has_gaps:
        note = f"Leave out {option('missing', 'drop')} to keep the rows whose gaps are only in features."
        read = replace(read, notes=(*read.notes, note))
    usable, times = Usable.of(checker, read.rows), None
    if options.time is not None:
        times = read_times(checker.table, options.time)
        times = times._replace(values=times.values[usable.places])
    features = {column: feature.take(usable.places) for column, feature in features.items()}
    return RawTable(replace(read, table=None, kept=None), usable, features, times)


def read_test(
    options: Options, table: Table, terms: Terms, models: Collection[Logistic]
) -> tuple[Usable, list[str]]:
    """Return the usable rows of a test table, read as the models and terms say, and the notes on it."""
    checker = _checker(options, table, [column for model in models for column in model.columns])
    empty: dict[str, None] = {}
    for effect in (effect for model in models for effect in model.effects):
        is_present = effect.read(checker.table if options.missing == "drop" else table)[1]
        if options.missing != "impute":
            checker.gaps(effect.column, ~is_present)
        if not is_present.any():
            empty[effect.column] = None
    label = checker.categories(options.label, terms.labels.values)
    checker.amounts(named_amounts(terms.costs, terms.prices))
    rows = checker.rows(checker.outcomes(options.label, label, terms.labels))
    notes = [f"{listed(empty)} had no value in the test rows. Check the file."] if empty else []
    return Usable.of(checker, rows), [*checker.warnings, *notes]


def _checker(options: Options, table: Table, features: Iterable[str]) -> Checker:
    missing = "error" if options.missing == "error" else "drop"
    checker = Checker(table, missing, options.weight, options.group, options.segment)
    checker.watch(features)
    checker.watch_label(options.label)
    return checker


class _AnyClasses(Wanted):
    """Reads two outcomes as for a single score; or more classes, if the costs or the labels have more."""

    def _outcomes(
        self, seen: Sequence[str], inputs: Mapping[str, str]
    ) -> tuple[Terms, tuple[str, ...], bool]:
        costs, classes = self.costs, sorted({spelling(name): name for name in reversed(seen)}.values())
        if len(costs.outcomes) <= 2 and (len(classes) <= 2 or self.positive is not None):
            return super()._outcomes(seen, inputs)
        if self.positive is not None:
            raise InputError(
                f"{option('positive')} is for two classes, but the costs have {listed(costs.outcomes)}. "
                "Leave it out."
            )
        if (count := max(len(classes), len(costs.outcomes))) > _MOST_CLASSES:
            raise InputError(
                f"{quoted(self.label)} has {count:,} classes, and training takes at most {_MOST_CLASSES}.",
                "Check that it is the label, or merge the rare classes.",
            )
        if len(costs.outcomes) <= 2 and not costs.errors_alike:
            if {"0", "1"} <= {*map(spelling, classes)} and not all(map(str.isdecimal, classes)):
                return super()._outcomes(seen, inputs)  # 0, 1 and stray text: its error names the line
            raise InputError(
                f"{quoted(self.label)} has the classes {listed(classes, 6)}, but the costs are for two.",
                f"Pass a cost table with a row for each, or {option('costs', 'error=1')}; or mend labels.",
            )
        costs = costs.for_labels(classes)
        return Terms(costs, Labels(self.label, costs.outcomes), self.prices), (), False

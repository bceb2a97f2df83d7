"""What one raw column adds to a model's log-odds, as plain numbers."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from minrisk._core.algebra import NUMPY, Algebra, Arithmetic
from minrisk._core.arrays import Bools, Floats
from minrisk._core.errors import InputError, MinriskWarning, listed, quoted
from minrisk._policies.fields import field, finite, if_present, number, numbers
from minrisk._policies.vocabulary import GAP, Vocabulary, has_date
from minrisk._tables import Table
from minrisk._tables.columns import spellings
from minrisk._tables.columns.times import ORDERS, read_days


@dataclass(frozen=True)
class Line:
    """Adds weight * (value - mean) / scale. A gap, or infinity, counts as `fill`."""

    column: str
    fill: float
    mean: float
    scale: float
    weight: float
    dates: str | None = None  # for dates, which count as days from 1970: one of `ORDERS`

    def read(self, table: Table) -> tuple[Floats, Bools]:
        """Return what each row gets, and whether the row had a value."""
        values, is_present = _read(self, table)
        return self.at(np.where(is_present, values, self.fill)), is_present

    def express(self, ops: Algebra) -> Any:
        return self.at(ops.cases([(has_value(self, ops), _value(self, ops))], ops.number(self.fill)), ops)

    def at(self, value: Any, ops: Arithmetic = NUMPY) -> Any:
        return (value - ops.number(self.mean)) * ops.number(self.weight / self.scale)


@dataclass(frozen=True)
class Curve:
    """Adds `values` at the rising `knots`: straight between them, and level beyond. A gap adds `gap`."""

    column: str
    knots: tuple[float, ...]
    values: tuple[float, ...]
    gap: float
    dates: str | None = None

    def read(self, table: Table) -> tuple[Floats, Bools]:
        values, is_present = _read(self, table)
        return np.where(is_present, np.interp(values, self.knots, self.values), self.gap), is_present

    def express(self, ops: Algebra) -> Any:
        value, constant = _value(self, ops), ops.number
        pieces = [
            (
                value >= constant(knot),
                constant(start) + ((value - constant(knot)) * constant(slope) if slope else constant(0)),
            )
            for knot, start, slope in zip(self.knots, self.values, self.slopes, strict=False)
        ]
        pieces.append((value >= constant(self.knots[-1]), constant(self.values[-1])))
        curve = ops.cases(pieces[::-1], constant(self.values[0]))
        return ops.cases([(has_value(self, ops), curve)], constant(self.gap))

    @property
    def slopes(self) -> Floats:
        return np.diff(self.values) / np.diff(self.knots)


@dataclass(frozen=True)
class Categorical:
    """Adds its category's weight, and 0 for an unseen one.

    A gap counts as `fill`. With "", which no category is named, it has a weight of its own.
    `by_value` is as in `Vocabulary`. It is False only for a saved policy that lacks the key.
    """

    column: str
    fill: str
    weights: Mapping[str, float]
    by_value: bool = True

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(tuple(filter(None, self.weights)), self.by_value)

    @cached_property
    def _by_place(self) -> Floats:
        return np.array(
            [*map(self.weights.get, self.vocabulary.names), 0.0, self.weights.get(self.fill, 0.0)]
        )

    def read(self, table: Table) -> tuple[Floats, Bools]:
        found = table.texts(self.column)
        places = self.vocabulary.places(found)
        if unseen := sorted(found.names[at] for at in np.flatnonzero(places == self.vocabulary.unseen)):
            table.notes.extend([note for note in self._notes(unseen) if note not in table.notes])
        return self._by_place[places][found.codes], (places != GAP)[found.codes]

    def express(self, ops: Algebra) -> Any:
        return self.vocabulary.express(ops, self.column, list(map(ops.number, self._by_place)))

    def _notes(self, unseen: list[str]) -> list[str]:
        known, place = {folded(name): name for name in self.weights}, f"In {quoted(self.column)},"
        near, notes = [name for name in unseen if folded(name) in known], list[str]()
        if near:
            others = f" Likewise {listed(near[1:], 3)}." if near[1:] else ""
            notes.append(
                _Misspelt(
                    f"{place} {quoted(near[0])} differs from the known {quoted(known[folded(near[0])])} only "
                    f"in how it is typed, so it counts as unseen and adds nothing.{others} Mend the spelling."
                )
            )
        if not self.by_value:
            wider = Vocabulary(self.vocabulary.names)
            if same := [name for name in unseen if name not in near and wider.place(name) != wider.unseen]:
                meant = quoted(wider.names[wider.place(same[0])])
                notes.append(
                    _Misspelt(
                        f"{place} {quoted(same[0])} may be the known {meant}, but this policy matches only "
                        "by spelling, so it adds nothing. Read the column as text, or train the policy again."
                    )
                )
            unseen = [name for name in unseen if name not in same]
        if new := [name for name in unseen if folded(name) not in known]:
            notes.append(f"{place} unseen categories add nothing: {listed(new, 3)}.")
        return notes


type Effect = Line | Curve | Categorical


def folded(name: str) -> str:
    """Return one spelling for all that differ only by case, spacing, letter width or a last full stop."""
    return spellings.folded(name).removesuffix(".")


class _Misspelt(str):
    """A note that is also a warning where nothing else would show it."""


def warn_of_spellings(table: Table) -> None:
    for note in table.notes:
        if isinstance(note, _Misspelt):
            warnings.warn(note, MinriskWarning, stacklevel=3)


def is_text(effect: Effect) -> bool:
    """Whether its column must be kept from the reader of numbers."""
    return isinstance(effect, Categorical) or bool(effect.dates)


def _read(effect: Line | Curve, table: Table) -> tuple[Floats, Bools]:
    values = read_days(table, effect.column, effect.dates) if effect.dates else table.numbers(effect.column)
    return values, np.isfinite(values)


def _value(effect: Line | Curve, ops: Algebra) -> Any:
    if effect.dates:
        return ops.days(effect.column)
    ends = (effect.knots[0], effect.knots[-1]) if isinstance(effect, Curve) else (effect.mean, effect.fill)
    may_be_boolean = min(ends) >= 0 and max(ends) <= 1
    return ops.column(effect.column) if may_be_boolean else ops.flushed(ops.score(effect.column))


def has_value(effect: Effect, ops: Algebra) -> Any:
    if isinstance(effect, Categorical):
        return effect.vocabulary.express_is_present(ops, effect.column)
    return has_date(ops, effect.column) if effect.dates else ops.is_finite(_value(effect, ops))


def effect_to_dict(effect: Effect) -> dict[str, Any]:
    saved = {key: list(x) if isinstance(x, tuple) else x for key, x in asdict(effect).items()}
    return {key: value for key, value in saved.items() if value is not None and value is not False}


def effect_from_dict(saved: Any) -> Effect:
    column, dates = field(saved, "column", str), if_present(saved, "dates", str)
    if dates not in (None, *ORDERS):
        raise InputError(f'the "dates" of {quoted(column)} must be one of {listed(ORDERS)}.')
    if "knots" in saved:
        knots, values = numbers(saved, "knots"), numbers(saved, "values")
        curve = Curve(column, knots, values, number(saved, "gap"), dates)
        rises = 0 < len(knots) == len(values) and all(a < b for a, b in pairwise(knots))
        with np.errstate(all="ignore"):
            if rises and np.isfinite(curve.slopes).all():
                return curve
        raise InputError(f'the "knots" of {quoted(column)} must rise, and each have one of the "values".')
    if isinstance(field(saved, "fill", object), str):
        weights = {name: finite(x, "weights") for name, x in field(saved, "weights", dict).items()}
        return Categorical(
            column, field(saved, "fill", str), weights, bool(if_present(saved, "by_value", bool))
        )
    line = Line(
        column,
        number(saved, "fill"),
        number(saved, "mean"),
        number(saved, "scale"),
        number(saved, "weight"),
        dates,
    )
    if line.scale <= 0 or not np.isfinite(line.weight / line.scale):
        raise InputError(f'the "scale" of {quoted(column)} must be above 0.')
    return line

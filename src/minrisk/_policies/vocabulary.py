"""How a value becomes one of the categories that a rule knows: alike in memory, in an engine and in SQL.

A value is written as text and trimmed. It is then the category that is spelled so; or else a gap, if it is
blank or spells one; or else the category that means the same, by one of the readings below; or else unseen.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from minrisk._core.algebra import Algebra
from minrisk._core.arrays import Ints
from minrisk._tables.columns.categories import Categories, name_of
from minrisk._tables.columns.spellings import ANSWERS, MISSING, MISSING_NUMBER, PLAIN_NUMBER

GAP = -1
_MOST_ACCENTS = 4  # in a name, for every mixture of composed and decomposed ones to be listed
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\d( [\d:.]+)?")
_NANOSECONDS = re.compile(r"\d{9,10}0{9}")  # as format 1 named a pandas date
_PADDING = "0:. T"  # what one engine writes after a date or a time, and another leaves out


class _Reading(NamedTuple):
    """A function of text, in Python and in an algebra, and the category's place for each of its values."""

    of: Callable[[str], Any]
    expressed: Callable[[Algebra, Any], Any]
    places: Mapping[Any, int]


@dataclass(frozen=True)
class Vocabulary:
    """With `by_value`, a number matches an equal number, and a boolean matches Yes or No."""

    names: tuple[str, ...]
    by_value: bool = True

    @property
    def unseen(self) -> int:
        return len(self.names)

    def place(self, name: str | None) -> int:
        """Return the place among `names` of what `name_of` gave; or `GAP`, or `unseen`."""
        if name in self._spellings:
            return self._spellings[name]
        if name is None or name.lower() in MISSING:
            return GAP
        found = (reading.places.get(reading.of(name)) for reading in self._readings)
        return next((place for place in found if place is not None), self.unseen)

    def places(self, found: Categories) -> Ints:
        """Return the place of each of a column's names, and last that of a gap, for its codes to index."""
        return np.array([*map(self.place, found.names), GAP])

    def express(self, ops: Algebra, column: str, values: Sequence[Any]) -> Any:
        """Return each row's value, from one for each name, one for an unseen name and one for a gap."""
        text = ops.text_in(column)
        found = ops.cases([(has_text(ops, column), values[self.unseen])], values[GAP])
        for reading in reversed(self._readings):
            keyed = {key: values[place] for key, place in reading.places.items()}
            found = ops.lookup(reading.expressed(ops, text), keyed, found)
        return ops.lookup(text, {key: values[place] for key, place in self._spellings.items()}, found)

    def express_is_present(self, ops: Algebra, column: str) -> Any:
        kept = [name for name in self.names if name.lower() in MISSING]
        found = has_text(ops, column)
        return found | ops.is_among(ops.text_in(column), kept) if kept else found

    @cached_property
    def _spellings(self) -> dict[str, int]:
        """Each name, and the other texts that `name_of` turns into it, which not every engine can."""
        found = {name: at for at, name in enumerate(self.names)}
        for at, name in enumerate(self.names):
            for other in _respelled(name):
                found.setdefault(other, at)
        return found

    @cached_property
    def _readings(self) -> list[_Reading]:
        found = [
            _Reading(lambda x: x.strip(_PADDING), lambda ops, x: ops.trimmed(x, _PADDING), self._date_times)
        ]
        if self.by_value:
            found.append(_Reading(str.lower, lambda ops, x: ops.lower(x), self._answers))
            found.append(_Reading(_number, lambda ops, x: ops.parsed(x), self._numbers))
        return [reading for reading in found if reading.places]

    @cached_property
    def _answers(self) -> dict[str, int]:
        """Only beside its opposite is a word surely an answer: F alone may be a sex, and 1 one of many."""
        places = _unique_places([ANSWERS.get(name.lower()) for name in self.names])
        if len(places) == 2 and (len(self.names) == 2 or not self._numbers):
            return {word: places[truth] for word, truth in ANSWERS.items()}
        return {str(truth).lower(): at for truth, at in places.items() if _number(self.names[at]) is None}

    @cached_property
    def _numbers(self) -> dict[float, int]:
        """A fraction may come in single precision, or written to 15 digits. A long id is no number."""
        is_id = [name.isdigit() and len(name.strip("0")) > 15 for name in self.names]
        found = _unique_places(
            [None if long else _number(x) for x, long in zip(self.names, is_id, strict=True)]
        )
        fractions = [(x, at) for x, at in found.items() if x % 1 > 1e-30]
        near = [(y, at) for x, at in fractions for y in {float(np.float32(x)), float(f"{x:.15g}")}]
        return {y: near[at][1] for y, at in _unique_places([y for y, _ in near]).items()} | found

    @cached_property
    def _date_times(self) -> dict[str, int]:
        def written(name: str) -> str:
            is_count = _NANOSECONDS.fullmatch(name) and int(name) < 2**63
            return str(np.datetime64(int(name), "ns")).replace("T", " ") if is_count else name

        names = map(written, self.names)
        return _unique_places(
            [name.strip(_PADDING) if _DATE_TIME.fullmatch(name) else None for name in names]
        )


def has_text(ops: Algebra, column: str, gaps: Collection[str] = MISSING) -> Any:
    """Return the condition that a value is not null, is not blank and does not spell a gap."""
    return ops.is_not_among(ops.lower(ops.text_in(column)), sorted(gaps))


def has_date(ops: Algebra, column: str) -> Any:
    """A date's gaps are spelled as a number's are."""
    return has_text(ops, column, MISSING_NUMBER)


def _number(text: str) -> float | None:
    return float(text) + 0.0 if re.fullmatch(PLAIN_NUMBER, text) and abs(float(text)) < 1e99 else None


def _unique_places(keys: Sequence[Any]) -> dict[Any, int]:
    """Return the place of each key that only one name has."""
    counts = Counter(key for key in keys if key is not None)
    return {key: at for at, key in enumerate(keys) if counts[key] == 1}


def _respelled(name: str) -> Iterator[str]:
    if name.isascii():
        yield from (name + end for end in (".0", ".00", ",0", ",00") if name_of(name + end) == name)
        return
    forms = [dict.fromkeys((letter, unicodedata.normalize("NFD", letter))) for letter in name]
    if sum(len(each) > 1 for each in forms) <= _MOST_ACCENTS:
        yield from map("".join, product(*forms))
    yield unicodedata.normalize("NFD", name)

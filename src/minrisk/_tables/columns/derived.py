"""Numbers that a column holds in another form: in a list, as ranked categories, or as a predicted class's.

Each has a name that says how to work it out, such as `risk.order(low=0, high=1)`. So a policy that reads one
needs nothing but that name to decide on the form that it was fitted on.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

_WORD = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"|[^",=()\s](?:[^",=()]*[^",=()\s])?'
_RANK = re.compile(rf"\s*({_WORD})\s*=\s*(-?[0-9]{{1,9}})\s*")
_ITEM = re.compile(r"(.+)\.item\(([1-9][0-9]{0,8}) of ([1-9][0-9]{0,8})\)", re.DOTALL)
_ORDER = re.compile(rf"(.+?)\.order\(({_RANK.pattern}(?:,{_RANK.pattern})*)\)", re.DOTALL)
_OF_CLASS = re.compile(rf"(.+?)\.of\(({_WORD})=({_WORD})\)", re.DOTALL)


@dataclass(frozen=True)
class Item:
    """One of the `size` numbers in each cell, counted from 1."""

    column: str
    place: int
    size: int

    def __str__(self) -> str:
        return f"{self.column}.item({self.place} of {self.size})"


@dataclass(frozen=True)
class Ranked:
    """Each category's rank. Any other has none."""

    column: str
    ranks: tuple[tuple[str, int], ...]

    def __str__(self) -> str:
        return f"{self.column}.order({', '.join(f'{_written(name)}={rank}' for name, rank in self.ranks)})"


@dataclass(frozen=True)
class OfClass:
    """The probability of one of two classes, from that of whichever was `predicted`."""

    column: str
    predicted: str
    outcome: str

    def __str__(self) -> str:
        return f"{self.column}.of({_written(self.predicted)}={_written(self.outcome)})"


type Derived = Item | Ranked | OfClass


def derived(name: object) -> Derived | None:
    """Return what a name says to work out, or None for a plain one."""
    if not isinstance(name, str) or not name.endswith(")"):
        return None
    if (found := _ITEM.fullmatch(name)) and int(found[2]) <= int(found[3]):
        return Item(found[1], int(found[2]), int(found[3]))
    if found := _ORDER.fullmatch(name):
        return Ranked(found[1], tuple((_read(word), int(rank)) for word, rank in _RANK.findall(found[2])))
    if found := _OF_CLASS.fullmatch(name):
        return OfClass(found[1], _read(found[2]), _read(found[3]))
    return None


def sources_of(names: Iterable[str]) -> tuple[str, ...]:
    """Return the stored columns that some names need, each once."""

    def each(name: str) -> tuple[str, ...]:
        if (how := derived(name)) is None:
            return (name,)
        return (how.column, how.predicted) if isinstance(how, OfClass) else (how.column,)

    return tuple(dict.fromkeys(source for name in names for source in each(name)))


def _written(word: str) -> str:
    return word if re.fullmatch(_WORD, word) and '"' not in word else json.dumps(word, ensure_ascii=False)


def _read(word: str) -> str:
    return json.loads(word) if word.startswith('"') else word

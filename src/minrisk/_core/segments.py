"""The segments of some rows: the values of a column that figures are given by, such as a region."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from minrisk._core.arrays import Ints
from minrisk._core.errors import InputError, option, quoted

MOST_SEGMENTS = 250


@dataclass(frozen=True, eq=False)
class Segments:
    """Row `i` is in `names[codes[i]]`. A part of the rows keeps every name."""

    column: str
    names: tuple[str, ...]
    codes: Ints

    @classmethod
    def of(cls, column: str, names: Sequence[str], codes: Ints) -> Segments:
        """Keep the names that occur, in an order of their own, in which 9 comes before 10."""
        used = np.flatnonzero(np.bincount(codes)).tolist()
        check_few(column, len(used))
        used.sort(key=lambda at: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), names[at]), names[at]))
        recoded = np.zeros(len(names), np.uint8)
        recoded[used] = np.arange(len(used))
        return cls(column, tuple(names[at] for at in used), recoded.take(codes))

    def __getitem__(self, rows: Ints | slice) -> Segments:
        return replace(self, codes=self.codes[rows])

    @cached_property
    def members(self) -> dict[str, Ints]:
        """The positions of the rows of each segment that has any."""
        return {self.names[code]: rows for code, rows in by_code(self.codes).items()}


def by_code(codes: Ints) -> dict[int, Ints]:
    """Return the rising positions at which each code, from 0, occurs."""
    order = codes.argsort(kind="stable")
    ends = pairwise([0, *np.bincount(codes).cumsum().tolist()])
    return {code: order[start:stop] for code, (start, stop) in enumerate(ends) if start < stop}


def check_few(column: str, count: int, is_part: bool = False) -> None:
    if count > MOST_SEGMENTS:
        raise InputError(
            f"column {quoted(column)} has {'at least ' * is_part}{count:,} values, and {option('segment')} "
            f"takes at most {MOST_SEGMENTS}.",
            "Merge them into a few, such as bands of age. If the column says which rows are related, as a "
            f"customer's id does, pass it as {option('group')}.",
            column,
        )

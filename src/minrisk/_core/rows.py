"""Labelled rows in memory, checked once at the edge and trusted from then on."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any, Concatenate
from weakref import WeakKeyDictionary

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.segments import Segments


@dataclass(frozen=True, eq=False)
class Rows:
    """Finite columns, with each row's outcome (an index into the costs' outcomes).

    A big table is condensed before it is fitted many times over. One of its rows then stands for
    `count` rows, whose weights sum to `weight` and whose squared weights sum to `square`.
    """

    columns: Mapping[str, Floats]
    outcome: Ints
    weight: Floats | None = None  # positive; None is 1 for every row
    group: Ints | None = None  # related rows share a number
    fold: Ints | None = None
    count: Floats | None = None
    square: Floats | None = None
    segments: Segments | None = None

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def size(self) -> int:
        """How many rows these stand for."""
        return len(self) if self.count is None else round(self.count.sum())

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    @property
    def counts(self) -> Floats:
        return np.ones(len(self)) if self.count is None else self.count

    @property
    def squares(self) -> Floats:
        return self.weights**2 if self.square is None else self.square

    def take(self, which: Bools | Ints | slice) -> Rows:
        """Return the rows that a mask, positions or a slice picks."""
        at = np.flatnonzero(which) if isinstance(which, np.ndarray) and which.dtype == bool else which
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return Rows(
            {name: values[at] for name, values in self.columns.items()},
            **{name: values[at] for name, values in arrays.items() if values is not None},
        )


def once_for_rows[**P, R](
    work: Callable[Concatenate[Rows, P], R],
) -> Callable[Concatenate[Rows, P], R]:
    """Keep what a function of some rows returns for as long as they live, since many refits share them.

    Its other arguments must be hashable and given by position. The result must not hold the rows themselves.
    """
    known: WeakKeyDictionary[Rows, dict[Hashable, Any]] = WeakKeyDictionary()

    @wraps(work)
    def remembered(rows: Rows, /, *given: P.args, **named: P.kwargs) -> R:
        found = known.setdefault(rows, {})
        if given not in found:
            found[given] = work(rows, *given, **named)
        return found[given]

    return remembered

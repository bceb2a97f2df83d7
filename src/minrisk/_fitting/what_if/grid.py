"""Which amounts to refit at. The work is bounded by the size and kind of the problem, and not by a clock."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from minrisk._fitting.what_if.amounts import Lever
from minrisk._fitting.what_if.refitter import Refitter

MOST_LEVERS = 10
_FEWEST_IN_PRODUCT, _FEWEST = 5, 3  # values on a lever: three are the given one, its half and its double
_MOST = 11


@dataclass(frozen=True)
class LeverGrid:
    """Each lever's values, rising. A product has every combination; otherwise one lever moves at a time."""

    values: Mapping[Lever, Sequence[float]]
    is_product: bool

    @classmethod
    def of(cls, refitter: Refitter, most: int) -> LeverGrid:
        """Return the richest grid of at most so many points, which may leave out some levers, or all."""
        others = {
            lever: [value for value in lever.others if refitter.keeps_order({lever: value})]
            for lever in refitter.levers()
        }
        levers = [lever for lever in others if others[lever]]

        def grid(chosen: Sequence[Lever], each: int, is_product: bool) -> LeverGrid:
            return cls({x: sorted([x.start, *others[x][: each - 1]]) for x in chosen}, is_product)

        room = min(MOST_LEVERS, max(0, most - 1) // (_FEWEST - 1))
        wanted = sorted(levers, key=lambda x: (x.kind == "cost", -abs(x.start) * (x.kind == "cost")))[:room]
        levers = [lever for lever in levers if lever in wanted]
        tried = [grid(levers, each, True) for each in range(_MOST, _FEWEST_IN_PRODUCT - 1, -2)]
        tried += [grid(levers, each, False) for each in range(_MOST, _FEWEST - 1, -2)]
        return next(each for each in tried if len(each) <= max(1, most))

    def __len__(self) -> int:
        sizes = [len(own) for own in self.values.values()]
        return math.prod(sizes) if self.is_product else 1 + sum(sizes) - len(sizes)

    @property
    def start(self) -> tuple[int, ...]:
        return tuple(own.index(lever.start) for lever, own in self.values.items())

    def points(self) -> list[tuple[int, ...]]:
        """Return each point as a position on every lever."""
        spans, start = [range(len(own)) for own in self.values.values()], self.start
        if self.is_product:
            return list(product(*spans))
        moves = ((*start[:at], to, *start[at + 1 :]) for at, span in enumerate(spans) for to in span)
        return list(dict.fromkeys([start, *moves]))

    def moved(self, point: Sequence[int]) -> dict[Lever, float]:
        """Return the levers that are not at their start."""
        values = {lever: own[at] for (lever, own), at in zip(self.values.items(), point, strict=True)}
        return {lever: value for lever, value in values.items() if value != lever.start}

"""Where scores go along a chart: by their value, or by their rank when values would pile them up."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk._core.arrays import Floats
from minrisk._core.between import cut_between
from minrisk._core.estimate import in_full

_SLICES = 40
_CROWDED = 0.45  # of the rows, in one slice of the axis
_NARROW = 0.3  # of the scores' range: if nearly all rows lie within so little, a few have stretched it
_TICKS = (0.06, 0.28, 0.5, 0.72, 0.94)


@dataclass(frozen=True, eq=False)
class ScoreAxis:
    """An axis from `start` to `stop`. With `ranks`, each of the rising scores sits at its rank.

    Those of a falling score are negated, and so are their places, which are then on the user's scale again.
    """

    name: str
    start: float
    stop: float
    scores: Floats
    ranks: Floats | None = None
    sign: int = 1

    @classmethod
    def fitting(cls, name: str, scores: Floats, rank: Floats, falling: bool = False) -> ScoreAxis:
        """Choose for distinct rising scores, given the share of rows below each and below none."""
        sign = -1 if falling else 1
        by_rank = cls(name, 0.0, 1.0, scores, (rank[:-1] + rank[1:]) / 2, sign)
        low, high = float(scores[0]), float(scores[-1])
        size = max(abs(low), abs(high))
        if size > 1e12 or 0 < high - low < 1e-9 * max(size, 1):
            return by_rank
        start, stop = sorted(sign * end for end in _rounded_range(*sorted((sign * low, sign * high))))
        by_value = cls(name, start, stop, scores, None, sign)
        crowds = [
            np.diff(rank[np.searchsorted(scores, axis.grid(_SLICES))]).max() for axis in (by_value, by_rank)
        ]
        bulk = np.ptp(scores[np.searchsorted(rank[1:-1], [0.02, 0.98])])
        has_outliers = (start, stop) != (0, 1) and 0 < bulk < _NARROW * (high - low)
        is_bunched = has_outliers or crowds[0] > max(_CROWDED, 1.25 * crowds[1])
        return by_rank if is_bunched and len(scores) > 10 else by_value

    @property
    def remark(self) -> str:
        """A sentence for the description of a chart on this axis, if it needs one."""
        return "" if self.ranks is None else "The scores are bunched, so the axis spaces them by rank."

    def place(self, cuts: ArrayLike) -> Floats:
        """Return where cuts lie. "Always" and "never" lie at the two ends."""
        values = np.asarray(cuts, np.float64)
        if self.ranks is None:
            return self._shown(values.clip(self.start, self.stop))
        return self._shown(np.interp(values / 2, self.scores / 2, self.ranks, left=0, right=1))

    @property
    def ends(self) -> list[float]:
        """The places at the left and the right."""
        return sorted(self.steps(1).tolist())

    def _shown(self, places: Floats) -> Floats:
        return places if self.sign > 0 else (self.ranks is not None) - places

    def steps(self, count: int) -> Floats:
        """Return the places that divide the axis into equal steps."""
        return self._shown(np.linspace(self.start, self.stop, count + 1))

    def grid(self, count: int) -> Floats:
        """Return the cuts at those places, from "always" to "never"."""
        inner = np.linspace(self.start, self.stop, count + 1)[1:-1]
        if self.ranks is not None:
            inner = np.append(self.scores, np.inf)[np.searchsorted(self.ranks, inner)]
        return np.array([-np.inf, *inner, np.inf])

    def encoding(self, field: str, title: str) -> dict[str, Any]:
        """Return the arguments of `alt.X` or `alt.Y` for a field that holds places."""
        axis: dict[str, Any] = {"title": title, "grid": False}
        if self.ranks is not None:
            ticks = self._ticks(self.ranks)
            axis |= named_ticks(self.place(ticks).tolist(), [self.sign * tick for tick in ticks])
            axis["title"] = f"{title} (by rank)"
        scale = {"domain": self.ends, "nice": False, "zero": False}
        return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}

    def _ticks(self, ranks: Floats) -> list[float]:
        """Return short decimals that lie about evenly along the ranks."""
        around = np.searchsorted(ranks, np.add.outer(_TICKS, [-0.05, 0.05])).clip(max=len(ranks) - 1)
        return sorted({cut_between(*pair) for pair in self.scores[around].tolist()})


def named_ticks(places: Sequence[float], values: Sequence[float]) -> dict[str, Any]:
    """Return the settings of an axis whose ticks, at these places, read as those values."""
    labels = json.dumps(list(map(in_full, values)))
    lookup = f"{labels}[indexof({json.dumps(places)}, datum.value)]"
    return {"values": places, "labelExpr": lookup, "labelOverlap": "greedy"}


def _rounded_range(low: float, high: float) -> tuple[float, float]:
    if low >= 0 and high <= 1 and (high - low > 0.5 or low == high):
        return 0.0, 1.0
    step = 10.0 ** math.floor(math.log10((high - low or abs(low)) / 2))
    return (math.ceil(low / step) - 1) * step, (math.floor(high / step) + 1) * step

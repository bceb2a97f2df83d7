"""Finite-sample tests of a requirement across segments.

It fails if it fails in any segment, or for any pair, so each is tested at the whole level: an
intersection-union test (Berger 1982). A pair passes if the limit holds between the far ends of two exact
intervals, which share that level.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.special import ndtri

from minrisk._evidence.binomial import exact_lower_end
from minrisk._evidence.guarantee import LEARNING_SHARE, Hypothesis, Sample

_HALVINGS = 16


@dataclass(frozen=True)
class AcrossSegments(Hypothesis):
    @property
    def level(self) -> float:
        one, (least, most) = self.requirement, self.span
        if one.across == "each":
            return super().level
        if one.across == "ratio":
            return one.bound
        return 1 - one.bound / (most - least) if most > least else 0.0

    def spread(self, sample: Sample) -> float:
        """Margins across segments are in standard errors already."""
        return 1.0

    def passes(self, sample: Sample, risk: float) -> bool:
        one, parts = self.requirement, sample.by_segment()
        if not 0 < self.level < 1 or not all(part.denominator.any() for part in parts):
            return self.level <= 0
        if one.across == "each":
            return all(self._alone(one.bound, one.is_floor).passes(part, risk) for part in parts)
        low = np.array([self._end(part, is_floor=True, risk=risk / 2) for part in parts])
        high = np.array([self._end(part, is_floor=False, risk=risk / 2) for part in parts])
        return bool((high[:, None] <= one.highest_beside(low))[~np.eye(len(parts), dtype=bool)].all())

    def times_needed(self, sample: Sample, risk: float) -> float:
        """Two intervals must fit within the limit, beside the noise in the rows that chose the rule."""
        one, parts = self.requirement, sample.by_segment()
        if not all(part.denominator.any() for part in parts):
            return math.inf
        if one.across == "each":
            return max(self._alone(one.bound, one.is_floor).times_needed(part, risk) for part in parts)
        errors, rate = np.sort([self._error(part) for part in parts])[-2:], min(part.rate for part in parts)
        learning = math.sqrt((1 - LEARNING_SHARE) / LEARNING_SHARE) * float(np.linalg.norm(errors))
        room = float(one.highest_beside(rate)) - rate
        return float((learning - ndtri(risk / 2) * errors.sum()) / room) ** 2 if room > 1e-9 else math.inf

    def _alone(self, bound: float, is_floor: bool) -> Hypothesis:
        plain = replace(self.requirement, is_floor=is_floor, bound=bound, across=None)
        return Hypothesis(plain, self.span, self.two_valued, self.largest_group)

    def _end(self, part: Sample, is_floor: bool, risk: float) -> float:
        """Return the tightest floor or cap that a segment's rows pass."""
        sure, unsure = self.span if is_floor else self.span[::-1]
        if self.is_binomial:
            share, trials = (part.rate - sure) / (unsure - sure), float(part.denominator.sum())
            end = float(exact_lower_end(share, trials, risk)) if share > 0 else 0.0
            return sure + (unsure - sure) * end
        for _ in range(_HALVINGS):
            middle = (sure + unsure) / 2
            if self._alone(middle, is_floor).passes(part, risk):
                sure = middle
            else:
                unsure = middle
        return sure

    def _error(self, part: Sample) -> float:
        """Return the standard error of a segment's rate, which is kept off the ends where that would be 0."""
        (least, most), trials = self.span, float(part.denominator.sum())
        near = (most - least) / (trials + 2)
        return self._alone(min(max(part.rate, least + near), most - near), True).spread(part) / trials

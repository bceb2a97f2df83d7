"""Finite-sample tests that a requirement holds on new rows, as in Learn then Test (Angelopoulos et al.).

Nothing here knows what a policy is. A candidate is seen only through what each row adds to a rate's
numerator and denominator under it. The rows, or the groups if there are any, must be independent draws
from the population that the hypothesis is about, and must have played no part in choosing the candidate.
"""

import math
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minrisk._core.arrays import Bools, Floats, Ints, summed
from minrisk._core.metrics import quotient
from minrisk._core.order import by_content
from minrisk._core.requirements import Requirement
from minrisk._core.segments import Segments
from minrisk._evidence.binomial import upper_tail

LEARNING_SHARE = 0.3  # of the units, which choose the candidates' order and are not tested
_MOST_LEARNING = 100_000  # units: more would not order the candidates any better
_MOST_STAKED = 0.95  # of the wealth, on the worst that one unit can bring
_FIRST_STAKE = 2.6  # over the total lead's deviation. The best one is sqrt(2 log(1 / risk)): 2.45 at 5%.


@dataclass(frozen=True, eq=False)
class Sample:
    """What each row adds to a rate. Its denominator is 0 or 1."""

    numerator: Floats
    denominator: Floats
    group: Ints | None = None
    segments: Segments | None = None

    @property
    def rate(self) -> float:
        return quotient(self.numerator.sum(), self.denominator.sum())

    def figure(self, requirement: Requirement) -> float:
        """Return what a requirement bounds."""
        return requirement.figure(requirement.rates(*self._sums())) if requirement.across else self.rate

    def by_segment(self) -> list[Sample]:
        """Every segment has one, though it may be empty."""
        assert self.segments is not None
        members = (self.segments.members.get(name, np.zeros(0, np.intp)) for name in self.segments.names)
        return [
            Sample(self.numerator[at], self.denominator[at], None if self.group is None else self.group[at])
            for at in members
        ]

    def _sums(self) -> tuple[Floats, Floats]:
        """Return the numerator and the denominator of each segment that has rows."""
        assert self.segments is not None
        codes = self.segments.codes.astype(np.intp)
        present = np.bincount(codes) > 0
        return summed(codes, self.numerator)[present], summed(codes, self.denominator)[present]

    def meets(self, requirement: Requirement) -> bool:
        if requirement.across:
            return requirement.holds_across(*self._sums())
        if requirement.metric.is_odds and not (self.numerator.any() or self.denominator.any()):
            return False
        return requirement.is_met_by(self.rate, self.denominator.sum())


@dataclass(frozen=True)
class Hypothesis:
    """A requirement, with what is known of its rate before any row is seen.

    Attributes:
        span: The least and the most that one row can add to the numerator.
        two_valued: Whether a row adds one of those two and nothing between.
        largest_group: The most rows that a group can hold.
    """

    requirement: Requirement
    span: tuple[float, float] = (0.0, 1.0)
    two_valued: bool = True
    largest_group: int = 1

    @property
    def level(self) -> float:
        """The bound as a floor on a share of successes. Up to 0 it always holds; from 1 no test shows it."""
        (least, most), bound = self.span, self.requirement.bound
        room = bound - least if self.requirement.is_floor else most - bound
        return room / (most - least) if most > least else float(room > 0)

    @property
    def is_binomial(self) -> bool:
        return self.two_valued and self.largest_group == 1

    def p_value(self, sample: Sample, times: float = 1.0) -> float:
        """Return the p-value of "the requirement fails", were the sample seen so many times over."""
        if not 0 < self.level < 1:
            return float(self.level >= 1)
        if not self.is_binomial:
            return self._by_betting(self._leads(sample), times)
        successes, trials = round(self._successes(sample).sum()), sample.denominator.sum()
        return upper_tail(successes * times, trials * times, self.level)

    def passes(self, sample: Sample, risk: float) -> bool:
        return self.p_value(sample) <= risk

    def spread(self, sample: Sample) -> float:
        """Return about how much the sample's numerator varies by chance, where the rate is at its bound."""
        variance = self.level * (1 - self.level) * max(1.0, sample.denominator.sum())
        if not self.is_binomial:
            leads = self._leads(sample)
            variance = max(variance if self.two_valued else variance / 16, len(leads) * leads.var())
        return math.sqrt(variance) * (self.span[1] - self.span[0])

    def tightened(self, trials: int, risk: float) -> Requirement | None:
        """Return what so many rows must show for the binomial test to pass, or None if they are too few."""
        needed = bisect_left(range(trials + 1), True, key=lambda k: upper_tail(k, trials, self.level) <= risk)
        if needed > trials:
            return None
        least, most = self.span
        share = (needed if self.requirement.is_floor else trials - needed) / trials
        return replace(self.requirement, bound=least + share * (most - least))

    def fewest_trials(self, risk: float) -> int:
        """Return how many rows in the denominator it takes to pass, even when all of them are successes."""
        return math.ceil(math.log(risk) / math.log(self.level))

    def times_needed(self, sample: Sample, risk: float) -> float:
        """Return how many times its size a sample with these rates must be to pass: inf if none would."""
        low, high = -20.0, 20.0  # bisect its logarithm to base 2
        if self.p_value(sample, 2**high) > risk:
            return math.inf
        while high - low > 0.005:
            middle = (low + high) / 2
            low, high = (low, middle) if self.p_value(sample, 2**middle) <= risk else (middle, high)
        return 2**high

    def _successes(self, sample: Sample) -> Floats:
        least, most = self.span
        share = (sample.numerator - least * sample.denominator) / (most - least)
        return share if self.requirement.is_floor else sample.denominator - share

    def _leads(self, sample: Sample) -> Floats:
        """Return each unit's successes beyond the level. Their mean is negative if the requirement fails."""
        leads = self._successes(sample) - self.level * sample.denominator
        if sample.group is None:
            return leads
        return np.bincount(sample.group, leads)[np.bincount(sample.group) > 0].astype(np.float64)

    def _by_betting(self, leads: Floats, times: float) -> float:
        """Test a bounded mean by betting on it (Waudby-Smith and Ramdas).

        Stake a fixed share of one's wealth on each unit's lead, never so much that it could all be lost.
        If the mean lead is not positive, the expected final wealth is at most 1, so its reciprocal is a
        p-value. The money is spread over stakes, from the best one for the largest variance possible up to
        the safe limit. They depend on no outcome, so the p-value ignores the rows' order and falls as any
        lead rises.
        """
        limit = _MOST_STAKED / (self.level * self.largest_group)
        deviation = math.sqrt(len(leads) * times * self.level * (1 - self.level))
        least = _FIRST_STAKE / self.largest_group / deviation
        stakes = np.minimum(least * 2.0 ** np.arange(1 + max(0, math.ceil(math.log2(limit / least)))), limit)
        shares = 1 / np.arange(1, len(stakes) + 1)
        values, counts = np.unique(leads, return_counts=True)
        log_wealth = times * np.log1p(stakes[:, None] * values) @ counts
        return math.exp(-max(0.0, np.logaddexp.reduce(log_wealth + np.log(shares / shares.sum()))))


def certified[T](candidates: Iterable[T], passes: Callable[[T], bool]) -> list[T]:
    """Test candidates in their order, safest first, and return those before the first that fails.

    This is fixed-sequence testing. A bad candidate is returned only if the first bad one passes, so the
    family-wise error is that of one test, however many there are. The order must not depend on the
    tested rows.
    """
    return list(takewhile(passes, candidates))


def learning_rows(content: Sequence[NDArray[Any]], group: Ints | None, seed: int) -> Bools:
    """Mark the rows, in whole groups, that choose the candidates and their order. The others test them.

    Rows are sorted by their `content` and then dealt, so their order plays no part. The deal is seeded by
    the first column too, since the same ranks in every sample would be no random draw.
    """
    order, place = by_content(content, group)
    random = np.random.default_rng([seed, zlib.crc32((content[0][order] + 0.0).tobytes())])
    units = int(place.max()) + 1
    chosen = random.choice(units, min(math.ceil(LEARNING_SHARE * units), _MOST_LEARNING), replace=False)
    is_chosen = np.zeros(units, bool)
    is_chosen[chosen] = True
    learns = np.empty(len(order), bool)
    learns[order] = is_chosen[place]
    return learns

"""The paired permutation test: were A and B interchangeable, each unit's total could have either sign."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Floats, blocks
from minrisk._evidence.lattice import CoinSum, whole_multiples
from minrisk._evidence.paired import Units

type Progress = Callable[[int, int], None]
type MassFunction = tuple[Floats, Floats]  # rising values, and the probability of each

_LISTED = 40  # units whose sign patterns can all be counted, in two halves
_FEW = 20  # and those whose patterns are quickly listed in one piece
_SIGNS = 1.0 - 2 * ((np.arange(256) >> np.arange(8)[:, None]) & 1)  # (bit, byte)


@dataclass(frozen=True, eq=False)
class Significance:
    """The probabilities, under the null, of a statistic at least as high, as low, and as far from 0."""

    observed: float
    higher: float
    lower: float
    either: float
    null: Callable[[], MassFunction]  # for a chart; computed only then
    exact: bool = False
    resamples: int | None = None

    def error(self, p: float) -> float | None:
        """Return the standard error that resampling leaves in a p-value."""
        return None if self.resamples is None else math.sqrt(p * (1 - p) / self.resamples)


def sign_flip_test(units: Units, resamples: int, seed: int, progress: Progress) -> Significance:
    """Test the mean per row, exactly if that is feasible. Sums within rounding of the observed one count."""
    differs = units.total != 0
    total, slack = units.total[differs], units.slack[differs]
    if not len(total):
        return Significance(0.0, 1.0, 1.0, 1.0, lambda: (np.zeros(1), np.ones(1)), exact=True)
    sizes, observed, weight = np.abs(total), float(total.sum()), float(units.weight.sum())
    tolerance = 2 * float(slack.sum()) + sys.float_info.epsilon * math.sqrt(len(sizes)) * float(sizes.sum())
    step, multiples = whole_multiples(sizes, slack) or (0.0, None)
    coins = None if multiples is None else CoinSum(*np.unique(multiples, return_counts=True))
    coins = coins if coins and coins.is_feasible else None

    def null() -> MassFunction:
        if coins:
            values, probabilities = coins.distribution()
            return (2 * values - coins.most).astype(np.float64) * (step / weight), probabilities
        sums = _every_sum(sizes) if len(sizes) <= _FEW else _random_sums(sizes, resamples, seed, progress)
        return _mass_function(sums / weight)

    if len(sizes) <= (_FEW if coins else _LISTED):
        at_least, beyond = _counted_tails(sizes, abs(observed), tolerance)
    elif coins and multiples is not None:
        positive = int(multiples[total > 0].sum())
        at_least, beyond = coins.at_least(max(positive, coins.most - positive))
    else:
        sums = _random_sums(sizes, resamples, seed, progress)
        side = sums if observed >= 0 else -sums  # so that swapping A and B only swaps the tails
        hits = (
            side >= observed - tolerance,
            side <= observed + tolerance,
            abs(side) >= abs(observed) - tolerance,
        )
        higher, lower, either = ((1 + int(hit.sum())) / (1 + resamples) for hit in hits)
        return Significance(
            units.mean, higher, lower, either, lambda: _mass_function(side / weight), False, resamples
        )

    near, far = (min(1.0, max(p, sys.float_info.min)) for p in (at_least, 1 - beyond))
    higher, lower = (near, far) if observed >= 0 else (far, near)
    return Significance(units.mean, higher, lower, min(1.0, 2 * near), null, exact=True)


def _every_sum(sizes: Floats) -> Floats:
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate([sums - size, sums + size])
    return sums


def _counted_tails(sizes: Floats, value: float, tolerance: float) -> tuple[float, float]:
    """Return P(sum >= value) and P(sum > value), by pairing the sorted sums of each half. O(2^(n/2) n)."""
    first, second = (np.sort(_every_sum(half)) for half in (sizes[::2], sizes[1::2]))
    patterns = len(first) * len(second)
    below = int(np.searchsorted(second, value - tolerance - first[::-1], side="left").sum())
    not_above = int(np.searchsorted(second, value + tolerance - first[::-1], side="right").sum())
    return (patterns - below) / patterns, (patterns - not_above) / patterns


def _random_sums(sizes: Floats, resamples: int, seed: int, progress: Progress) -> Floats:
    """Sum under random signs. Eight sizes have 256 signed sums, so one random byte looks up eight flips."""
    random = np.random.default_rng(seed)
    eights = np.pad(np.sort(sizes), (0, -len(sizes) % 8)).reshape(-1, 8)
    sums = np.zeros(resamples)
    for block in blocks(len(eights), 256):
        for table in eights[block] @ _SIGNS:
            flips = random.bit_generator.random_raw(-(-resamples // 8)).astype("<u8", copy=False)
            sums += table.take(flips.view(np.uint8)[:resamples])
        progress(block.stop, len(eights))
    return sums


def _mass_function(sums: Floats) -> MassFunction:
    values, counts = np.unique(sums, return_counts=True)
    return values, counts / len(sums)

"""Spend against accuracy, and what routing at random would reach."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations


@dataclass(frozen=True)
class Point:
    """A chain's mean spend and accuracy. `random` is the best accuracy of random routing at that spend."""

    chain: tuple[str, ...]
    spend: float
    accuracy: float
    random: float | None = None

    def among(self, alone: Sequence[Point]) -> Point:
        shares = random_mix(alone, self.spend)
        return replace(self, random=sum(share * alone[at].accuracy for at, share in shares.items()))


def random_mix(alone: Sequence[Point], spend: float) -> dict[int, float]:
    """Return the share of questions to send to each model, blindly, for the most accuracy within a spend.

    With one limit, the best mix needs at most two models.
    """
    spend = max(spend, min(point.spend for point in alone))
    mixes = [{at: 1.0} for at, point in enumerate(alone) if point.spend <= spend]
    for (a, cheap), (b, dear) in permutations(enumerate(alone), 2):
        if cheap.spend < spend < dear.spend:
            share = (spend - cheap.spend) / (dear.spend - cheap.spend)
            mixes.append({a: 1 - share, b: share})
    return max(mixes, key=lambda mix: sum(share * alone[at].accuracy for at, share in mix.items()))


def cheapest_mix(alone: Sequence[Point], accuracy: float) -> tuple[dict[int, float], float]:
    """Return the shares that reach an accuracy for the least spend, and what more accuracy costs there.

    Beyond the best model's accuracy, that model takes every question.
    """
    mirrored = [replace(point, spend=-point.accuracy, accuracy=-point.spend) for point in alone]
    shares = random_mix(mirrored, -accuracy)
    first, *second = (alone[at] for at in shares)
    return shares, sum((other.spend - first.spend) / (other.accuracy - first.accuracy) for other in second)

"""One pass over a ranking gives both areas, DeLong's variance and the ROC curve's convex hull.

Recall changes only at a positive's score, so only those scores are visited. Accuracy, F-beta and any
cost are constant along straight lines in ROC space, so each is at its best at a corner of the hull.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Floats, Ints, blocks
from minrisk._core.rows import Rows
from minrisk._evidence.hull import Lines, candidates, corners
from minrisk._evidence.ranking import OutcomeScores, Ranking

_BLOCK = 1 << 14


@dataclass(frozen=True)
class Cut:
    """A threshold on the score's own scale, and its place on the ROC curve."""

    threshold: float
    fpr: float
    recall: float


@dataclass(frozen=True, eq=False)
class Roc:
    """A ranking's areas, and its hull from flagging nothing (threshold inf) to flagging everything."""

    ranking: Ranking
    auc: float | None
    variance: float | None  # of the AUC
    average_precision: float | None
    threshold: Floats
    fp: Floats
    tp: Floats

    @classmethod
    def of(cls, ranking: Ranking) -> Roc:
        negatives, positives = (side.total() for side in ranking.sides)
        sums, points = np.zeros(6), [np.array([[np.inf], [0.0], [0.0]])]
        for steps in _steps(ranking):
            sums += steps.sums(ranking)
            fp, tp = steps.fp, steps.tp[1:]
            at = candidates(fp, tp)
            points.append(np.array([steps.scores[at], fp[at], tp[at]]))
        lowest = min(side.scores[0] for side in ranking.sides if side)
        threshold, fp, tp = np.concatenate([*points, [[lowest], [negatives], [positives]]], axis=1)
        at = corners(fp, tp)
        precision = min(1.0, float(sums[0]) / positives) if positives else None
        area, variance = _area(ranking, *sums[1:].tolist())
        return cls(ranking, area, variance, precision, threshold[at], fp[at], tp[at])

    @property
    def lines(self) -> Lines:
        """Each corner's cost per row, when a false alarm costs 1 and a miss costs the ratio."""
        total = self.fp[-1] + self.tp[-1]
        return self.fp / total, (self.tp[-1] - self.tp) / total

    def best_accuracy(self) -> tuple[float, float]:
        """Return the highest accuracy, and its threshold."""
        return self._best((self.tp + (self.fp[-1] - self.fp)) / (self.fp[-1] + self.tp[-1]))

    def best_f(self, beta: float) -> tuple[float | None, float | None]:
        """Return the highest F-beta, and its threshold."""
        return self._best(f_beta(self.fp, self.tp, self.tp[-1], beta)) if self.tp[-1] else (None, None)

    def at(self, threshold: float) -> Cut:
        """Place a threshold that is on the ranking's scale."""
        fpr, recall = (side.flagged(np.array([threshold]))[0] / side.total() for side in self.ranking.sides)
        return Cut(float(self.ranking.turned(threshold)), float(fpr), float(recall))

    def cheapest(self, ratio: float | None = None) -> Cut:
        """Return the best cut when a miss costs so many false alarms; or with no ratio, Youden's."""
        ratio = self.fp[-1] / self.tp[-1] if ratio is None else ratio
        return self.at(self._best(ratio * self.tp - self.fp)[1])

    def _best(self, values: Floats) -> tuple[float, float]:
        at = values.argmax()
        return float(values[at]), self.ranking.short(self.threshold[at])


def auc_of(values: Floats, outcome: Ints, weight: Floats | None = None) -> float | None:
    """Return the AUC of values that are no model's score, such as an amount or a feature."""
    return Roc.of(Ranking.of(Rows({"values": values}, outcome, weight), "values")).auc


def f_beta(fp: Floats, tp: Floats, positives: float, beta: float) -> Floats:
    return (1 + beta**2) * tp / (beta**2 * positives + tp + fp)


@dataclass(frozen=True, eq=False)
class _Steps:
    """A run of the positives' distinct scores, falling. An array one longer starts at the step before."""

    scores: Floats
    positive: Ints  # (steps + 1,) the position of the first positive at or above the score
    negative: Ints  # (steps + 1,) the same among the negatives
    beyond: Ints  # (steps,) the position of the first negative strictly above the score
    tp: Floats  # (steps + 1,)
    fp: Floats  # (steps,)

    def sums(self, ranking: Ranking) -> list[float]:
        """Return sums over rows: of the positives' precision, and of what `_area` names.

        A row's fault is the weight of the other outcome's rows that are on the wrong side of it, with
        ties counting half.
        """
        negative, positive = ranking.sides
        before, tp, gain = self.tp[:-1], self.tp[1:], np.diff(self.tp)
        square = (
            gain if positive.square is positive.weight else np.diff(positive.above(self.positive, "square"))
        )
        fault = (self.fp + negative.above(self.beyond)) / 2

        # Negatives lie between two steps or tie with one. Those below the last step have no fault.
        reached, beyond = negative.above(self.negative, "square"), negative.above(self.beyond, "square")
        between, tied = beyond - reached[:-1], reached[1:] - beyond
        below = positive.total() - before
        halfway = below - gain / 2
        sums = [
            gain @ (tp / (tp + self.fp)),
            gain @ fault,
            square @ fault,
            (square * fault) @ fault,
            between @ below + tied @ halfway,
            (between * below) @ below + (tied * halfway) @ halfway,
        ]
        return list(map(float, sums))


def _steps(ranking: Ranking) -> Iterator[_Steps]:
    """Walk down the positives, a block at a time so that the work stays in the cache."""
    negative, positive = ranking.sides
    last_positive, last_negative = len(positive), len(negative)
    for block in reversed(list(blocks(len(positive), _BLOCK))):
        scores = positive.scores[block]
        is_first = np.empty(len(scores), bool)
        is_first[0] = block.start == 0 or positive.scores[block.start - 1] < scores[0]
        np.less(scores[:-1], scores[1:], out=is_first[1:])
        if not len(first := np.flatnonzero(is_first)):
            continue
        scores = scores[first]
        reached, beyond = places(negative, scores)
        starts = np.concatenate([[last_positive], first[::-1] + block.start])
        reach = np.concatenate([[last_negative], reached[::-1]])
        yield _Steps(
            scores[::-1], starts, reach, beyond[::-1], positive.above(starts), negative.above(reach[1:])
        )
        last_positive, last_negative = starts[-1], reach[-1]


def places(side: OutcomeScores, scores: Floats) -> tuple[Ints, Ints]:
    """Return how many entries lie below each of some rising scores, and how many at or below."""
    start, stop = np.searchsorted(side.scores, scores[0]), np.searchsorted(side.scores, scores[-1], "right")
    near = side.scores[start:stop]
    below = np.searchsorted(near, scores)
    through = below.copy()
    if len(near):
        tied = np.flatnonzero(near.take(below, mode="clip") == scores)
        through[tied] = np.searchsorted(near, scores[tied], "right")
    return below + start, through + start


def _area(ranking: Ranking, faults: float, *moments: float) -> tuple[float | None, float | None]:
    """Return the AUC and DeLong's variance, from the faults' weighted sum and each outcome's moments.

    The moments are the sums of fault and of fault squared, under the squared weights. 1 - AUC is either
    outcome's mean fault as a share of the other's weight, and the variances of those two means add up.
    """
    if not ranking.has_both_outcomes:
        return None, None
    negative, positive = ranking.sides
    pairs = negative.total() * positive.total()
    area = min(1.0, max(0.0, (pairs - faults) / pairs))
    if not can_vary(ranking):
        return area, None
    variance = 0.0
    for side, (first, second) in ((positive, moments[:2]), (negative, moments[2:])):
        mean = faults / side.total()
        spread = second - 2 * mean * first + mean**2 * side.total("square")
        variance += max(0.0, spread) / pairs / pairs * unbiasing(side)
    return area, variance


def can_vary(ranking: Ranking) -> bool:
    """Tell whether each outcome has more than one row to estimate a variance from."""
    return all(side.effective_rows > 1 + 1e-9 for side in ranking.sides)


def unbiasing(side: OutcomeScores) -> float:
    return side.effective_rows / (side.effective_rows - 1)

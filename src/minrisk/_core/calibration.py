"""Calibration: the map from a model's outputs to the probabilities of the outcomes, held as plain numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from minrisk._core.algebra import NUMPY, REACH, Arithmetic, bounded_exp
from minrisk._core.arrays import Floats
from minrisk._core.errors import InputError, check_choice, quoted

PROBABILITY, LOGIT, SCORE = SCALES = ("probability", "logit", "score")

ERROR_BINS = np.arange(1, 10) / 10  # the edges between the bins of the expected calibration error

_NEARLY_NEVER = 1e-15  # stands in for a probability of 0 under a logarithm


def available(scale: str, classes: int) -> tuple[str, ...]:
    """Return the calibrations that suit these outputs, the simplest first."""
    if classes > 2:
        return ("none", "temperature")
    return {
        PROBABILITY: ("none", "logistic", "beta", "isotonic"),
        LOGIT: ("none", "logistic", "isotonic"),
        SCORE: ("logistic", "isotonic"),
    }[scale]


@dataclass(frozen=True)
class Calibration:
    """A map, for outputs on one of `SCALES`: a value per class, or the positive class's alone.

    With x the log-odds (or the bare score) and p the probability, the coefficients are

        logistic      a, b         log-odds = a x + b
        beta          a, b, c      log-odds = a log p - b log (1 - p) + c
        isotonic      the probability of a positive below the first cut, and from each cut on
        temperature   a, b_1...    class k's logit = a z_k + b_k, where z_k is its logit or log p_k
    """

    name: str
    scale: str
    coefficients: tuple[float, ...] = ()
    cuts: tuple[float, ...] = ()

    def check(self, classes: int) -> None:
        check_choice("the scale", self.scale, SCALES)
        check_choice("the calibration", self.name, available(self.scale, classes))
        sizes = {"none": 0, "logistic": 2, "beta": 3, "isotonic": len(self.cuts) + 1}
        fits = len(self.coefficients) == sizes.get(self.name, classes + 1)
        if self.name == "isotonic":
            fits &= all(a < b for a, b in pairwise(self.cuts)) and all(0 <= x <= 1 for x in self.coefficients)
        if not fits:
            raise InputError(
                f"the numbers do not make a {quoted(self.name)} calibration of {classes} classes."
            )

    def mirrored(self) -> Calibration:
        """Return the map that gives the same probabilities for minus a bare score or a logit."""
        if self.name == "isotonic":
            return replace(
                self, coefficients=self.coefficients[::-1], cuts=tuple(0.0 - x for x in self.cuts[::-1])
            )
        slope, intercept = self.coefficients or (1.0, 0.0)
        return replace(self, name="logistic", coefficients=(0.0 - slope, intercept))

    def odds(self, values: Sequence[Any], ops: Arithmetic = NUMPY, classes: Sequence[str] = ()) -> list[Any]:
        """Return a number for each class that is in proportion to its probability."""
        one = ops.number(1)
        if self.name == "none" and self.scale == PROBABILITY:
            return list(values) if len(values) > 1 else [one - values[0], values[0]]
        if self.name == "isotonic":
            probability = ops.steps(ranking(values, self.scale), self.cuts, self.coefficients)
            return [one - probability, probability]
        if len(values) <= 2:
            return [one, bounded_exp(self.log_odds(values, ops), ops)]
        logits = self.logits(values, ops)
        terms = ops.shared("calibrated", [f"logit {name}" for name in classes], lambda: logits)
        (top,) = ops.shared("highest", ["highest"], lambda: [ops.greatest(terms)])
        return [ops.exp(ops.greatest([term - top, ops.number(-REACH)])) for term in terms]

    def logits(self, values: Sequence[Any], ops: Arithmetic) -> list[Any]:
        """Return each class's calibrated logit, where there are more than two classes."""
        terms = features(values, self.scale, self.name, ops)
        if self.name != "temperature":
            return terms
        slope, *biases = map(ops.number, self.coefficients)
        return [slope * term + bias for term, bias in zip(terms, biases, strict=True)]

    @property
    def has_log_odds(self) -> bool:
        """Whether, for two classes, it goes by way of `log_odds`."""
        return self.name != "isotonic" and (self.name, self.scale) != ("none", PROBABILITY)

    def log_odds(self, values: Sequence[Any], ops: Arithmetic = NUMPY) -> Any:
        terms = features(values, self.scale, self.name, ops)
        if self.name == "none":
            return terms[0]
        *slopes, intercept = map(ops.number, self.coefficients)
        return sum((slope * term for slope, term in zip(slopes, terms, strict=True)), intercept)

    def probabilities(self, values: Sequence[Floats]) -> Floats:
        """Return (classes, rows) probabilities."""
        with np.errstate(all="ignore"):
            odds = np.array(np.broadcast_arrays(*self.odds(values)))
            odds /= odds.sum(axis=0)
        return odds


def ranking(values: Sequence[Any], scale: str) -> Any:
    """Return the one number that orders two-class outputs from negative to positive."""
    return values[1] - values[0] if len(values) == 2 and scale != PROBABILITY else values[-1]


def features(values: Sequence[Any], scale: str, name: str, ops: Arithmetic = NUMPY) -> list[Any]:
    """Return the terms that a calibration is linear in."""

    def log(probability: Any) -> Any:
        return ops.log(ops.greatest([probability, ops.number(_NEARLY_NEVER)]))

    if scale != PROBABILITY:
        return list(values) if len(values) > 2 else [ranking(values, scale)]
    if len(values) > 2:
        return [log(value) for value in values]
    negative, positive = values if len(values) == 2 else (ops.number(1) - values[0], values[0])
    if name == "beta":
        return [log(positive), ops.number(0) - log(negative)]
    return [log(positive) - log(negative)]

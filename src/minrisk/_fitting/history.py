"""Rows stored by period, to fetch quickly one period, or the past with its older rows weighted down."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy.special import ndtr

from minrisk._core.arrays import Floats, Ints, ranges, summed
from minrisk._core.order import by_content
from minrisk._core.rows import Rows
from minrisk._core.zoom import FEW_ROWS
from minrisk._fitting.procedure import Procedure

_HORIZON = 8  # half-lives, beyond which rows count for under 0.4% and are left out
# One refit samples about `_MOST_ROWS` rows, or as many as hold `_FEWEST_RARE` of the rarer outcome. More
# would move its cost by about 0.1%.
_MOST_ROWS, _FEWEST_RARE = 20_000, 2_000
_BINS = 256  # so many edges are evenly spaced in rank, and as many again in normal score, for the tails


def weights_by_age(known: int, half_life: float, is_even: bool) -> Floats:
    """Return what each of the first `known` periods counts for.

    A guarantee needs even weights, so it gets the window of the same effective size: 2 / ln 2 half-lives.
    """
    age = np.arange(known)[::-1] / half_life
    if is_even:
        return np.where(age < 2 / math.log(2), 1.0, 0.0)
    return np.where(age < _HORIZON, 0.5**age, 0.0)


def faded(rows: Rows, factor: Floats) -> Rows:
    """Return the rows whose factor is above 0, with their weights multiplied by it."""
    if not factor.all():
        rows, factor = rows.take(factor > 0), factor[factor > 0]
    return rows if (factor == 1).all() else replace(rows, weight=rows.weights * factor)


@dataclass(frozen=True, eq=False)
class History(ABC):
    @staticmethod
    def of(procedure: Procedure, rows: Rows) -> History:
        """Return the history of rows whose folds are their periods: binned if possible, or else sampled."""
        if (score := procedure.binned_score(rows)) and len(rows) > FEW_ROWS:
            return _Binned.of_score(rows, score)
        assert rows.fold is not None
        # Shuffle, so that each period's first rows are a random sample of it. Sorting by content beforehand
        # keeps the table's own order from changing that sample.
        content = [*(rows.columns[name] for name in procedure.family.columns[:4]), rows.outcome, rows.weights]
        content += [rows.segments.codes] if rows.segments and procedure.is_by_segment else []
        order = np.random.default_rng(procedure.seed).permutation(by_content(content, rows.group)[0])
        return _Sampled(rows.take(order[rows.fold[order].argsort(kind="stable")]))

    @abstractmethod
    def period(self, at: int) -> Rows: ...

    @abstractmethod
    def past(self, weights: Floats) -> Rows:
        """Return rows that stand for the first periods, each of which counts for its weight."""


@dataclass(frozen=True, eq=False)
class _Sampled(History):
    """The rows by period. Where there are too many, each period gives a share that follows its weight."""

    rows: Rows

    @cached_property
    def _starts(self) -> Ints:
        return np.append(0, np.bincount(np.asarray(self.rows.fold)).cumsum())

    @cached_property
    def _sample_size(self) -> float:
        counts = np.bincount(self.rows.outcome)
        rarer = np.sort(counts[counts > 0])[-2:].min()  # of the two commonest outcomes
        return max(_MOST_ROWS, _FEWEST_RARE * len(self.rows) / rarer)

    def period(self, at: int) -> Rows:
        return self.rows.take(slice(*self._starts[at : at + 2]))

    def past(self, weights: Floats) -> Rows:
        sizes = np.diff(self._starts)[: len(weights)]
        if sizes[weights > 0].sum() > self._sample_size:
            share = np.minimum(1, weights * self._sample_size / (weights @ sizes))
        else:
            share = np.where(weights > 0, 1.0, 0.0)
        taken = np.ceil(share * sizes).astype(np.intp)
        at = ranges(self._starts[: len(taken)], taken)
        factor = weights.repeat(taken) / share.repeat(taken)  # inverse-probability weights
        return faded(self.rows.take(at), factor / factor.max())


@dataclass(frozen=True, eq=False)
class _Binned(History):
    """Sums by period, outcome and bin of the score. The bins follow the scores alone, and no label."""

    score: str
    middles: Floats  # each bin's median score
    sums: Floats  # (3, periods, outcomes * bins): the count, the weight and the squared weight

    @classmethod
    def of_score(cls, rows: Rows, score: str) -> _Binned:
        values = rows.columns[score]
        ranked = np.sort(values)
        levels = np.append(np.arange(_BINS) / _BINS, ndtr(np.linspace(-5, 5, _BINS)))
        starts = np.unique(np.searchsorted(ranked, ranked[(levels * len(rows)).astype(np.intp)]))
        bins, periods = len(starts), int(np.max(np.asarray(rows.fold))) + 1
        cell = (np.asarray(rows.fold, np.intp) * 2 + rows.outcome) * bins
        cell += np.searchsorted(ranked[starts[1:]], values, "right")
        parts = (None, rows.weight, None if rows.weight is None else rows.squares)
        sums = np.array([summed(cell, part, periods * 2 * bins) for part in parts]).reshape(3, periods, -1)
        return cls(score, ranked[(starts + np.append(starts[1:], len(rows))) // 2], sums)

    def period(self, at: int) -> Rows:
        return self._rows(self.sums[:, at])

    def past(self, weights: Floats) -> Rows:
        factors = np.array([weights > 0, weights, weights**2])
        return self._rows((factors[:, None] @ self.sums[:, : len(weights)])[:, 0])

    def _rows(self, sums: Floats) -> Rows:
        at = np.flatnonzero(sums[0])
        outcome, entry = np.divmod(at, len(self.middles))
        count, weight, square = sums[:, at]
        return Rows({self.score: self.middles[entry]}, outcome, weight, count=count, square=square)

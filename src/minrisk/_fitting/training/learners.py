"""Learners: penalised logistic regressions on a basis, fitted by scikit-learn and copied out as numbers."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple, Protocol
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy from scipy.sparse import csr_array, hstack, issparse
lazy from scipy.special import softmax
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.linear_model import LogisticRegression
lazy from threadpoolctl import threadpool_limits

from minrisk._core.arrays import Floats, Ints
from minrisk._fitting.training.bases import Basis, Kind, centred_one_hot, one_hot, spline, standardised
from minrisk._fitting.training.features import Feature
from minrisk._fitting.training.parts import Fold
from minrisk._policies.logistic import Logistic, Logit

# The prior standard deviation of each `Kind` of coefficient. With 0 it is left out.
type Scales = tuple[float, ...]

_FIRST_SCALE, _STEP, _MOST_STEPS = 0.3, 2.5, 4  # the grid of scales: 0.3 * 2.5**n, for n from -4 to 4
_GAIN = 1e-4  # the least relative fall in the log loss that is worth another step
_ENOUGH_RARE = 2000  # penalties are chosen on only as many folds as hold so many rows of the rarest outcome
_MOST_FACTORED = 300  # coefficients, for which Newton's steps are solved exactly
_MOST_DENSE = 100  # categories, above which the design matrix is sparse
_MANY, _THINNING = 20_000, 8  # from 20,000 rows, the first fit is warm-started from one on every eighth row
_THREADS = min(4, os.cpu_count() or 1)
# The solvers' numerical warnings are suppressed. Any other category, such as a deprecation, is re-emitted.
_SOLVER_WARNINGS = (UserWarning, RuntimeWarning)


class Learner(Protocol):
    def basis(self, feature: Feature) -> Basis: ...

    def solver(self, coefficients: int) -> dict[str, Any]:
        """Return the options of `LogisticRegression`."""

    def scales(self, loss: Callable[[Scales], float], kinds: set[Kind]) -> Scales:
        """Return the scales to fit with, given their cross-validated `loss` and the `kinds` that occur."""


class Linear(Learner):
    """Standardised numbers and one-hot categories, under scikit-learn's default penalty."""

    def basis(self, feature: Feature) -> Basis:
        return standardised(feature) if feature.names is None else one_hot(feature)

    def solver(self, coefficients: int) -> dict[str, Any]:
        return {"max_iter": 1000}

    def scales(self, loss: Callable[[Scales], float], kinds: set[Kind]) -> Scales:
        return 1.0, 0.0, 1.0


class Additive(Learner):
    """A generalised additive model (Hastie and Tibshirani 1986), smoothed by cross-validation."""

    def basis(self, feature: Feature) -> Basis:
        return spline(feature) if feature.names is None else centred_one_hot(feature)

    def solver(self, coefficients: int) -> dict[str, Any]:
        if coefficients <= _MOST_FACTORED:
            return {"solver": "newton-cholesky", "warm_start": True}
        return {"solver": "newton-cg", "tol": 1e-5, "warm_start": True}

    def scales(self, loss: Callable[[Scales], float], kinds: set[Kind]) -> Scales:
        """Find the best straight lines, and then the best curves, by coordinate descent on the grid."""

        def at_steps(steps: tuple[int, ...], bends: bool) -> Scales:
            return tuple(
                0.0 if kind == Kind.BEND and not bends else _FIRST_SCALE * _STEP**n
                for kind, n in enumerate(steps)
            )

        def descended(steps: tuple[int, ...], bends: bool, *along: Kind) -> tuple[int, ...]:
            for kind, by in ((kind, by) for kind in along if kind in kinds for by in (-1, 1)):
                while abs(steps[kind] + by) <= _MOST_STEPS:
                    further = tuple(n + by if at == kind else n for at, n in enumerate(steps))
                    if loss(at_steps(further, bends)) >= (1 - _GAIN) * loss(at_steps(steps, bends)):
                        break
                    steps = further
            return steps

        steps = descended((0, -1, 0), False, Kind.LINE, Kind.CATEGORY)
        straight = at_steps(steps, False)
        if Kind.BEND not in kinds:
            return straight
        curved = at_steps(descended(steps, True, Kind.BEND, Kind.LINE), True)
        return curved if loss(curved) < (1 - _GAIN) * loss(straight) else straight


LEARNERS: dict[str, Learner] = {"additive": Additive(), "linear": Linear()}


class Learnt(NamedTuple):
    model: Logistic
    held_out: Floats  # (logits, rows) probabilities from the folds' models, and NaN where no fold judged
    bends: bool | None  # whether curves beat straight lines, if both were tried
    has_converged: bool


def learn(
    learner: Learner, features: Sequence[Feature], outcome: Ints, weight: Floats | None, folds: Sequence[Fold]
) -> Learnt:
    """Fit a model on all the rows, and score each fold by one that was fitted without it.

    The bases are shared, since they are made without the outcomes.
    """
    bases, weights = list(map(learner.basis, features)), np.ones(len(outcome)) if weight is None else weight
    data = _Data(learner, _stacked(bases), np.concatenate([basis.kinds for basis in bases]), outcome, weights)
    bases = [basis._replace(design=None) for basis in bases]  # to free their memory
    regressions = [(_Regression(data, fold.fitted), fold.judged) for fold in folds]
    judged = np.cumsum([np.bincount(outcome[fold.judged], minlength=data.classes) for fold in folds], axis=0)
    choosing = regressions[: 1 + sum(each.min() < _ENOUGH_RARE for each in judged)]

    @cache
    def loss(scales: Scales) -> float:
        return sum(pool.map(lambda each: each[0].fit(scales).log_loss(each[1]), choosing))

    # `threadpool_limits` affects only libraries that are already loaded, so resolve this lazy import first.
    _ = LogisticRegression
    # A thread for each fold is quicker than BLAS's own, which also stall on a busy machine.
    with (
        ThreadPoolExecutor(_THREADS) as pool,
        threadpool_limits(1),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        scales = learner.scales(loss, {*map(Kind, data.kinds)})
        fits = list(pool.map(lambda each: each[0].fit(scales), regressions))
        fold_warning_count = len(caught)  # only the saved model's convergence is reported
        whole = _Regression(data, np.arange(len(outcome))).fit(scales, *fits[:1])
        held_out = np.full((data.classes, len(outcome)), np.nan)
        for fit, fold in zip(fits, folds, strict=True):
            held_out[:, fold.judged] = fit.probabilities(fold.judged)
    has_converged = not any(
        issubclass(each.category, ConvergenceWarning) for each in caught[fold_warning_count:]
    )
    for each in caught:
        if not issubclass(each.category, _SOLVER_WARNINGS):
            warnings.warn(each.message, stacklevel=1)
    bends = scales[Kind.BEND] > 0 if Kind.BEND in data.kinds else None
    scores = held_out[1:] if data.classes == 2 else held_out  # the positive's alone
    return Learnt(whole.model(bases), scores, bends, has_converged)


def _stacked(bases: Sequence[Basis]) -> Any:
    if sum(basis.kinds.count(Kind.CATEGORY) for basis in bases) > _MOST_DENSE:
        return hstack([csr_array(basis.design) for basis in bases], "csr")
    return np.hstack([basis.design.toarray() if issparse(basis.design) else basis.design for basis in bases])


@dataclass(frozen=True, eq=False)
class _Data:
    learner: Learner
    design: Any
    kinds: Ints
    outcome: Ints
    weight: Floats

    @cached_property
    def classes(self) -> int:
        return int(self.outcome.max()) + 1


@dataclass(frozen=True, eq=False)
class _Coefficients:
    data: _Data
    intercepts: Floats  # by logit
    weights: Floats  # (logits, the design's columns)

    def probabilities(self, rows: Ints) -> Floats:
        """Return the (classes, rows) probabilities of some rows."""
        logits = (self.data.design[rows] @ self.weights.T + self.intercepts).T
        found: Floats = softmax(logits if len(logits) > 1 else np.vstack([0 * logits, logits]), axis=0)
        return found

    def log_loss(self, rows: Ints) -> float:
        """Return the weighted sum over some rows, so that folds add up."""
        given = self.probabilities(rows)[self.data.outcome[rows], np.arange(len(rows))]
        return float(-np.log(given.clip(1e-15)) @ self.data.weight[rows])

    def model(self, bases: Sequence[Basis]) -> Logistic:
        ends, logits = np.cumsum([len(basis.kinds) for basis in bases])[:-1], []
        for intercept, weights in zip(self.intercepts, self.weights, strict=True):
            parts = (basis.effect(own) for basis, own in zip(bases, np.split(weights, ends), strict=True))
            effects, shifts = zip(*parts, strict=True)
            logits.append(Logit(float(intercept + sum(shifts)), effects))
        return Logistic(tuple(logits))


@dataclass(frozen=True, eq=False)
class _Regression:
    """The fits on one set of rows, by their scales.

    Each is warm-started from the last, and not from another fold's, which could leak that fold's outcomes.
    """

    data: _Data
    rows: Ints
    _fits: dict[Scales, _Coefficients] = field(default_factory=dict)

    def fit(self, scales: Scales, start: _Coefficients | None = None) -> _Coefficients:
        if scales not in self._fits:
            start = start or next(reversed(self._fits.values()), None) or self._rough(scales)
            self._fits[scales] = self._fitted(np.take(scales, self.data.kinds), start)
        return self._fits[scales]

    def _rough(self, scales: Scales) -> _Coefficients | None:
        few = self.rows[::_THINNING]
        if len(self.rows) < _MANY or len(np.unique(self.data.outcome[few])) < self.data.classes:
            return None
        return _Regression(self.data, few).fit(scales)

    def _fitted(self, scale: Floats, start: _Coefficients | None) -> _Coefficients:
        """Fit with a scale for each column. scikit-learn has one penalty, so the columns are rescaled."""
        data, used = self.data, np.flatnonzero(scale)
        stretch, logits = scale[used] / scale.max(), 1 if data.classes == 2 else data.classes
        design = data.design[self.rows] if scale.all() else data.design[np.ix_(self.rows, used)]
        design *= stretch
        regression = LogisticRegression(alpha=scale.max() ** -2, **data.learner.solver(logits * len(used)))
        if start:
            regression.coef_ = start.weights[:, used] / stretch
            regression.intercept_ = start.intercepts.copy()
        weight = data.weight[self.rows]
        regression.fit(design, data.outcome[self.rows], weight / weight.mean())
        weights = np.zeros((logits, len(scale)))
        weights[:, used] = regression.coef_ * stretch
        return _Coefficients(data, regression.intercept_, weights)

"""What the estimators share: cross-fitting, metadata routing, and the way between classes and actions."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, assert_all_finite, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

import minrisk
from minrisk._core.arrays import Floats, Ints
from minrisk._core.costs import ASK, NEGATIVE, POSITIVE
from minrisk._core.errors import InputError, listed, quoted
from minrisk._core.labels import spelling, two_outcomes
from minrisk._core.requirements import Goal
from minrisk._tables import Categories, is_table, open_table
from minrisk._tables.columns.categories import name_of
from minrisk._tables.columns.memory import DictTable
from minrisk._tables.costs import read_costs
from minrisk.sklearn._wrappers import WEIGHT, check_routed_weights, margins_of, with_weights

_MOST_REPEATS = 100  # times the rows
_UNSEEN_MARGIN = -1e6  # of a class that a fold's model never saw
_OPTIONS = (
    "method",
    "rule",
    "calibration",
    "prior",
    "reviewer_accuracy",
    "require",
    "maximize",
    "minimize",
    "guarantee",
)
_GROUP = "the splitter's group"


class Deciding(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator that fits `policy_` on the out-of-fold scores of others."""

    _parts: ClassVar[tuple[str, ...]]  # the parameters that hold those others
    __metadata_request__fit: ClassVar = {"cost_columns": True}

    costs: Any
    positive: Any
    cv: Any
    seed: int
    prior: Any
    require: Any
    maximize: Any
    minimize: Any
    guarantee: Any

    def _fit_parts(
        self, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]
    ) -> tuple[Ints, list[Floats]]:
        """Fit the other estimators. Return each row's class, and each estimator's out-of-fold outputs."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        X, y = indexable(X, y)
        parts = [getattr(self, name) for name in self._parts]
        is_prefit = isinstance(self.cv, str) and self.cv == "prefit"
        for part in parts if is_prefit else ():
            check_is_fitted(part)
        self.classes_ = np.unique(parts[0].classes_ if is_prefit else y)
        if len(self.classes_) < 2:
            raise InputError(f"y has {len(self.classes_)} class, and a decision needs two or more.")
        if len(unknown := np.setdiff1d(y, self.classes_)):
            raise InputError(
                f"y has {listed(unknown)}, but the estimator knows only {listed(self.classes_)}."
            )
        self._settle_costs()
        codes = np.searchsorted(self.classes_, y)
        routed, for_splits = self._routed(
            params | ({} if sample_weight is None else {WEIGHT: np.asarray(sample_weight)}), is_prefit
        )

        outputs = []
        splits = [] if is_prefit else self._splits(X, y, codes, for_splits)
        for name, part, own in zip(self._parts, parts, routed, strict=True):
            fitted = part if is_prefit else clone(part).fit(X, y, **own)
            setattr(self, f"{name}_", fitted)
            outputs.append(
                self._outputs(fitted, X) if is_prefit else self._out_of_fold(part, X, y, splits, own)
            )
        return codes, outputs

    def _out_of_fold(
        self, part: Any, X: Any, y: Any, splits: list[tuple[Ints, Ints]], params: dict[str, Any]
    ) -> Floats:
        """Return each row's outputs from a clone that did not see it; NaN if no split holds it out."""
        found = np.full((len(y), len(self.classes_)), np.nan)
        for seen, held in splits:
            some = {
                k: _safe_indexing(v, seen) if np.shape(v)[:1] == y.shape else v for k, v in params.items()
            }
            model = clone(part).fit(_safe_indexing(X, seen), y[seen], **some)
            found[held] = self._outputs(model, _safe_indexing(X, held))
        return found

    def _solver(
        self, X: Any, codes: Ints, scores: dict[str, Floats], weight: Any, cost_columns: Any, groups: Any
    ) -> Any:
        """Return `minrisk.solve` on the rows that have out-of-fold scores, with this estimator's options."""
        table = {
            **cost_columns_of(self._cost_column_names(), X if cost_columns is None else cost_columns),
            **scores,
            "label": np.array(self._names, object)[codes],
        }
        options: dict[str, Any] = {name: getattr(self, name, None) for name in _OPTIONS}
        if groups is not None and self.guarantee is not None:  # related rows are not independent trials
            table[_GROUP], options["group"] = np.unique(groups, return_inverse=True)[1], _GROUP
        rows = np.flatnonzero(~np.isnan(np.array([*scores.values()])).all(axis=0))
        if weight is not None:
            given = open_table({"sample_weight": weight, "y": codes})
            table["weight"] = weight = given.numbers("sample_weight")
            if not weight.any():
                raise InputError("every sample weight is zero. At least one must be above zero.")
            if (times := _as_repeats(weight)) is not None:
                rows, weight = rows.repeat(times[rows]), None
        table = {name: values[rows] for name, values in table.items()}
        options |= {"costs": self._costs, "positive": self._positive, "seed": self.seed}
        options["weight"] = None if weight is None else "weight"
        return partial(minrisk.solve, ClassTable(table), label="label", **options)

    def _settle_costs(self) -> None:
        self._names = names = [name_of(each) or "" for each in self.classes_]
        if "" in names or len({spelling(name) for name in names}) < len(names):
            raise InputError(
                f"the classes {listed(self.classes_)} must each have a name of their own. Rename them."
            )
        aim = Goal.parse(None, self.maximize, self.minimize).aim
        usual = "error=1" + ",reject=1" * bool(aim and aim.needs_band)
        costs = read_costs(usual if self.costs is None else self.costs).for_classes(names)
        self._costs, self._positive = costs, name_of(self.positive)
        if len(names) == 2:
            is_binary = set(costs.outcomes) == {NEGATIVE, POSITIVE} or {*map(spelling, names)} == {"0", "1"}
            if not is_binary and self._positive is None and not self._needs_positive():
                self._positive = names[1]  # the scores come named by class, so either will do
            _, labels = two_outcomes(costs, names, self._positive, "y")
            self._positive = next(
                name for name in names if spelling(name) == spelling(labels.values[1] or "")
            )

    def _needs_positive(self) -> bool:
        """Whether the options speak of the positive class, so that it cannot be just either."""
        metrics = Goal.parse(self.require, self.maximize, self.minimize).metrics
        one_sided = (metric.needs == "positive" and not metric.is_symmetric for metric in metrics)
        is_by_name = "=" in self.prior if isinstance(self.prior, str) else hasattr(self.prior, "keys")
        return (self.prior is not None and not is_by_name) or any(one_sided)

    def _outputs(self, model: Any, X: Any) -> Floats:
        """Return (rows, classes) probabilities, or else margins."""
        has_probabilities = hasattr(model, "predict_proba")
        if not has_probabilities and not hasattr(model, "decision_function"):
            raise InputError(f"{type(model).__name__} has neither predict_proba nor decision_function.")
        values = np.asarray(model.predict_proba(X), np.float64) if has_probabilities else margins_of(model, X)
        values = np.column_stack([-values, values]) if values.ndim == 1 else values
        found = np.full((len(values), len(self.classes_)), 0.0 if has_probabilities else _UNSEEN_MARGIN)
        found[:, np.searchsorted(self.classes_, model.classes_)] = values
        return found

    def _cost_column_names(self) -> tuple[str, ...]:
        return self._costs.columns

    def _classes_of(self, actions: NDArray[np.object_]) -> Ints:
        """Return the class that each action stands for, or -1."""
        of_action = self._class_of_action()
        return np.array([of_action.get(action, -1) for action in actions], np.intp)

    def _class_of_action(self) -> Mapping[str, int]:
        costs, names = self.policy_._terms.costs, [spelling(name) for name in self._names]
        found = {
            a: names.index(spelling(a))
            for a in costs.actions
            if spelling(a) in names and not costs.is_shorthand
        }
        if len(found) == len(names):
            return found
        classes = [names.index(spelling(value or "")) for value in self.policy_._terms.labels.values]
        if len(names) == 2:
            return {costs.actions[0]: classes[0], costs.actions[-1]: classes[1]}
        return {}

    def _splits(self, X: Any, y: Any, codes: Ints, params: dict[str, Any]) -> list[tuple[Ints, Ints]]:
        folds = min(self.cv, max(2, np.bincount(codes).min())) if isinstance(self.cv, int) else self.cv
        return list(check_cv(folds, y, classifier=True).split(X, y, **params))

    def _routed(self, params: dict[str, Any], is_prefit: bool) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Return the metadata for each estimator's `fit`, and for the splitter."""
        parts = [getattr(self, name) for name in self._parts]
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            for part in parts if WEIGHT in params and not is_prefit else ():
                check_routed_weights(part)
            return [dict(routed[name].fit) for name in self._parts], dict(routed.splitter.split)
        for_splits = {"groups": params.pop("groups")} if "groups" in params else {}
        return [{} if is_prefit else with_weights(part, params) for part in parts], for_splits

    def get_metadata_routing(self) -> Any:
        """Return the router that passes metadata on to the estimators' `fit` and to the splitter."""
        router = MetadataRouter(owner=self).add_self_request(self)
        for name in self._parts:
            router.add(
                **{name: getattr(self, name)}, method_mapping=MethodMapping().add(caller="fit", callee="fit")
            )
        return router.add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))

    @property
    def n_features_in_(self) -> int:
        """The number of features that the first estimator saw in `fit`."""
        return getattr(self, f"{self._parts[0]}_").n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """The names of those features, if the first estimator recorded any."""
        return getattr(self, f"{self._parts[0]}_").feature_names_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "policy_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = [get_tags(getattr(self, name)).input_tags for name in self._parts]
        tags.input_tags.sparse = all(each.sparse for each in inner)
        tags.input_tags.allow_nan = all(each.allow_nan for each in inner)
        return tags


class ClassTable(DictTable):
    """Columns whose text is a class, as it is to scikit-learn: NA is one even beside yes and no."""

    def __init__(self, columns: Mapping[str, Any]) -> None:
        super().__init__(columns, None)

    def categories(self, name: str, *, is_text: bool = False) -> Categories:
        return super().categories(name, is_text=True)


def _as_repeats(weight: Floats) -> Ints | None:
    """Return how often to repeat each row, if the weights are whole: scikit-learn takes those for repeats."""
    if not ((weight == weight.round()).all() and weight.min() >= 0 and weight.max() < 2**53):
        return None
    times = weight.astype(np.int64) // np.gcd.reduce(weight.astype(np.int64))
    return times if times.sum() <= _MOST_REPEATS * len(times) else None


def cost_columns_of(needed: tuple[str, ...], source: Any) -> dict[str, Floats]:
    if needed and not is_table(source):
        raise InputError(f"the costs need the columns {listed(needed)}. Pass them as cost_columns=.")
    return {name: open_table(source).numbers(name) for name in needed}


def undecided(actions: NDArray[np.object_]) -> InputError:
    row = [action is None or action.startswith(ASK) for action in actions].index(True)
    return InputError(
        f"row {row} cannot be decided, and got {quoted(actions[row])}: a score or a cost is missing."
    )

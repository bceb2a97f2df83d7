"""Cost as a score, for `GridSearchCV` and `cross_validate`."""

import warnings
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.utils.metadata_routing import MetadataRequest

import minrisk
from minrisk._core.costs import Costs
from minrisk._core.errors import MinriskWarning
from minrisk._core.expression import parse_amount, values_of
from minrisk._core.types import CostsLike, LabelValue
from minrisk._tables.columns.categories import name_of
from minrisk._tables.costs import read_costs
from minrisk.sklearn._base import ClassTable, Deciding, cost_columns_of
from minrisk.sklearn._cascade import CascadeClassifier
from minrisk.sklearn._classifier import MinRiskClassifier
from minrisk.sklearn._wrappers import unwrapped


def cost_scorer(costs: CostsLike, *, positive: LabelValue | None = None) -> CostScorer:
    """Return a scorer that gives minus the mean cost per row, since scikit-learn takes greater for better.

    It prices any classifier's predictions. For the estimators here, also inside pipelines, fitted searches
    and `FrozenEstimator`, it prices their actions, rejections and fees. With metadata routing it requests
    `cost_columns`; call `set_score_request(sample_weight=True)` on it for weights.

    Parameters
    ----------
    costs, positive
        As in `minrisk.fit`.

    Returns
    -------
    callable
        For the `scoring` of `GridSearchCV`, `cross_validate` and `TunedThresholdClassifierCV`. The last
        takes `positive` for its `pos_label`, so give it exactly as it is in y.
    """
    return CostScorer(costs, positive)


@dataclass
class CostScorer:
    costs: CostsLike
    positive: LabelValue | None
    requests: dict[str, Any] = field(
        default_factory=lambda: {"cost_columns": True, "sample_weight": None}, repr=False
    )

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, cost_columns: Any = None
    ) -> float:
        costs = read_costs(self.costs).for_classes([name_of(each) or "" for each in estimator.classes_])
        source = X if cost_columns is None else cost_columns
        estimator, transformers = unwrapped(estimator)
        for transformer in transformers:
            X = transformer.transform(X)
        own = {"cost_columns": source} if isinstance(estimator, MinRiskClassifier) else {}
        decides = isinstance(estimator, Deciding) and set(estimator.policy_.actions) <= set(costs.actions)
        action = (estimator.decide if decides else estimator.predict)(X, **own)
        fees: Any = 0.0
        if isinstance(estimator, CascadeClassifier):
            price = parse_amount(estimator.price, "the price")
            fees = estimator.deferred(X) * values_of(
                price, cost_columns_of(estimator._cost_column_names(), source)
            )
        if _hides_a_cascade(estimator):
            warnings.warn(
                f"the cost leaves out the fees of the CascadeClassifier inside {type(estimator).__name__}, "
                "because the rows that it defers there cannot be seen. Score the cascade itself.",
                MinriskWarning,
                stacklevel=2,
            )
        cost = self._cost(costs, y, action, sample_weight, source)
        return -(cost + float(np.average(np.broadcast_to(fees, len(action)), weights=sample_weight)))

    def _cost(self, costs: Costs, y: Any, action: Any, sample_weight: Any, source: Any) -> float:
        table = cost_columns_of(costs.columns, source) | {"y": y, "predicted": action}
        table |= {} if sample_weight is None else {"sample_weight": sample_weight}
        weight = None if sample_weight is None else "sample_weight"
        return minrisk.expected_cost(
            ClassTable(table),
            costs=costs,
            label="y",
            action="predicted",
            positive=self.positive,
            weight=weight,
        )

    # TunedThresholdClassifierCV never calls a scorer. It takes these three from it, as from make_scorer's.
    _sign: ClassVar = -1

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {} if self.positive is None else {"pos_label": self.positive}

    def _score_func(
        self,
        y: Any,
        predicted: Any,
        sample_weight: Any = None,
        cost_columns: Any = None,
        pos_label: Any = None,
    ) -> float:
        return self._cost(read_costs(self.costs), y, predicted, sample_weight, cost_columns)

    def __hash__(self) -> int:
        """Some estimators look their `scoring` up in a set. Costs may be a dict, which has no hash."""
        return hash(self.positive)

    def set_score_request(self, **requests: Any) -> Self:
        self.requests.update(requests)
        return self

    def get_metadata_routing(self) -> Any:
        found = MetadataRequest(owner=self)
        for name, alias in self.requests.items():
            found.score.add_request(param=name, alias=alias)
        return found

    def _accept_sample_weight(self) -> bool:
        return True


def _hides_a_cascade(estimator: Any) -> bool:
    inside = estimator.get_params().values() if isinstance(estimator, MetaEstimatorMixin) else ()
    return any(isinstance(each, CascadeClassifier) and each.price != 0 for each in inside)

"""Turn a model's predictions into the decisions that cost least."""

from minrisk._core.version import __version__ as __version__
lazy from minrisk._api.apply import apply
lazy from minrisk._api.bayes import BayesActions, bayes
lazy from minrisk._api.compare import Comparison, compare
lazy from minrisk._api.confusion import confusion_matrix, expected_cost
lazy from minrisk._api.curves import Curves, curves
lazy from minrisk._api.estimate import Estimation, estimate
lazy from minrisk._api.evaluate import Evaluation, evaluate
lazy from minrisk._api.fit import Fit, fit, solve
lazy from minrisk._api.monitor import Monitoring, monitor
lazy from minrisk._api.result import Result
lazy from minrisk._api.route import Route, route
lazy from minrisk._api.select import Selection, select
lazy from minrisk._api.train import Training, train
lazy from minrisk._core.errors import InputError, MinriskError, MinriskWarning
lazy from minrisk._core.estimate import Estimate
lazy from minrisk._evidence.audit import Alarm
lazy from minrisk._evidence.segments import Segment
lazy from minrisk._fitting.figures import Baseline, Cost
lazy from minrisk._fitting.selection import Candidate
lazy from minrisk._policies.policy import Policy, load
lazy from minrisk._policies.reasons import Explanation

__all__ = [
    "Alarm",
    "Baseline",
    "BayesActions",
    "Candidate",
    "Comparison",
    "Cost",
    "Curves",
    "Estimate",
    "Estimation",
    "Evaluation",
    "Explanation",
    "Fit",
    "InputError",
    "MinriskError",
    "MinriskWarning",
    "Monitoring",
    "Policy",
    "Result",
    "Route",
    "Segment",
    "Selection",
    "Training",
    "apply",
    "bayes",
    "compare",
    "confusion_matrix",
    "curves",
    "estimate",
    "evaluate",
    "expected_cost",
    "fit",
    "load",
    "monitor",
    "route",
    "select",
    "solve",
    "train",
]

"""Least-cost decisions as scikit-learn estimators."""

from minrisk.sklearn._cascade import CascadeClassifier
from minrisk.sklearn._classifier import MinRiskClassifier
from minrisk.sklearn._scorer import cost_scorer

__all__ = ["CascadeClassifier", "MinRiskClassifier", "cost_scorer"]

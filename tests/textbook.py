"""Metrics as the textbooks write them, from outcomes and actions: 0 clears, 1 flags and 2 rejects."""

import math

import numpy as np

CODES = {"negative": 0, "positive": 1, "reject": 2}
RATES = ["recall", "specificity", "precision", "npv", "fnr", "fpr", "fdr", "accuracy", "decided_accuracy"]
RATES += ["positive_rate", "negative_rate", "reject_rate"]
OTHERS = ["lr_positive", "lr_negative", "balanced_accuracy", "youden", "f1", "mcc"]


def table_of(y, action, weight=None):
    return np.bincount(3 * np.asarray(y) + action, weight, 6).reshape(2, 3)


def metrics_of(table):
    """Return each metric of an (outcomes, actions) table, with NaN where it is undefined."""

    def over(a, b):
        return a / b if b else math.inf if a > 0 else math.nan

    (tn, fp, unsure_negatives), (fn, tp, unsure_positives) = np.asarray(table, float).tolist()
    negatives, positives = tn + fp + unsure_negatives, fn + tp + unsure_positives
    rows, flagged = negatives + positives, tp + fp
    recall, specificity = over(tp, positives), over(tn, negatives)
    fnr, fpr = over(fn, positives), over(fp, negatives)
    spread = flagged * (tn + fn + unsure_negatives + unsure_positives) * positives * negatives
    return {
        "recall": recall,
        "specificity": specificity,
        "precision": over(tp, flagged),
        "npv": over(tn, tn + fn),
        "fnr": fnr,
        "fpr": fpr,
        "fdr": over(fp, flagged),
        "accuracy": (tp + tn) / rows,
        "decided_accuracy": over(tp + tn, flagged + tn + fn),
        "positive_rate": flagged / rows,
        "negative_rate": (tn + fn) / rows,
        "reject_rate": (unsure_negatives + unsure_positives) / rows,
        "lr_positive": over(recall, fpr),
        "lr_negative": over(fnr, specificity),
        "balanced_accuracy": (recall + specificity) / 2,
        "youden": recall - fpr,
        "f1": over(2 * tp, flagged + positives),
        "mcc": (tp * rows - flagged * positives) / spread**0.5 if spread else math.nan,
    }


def actions_under(score, cuts):
    """One cut is a threshold, and two are a band."""
    return np.array([0, 1] if len(cuts) == 1 else [0, 2, 1])[np.searchsorted(cuts, score, "right")]


def coded(actions):
    return np.array([CODES[action] for action in actions])

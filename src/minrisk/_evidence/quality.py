"""A model's headline figures, none of which needs costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk._core.arrays import Floats
from minrisk._core.estimate import Estimate
from minrisk._core.rows import Rows
from minrisk._evidence.delong import freedom_of, interval
from minrisk._evidence.ranking import Ranking
from minrisk._evidence.roc import Roc, places
from minrisk._evidence.scoring import faults_of
from minrisk._evidence.thresholds import estimates, metrics

BETA = 2.0  # of the F-score, unless another is given


@dataclass(frozen=True)
class Quality:
    """One model's figures on the given rows. Whatever is undefined is None.

    Attributes:
        auc_interval: The AUC with DeLong's 95% interval.
        thresholds: Where `best_f1`, `best_f_beta` and `best_accuracy` are reached; inf flags nothing.
        at: The figures at each threshold that was asked for. Its `metrics` have intervals.
        log_loss, brier, ece: None unless the scores are probabilities. `ece` is on ten equally wide bins.
        partial_auc: The area under the ROC curve up to `max_fpr`; `standardized` so that chance has 0.5.
    """

    auc: float | None
    auc_interval: Estimate
    average_precision: float | None
    best_f1: float | None
    best_f_beta: float | None
    best_accuracy: float
    thresholds: Mapping[str, float | None]
    at: tuple[Mapping[str, Any], ...]
    log_loss: float | None
    brier: float | None
    ece: float | None
    partial_auc: Mapping[str, float] | None

    @classmethod
    def of(
        cls,
        roc: Roc,
        rows: Rows,
        score: str,
        has_prior: bool,
        beta: float = BETA,
        at: Floats | None = None,
        max_fpr: float | None = None,
    ) -> Quality:
        """Without `at`, a probability is described at 0.5."""
        ranking = roc.ranking
        (f1, f1_at), (f_beta, f_beta_at) = roc.best_f(1), roc.best_f(beta)
        accuracy, accuracy_at = roc.best_accuracy()
        thresholds = {"best_f1": f1_at, "best_f_beta": f_beta_at, "best_accuracy": accuracy_at}
        at = np.array([0.5] * ranking.is_probability) if at is None else ranking.turned(at)
        table, faults = metrics(ranking, at, beta), faults_of(ranking)

        def figures(row: int) -> dict[str, Any]:
            found = estimates(ranking, at[row], rows, score, has_prior)
            plain = {name: _cell(name, values[row]) for name, values in table.items()}
            return (
                plain | {name: x.mean for name, x in found.items() if name not in plain} | {"metrics": found}
            )

        return cls(
            roc.auc,
            interval(roc.auc, roc.variance, freedom_of(rows)),
            roc.average_precision,
            f1,
            f_beta,
            accuracy,
            {name: x if x is None else ranking.turned(x) for name, x in thresholds.items()},
            tuple(map(figures, range(len(at)))),
            faults and faults.log_loss,
            faults and faults.brier,
            faults and faults.ece,
            _partial_auc(ranking, max_fpr) if max_fpr and ranking.has_both_outcomes else None,
        )


def _partial_auc(ranking: Ranking, max_fpr: float) -> dict[str, float]:
    """A tie is a straight stretch of the curve. The standardised area is McClish's (1989)."""
    negative, positive = ranking.sides
    reached, beyond = (negative.above(at) / negative.total() for at in places(negative, positive.scores))
    start, stop = np.minimum(beyond, max_fpr), np.minimum(reached, max_fpr)
    rising = np.divide((stop - start) ** 2, 2 * (reached - beyond), out=0 * start, where=reached > beyond)
    area, chance = float(np.average(max_fpr - stop + rising, weights=positive.weight)), max_fpr**2 / 2
    return {"max_fpr": max_fpr, "area": area, "standardized": (1 + (area - chance) / (max_fpr - chance)) / 2}


def _cell(name: str, value: float) -> float | None:
    if np.isnan(value):
        return None
    return int(value) if name == "flagged" else float(value)

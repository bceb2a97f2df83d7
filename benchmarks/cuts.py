"""Thresholds and bands against their peers, with input checks included."""

import sys
import tempfile

import numpy as np
import polars as pl
from measure import extra_bytes, faster, header, peak_of, row, run_peer, seconds, within
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix_at_thresholds
from sklearn.model_selection import FixedThresholdClassifier

import minrisk

ROWS = 10_000_000
COSTS, BAND = {"fp": 1, "fn": 10}, {"fp": 1, "fn": 10, "reject": 0.5}


def sample(rows):
    random = np.random.default_rng(0)
    y = (random.random(rows) < 0.2).astype(np.int64)
    odds = 0.25 * np.exp(1.5 * (random.normal(1.5 * y) - 0.75))
    return y, odds / (1 + odds)


def timed(y, s, costs=COSTS, method="empirical", repeats=5, **options):
    return seconds(lambda: minrisk.solve(label=y, score=s, costs=costs, method=method, **options), repeats)


def sweep(y, s):
    """The usual way: one argsort and a running sum."""
    return np.where(y[s.argsort()], 10, -1).cumsum().argmin()


def solving(y, s, ours, sklearns):
    peer = run_peer("MinCost", y=y, score=s)
    faster("threshold, 10M rows, against empulse's MinCost", ours, peer.seconds, 15)
    faster("the same, against confusion_matrix_at_thresholds", ours, sklearns, 40)
    held = extra_bytes(lambda: minrisk.solve(label=y, score=s, costs=COSTS, method="empirical"))
    row("the same: extra memory, against the input's size", held / (y.nbytes + s.nbytes), at_most=1)
    within("threshold, 10M rows against 1M", ours, timed(*sample(ROWS // 10)), 12)
    within("band, 10M rows, against our threshold", timed(y, s, BAND), ours, 2)
    capped = timed(y, s, BAND, require="reject_rate<=0.1")
    within("band under a cap, 10M rows, against one argsort", capped, seconds(s.argsort), 2)
    shapes = {
        "scores within 1e-6 of 1": np.where(s > 1e-3, 1 - 1e-6 * (1 - s), s),
        "heavy ties": s.round(2),
        "a useless score": s[::-1].copy(),
    }
    for name, odd in shapes.items():
        within(
            f"threshold with {name}, against a sorted sweep",
            timed(y, odd),
            seconds(lambda odd=odd: sweep(y, odd)),
            1,
        )


def believing(y, s, ours):
    within("posterior, 10M rows, against empirical", timed(y, s, method="posterior"), ours, 2)
    y, s = sample(1000)
    peer = seconds(lambda: (np.unique(s), LogisticRegression().fit(s[:, None], y)), 50)
    within(
        "posterior, 1,000 rows, against np.unique and a logistic fit",
        timed(y, s, COSTS, "posterior", 50),
        peer,
        5,
    )


def deploying(y, s, sklearns):
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame({"y": y, "s": s}).write_parquet(path := f"{folder}/scores.parquet")
        words = sys.executable, "-m", "minrisk", "fit", path, "--label=y", "--score=s", "--cost=fp=1,fn=10"
        taken, peak = min(peak_of(*words) for _ in range(3))
    within("the whole fit command, 10M rows, against that scikit-learn sweep", taken, sklearns, 1)
    row("the same: peak memory", peak, at_most=1000, unit=" MB")

    y, s = sample(1000)
    policy, one = minrisk.solve(label=y, score=s, costs=COSTS), s[:1, None]
    peer = FixedThresholdClassifier(
        FrozenEstimator(LogisticRegression().fit(s[:, None], y)), threshold=0.1
    ).fit(s[:, None], y)
    ours = seconds(lambda: [policy.decide_one({"score": 0.3}) for _ in range(1000)]) / 1000
    faster(
        "decide_one, against FixedThresholdClassifier.predict",
        ours,
        seconds(lambda: peer.predict(one), 200),
        50,
    )
    starts = [
        min(peak_of(sys.executable, *words)[0] for _ in range(9))
        for words in (("-m", "minrisk", "--help"), ("-c", "import numpy"))
    ]
    within("minrisk --help, against importing numpy", *starts, 2)


def main():
    header()
    y, s = sample(ROWS)
    ours, sklearns = timed(y, s), seconds(lambda: confusion_matrix_at_thresholds(y, s))
    solving(y, s, ours, sklearns)
    believing(y, s, ours)
    deploying(y, s, sklearns)


if __name__ == "__main__":
    main()

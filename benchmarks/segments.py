"""Segments: speed, held-out cost beside fairlearn, what borrowing strength saves, and intervals' coverage.

Name the parts to run, or none for all. The comparison with fairlearn needs MINRISK_DATA.
"""

import os
import sys
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from measure import header, row, seconds, within
from scipy.special import expit, logit, ndtr

import minrisk

sys.path.insert(0, str(Path(__file__).parent.parent))
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator

from tests.simulated import in_segments
from tests.textbook import metrics_of

ON = {"label": "y", "score": "a", "segment": "s"}
APART = 1.5  # standard deviations between the two outcomes' scores


def speed():
    table = pl.DataFrame(in_segments(1_000_000, 50, shifts=0.3))
    scores = table["a"].to_numpy()
    cases = {
        "`gap(recall)<=0.02`, a threshold for each": {"per_segment": True, "require": "gap(recall)<=0.02"},
        "the same, `empirical`": {"per_segment": True, "require": "gap(recall)<=0.02", "method": "empirical"},
        "`ratio(negative_rate)>=0.8`, a threshold for each": {
            "per_segment": True,
            "require": "ratio(negative_rate)>=0.8",
        },
        "`gap(precision)<=0.02`, a threshold for each": {
            "per_segment": True,
            "require": "gap(precision)<=0.02",
        },
        "`each(recall)>=0.9`, a threshold for each": {"per_segment": True, "require": "each(recall)>=0.9"},
        "`gap(recall)<=0.1`, one threshold for all": {"require": "gap(recall)<=0.1"},
    }
    for name, options in cases.items():
        solve = partial(minrisk.solve, table, **ON, costs="fp=1,fn=3", **options)
        ours, argsort = np.min([(seconds(solve, 1), seconds(scores.argsort, 1)) for _ in range(7)], axis=0)
        within(f"`solve`, 1M rows and 50 segments, {name}, against one argsort", ours, argsort, 10)


def peer():
    """Halve the rows twenty times. fairlearn takes no costs, so it gets the better of its two objectives."""

    class Scores(BaseEstimator):
        fitted_ = True

        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.asarray(X)[:, 0]

    table = pl.read_csv(Path(os.environ["MINRISK_DATA"], "segments", "compas.csv.gz"))
    table = table.filter(pl.col("race").is_in(["African-American", "Caucasian"]))
    table = table.select(y="label", a="score", s="race")
    limits = {
        "true_positive_rate_parity": ["gap(recall)<=0.02"],
        "demographic_parity": ["gap(positive_rate)<=0.02"],
        "equalized_odds": ["gap(recall)<=0.02", "gap(fpr)<=0.02"],
    }

    def judged(new, flagged, fn, metric):
        """Return the cost and the gap, given each row's chance of being flagged."""
        y, counted = new["y"].to_numpy(), new["y"].to_numpy() == 1 if "recall" in metric else slice(None)
        rates = [
            flagged[counted][(new["s"] == name).to_numpy()[counted]].mean() for name in new["s"].unique()
        ]
        return np.mean(flagged * (1 - y) + fn * (1 - flagged) * y), np.ptp(rates)

    for constraint, require in limits.items():
        for fn in (1, 2):
            found = defaultdict(list)
            for seed in range(20):
                dealt = table.sample(fraction=1, shuffle=True, seed=seed)
                seen, new = dealt[::2], dealt[1::2]
                policy = minrisk.solve(
                    seen, **ON, per_segment=True, costs={"fp": 1, "fn": fn}, require=require
                )
                found["ours"].append(judged(new, 1.0 * (policy.decide(new) == "positive"), fn, require[0]))
                for objective in ("accuracy_score", "balanced_accuracy_score"):
                    theirs = ThresholdOptimizer(
                        estimator=Scores(),
                        constraints=constraint,
                        objective=objective,
                        prefit=True,
                        predict_method="predict",
                    )
                    theirs.fit(
                        seen.select("a").to_numpy(),
                        seen["y"].to_numpy(),
                        sensitive_features=seen["s"].to_numpy(),
                    )
                    chance = theirs._pmf_predict(
                        new.select("a").to_numpy(), sensitive_features=new["s"].to_numpy()
                    )
                    found[objective].append(judged(new, chance[:, 1], fn, require[0]))
            (cost, gap), *others = (np.mean(each, axis=0) for each in found.values())
            least, their_gap = min(others, key=lambda each: each[0])
            detail = (
                f"{cost:.4f} against {least:.4f} a row; gap on new rows {gap:.3f} against {their_gap:.3f}"
            )
            row(
                f"COMPAS, {' and '.join(require)}, fn={fn}: cost against fairlearn's",
                cost / least,
                detail=detail,
            )


def shrinking():
    for segments, shifts in ((3, 0), (20, 0), (3, 0.25), (20, 0.25), (3, 0.75), (20, 0.75)):
        costs = defaultdict(list)
        for seed in range(100):
            table = pl.DataFrame(in_segments(42_000, segments, seed, shifts))
            seen, new = table[:2000], table[2000:]
            for name, options in (
                ("pooled", {}),
                ("own", {"per_segment": True}),
                ("exact", {"per_segment": True, "method": "empirical"}),
            ):
                flagged = minrisk.solve(seen, **ON, costs="fp=1,fn=3", **options).decide(new) == "positive"
                costs[name].append(np.where(flagged, 1 - new["p"], 3 * new["p"]).mean())
        own, exact = (
            100 * (np.mean(costs[name]) / np.mean(costs["pooled"]) - 1) for name in ("own", "exact")
        )
        work = f"`--per-segment` against one rule, {segments} segments with shifts of {shifts:g}"
        row(work, own, unit="%", detail=f"`empirical`: {exact:+.1f}%")


def drawn(rows, offsets, seed, share=0.3, how="plain"):
    """Return rows whose scores are normal given the outcome, and moved by each segment's offset."""
    random, size = np.random.default_rng(seed), 4 if how == "groups" else 1
    s = random.integers(len(offsets), size=rows // size).repeat(size)
    y = (random.random(rows // size) < (0.5 if how == "prior" else share)).astype(np.int64).repeat(size)
    noise = (random.normal(size=rows // size).repeat(size) + random.normal(size=rows)) / 2**0.5
    table = {"s": s, "y": y, "a": expit(np.take(offsets, s) + APART * y + noise)}
    return table | {"g": np.arange(rows) // size, "w": random.exponential(size=rows)}


def truth(cuts, offsets, share):
    """Return the metrics of all the rows, and of each segment, under a threshold for each."""
    tables = []
    for cut, offset in zip(cuts, offsets, strict=True):
        cleared = ndtr(logit(np.clip(cut, 0, 1)) - offset - np.array([0, APART]))
        tables.append(np.array([cleared, 1 - cleared, [0, 0]]).T * [[1 - share], [share]])
    return metrics_of(sum(tables)), list(map(metrics_of, tables))


def covered(found, whole, parts, hits):
    def note(kind, name, estimate, value):
        if estimate.mean is not None and estimate.low is not None:
            hits[kind][name].append(estimate.low - 1e-9 <= value <= estimate.high + 1e-9)

    for name, value in whole.items():
        own = [each[name] for each in parts]
        note("metrics", name, found.metrics[name], value)
        note("gaps", name, found.gaps[name], np.ptp(own))
        if name in found.ratios and max(own):
            note("ratios", name, found.ratios[name], min(own) / max(own))


def coverage():
    def report(work, hits):
        shares = {kind: {name: np.mean(x) for name, x in own.items()} for kind, own in hits.items()}
        worst = {kind: min(own, key=own.get) for kind, own in shares.items()}
        detail = "; ".join(
            f"{kind} {100 * shares[kind][name]:.1f}% (`{name}`)" for kind, name in worst.items()
        )
        row(
            work,
            100 * min(shares[kind][name] for kind, name in worst.items()),
            at_least=93,
            unit="%",
            detail=detail,
        )

    policy = minrisk.Policy.from_cuts(cut := 0.7, costs="fp=1,fn=2", score="a", label="y")
    for how, rows, offsets, share in (
        ("plain", 200, (0, 0), 0.3),
        ("plain", 600, (0, 0.5), 0.1),
        ("plain", 2000, (0, 0, 0, 0, 0, 0.4), 0.3),
        ("weights", 600, (0, 0.5), 0.3),
        ("groups", 600, (0, 0.5), 0.3),
        ("prior", 600, (0, 0.5), 0.02),
    ):
        options = {"weights": {"weight": "w"}, "groups": {"group": "g"}, "prior": {"prior": share}}.get(
            how, {}
        )
        hits, true = defaultdict(lambda: defaultdict(list)), truth([cut] * len(offsets), offsets, share)
        for seed in range(3000):
            covered(
                minrisk.evaluate(policy, drawn(rows, offsets, seed, share, how), segment="s", **options),
                *true,
                hits,
            )
        report(f"`evaluate`, {how}, {rows:,} rows in {len(offsets)} segments: the least coverage", hits)
    for name, options in (
        ("one threshold", {}),
        ("`gap(recall)<=0.02`, a threshold for each", {"per_segment": True, "require": "gap(recall)<=0.02"}),
    ):
        hits = defaultdict(lambda: defaultdict(list))
        for seed in range(1000):
            found = minrisk.fit(drawn(600, (0, 0.5), seed), **ON, costs="fp=1,fn=2", **options)
            cuts = [found.policy.segments.get(at, found.policy).cuts["a"][0] for at in "01"]
            covered(found, *truth(cuts, (0, 0.5), 0.3), hits)
        report(f"`fit`, 600 rows in 2 segments, {name}: the least coverage", hits)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header()
    for part in sys.argv[1:] or ("speed", "peer", "shrinking", "coverage"):
        globals()[part]()

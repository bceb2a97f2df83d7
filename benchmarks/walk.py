"""Refitting every period on three real series, as a user would; and the time that a walk forward takes."""

import os
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from measure import header, row, seconds, within
from scipy.special import expit
from scipy.stats import t as student

import minrisk

# The cost of a miss, the periods before the first refit, and the most that refitting may change the cost.
SERIES = {"elec": (1, 8, -14), "nebraska": (3, 12, -9), "rain": (10, 6, 0)}


def series(name):
    return pl.read_csv(Path(os.environ["MINRISK_DATA"]) / "time" / f"{name}.csv.gz")


def walked(rows, start, verb, **options):
    """Yield each period's rows from the position `start` on, with what was fitted on the earlier ones."""
    for period in rows["period"].unique().sort()[start:]:
        past = rows.filter(pl.col("period") < period)
        yield rows.filter(period=period), verb(past, **options, time="period")


def frozen(rows, start, **options):
    return minrisk.solve(rows.filter(pl.col("period").rank("dense") <= start), **options)


def cost(policy, rows):
    return minrisk.evaluate(policy, rows).cost.test.mean


def refitting(name):
    """Report the saving. Return, for each period, whether our range and the t interval held its cost."""
    (miss, start, target), rows = SERIES[name], series(name)
    options = {"label": "label", "score": "score", "costs": {"fp": 1, "fn": miss}}
    once = frozen(rows, start, **options)
    steps = [
        (
            len(part),
            cost(fit.policy, part),
            cost(once, part),
            fit.cost.next_period.low,
            fit.cost.next_period.high,
        )
        for part, fit in walked(rows, start, minrisk.fit, **options)
    ]
    sizes, paid, stale, low, high = np.array(steps).T
    change = 100 * (sizes @ paid / (sizes @ stale) - 1)
    row(
        f"{name}: cost against a frozen policy",
        change,
        at_most=target,
        unit="%",
        detail=f"{len(paid)} periods",
    )

    last = 2 * start
    recent = np.lib.stride_tricks.sliding_window_view(paid[:-1], last)
    reach = student.ppf(0.975, last - 1) * recent.std(axis=1, ddof=1) * (1 + 1 / last) ** 0.5
    held, theirs = (low <= paid) & (paid <= high), np.abs(paid[last:] - recent.mean(axis=1)) <= reach
    row(
        f"{name}: median width of the next period's range, against the t interval of the last {last}",
        np.median((high - low)[last:]) / np.median(2 * reach),
        at_most=1.2,
        detail=f"it held {held.mean():.1%}, and the t interval {theirs.mean():.1%}",
    )
    return held


def recall():
    (miss, start, _), rows = SERIES["elec"], series("elec")
    options = {"label": "label", "score": "score", "costs": {"fp": 1, "fn": miss}, "require": "recall>=0.9"}
    once, fresh, stale = frozen(rows, start, **options), [], []
    for part, policy in walked(rows, start, minrisk.solve, **options):
        positives = part.filter(label=1)
        fresh.extend(policy.decide(positives) == "positive")
        stale.extend(once.decide(positives) == "positive")
    detail = f"a frozen policy: {np.mean(stale):.3f}"
    row("elec: recall delivered under recall>=0.9", np.mean(fresh), at_least=0.88, unit="", detail=detail)


def speed():
    random, period = np.random.default_rng(0), np.arange(100).repeat(10_000)
    odds = random.normal(-1.5, 1.5, len(period))
    label = random.random(len(period)) < expit(odds + np.sin(period / 10))
    rows = pl.DataFrame({"y": label, "s": expit(odds), "t": period})
    options = {"label": "y", "score": "s", "costs": "fp=1,fn=5"}
    ours, plain = (seconds(lambda x=x: minrisk.fit(rows, **options, **x)) for x in ({"time": "t"}, {}))
    within("fit in time, 1M rows and 100 periods, against a plain fit", ours, plain, 10)


def main():
    warnings.simplefilter("ignore")
    header()
    speed()
    held = np.concatenate([refitting(name) for name in SERIES])
    row(
        "the next period's cost in its range",
        100 * held.mean(),
        at_least=90,
        unit="%",
        detail=f"of {len(held)}",
    )
    recall()


if __name__ == "__main__":
    main()

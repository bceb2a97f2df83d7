"""Regret on new rows: each method is fitted on a few rows of real scores, and judged on all the others.

Regret is a policy's cost on the other rows minus that of the best policy of its kind for those rows, as a
percentage of the cost of the best constant action. `MINRISK_DATA` names the folder of real data sets.
"""

import argparse
import os
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from measure import header, row
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

import minrisk

SIZES = (200, 1000)
RATIOS = (1 / 3, 1, 3)  # fn, as a multiple of the negatives per positive
MODELS = ("logistic", "forest", "boosting", "naive_bayes", "svm")
TARGETS = {"threshold": (0.55, 0.72), "band": (0.7, 0.8), "cascade": (0.8, 1.0)}
REJECT = 0.6  # of the cost of a row on which both actions are equally bad
FEE = 0.25  # of what the paid score saves when every row asks it


class Given(ClassifierMixin, BaseEstimator):
    """Hands scikit-learn a score that already exists."""

    def fit(self, scores, labels):
        self.classes_ = np.array([0, 1])
        return self

    def predict(self, scores):
        return (scores[:, 0] > 0.5).astype(int)


class GivenMargin(Given):
    def decision_function(self, scores):
        return scores[:, 0]


class GivenProbability(Given):
    def predict_proba(self, scores):
        return np.hstack([1 - scores, scores])


def peers(train, test, fn):
    """Yield each peer's decisions. All see every fitted row, as they would for a model that is frozen."""
    scores, labels, new = train["a"][:, None], train["y"], test["a"][:, None]
    given = (GivenProbability if 0 <= scores.min() <= scores.max() <= 1 else GivenMargin)().fit(
        scores, labels
    )
    gain = make_scorer(lambda y, flagged: -np.where(flagged, 1 - y, fn * y).sum())
    if np.ptp(scores) > 1e-6:
        tuned = TunedThresholdClassifierCV(given, scoring=gain, cv="prefit", refit=False)
        yield "TunedThresholdClassifierCV", tuned.fit(scores, labels).predict(new)
    whole = [(np.arange(len(labels)),) * 2]
    for method in ("sigmoid", "isotonic"):
        calibrated = CalibratedClassifierCV(FrozenEstimator(given), method=method, cv=whole)
        chance = calibrated.fit(scores, labels).predict_proba(new)[:, 1]
        yield f"CalibratedClassifierCV, {method}", chance >= 1 / (1 + fn)


def solve(table, method, options):
    return minrisk.solve(table, label="y", score="a", method=method, **options)


def cost(policy, table, options):
    """Return a policy's mean cost, worked out here from its actions."""
    action, y, costs = policy.decide(table), table["y"], options["costs"]
    paid = np.select(
        [action == "positive", action == "negative"], [1 - y, costs["fn"] * y], costs.get("reject", 0)
    )
    if "then" in options:
        paid = paid + options["then"]["b"] * (policy.decide({"a": table["a"]}) == "ask:b")
    return paid.mean()


def least(table, **options):
    return cost(solve(table, "empirical", options), table, options)


def terms(kind, table, fn):
    """Return the options of a policy of this kind, or None unless its middle action saves 1% on all rows."""
    costs = {"fp": 1, "fn": fn}
    if kind == "threshold":
        return {"costs": costs}
    simpler = least(table, costs=costs)
    if kind == "band":
        options = {"costs": costs | {"reject": REJECT * fn / (1 + fn)}}
    else:
        fee = FEE * (simpler - least({"y": table["y"], "a": table["b"]}, costs=costs))
        options = {"costs": costs, "then": {"b": max(fee, 0)}}
    return options if options.get("then") != {"b": 0} and least(table, **options) < 0.99 * simpler else None


def regrets(kind, table, size, draws, random, with_peers):
    """Yield (method, regret) for each cost ratio and draw."""
    odds = (1 - table["y"].mean()) / table["y"].mean()
    for fn in odds * np.array(RATIOS):
        options = terms(kind, table, fn)
        for _ in range(draws if options else 0):
            drawn = random.permutation(len(table["y"])) < size
            train, test = ({name: values[rows] for name, values in table.items()} for rows in (drawn, ~drawn))
            if train["y"].sum() < 2:
                continue
            y, best = test["y"], least(test, **options)
            constant = min(fn * y.mean(), 1 - y.mean(), options["costs"].get("reject", np.inf))
            for method in ("empirical", "posterior"):
                yield method, 100 * (cost(solve(train, method, options), test, options) - best) / constant
            for method, flagged in peers(train, test, fn) if with_peers else ():
                yield method, 100 * (np.where(flagged, 1 - y, fn * y).mean() - best) / constant


def score_files(folder, kind):
    """Yield (data set, table) for the ten files of out-of-fold scores."""
    for path in sorted((folder / "scores").glob("*.csv.gz")):
        frame = pl.read_csv(path)
        for models in [("naive_bayes", "boosting")] if kind == "cascade" else zip(MODELS):
            yield path.name.split(".")[0], as_table(frame["label"], *(frame[model] for model in models))


def other_files(folder, kind):
    """Yield (data set, table) for data that played no part in choosing the method's constants."""
    rain, loans, arc = (
        pl.read_csv(folder / f"{name}.csv") for name in ("rain_test", "loans_test", "llm_arc")
    )
    if kind == "cascade":
        yield "rain", as_table(rain["rain"], rain["simple"], rain["full"])
        return
    for model in ("simple", "full"):
        yield "rain", as_table(rain["rain"], rain[model])
    yield "loans", as_table(loans["default"], loans["risk"])
    for name in (name.removesuffix("_conf") for name in arc.columns if name.endswith("_conf")):
        yield "llm_arc", as_table(arc[f"{name}_correct"], arc[f"{name}_conf"])
    for name in ("cifar10_resnet20", "iemocap_wav2vec_pt"):
        frame = pl.read_csv(folder / f"{name}.csv")
        for column in [column for column in frame.columns if column.startswith("logit_")][:4]:
            label = frame["label"].cast(pl.String) == column.removeprefix("logit_")
            yield name.split("_")[0], as_table(label, frame[column])


def as_table(label, *scores):
    return {"y": label.to_numpy().astype(int)} | {
        name: score.to_numpy().astype(float) for name, score in zip("ab", scores, strict=False)
    }


def measure(kind, tables, draws, seed, with_peers):
    """Return {(method, size): {data set: regrets}}."""
    found, random = defaultdict(lambda: defaultdict(list)), np.random.default_rng(seed)
    for name, table in tables:
        for size in SIZES:
            for method, regret in regrets(kind, table, size, draws, random, with_peers):
                found[method, size][name].append(regret)
    return found


def report(kind, found):
    mean = {key: np.concatenate(list(by_set.values())).mean() for key, by_set in found.items()}
    for size, target in zip(SIZES, TARGETS[kind], strict=True):
        ours, exact = found["posterior", size], found["empirical", size]
        detail = ", ".join(f"{method} {regret:.2f}" for (method, n), regret in mean.items() if n == size)
        ratio = mean["posterior", size] / mean["empirical", size]
        row(f"{kind}, n = {size:,}: regret against empirical's", ratio, at_most=target, detail=detail)
        by_set = {name: np.mean(ours[name]) / np.mean(exact[name]) for name in ours}
        detail = ", ".join(f"{name} {ratio:.2f}" for name, ratio in by_set.items())
        limit = 1 if kind == "threshold" else None
        row(f"{kind}, n = {size:,}: the worst data set", max(by_set.values()), at_most=limit, detail=detail)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(TARGETS), help="threshold, band, cascade")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--others", action="store_true", help="use the other data sets")
    parser.add_argument("--no-peers", action="store_true", help="leave out scikit-learn, which takes longest")
    given = parser.parse_args()
    warnings.simplefilter("ignore", minrisk.MinriskWarning)
    header()
    for kind in given.kinds:
        tables = (other_files if given.others else score_files)(Path(os.environ["MINRISK_DATA"]), kind)
        with_peers = kind == "threshold" and not given.no_peers
        report(kind, measure(kind, tables, given.draws, given.seed, with_peers))


if __name__ == "__main__":
    main()

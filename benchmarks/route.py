"""Chains of six language models on ARC, against grids and random routing. The prices are examples."""

import os
from itertools import combinations, product
from pathlib import Path

import numpy as np
import polars as pl
from measure import faster, header, row, seconds

import minrisk
from minrisk._core.rows import Rows
from minrisk._evidence.frontier import Point
from minrisk._fitting.families.chain import ModelChains
from minrisk._inputs.log import Model
from minrisk._tables.costs import read_costs

PRICES = {
    "mistral_7b": 0.001,
    "llama3_8b": 0.002,
    "gpt35_turbo": 0.004,
    "mixtral_8x7b": 0.005,
    "llama3_70b": 0.01,
    "gpt4_turbo": 0.03,
}
CHAINS = [chain for size in (1, 2, 3) for chain in combinations(PRICES, size)]
SPLITS = 50


def result(log, chain, cuts):
    """Return the error rate and the mean spend of a chain, in one pass over the rows."""
    right, spend = log[f"{chain[-1]}_correct"], PRICES[chain[-1]]
    for name, cut in zip(chain[-2::-1], cuts[::-1], strict=True):
        stops = log[f"{name}_conf"] >= cut
        right, spend = (
            np.where(stops, log[f"{name}_correct"], right),
            PRICES[name] + np.where(stops, 0, spend),
        )
    return 1 - right.mean(), np.mean(spend)


def on_grid(log, points, by_quantile=False):
    even = np.linspace(0, 1, points)
    grid = {name: np.quantile(log[f"{name}_conf"], even) if by_quantile else even for name in PRICES}
    plans = ((chain, cuts) for chain in CHAINS for cuts in product(*map(grid.get, chain[:-1])))
    return min(plans, key=lambda plan: sum(result(log, *plan)))


def solved(log, believes):
    """The search that `route` runs on each fold."""
    models = tuple(Model(name, f"{name}_correct", f"{name}_conf", price) for name, price in PRICES.items())
    rows = Rows(log, np.zeros(len(log["question"]), int))
    rule = ModelChains.of(models, read_costs("error=1"), believes).search(rows).free.rule
    return tuple(stage.name for stage in rule.stages), tuple(
        cut for stage in rule.stages for cut in stage.cuts
    )


def held_out(log, questions):
    costs, random = [], np.random.default_rng(0)
    for _ in range(SPLITS):
        seen = np.isin(log["question"], random.choice(np.unique(log["question"]), questions, replace=False))
        train, test = ({name: values[rows] for name, values in log.items()} for rows in (seen, ~seen))
        plans = (
            solved(train, True),
            solved(train, False),
            on_grid(train, 10),
            on_grid(train, 10, by_quantile=True),
        )
        found = [result(test, *plan) for plan in plans]
        alone = [Point((name,), price, test[f"{name}_correct"].mean()) for name, price in PRICES.items()]
        spend = found[0][1]
        costs.append([*map(sum, found), 1 - Point((), spend, 0).among(alone).random + spend])
    mean = np.mean(costs, axis=0)
    others = ("empirical", "an even grid of 10", "a grid of 10 quantiles", "random routing at equal spend")
    for name, cost, target in zip(others, mean[1:], (None, 1, None, 1), strict=True):
        work = f"held-out cost from {questions:,} questions, against {name}"
        row(work, mean[0] / cost, at_most=target, detail=f"{mean[0]:.4f} against {cost:.4f}")


def main():
    frame = pl.read_csv(Path(os.environ["MINRISK_DATA"]) / "llm_arc.csv")
    log = {name: frame[name].to_numpy().astype(float) for name in frame.columns}
    header()
    for questions in (300, frame["question"].n_unique() // 2):
        held_out(log, questions)
    grid = seconds(lambda: on_grid(log, 100), 1)
    faster("six models solved, against a grid of 100", seconds(lambda: solved(log, False)), grid, 10)
    faster("the same, by the default method", seconds(lambda: solved(log, True)), grid, 10)
    whole = seconds(lambda: minrisk.route(log, prices=PRICES, group="question"), 2)
    faster("the whole route, with its ten folds and frontier", whole, grid, None)


if __name__ == "__main__":
    main()

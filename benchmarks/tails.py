"""How often the 95% interval holds the true cost, where it is hard: heavy tails, rare positives, few groups.

The score is a calibrated probability with log-odds N(level, 2), and amounts and weights are drawn apart from
it. So a policy's true cost is an integral, taken here on a grid of quantiles.
"""

import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from measure import header, row
from scipy import stats
from scipy.special import expit, ndtri
from threadpoolctl import threadpool_limits

import minrisk

ROWS = 1000
FIGURES = ("fit", "evaluate", "saving against a cut at 0.5", "compare with that cut")
ODDS = 2 * ndtri((np.arange(600) + 0.5) / 600)


class Cell(NamedTuple):
    name: str
    target: float
    amounts: object = None  # the distribution of a miss's cost, which is otherwise 5
    rule: str = "cuts"
    level: float = -2.0
    weights: float = 0.0  # the sigma of lognormal weights
    groups: int = 0  # of unequal sizes; each shifts its rows' scores, and their true log-odds apart from that
    may_warn: str | None = None  # a warning that matches this excuses a miss


TAILS = (
    ("lognormal, sigma 1", 93, stats.lognorm(1)),
    ("lognormal, sigma 1.5", 90, stats.lognorm(1.5)),
    ("lognormal, sigma 2", 87, stats.lognorm(2)),
    ("Pareto, shape 1.5", 87, stats.pareto(1.5)),
)
CELLS = (
    *(
        Cell(f"amounts {name}, {rule}", aim, tail, rule)
        for name, aim, tail in TAILS
        for rule in ("cuts", "bayes")
    ),
    Cell("weights lognormal, sigma 1", 90, weights=1.0),
    Cell("weights lognormal, sigma 2", 90, weights=2.0),
    Cell("about ten positives", 90, level=-6.3, may_warn="too narrow|too sure|nothing here can tell"),
    Cell("5 groups", 90, groups=5, may_warn="groups"),
    Cell("20 groups", 90, groups=20, may_warn="groups"),
    Cell("50 groups", 90, groups=50, may_warn="groups"),
)


@cache
def population(at):
    """Return a grid of rows: the score, the amount, the true probability, and each one's share."""
    cell, amount, share = CELLS[at], np.array([5.0]), np.ones(1)
    if cell.amounts:  # strata that narrow towards the tail, each at its own mean
        beyond = np.append(np.linspace(1, 0.1, 60)[:-1], np.geomspace(0.1, 1e-7, 60))
        edges, share = np.append(cell.amounts.isf(beyond), np.inf), -np.diff(np.append(beyond, 0))
        amount = np.array(
            [cell.amounts.expect(lb=a, ub=b, conditional=True) for a, b in pairwise(edges[:-1])]
        )
        amount = np.append(amount, (cell.amounts.mean() - amount @ share[:-1]) / share[-1])
    odds = cell.level + ODDS
    truth = expit(odds[:, None] + (ODDS / 4 if cell.groups else 0)).mean(axis=1)
    score, amount = np.meshgrid(expit(odds), amount)
    return score.ravel(), amount.ravel(), np.tile(truth, len(share)), np.repeat(share / len(ODDS), len(ODDS))


def drawn(cell, random):
    table, odds, hidden = {}, random.normal(0, 2, ROWS), 0.0
    if cell.groups:
        table["group"] = group = random.choice(cell.groups, ROWS, p=random.dirichlet(np.full(cell.groups, 4)))
        odds = 0.75**0.5 * odds + random.normal(0, 1, cell.groups)[group]
        hidden = random.normal(0, 0.5, cell.groups)[group]
    if cell.weights:
        table["weight"] = random.lognormal(0, cell.weights, ROWS)
    amount = cell.amounts.rvs(ROWS, random_state=random) if cell.amounts else np.full(ROWS, 5.0)
    label = random.random(ROWS) < expit(cell.level + odds + hidden)
    return table | {"label": label, "score": expit(cell.level + odds), "amount": amount}


def one_run(at, seed):
    """Return the error, whether it held, the width and any excuse, for each of the `FIGURES`."""
    cell, random = CELLS[at], np.random.default_rng([seed, at])
    table, (score, amount, truth, share) = drawn(cell, random), population(at)
    how = {name: name for name in ("weight", "group") if name in table}
    costs = {"fp": 1, "fn": "amount" if cell.amounts else 5}
    new, terms = drawn(cell, random), {"label": "label", "score": "score", "costs": costs}
    half = minrisk.Policy.from_cuts(0.5, **terms)
    with threadpool_limits(1):
        fit = minrisk.fit(table, **terms, rule=cell.rule, current=0.5, seed=seed, **how)
        later = minrisk.evaluate(fit.policy, new, **how)
        paired = minrisk.compare(new, a=fit.policy, b=half, resamples=99, **how)
    flagged = (each.decide({"score": score, "amount": amount}) == "positive" for each in (fit.policy, half))
    cost, other = (share @ np.where(each, 1 - truth, truth * amount) for each in flagged)
    return [
        (
            found.mean - true,
            found.low <= true <= found.high,
            found.high - found.low,
            bool(cell.may_warn) and bool(re.search(cell.may_warn, " ".join(warnings))),
        )
        for found, true, warnings in (
            (fit.cost.held_out, cost, fit.warnings),
            (later.cost.test, cost, later.warnings),
            (fit.baselines["current"].saving, other - cost, fit.warnings),
            (paired.difference, other - cost, paired.warnings),
        )
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="", help="the cells whose names hold this text")
    given = parser.parse_args()
    header()
    with ProcessPoolExecutor() as pool:
        for at, cell in enumerate(CELLS):
            if given.only not in cell.name:
                continue
            found = np.array(list(pool.map(partial(one_run, at), range(given.runs), chunksize=20)))
            for verb, (error, held, width, warned) in zip(FIGURES, found.transpose(1, 2, 0), strict=True):
                needed = np.ptp(np.quantile(error, [0.025, 0.975]))
                detail = f"median width {np.median(width) / needed:.2f} of that needed"
                if cell.may_warn:
                    detail += f"; held in {held.mean():.1%}, warned in {warned.mean():.1%}"
                row(
                    f"{cell.name}: {verb}",
                    100 * np.maximum(held, warned).mean(),
                    at_least=cell.target,
                    unit="%",
                    detail=detail,
                )

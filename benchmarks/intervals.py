"""How often the 95% intervals hold the truth, and how near the default method gets on a misshapen score.

Each score is normal within each outcome, so a policy's true cost is known exactly.
"""

import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from measure import header, row
from scipy.special import expit, logit, ndtr
from threadpoolctl import threadpool_limits

import minrisk

# The share of positives, the gap between the outcomes' means, and the cost of a miss.
SETTINGS = ((0.2, 1.3, 10), (0.5, 1.5, 1), (0.1, 1.8, 5))
RUNS = 1000  # of each setting


def one_run(method, rows, setting, seed):
    """Return the held-out cost's error, whether its interval held, its width, and whether the cut's held."""
    share, gap, fn = setting
    random = np.random.default_rng([seed, rows, 7])
    y = random.random(rows) < share
    score = expit(logit(share) + gap * (random.normal(gap * y) - gap / 2))
    with threadpool_limits(1):
        fit = minrisk.fit(label=y, score=score, costs={"fp": 1, "fn": fn}, method=method, seed=seed)
    cut = (logit(np.clip(fit.policy.cuts["score"][0], 0, 1)) - logit(share)) / gap + gap / 2
    truth, held = (1 - share) * ndtr(-cut) + fn * share * ndtr(cut - gap), fit.cost.held_out
    holds_cut = [each.interval[0] <= 1 / (1 + fn) <= each.interval[1] for each in fit.details["firmness"]]
    return held.mean - truth, held.low <= truth <= held.high, held.high - held.low, (*holds_cut, np.nan)[0]


def intervals(pool):
    for method, rows in product(("posterior", "empirical"), (200, 1000, 5000)):
        runs = [(method, rows, setting, seed) for setting in SETTINGS for seed in range(RUNS)]
        found = np.array(list(pool.map(one_run, *zip(*runs, strict=True), chunksize=20)))
        error, holds, width, holds_cut = found.T.reshape(4, len(SETTINGS), RUNS)
        each = ", ".join(f"{share:.1%}" for share in holds.mean(axis=1))
        work = f"{method}, {rows:,} rows: "
        row(
            work + "the held-out interval holds",
            100 * holds.mean(),
            at_least=93,
            at_most=98,
            unit="%",
            detail=each,
        )
        needed = 2 * np.quantile(np.abs(error), 0.95, axis=1)
        row(work + "its width over that needed, at worst", (width.mean(axis=1) / needed).max(), at_most=1.3)
        row(work + "the cut's interval holds", 100 * np.nanmean(holds_cut), unit="%")


def misshapen():
    shapes = {
        "bumpy": lambda s: (0.02 + 0.5 * s + 0.12 * np.sin(25 * s)).clip(0, 1),
        "stepped": lambda s: 0.04 + 0.08 * np.floor(6 * s),
        "saturated": lambda s: expit(logit(s) / 8 - 1.5),
        "miscalibrated, with 2% positives": lambda s: 0.4 * s**19,
    }
    for name, rate in shapes.items():
        random = np.random.default_rng(0)
        score = np.sort(random.random(1_000_000))
        policy = minrisk.solve(label=random.random(len(score)) < rate(score), score=score, costs="fp=1,fn=5")
        cost = (1 - rate(score)).sum() + np.append(0, np.cumsum(6 * rate(score) - 1))
        excess = cost[np.searchsorted(score, policy.cuts["score"][0])] / cost.min() - 1
        row(f"1M rows, {name}: cost above the best possible", 100 * excess, at_most=0.1, unit="%")


if __name__ == "__main__":
    warnings.simplefilter("ignore", minrisk.MinriskWarning)
    header()
    with ProcessPoolExecutor() as pool:
        intervals(pool)
    misshapen()

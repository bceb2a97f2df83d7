"""Small, seeded simulations, each with the trait that a page of the manual is about."""

import numpy as np
lazy import polars as pl
lazy from scipy.special import expit, logit

from minrisk._core.arrays import Floats, Ints


def orders(seed: int, rows: int = 5000, first: int = 1) -> pl.DataFrame:
    """Return orders, a tenth of them fraud, and three models' probabilities of that.

    `simple` sees one noisy signal of fraud, and `full` a second as well. `rules` knows a part of the frauds
    almost for certain and little of the rest, which makes it more accurate than `simple`, yet dearer.
    """
    random = np.random.default_rng(seed)
    fraud = (random.random(rows) < 0.1).astype(int)
    simple = logit(0.1) + _log_likelihood_ratio(random, fraud, 1.6)
    full = simple + _log_likelihood_ratio(random, fraud, 1.9)
    is_listed = random.random(rows) < np.where(fraud, 0.35, 0.002)
    rules = logit(0.1) + np.log(np.where(is_listed, 0.35 / 0.002, 0.65 / 0.998))
    rules += _log_likelihood_ratio(random, fraud, 0.4)
    scores = {"simple": simple, "full": full, "rules": rules}
    return pl.DataFrame(
        {"order": np.arange(first, first + rows), "fraud": fraud}
        | {name: _probability(log_odds) for name, log_odds in scores.items()}
    )


def orders_in_time(seed: int, start: str, end: str, drift: tuple[float, float]) -> pl.DataFrame:
    """Return 20 orders a day, whose true log-odds of fraud exceed the score's by a steadily moving drift."""
    random = np.random.default_rng(seed)
    dates = np.arange(start, end, dtype="datetime64[D]").repeat(20)
    log_odds = random.normal(-3.8, 1.8, len(dates))
    fraud = _outcomes(random, log_odds + np.linspace(*drift, len(dates)))
    return pl.DataFrame({"date": dates, "fraud": fraud, "score": _probability(log_odds)})


def late_labels(seed: int) -> pl.DataFrame:
    """Return the labels of nine in ten of `orders(seed)`, in another order."""
    labels = orders(seed).select("order", "fraud")
    return labels[np.random.default_rng([seed, 1]).permutation(len(labels))[: len(labels) * 9 // 10]]


def loans(seed: int, first: int = 1) -> pl.DataFrame:
    """Return 200 loans on each of 20 days, whose amounts are skewed and unrelated to their risk."""
    random = np.random.default_rng(seed)
    day = np.arange(1, 21).repeat(200)
    log_odds = random.normal(-1.9, 1.3, len(day))
    credit_line = random.lognormal(7.2, 0.7, len(day)).round(-1)
    return pl.DataFrame(
        {
            "loan": np.arange(first, first + len(day)),
            "day": day,
            "default": _outcomes(random, log_odds),
            "risk": _probability(log_odds),
            "credit_line": credit_line.astype(int),
            "lost_profit": (credit_line * random.uniform(0.12, 0.26, len(day))).astype(int),
        }
    )


def applicants(seed: int, rows: int = 6000) -> pl.DataFrame:
    """Return a score that is calibrated in every region, although the regions' risks differ."""
    random = np.random.default_rng(seed)
    region = random.choice(3, rows, p=[0.45, 0.35, 0.2])
    log_odds = random.normal(np.array([-2.0, -1.5, -1.0])[region], 1.3)
    return pl.DataFrame(
        {
            "default": _outcomes(random, log_odds),
            "risk": _probability(log_odds),
            "region": np.array(["north", "south", "west"])[region],
            "channel": random.choice(["branch", "online"], rows),
        }
    )


def answers(seed: int, rows: int = 3000) -> pl.DataFrame:
    """Return three language models' graded answers. They find the same questions hard, and are too sure."""
    random = np.random.default_rng(seed)
    difficulty = random.normal(0, 1.8, rows)
    log = pl.DataFrame({"question": np.arange(1, rows + 1)})
    for model, skill in {"small": 1.4, "medium": 3.0, "large": 4.4}.items():
        log_odds = skill - difficulty + random.normal(0, 1.2, rows)
        confidence = _probability(log_odds + random.normal(0.5, 0.6, rows))
        log = log.with_columns(
            **{f"{model}_correct": _outcomes(random, log_odds), f"{model}_conf": confidence}
        )
    return log


def graded_run(seed: int, model: str) -> pl.DataFrame:
    """Return one model's grades on the first 300 of `answers(seed)`, in an order of its own."""
    run = answers(seed).select("question", correct=f"{model}_correct")
    return run[np.random.default_rng([seed, *model.encode()]).permutation(300)]


def demand(seed: int) -> pl.DataFrame:
    """Return a forecast of a day's demand in five shops."""
    random = np.random.default_rng(seed)
    mean = random.integers(30, 150, 5)
    sd = (mean * random.uniform(0.1, 0.4, 5)).astype(int)
    return pl.DataFrame({"shop": ["north", "south", "east", "west", "centre"], "mean": mean, "sd": sd})


def customers(seed: int, rows: int) -> pl.DataFrame:
    """Return a raw table with curved effects, a category, gaps, and a column that has no effect."""
    random = np.random.default_rng(seed)
    months = np.ceil(random.gamma(1.5, 16, rows))
    contract = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    hours = random.gamma(4, 6, rows).round(1)
    complaints = random.poisson(0.8, rows)
    log_odds = -2.6 + 2.2 * np.exp(-months / 10) + np.array([0.7, -0.3, -1.1])[contract]
    log_odds += 0.7 * complaints - 1.6 * np.log(hours / 24)
    return pl.DataFrame(
        {
            "left": _outcomes(random, log_odds - 0.6),
            "months": months.astype(int),
            "contract": np.array(["monthly", "one year", "two years"])[contract],
            "monthly_fee": random.lognormal(3.7, 0.4, rows).round(2),
            "hours": np.where(random.random(rows) < 0.05, np.nan, hours),
            "complaints": complaints,
        },
        nan_to_null=True,
    )


def _log_likelihood_ratio(random: np.random.Generator, outcome: Ints, separation: float) -> Floats:
    """Return that of a random normal signal, whose mean is `separation` higher in positives."""
    return separation * (random.normal(separation * outcome) - separation / 2)


def _outcomes(random: np.random.Generator, log_odds: Floats) -> Ints:
    return (random.random(len(log_odds)) < expit(log_odds)).astype(int)


def _probability(log_odds: Floats) -> Floats:
    return expit(log_odds).clip(1e-5, 1 - 1e-5).round(5)

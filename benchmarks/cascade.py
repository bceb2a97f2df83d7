"""The exact cascade against the textbook's grid, and on scores and fees that could defeat its pruning."""

import numpy as np
from measure import faster, header, row, seconds, within

import minrisk

ROWS = 1_000_000
FP, FN, FEE = 1, 10, 0.2


def sample(rows):
    """Return labels, and the calibrated probabilities of a weak model and of a strong one."""
    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.2
    odds = (0.25 * np.exp(gap * (rng.normal(gap * y) - gap / 2)) for gap in (1.2, 2.0))
    return y, *(value / (1 + value) for value in odds)


def solve(y, a, b, fee=FEE):
    return minrisk.solve(
        {"y": y, "a": a, "b": b},
        label="y",
        score="a",
        then={"b": fee},
        costs={"fp": FP, "fn": FN},
        method="empirical",
    )


def textbook(y, a, b):
    """Try each band on a 101 x 101 grid, with one pass over the rows each and the second cut fixed."""
    grid = np.linspace(0, 1, 101)
    answer = b >= FP / (FP + FN)

    def cost(low, high):
        asked = (low <= a) & (a < high)
        flagged = np.where(asked, answer, a >= high)
        return FP * (flagged & ~y).sum() + FN * (~flagged & y).sum() + FEE * asked.sum()

    return min(cost(low, high) for i, low in enumerate(grid) for high in grid[i:])


def timed(*arguments, repeats=3):
    return seconds(lambda: solve(*arguments), repeats)


def main():
    y, a, b = sample(ROWS)
    ours = timed(y, a, b)
    faster("cascade, 1M rows, against the grid", ours, seconds(lambda: textbook(y, a, b), repeats=1), 50)
    within("cascade, 1M rows against 100,000", ours, timed(*sample(ROWS // 10)), 12)
    within("cascade, 10M rows against 1M", timed(*sample(ROWS * 10)), ours, 12)

    hard = {
        "scores within 1e-6 of 1": (y, 1 - 1e-6 * (1 - a), 1 - 1e-6 * (1 - b)),
        "heavy ties": (y, a.round(2), b.round(2)),
        "a useless first score": (y, a[::-1].copy(), b),
        "a useless second score": (y, a, b[::-1].copy()),
        "a fee that never pays": (y, a, b, 20),
        "no fee": (y, a, b, 0),
    }
    for name, arguments in hard.items():
        within(f"cascade with {name}, against the usual", timed(*arguments), ours, 2)

    unpruned = timed(y, a, b[::-1].copy(), 0, repeats=1)
    row("cascade with a useless, free second score", unpruned, unit=" s", detail="nothing can be pruned")
    for rows in (200, 10_000):
        row(f"cascade, {rows:,} rows", 1000 * timed(*sample(rows), repeats=20), unit=" ms")


if __name__ == "__main__":
    header()
    main()

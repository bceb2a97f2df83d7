"""How many decisions of a calibrated rule change with the outputs' scale, and under one extreme value."""

import numpy as np
from measure import header, row
from scipy.special import expit

import minrisk

ROWS, NEW, RUNS = 200, 1000, 1000
SCALES = (0.001, 0.03, 7, 1000)
EXTREMES = (1e6, 1e9, 1e30, 1e300)
SCALED, RIGHT, WRONG = (
    "scaled by 0.001 to 1,000",
    "one extreme value, right side",
    "one extreme value, wrong side",
)
TARGETS = {SCALED: 0.1, RIGHT: 2, WRONG: 2}

# The classes; what the model gives, from (rows, classes) logits; and how to read it.
KINDS = {
    "4 classes": (4, lambda z: z, {"proba": "z*", "logits": True}),
    "two logits": (2, lambda z: z, {"proba": "z*", "logits": True, "positive": "1"}),
    "one logit": (2, np.diff, {"score": "z0", "logits": True}),
    "a bare score": (2, np.diff, {"score": "z0"}),
    "a probability": (2, lambda z: expit(np.diff(z)), {"score": "z0"}),
}


def decisions(kind, y, logits, new):
    classes, output, options = KINDS[kind]
    costs = "error=1,reject=0.25" if classes > 2 else "fp=1,fn=3,reject=0.4"

    def table(z):
        return {f"z{at}": column for at, column in enumerate(output(z).T)}

    return minrisk.solve(table(logits) | {"y": y}, label="y", costs=costs, rule="bayes", **options).decide(
        table(new)
    )


def changes(kind, seed):
    """Return the percentage of new rows whose decision each change to the fitted rows moves."""
    random, classes = np.random.default_rng(seed), KINDS[kind][0]
    logits, new = (random.normal(0, 0.75 * classes, (rows, classes)) for rows in (ROWS, NEW))
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    found = {"one row left out, to compare": decisions(kind, y[1:], logits[1:], new)}
    if kind != "a probability":
        scale = SCALES[seed % 4]
        found[SCALED] = decisions(kind, y, scale * logits, scale * new)
    for side, sign in ((RIGHT, 1), (WRONG, -1)):
        moved, is_own = logits.copy(), seed // 4 % 2
        moved[0, y[0] if is_own else y[0] - 1] = (sign if is_own else -sign) * EXTREMES[seed % 4]
        found[side] = decisions(kind, y, moved, new)
    before = decisions(kind, y, logits, new)
    return {change: 100 * np.mean(after != before) for change, after in found.items()}


def main():
    header()
    for kind in KINDS:
        runs = [changes(kind, seed) for seed in range(RUNS)]
        for change in runs[0]:
            shares = [run[change] for run in runs]
            detail = f"95th percentile {np.quantile(shares, 0.95):.1f}%, most {max(shares):.1f}%"
            row(f"{kind}, {change}", np.mean(shares), at_most=TARGETS.get(change), unit="%", detail=detail)


if __name__ == "__main__":
    main()

"""`compare`, with both of its answers, against SciPy's permutation test alone; and its level."""

import numpy as np
from measure import faster, header, row, seconds
from scipy import stats

import minrisk
from minrisk._evidence.paired import Paired
from minrisk._evidence.sign_flips import sign_flip_test

PAIRS = 10_000
MANY = 1_000_000


def peer(a, b):
    return stats.permutation_test(
        (a, b),
        lambda a, b, axis: np.mean(b - a, axis=axis),
        permutation_type="samples",
        alternative="greater",
        batch=500,  # or it holds gigabytes at once
        random_state=0,
    )


def peer_on_differences(a, b):
    """SciPy's quickest way to the same test."""
    return stats.permutation_test(
        (b - a,), np.mean, permutation_type="samples", alternative="greater", batch=500, random_state=0
    )


def levels(runs=10_000):
    """How often a true null is rejected at 5%, two-sided. Resampled tests use 199 resamples."""
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(50), random.integers(1, 9, 50))

    def repeated():
        return random.normal(size=(2, 50))[:, group] + random.normal(0, 0.3, (2, len(group)))

    for work, draw, by in (
        ("100 results of 0 or 1", lambda: 1.0 * (random.random((2, 100)) < 0.7), None),
        ("100 ratings from 1 to 5", lambda: 1.0 * random.integers(1, 6, (2, 100)), None),
        ("100 log-normal results", lambda: random.lognormal(0, 1.5, (2, 100)), None),
        ("50 items repeated 1 to 8 times, with --group", repeated, group),
        ("the same, without --group", repeated, None),
    ):
        units = (Paired.of(*draw(), None, by).differences for _ in range(runs))
        p = [sign_flip_test(each, 199, run, lambda *_: None).either for run, each in enumerate(units)]
        row(f"true nulls rejected: {work}", 100 * np.mean(np.array(p) <= 0.05), unit="%")


def main():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, PAIRS))
    ours = seconds(lambda: minrisk.compare(a=a, b=b).to_dict(), 5)
    header()
    for work, test in (
        ("compare, 10,000 real pairs, against scipy.stats.permutation_test", peer),
        ("the same, with SciPy given the differences", peer_on_differences),
    ):
        found = []
        theirs = seconds(lambda test=test, found=found: found.append(test(a, b).pvalue), 1)
        assert abs(found[0] - minrisk.compare(a=a, b=b).p_one_sided) < 0.03
        faster(work, ours, theirs, 30)
    for work, (a, b) in (
        ("1M pairs of 0/1, exact", random.integers(0, 2, (2, MANY))),
        ("1M pairs of ratings from 1 to 10, exact", random.integers(1, 11, (2, MANY))),
        ("1M real pairs, 9,999 resamples", random.normal(size=(2, MANY))),
    ):
        row(work, seconds(lambda a=a, b=b: minrisk.compare(a=a, b=b), 1), unit=" s")


if __name__ == "__main__":
    main()
    levels()

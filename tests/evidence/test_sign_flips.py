import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from minrisk._evidence.paired import Paired
from minrisk._evidence.sign_flips import sign_flip_test


def flip(a, b, weight=None, group=None, wins=False, resamples=9999, seed=0):
    arrays = [None if x is None else np.array(x, float) for x in (a, b, weight)]
    paired = Paired.of(*arrays, None if group is None else np.array(group))
    return sign_flip_test(paired.signs if wins else paired.differences, resamples, seed, lambda *_: None)


def tails(test):
    return test.higher, test.lower, test.either


def counted_tails(totals):
    """Count the sign patterns in exact arithmetic."""
    ways = Counter({0: 1})
    for total in totals:
        before, ways = ways, Counter()
        for (value, count), sign in itertools.product(before.items(), (1, -1)):
            ways[value + sign * total] += count
    seen = sum(totals)
    conditions = (lambda x: x >= seen, lambda x: x <= seen, lambda x: abs(x) >= abs(seen))
    return tuple(sum(n for x, n in ways.items() if holds(x)) / 2 ** len(totals) for holds in conditions)


row = st.tuples(st.integers(0, 12), st.integers(0, 12), st.integers(1, 4), st.integers(0, 7))


@given(st.lists(row, min_size=1, max_size=14), st.sampled_from([0, 1000]), st.booleans(), st.booleans())
def test_decimals_weights_and_groups_agree_with_exact_arithmetic(rows, offset, grouped, wins):
    a, b, weight, group = np.array(rows).T
    group = group if grouped else np.arange(len(rows))
    totals = np.bincount(group, weight * (np.sign(b - a) if wins else b - a)).astype(int).tolist()
    test = flip(offset + a / 10, offset + b * 0.1, weight / 10, group, wins)
    assert test.exact
    assert tails(test) == counted_tails(totals)


@pytest.mark.parametrize("step", [1, 0.1, Fraction(1, 69), 2.5e-7])
@pytest.mark.parametrize("shift", [-4, 0, 1, 5])
def test_many_multiples_of_a_step_are_exact_far_into_the_tail(step, shift):
    random = np.random.default_rng(3)
    a = random.integers(50, 100, 120)
    difference = random.choice([-6, -4, -3, 0, 3, 4, 6], 120) + shift
    test = flip([float(x * step) for x in a.tolist()], [float(x * step) for x in (a + difference).tolist()])
    assert test.exact
    assert tails(test) == pytest.approx(counted_tails(difference.tolist()), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "totals", [[1000] + [-1] * 60, [500, 500, -499] + [1] * 50, [3] * 60 + [-1], [2] * 50]
)
def test_lumpy_and_lopsided_differences_are_exact(totals):
    assert tails(flip(np.zeros(len(totals)), totals)) == pytest.approx(counted_tails(totals), rel=1e-9, abs=0)


@pytest.mark.parametrize(("wins", "losses"), [(30, 30), (31, 30), (40, 70), (501_500, 500_000), (9000, 6000)])
def test_zeros_and_ones_give_the_binomial_test_at_any_size(wins, losses):
    b = np.repeat([1, 0], [wins, losses])
    test = flip(1 - b, b)
    sides = ("greater", "less", "two-sided")
    assert test.exact
    assert tails(test) == pytest.approx(
        [stats.binomtest(wins, wins + losses, alternative=side).pvalue for side in sides], rel=1e-7, abs=0
    )


def test_a_million_small_integers_are_exact():
    difference = np.random.default_rng(0).integers(-10, 11, 1_000_000)
    test = flip(np.zeros(len(difference)), difference)
    assert test.exact
    assert test.higher == pytest.approx(
        stats.norm.sf(difference.sum() / np.linalg.norm(difference)), abs=1e-4
    )


@pytest.mark.parametrize(("size", "error"), [(12, 1e-12), (36, 0.02), (300, 0.02)])
def test_real_values_agree_with_scipy(size, error):
    a, b = np.random.default_rng(size).normal(size=(2, size))
    peer = stats.permutation_test(
        (b - a,), np.mean, permutation_type="samples", alternative="greater", random_state=0
    )
    test = flip(a, b)
    assert test.exact == (size <= 40)
    assert test.higher == pytest.approx(peer.pvalue, abs=error)


def test_resampled_sums_that_tie_with_the_observed_one_count():
    tiny = np.random.default_rng(0).random(60) * 1e-14  # no common step, and all within rounding of the sum
    a, b = [1000, 1000, 1000.3, *[0] * 60], [1000.1, 1000.2, 1000, *tiny]
    test = flip(a, b)
    assert not test.exact
    assert tails(test) == pytest.approx((5 / 8, 5 / 8, 1), abs=0.02)


def test_p_is_never_zero():
    sampled = flip(np.zeros(300), 1 + np.random.default_rng(0).random(300))
    assert (sampled.exact, sampled.higher, sampled.either) == (False, 1e-4, 1e-4)
    assert flip(np.zeros(5000), np.ones(5000)).higher > 0


@pytest.mark.simulation
def test_the_stated_simulation_error_is_the_spread_over_seeds():
    a, b = np.random.default_rng(1).normal(size=(2, 100))
    tests = [flip(a, b, resamples=999, seed=seed) for seed in range(200)]
    assert np.std([t.higher for t in tests]) == pytest.approx(tests[0].error(tests[0].higher), rel=0.2)


def test_resampling_ignores_row_order_and_mirrors_a_swap():
    a, b = np.random.default_rng(2).normal(size=(2, 100))
    test, swapped = flip(a, b), flip(b, a)
    assert tails(flip(a[::-1], b[::-1])) == tails(test) == (swapped.lower, swapped.higher, swapped.either)


NULLS = {
    "0/1": lambda random, size: random.random(size) < 0.7,
    "ratings": lambda random, size: random.integers(1, 6, size),
    "skewed": lambda random, size: random.lognormal(0, 1.5, size),
}


def rejections(tests):
    return np.mean([(test.higher <= 0.05, test.either <= 0.05) for test in tests], axis=0)


@pytest.mark.simulation
@pytest.mark.parametrize("kind", NULLS)
@pytest.mark.parametrize("size", [15, 80])
def test_a_true_null_is_rejected_at_most_5_percent_of_the_time(kind, size):
    random, runs = np.random.default_rng(0), 1000
    rates = rejections(flip(*NULLS[kind](random, (2, size)), resamples=199, seed=run) for run in range(runs))
    assert rates.max() <= 0.05 + 2.5 * math.sqrt(0.05 * 0.95 / runs)
    assert rates.min() > 0


def test_groups_keep_the_level_that_repeated_items_would_break():
    random, runs = np.random.default_rng(0), 1000
    group = np.repeat(np.arange(50), random.integers(1, 9, 50))
    samples = random.normal(size=(runs, 2, 50))[..., group] + random.normal(0, 0.3, (runs, 2, len(group)))
    with_groups, without = (
        rejections(flip(*sample, group=by, resamples=199, seed=run) for run, sample in enumerate(samples))
        for by in (group, None)
    )
    assert with_groups.max() <= 0.05 + 2.5 * math.sqrt(0.05 * 0.95 / runs)
    assert without.min() > 0.15

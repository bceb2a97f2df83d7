import numpy as np
import pytest

from minrisk._evidence.sequential import Excess, detect, look_once


def excess(hits, rows, limit, shared=0.0):
    """Return the sums for a share that must not rise past a limit."""
    squares = hits * (1 - limit) ** 2 + (rows - hits) * limit**2
    return Excess(hits - rows * limit, squares, np.full(len(hits), limit), np.full(len(hits), shared))


@pytest.mark.simulation
@pytest.mark.parametrize(("rows", "rate"), [(1, 0.5), (20, 0.01), (300, 0.2), (20, 0.99), (10**7, 0.3)])
def test_a_mean_at_its_limit_seldom_ever_alarms_where_a_test_at_each_look_often_does(rows, rate):
    runs = np.random.default_rng(0).binomial(rows, rate, (200, 500)).astype(float)
    assert np.mean([detect(excess(hits, rows, rate), 0.1).is_over.any() for hits in runs]) <= 0.1
    looks = np.arange(1, 501) * rows
    z = (runs.cumsum(axis=1) - looks * rate) / np.sqrt(looks * rate * (1 - rate))
    assert (z > 1.28).any(axis=1).mean() > 0.3


def test_periods_that_swing_together_alarm_unless_that_is_allowed_for():
    random = np.random.default_rng(0)
    runs = random.binomial(5000, random.normal(0.3, 0.05, (100, 50))).astype(float)
    allowed, ignored = (
        np.mean([detect(excess(hits, 5000, 0.3, shared), 0.05).is_over.any() for hits in runs])
        for shared in (250.0**2, 0.0)
    )
    assert (allowed <= 0.05, ignored > 0.9) == (True, True)


def test_a_late_change_is_found_soon_and_dated():
    hits = np.random.default_rng(0).binomial(300, np.where(np.arange(400) < 350, 0.18, 0.35)).astype(float)
    found = detect(excess(hits, 300, 0.2), 0.005)
    assert (350 <= found.is_over.argmax() <= 352, found.since[-1]) == (True, 350)


@pytest.mark.parametrize(("rows", "rate"), [(50, 0.99), (50, 0.02), (2000, 0.3)])
def test_one_look_keeps_its_level_even_where_misses_are_rare(rows, rate):
    hits = np.random.default_rng(0).binomial(rows, rate, 20_000).astype(float)
    assert look_once(excess(hits, rows, rate), 2.58).is_over.mean() <= 0.007

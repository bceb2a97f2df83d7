import datetime as dt

import numpy as np
import pytest
from hypothesis import given, strategies as st

import minrisk
from minrisk._core.periods import NAMED, Timeline, Times, Timing


def placed(values, period=None, are_dates=False, delay=None):
    return Timeline.of(Timing.of("t", period, delay), Times(np.array(values, float), are_dates))


@given(st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2200, 1, 1)), st.sampled_from(NAMED))
def test_a_period_starts_where_the_calendar_says(time, period):
    time, day = time.replace(microsecond=0), time.date()
    start = {
        "day": day,
        "week": day - dt.timedelta(day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(day=1, month=day.month - (day.month - 1) % 3),
    }[period]
    days = (time - dt.datetime(1970, 1, 1)) / dt.timedelta(1)
    assert placed([days], period, are_dates=True).start(0) == start.isoformat()


def test_a_width_starts_at_its_multiples_whatever_the_rounding():
    line = placed([0.3, 0.7, 0.39, -0.1], 0.1)
    assert ([line.start(at) for at in line.position], line.empty) == ([0.3, 0.7, 0.3, -0.1], 6)


@pytest.mark.parametrize(
    ("values", "are_dates", "period"),
    [
        (np.arange(60).repeat(100), False, 1),
        (3 + 7 * np.arange(60).repeat(100), False, 7),
        (np.arange(30_000), False, 200),
        (np.arange(90).repeat(100), True, "day"),
        (np.arange(700).repeat(100), True, "week"),
        (np.arange(90).repeat(5), True, "week"),
        (
            np.arange("2020-01", "2022-01", dtype="M8[M]").astype("M8[D]").astype(int).repeat(99),
            True,
            "month",
        ),
        (np.array([202311, 202312, 202401, 202402]).repeat(99), False, "month"),
        (np.array([20240130, 20240131, 20240201]).repeat(99), False, "day"),
    ],
)
def test_the_chosen_period_suits_the_rows(values, are_dates, period):
    line = placed(values, are_dates=are_dates)
    assert (line.calendar.period, line.empty) == (period, 0)


def test_a_delay_counts_empty_periods_too():
    line = placed([0, 1, 2, 5, 6], 1, delay=2)
    assert ([line.known(at) for at in range(5)], line.arriving) == ([0, 0, 0, 3, 3], 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"period": "fortnight"}, "day, week, month, quarter or a width above 0"),
        ({"period": 0}, "width above 0"),
        ({"period": "week"}, 'needs dates, but "t" holds numbers'),
        ({"period": 1}, "6,000 periods, and the most is 5,000"),
        ({"delay": -1}, "whole number of periods"),
        ({"delay": 1.5}, "whole number of periods"),
    ],
)
def test_bad_periods_are_refused(options, message):
    with pytest.raises(minrisk.InputError, match=message):
        placed(np.arange(6000), **options)

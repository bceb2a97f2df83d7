import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

import minrisk
from minrisk._tables import open_table
from minrisk._tables.columns.times import date_columns, read_times

DAYS = [dt.datetime(2024, 1, 31), dt.datetime(2024, 2, 1)]
EPOCH = dt.datetime(1970, 1, 1)


def read(values):
    times = read_times(open_table({"when": values}), "when")
    assert times.are_dates
    return [None if np.isnan(x) else EPOCH + dt.timedelta(seconds=round(86_400 * x)) for x in times.values]


@pytest.mark.parametrize(
    "values",
    [
        DAYS,
        [day.date() for day in DAYS],
        np.array(DAYS, "datetime64[s]"),
        pd.Series(DAYS),
        pd.Series(DAYS).dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata"),
        pl.Series(DAYS).cast(pl.Date),
        ["2024-01-31", " 2024-02-01T00:00:00.000 "],
        ["2024/1/31", "2024/2/1"],
        ["31.01.2024", "01.02.2024"],
        ["1/31/24 12:00 AM", "2/1/24 12:00 AM"],
        ["31 Jan 2024", "1 February 2024"],
        ["Jan 31, 2024", "Feb 1, 2024"],
        ["2024-01-31T01:00+01:00", "2024-01-31 18:30:00-0530"],
    ],
    ids=repr,
)
def test_every_usual_way_to_write_two_dates_gives_those_dates(values):
    assert read(values) == DAYS


def test_clocks_and_gaps():
    assert read(["2024-01-31 1:30:05 pm", "", None, "NA"]) == [
        dt.datetime(2024, 1, 31, 13, 30, 5),
        *[None] * 3,
    ]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["05/05/2024", "01/02/2024"], 'day first or month first, on row 1: "01/02/2024"'),
        (["23-01-02", "23-01-31", "23-02-14"], "year first or year last"),
        (["2023-W01", "2023-W02"], 'neither dates nor numbers, such as "2023-W01"'),
        (["13/01/2024", "01/13/2024"], "cannot be read as a date like the others"),
        (["2024-01-01", "2024-02-30"], 'on row 1: "2024-02-30"'),
        (["2024-01-01", "soon"], 'on row 1: "soon"'),
        (["2024-01-01 27:00"], "no such time"),
        (["2024-01-01T10:00Z", "2024-01-01T10:00"], "with no time zone, on row 1"),
        ([DAYS[0].replace(tzinfo=dt.UTC), DAYS[1]], "with no time zone, on row 1"),
    ],
)
def test_a_date_that_would_be_a_guess_is_refused(values, message):
    with pytest.raises(minrisk.InputError, match=message):
        read(values)


def test_a_decimal_is_no_month():
    times = read_times(open_table({"when": ["2024.01", "2024.50"]}), "when")
    assert (times.values.tolist(), times.are_dates) == ([2024.01, 2024.5], False)


def test_only_columns_of_dates_are_found():
    table = {"n": [1, 2], "code": ["12-34", "56-78"], "text": ["2024-01-31", ""], "typed": DAYS}
    assert date_columns(open_table(table)) == ["text", "typed"]

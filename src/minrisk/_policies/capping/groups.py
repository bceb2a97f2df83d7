"""The groups of rows that each have their own seats: the values of a column, or its days."""

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Ints
from minrisk._core.errors import InputError, counted, option, quoted
from minrisk._tables import Table, open_table
from minrisk._tables.columns.memory import as_series
from minrisk._tables.columns.times import are_dates

_CLOCK = r"(?:T|,? +)\d\d?:\d\d.*$"
_ANY_CLOCK = r"(?i)\d{4}.*(\d:\d\d|\d ?[AP]M|T\d{4}| \d\d\.\d\d)|\d:\d\d.*\d{4}"  # beside a year
_FIRST = 100  # values, which tell dates from other text
_FEW_ROWS = 20  # among which it is no surprise that most values differ


def read_groups(table: Table, per: str | None) -> Ints:
    """Number each row's group from 0. A gap is refused, since a group of gaps would have seats of its own."""
    if per is None or not len(table):
        return np.zeros(len(table), np.intp)
    found = _by_day(table, header := table.find(per)).categories(header)
    if len(gaps := np.flatnonzero(found.codes < 0)):
        raise InputError(
            f"column {quoted(header)} has no value on {counted(len(gaps), 'row')}, "
            f"{'first ' * (len(gaps) > 1)}on {table.where(int(gaps[0]))}, so {option('per')} cannot tell "
            "whose seats they may take.",
            "Fill it in, or apply the policy to those rows apart.",
            header,
            int(gaps[0]),
        )
    if len(table) >= _FEW_ROWS and 2 * len(found.names) > len(table):
        table.notes.append(
            f"Column {quoted(header)} has {len(found.names):,} different values in {len(table):,} rows, and "
            f"each has the whole cap to itself. Check that {option('per')} names the right column."
        )
    return found.codes.astype(np.intp)


def _by_day(table: Table, header: str) -> Table:
    """Drop the time from date-times. The day is the one written, so a team's day is its local one."""
    if isinstance(stored := table._column(header), np.ndarray) and stored.dtype.kind in "biuf":
        return table

    if isinstance((values := as_series(stored)).dtype, pl.Datetime):
        days, has_clock = values.dt.date(), values.dt.time().n_unique() > 1
    elif values.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = values.cast(pl.String)
        first = text.filter(text.str.contains(r"\d")).head(_FIRST).str.strip_chars().to_list()
        if not (first and are_dates(first)):
            if (timed := text.filter(text.str.contains(_ANY_CLOCK))).len():
                table.notes.append(
                    f"Column {quoted(header)} has times that cannot be read as dates, such as "
                    f"{quoted(timed[0])}, so each different text has its own cap. For a cap by day, write "
                    "them as 2024-01-31 13:30."
                )
            return table
        has_clock = (days := text.str.replace(_CLOCK, "")).n_unique() < text.n_unique()
        days = days.str.replace_all(r"\b0(\d)", "$1")  # 01/02/2024 is 1/2/2024, whichever day that is
    else:
        return table
    if has_clock:
        table.notes.append(
            f"Column {quoted(header)} holds dates with times, so each calendar day has its own cap. For "
            f"shifts or hours, give {option('per')} a column that names them."
        )
    by_day = open_table({header: days})
    by_day.is_typed = False  # so that NA among dates is a gap
    return by_day

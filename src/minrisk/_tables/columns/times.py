"""A column of dates, date-times or numbers. Text that could be either of two dates is refused."""

import re
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Floats
from minrisk._core.errors import InputError, counted, quoted
from minrisk._core.periods import Times
from minrisk._tables.columns.memory import as_series
from minrisk._tables.columns.spellings import MISSING_NUMBER, SPACES
from minrisk._tables.columns.table import Table
lazy from minrisk._tables.columns.numerals import is_missing

_MICROSECONDS_A_DAY = 86_400e6
_PARTS = (
    r"(?i)^(?<date>.*?)(?:(?:T|,? +)(?<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?(?<half>[AP]M)?"
    r" ?(?<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$"
)
_TWO_DIGITS = r"^\d\d?-\d\d?-\d\d$"
# The shape of a date, once its separators are dashes, and the ways to read it.
_FORMATS = {
    r"^\d{4}-\d\d?-\d\d?$": ("%Y-%m-%d",),
    r"^\d{4}-\d\d$": ("%Y-%m",),
    r"^\d\d?-\d\d?-\d{4}$": ("%d-%m-%Y", "%m-%d-%Y"),
    _TWO_DIGITS: ("%d-%m-%y", "%m-%d-%y"),
    r"^\d\d?-\pL{3,}-\d{4}$": ("%d-%B-%Y",),
    r"^\d\d?-\pL{3,}-\d\d$": ("%d-%B-%y",),
    r"^\pL{3,}-\d\d?-\d{4}$": ("%B-%d-%Y",),
}
ORDERS = ("ymd", "dmy", "mdy")  # of the numbers in a date that has two readings; the first leaves it open
_MOST_COLUMNS = 100  # that are searched for dates
_FIRST = 100  # values, which tell dates from numbers
_ISO = "Write them as 2024-01-31, or as 2024-01-31 13:30."

type _Refuse = Callable[[pl.Series, str, str], None]  # takes a mask of bad values, a fault and a mend


def read_times(table: Table, name: str, order: str = "ymd") -> Times:
    """Read a column of times. Those with a time zone are taken in UTC, and the table's notes say so."""
    header = table.find(name)
    stored = table._column(header)
    if isinstance(stored, np.ndarray) and stored.dtype.kind in "biuf":
        return Times(table.numbers(header), False)
    values = as_series(stored)
    if isinstance(values.dtype, pl.Date | pl.Datetime):
        if getattr(values.dtype, "time_zone", None) not in (None, "UTC"):
            _note_utc(table, header)
        return Times(values.dt.epoch("us").to_numpy() / _MICROSECONDS_A_DAY, True)
    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = values.cast(pl.String).str.strip_chars(SPACES)
        if _shows_dates(text):
            return Times(_of_text(table, header, text, order), True)
    if not values.dtype.is_numeric() and not np.isfinite(table.numbers(header, lenient=True)).any():
        shown = "".join(f", such as {quoted(str(x))}" for x in values.drop_nulls().head(1))
        raise InputError(f"column {quoted(header)} holds neither dates nor numbers{shown}.", _ISO, header)
    return Times(table.numbers(header), False)


def read_days(table: Table, name: str, order: str) -> Floats:
    """Read a column that must hold dates, as whole days from 1970."""
    if all(text.lower() in MISSING_NUMBER for text in table.texts(name).names):
        return np.full(len(table), np.nan)
    if not (found := read_times(table, name, order)).are_dates:
        raise InputError(f"column {quoted(name)} must hold dates, and it holds numbers.", _ISO, name)
    return np.floor(found.values)


def are_dates(names: Sequence[str]) -> bool:
    """Whether nearly all of a column's distinct values have the shape of a date."""
    dates = _dashed(_without_clock(names[:_FIRST]))
    return bool(dates.str.contains("|".join(_FORMATS)).sum() >= 0.9 * len(dates))


def order_of(names: Sequence[str]) -> str:
    """Return the order that readable dates have settled, so that later ones need not settle it again."""
    dates = _without_clock(names)
    formats = _FORMATS[_shapes(dates)[0]]
    unread = [_dashed(dates).str.to_date(date_format, strict=False).null_count() for date_format in formats]
    return ORDERS[1 + int(np.argmin(unread))] if len({*unread}) > 1 else ORDERS[0]


def _without_clock(names: Sequence[str]) -> pl.Series:
    return pl.DataFrame({"text": names}).select(_time_parts())["date"]


def are_iso(names: Sequence[str]) -> bool:
    """Whether dates are written as every database reads them: year first, and with no time zone."""
    return all(re.fullmatch(r"\d{4}-\d\d(-\d\d([T ]\d\d:[\d:.]+)?)?", name) for name in names)


def date_columns(table: Table) -> list[str]:
    """Return the first few columns that hold dates, judging by their first rows. Numbers load no library."""

    def holds_dates(header: str) -> bool:
        if isinstance(head := table._head(header, _FIRST), np.ndarray) and head.dtype.kind in "biuf":
            return False

        if (values := as_series(head)).dtype == pl.String:
            return bool(values.str.contains(r"\d[-/ ]|\d\.\d+\.").any()) and _shows_dates(values)
        return isinstance(values.dtype, pl.Date | pl.Datetime)

    return list(islice(filter(holds_dates, table.columns[:_MOST_COLUMNS]), 3))


def _shows_dates(text: pl.Series) -> bool:
    return bool(_shapes(text.drop_nulls().head(_FIRST).to_frame("text").select(_time_parts())["date"]))


def _time_parts() -> pl.Expr:
    return pl.col("text").str.extract_groups(_PARTS).struct.unnest()


def _dashed(dates: pl.Series) -> pl.Series:
    """Write every separator as a dash. A lone point or comma is a decimal mark, and no date has one."""
    return dates.str.replace(r"^\d+[.,]\d+$", "").str.replace_all(r"[/., ]+", "-")


def _shapes(dates: pl.Series) -> list[str]:
    """Return the shapes that some of the dates have, the commonest first."""
    dashed = _dashed(dates.unique())
    counts = {shape: int(dashed.str.contains(shape).sum()) for shape in _FORMATS}
    return sorted(filter(counts.get, counts), key=lambda shape: -counts[shape])


def _of_text(table: Table, header: str, text: pl.Series, order: str) -> Floats:
    """Return days from 1970. Each distinct text is parsed once."""
    distinct = text.unique(maintain_order=True).to_frame("text").filter(~is_missing(pl.col("text")))
    parts = distinct.with_columns(_time_parts())

    def refuse(bad: pl.Series, fault: str, mend: str) -> None:
        if bad.any():
            rows = text.is_in(parts["text"].filter(bad).implode()).arg_true()
            row = int(rows[0])
            place = f"{'first ' * (len(rows) > 1)}on {table.where(row)}: {quoted(text[row])}"
            problem = f"column {quoted(header)} has {counted(len(rows), 'value')} {fault}, {place}."
            raise InputError(problem, mend, header, row)

    days = _dates(parts["date"], order, refuse)
    seconds, has_offset = _seconds_in_utc(parts, refuse)
    if has_offset:
        _note_utc(table, header)
    found = (days.dt.epoch("s") + seconds) / 86_400
    return text.replace_strict(parts["text"], found, default=None, return_dtype=pl.Float64).to_numpy()


def _dates(written: pl.Series, order: str, refuse: _Refuse) -> pl.Series:
    """Parse dates in their commonest shape, and refuse those that do not have exactly one reading."""
    dates, shape = _dashed(written), _shapes(written)[0]
    formats = _FORMATS[shape]
    is_settled = len(formats) > 1 and order != ORDERS[0]
    if is_settled:
        formats = (formats[ORDERS.index(order) - 1],)
    readings = [dates.str.to_date(date_format, strict=False) for date_format in formats]
    days, *others = sorted(readings, key=lambda reading: reading.null_count())
    unread = days.is_null() | ~dates.str.contains(shape)
    refuse(unread, "that cannot be read as a date like the others", _ISO)
    for other in others:
        if not other.has_nulls():
            refuse(days != other, "that could be day first or month first", f"No date settles it. {_ISO}")
    # Year first is nearly always possible, so it must also give a shorter span.
    if shape == _TWO_DIGITS and not is_settled:
        swapped = dates.str.to_date("%y-%m-%d", strict=False)
        if not swapped.has_nulls() and np.ptp(swapped.to_numpy()) < np.ptp(days.to_numpy()):
            refuse(days != swapped, "that could be year first or year last", _ISO)
    return days


def _seconds_in_utc(parts: pl.DataFrame, refuse: _Refuse) -> tuple[pl.Series, bool]:
    """Return the seconds from each date's midnight in UTC, and whether any zone has an offset from it."""
    if (is_zoned := parts["zone"].is_not_null()).any():
        mend = "The others have one, so these cannot be placed among them. Give every time its offset."
        refuse(~is_zoned, "with no time zone", mend)
    clock = pl.col("clock").fill_null("0:0").str.split_exact(":", 2).struct
    hour, minute, second = (clock[at].cast(pl.Float64).fill_null(0) for at in range(3))
    refuse(parts.select((hour > 24) | (minute > 59) | (second > 61)).to_series(), "with no such time", _ISO)
    half = pl.col("half").str.to_uppercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "PM"))
    zone = pl.col("zone").str.extract_groups(r"([+-])(\d\d):?(\d\d)?").struct
    offset = (zone[1].cast(pl.Float64) * 60 + zone[2].cast(pl.Float64).fill_null(0)).fill_null(0)
    offset = pl.when(zone[0] == "-").then(-offset).otherwise(offset)
    seconds = parts.select(3600 * hour + 60 * (minute - offset) + second).to_series()
    return seconds, parts.select((offset != 0).any()).item()


def _note_utc(table: Table, header: str) -> None:
    note = (
        f"The times in {quoted(header)} have a time zone, and are taken in UTC. For periods by the local "
        "clock, leave the zone out."
    )
    if note not in table.notes:
        table.notes.append(note)

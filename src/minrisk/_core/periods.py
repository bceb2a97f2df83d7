"""Times, and the periods that they are cut into."""

import math
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.errors import InputError, counted, joined, option, quoted

NAMED = ("day", "week", "month", "quarter")
MOST_PERIODS = 5_000
RECENT = 20  # periods: Student's t is then within 7% of the normal, and more would only be staler
_MOST_CHOSEN, _FEWEST_ROWS = 200, 30  # a chosen period gives at most so many, of at least so many rows
_MONTHS = {"month": 1, "quarter": 3}
_DAY = 86_400  # seconds
_MONDAY = 4  # the first one, in days from 1970
_LONG_GAP = 5  # empty periods: more than a weekend with a holiday on each side


class Times(NamedTuple):
    """A column of times, with NaN for a gap. Dates are in days from 1970."""

    values: Floats
    are_dates: bool

    def written(self) -> Any:
        """Return them as a column of a table."""
        if not self.are_dates:
            return self.values
        stamps = np.rint(self.values * (1000 * _DAY)).astype("datetime64[ms]")
        return stamps if (self.values % 1).any() else stamps.astype("datetime64[D]")


@dataclass(frozen=True)
class Timing:
    """The options `time`, `period` and `delay`. A period that is a number is a width: for dates, in days."""

    column: str
    period: str | float | None = None
    delay: int | None = None

    @classmethod
    def of(cls, column: str | None, period: object, delay: object) -> Timing | None:
        if column is None:
            for name, given in (("period", period), ("delay", delay)):
                if given not in (None, 0):
                    raise InputError(
                        f"{option(name)} needs {option('time')}, the column of dates or numbers."
                    )
            return None
        if delay is not None and (
            type(delay) is bool or not isinstance(delay, int | np.integer) or delay < 0
        ):
            raise InputError(
                f"{option('delay')} must be a whole number of periods, 0 or more, not {quoted(delay)}."
            )
        return cls(
            column, None if period is None else read_period(period), None if delay is None else int(delay)
        )


def read_period(given: object) -> str | float:
    if (text := str(given).strip().lower()) in NAMED:
        return text
    try:
        width = float(text)
    except ValueError:
        width = math.nan
    if not 0 < width < math.inf:
        raise InputError(
            f"{option('period')} must be {joined((*NAMED, 'a width above 0'), 'or')}, not {quoted(given)}."
        )
    return width


@dataclass(frozen=True)
class Calendar:
    """Numbers the periods. A week starts on Monday and a width at its multiples, whatever the first row."""

    period: str | float
    are_dates: bool

    def numbers(self, times: Floats) -> Floats:
        if isinstance(self.period, float):
            steps = times / self.period
            return np.floor(steps + 4 * np.spacing(np.abs(steps)))  # 0.3 / 0.1 falls just short of 3
        if self.period in _MONTHS:
            months = np.floor(times).astype("datetime64[D]").astype("datetime64[M]").astype(np.float64)
            return months // _MONTHS[self.period]
        return np.floor(times if self.period == "day" else (times - _MONDAY) / 7)

    def start(self, number: float) -> str | float:
        """Return where a period starts, as JSON has it: an ISO date, or a number."""
        if isinstance(self.period, float):
            time = float(f"{number * self.period:.15g}") + 0.0
        elif self.period in _MONTHS:
            return f"{np.datetime64(int(number) * _MONTHS[self.period], 'M')}-01"
        else:
            time = number if self.period == "day" else 7 * number + _MONDAY
        if not self.are_dates:
            return int(time) if time == int(time) and abs(time) < 2**53 else time
        return str(np.datetime64(round(time * _DAY), "s")).removesuffix("T00:00:00")

    @property
    def noun(self) -> str:
        return self.period if isinstance(self.period, str) else "period"


@dataclass(frozen=True, eq=False)
class Timeline:
    """The periods that hold rows, in order."""

    timing: Timing
    calendar: Calendar
    numbers: Floats
    position: Ints  # of each row's period, among the `numbers`

    @classmethod
    def of(cls, timing: Timing, times: Times, rows: Floats | None = None) -> Timeline:
        """Place some times, each of which may stand for several `rows`."""
        distinct, place = np.unique(times.values, return_inverse=True)
        times = Times(distinct, times.are_dates)
        if not (times.are_dates or isinstance(timing.period, float)):
            times = _compact_dates(distinct) or times
        if isinstance(timing.period, str) and not times.are_dates:
            raise InputError(
                f"{option('period', timing.period)} needs dates, but {quoted(timing.column)} holds numbers.",
                f"Give a width in their own units, such as {option('period', 7)}, or write them as dates.",
                timing.column,
            )
        size = len(place) if rows is None else rows.sum()
        calendar = Calendar(timing.period or _chosen(times, size), times.are_dates)
        numbers, position = np.unique(calendar.numbers(times.values), return_inverse=True)
        if len(numbers) > MOST_PERIODS:
            raise InputError(
                f"{quoted(timing.column)} falls into {len(numbers):,} periods, and the most is "
                f"{MOST_PERIODS:,}.",
                f"Pass a longer {option('period')}.",
                timing.column,
            )
        return cls(timing, calendar, numbers, position.astype(np.int16)[place])

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Ints) -> Timeline:
        """Keep some rows, and the periods that hold them."""
        kept, position = np.unique(self.position[rows], return_inverse=True)
        return replace(self, numbers=self.numbers[kept], position=position.astype(np.int16))

    @property
    def without_rows(self) -> Timeline:
        """The periods alone, for a result to keep."""
        return replace(self, position=self.position[:0])

    def start(self, at: int) -> str | float:
        return self.calendar.start(float(self.numbers[at]))

    def named(self, at: int) -> str:
        """Return a period's start for a sentence."""
        return str(self.start(at)) if self.calendar.are_dates else f"{self.timing.column} {self.start(at)}"

    def known(self, at: int) -> int:
        """Count the periods whose labels have arrived when one starts."""
        return int(np.searchsorted(self.numbers, self.numbers[at] - (self.timing.delay or 0)))

    @property
    def arriving(self) -> int:
        """How many of the last periods lie within the delay."""
        return int((self.numbers > self.numbers[-1] - (self.timing.delay or 0)).sum())

    @property
    def empty(self) -> int:
        return round(self.numbers[-1] - self.numbers[0]) + 1 - len(self)

    @property
    def notes(self) -> list[str]:
        gaps = np.diff(self.numbers) - 1
        if not len(gaps) or gaps.max() < max(_LONG_GAP, 3 * np.median(gaps)):
            return []
        at = int(gaps.argmax())
        return [
            f"There are no rows for {counted(round(gaps[at]), self.calendar.noun)}, between {self.named(at)} "
            f"and {self.named(at + 1)}. Empty periods are passed over. Check that no rows are missing, and "
            "that no time is mistyped."
        ]


def _compact_dates(numbers: Floats) -> Times | None:
    """Read sorted numbers as dates if every one is written as 20240131 is, or as 202401."""
    digits = 100 * numbers + 1 if numbers[-1] < 1e6 else numbers
    if not 1900e4 < digits[0] <= digits[-1] < 2200e4 or (numbers % 1).any():
        return None
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    first = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    dates = first.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_real = (month >= 1) & (month <= 12) & (dates.astype("datetime64[M]") == first)
    return Times(dates.astype(np.float64), True) if is_real.all() else None


def _chosen(times: Times, rows: float) -> str | float:
    """Return the shortest usual period that gives neither too many nor too small ones. Times are sorted."""
    most = min(_MOST_CHOSEN, max(rows / _FEWEST_ROWS, 12))

    def periods(period: str | float) -> int:
        return 1 + int(np.count_nonzero(np.diff(Calendar(period, times.are_dates).numbers(times.values))))

    if times.are_dates:  # of those that tie, take the longest: dates a month apart are months, not days
        counts = {name: found for name in NAMED if (found := periods(name)) <= most}
        preferred = reversed(counts) if periods("day") > 2 else iter(counts)
        return max(preferred, key=counts.__getitem__, default=NAMED[-1])
    if len(times.values) == 1:
        return 1.0
    # Start from the step between the times, so that numbers which count periods stay as they are.
    step = max(float(np.median(np.diff(times.values))), np.ptp(times.values) * 1e-12)
    if not (np.diff(times.values) % step).any() and periods(step) <= most:
        return step
    widths = (float(f"{digit}e{power}") for power in count(math.floor(math.log10(step))) for digit in "125")
    return next(width for width in widths if width >= 0.999 * step and periods(width) <= most)

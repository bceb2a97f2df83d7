"""What `monitor` needs of an engine, in one scan: sums by time, action, band and label.

The periods cannot be chosen until the span of time is known, so the sums come back on a finer grain.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
lazy import narwhals as nw
lazy import polars as pl

from minrisk._core.arrays import Bools
from minrisk._core.costs import Costs
from minrisk._core.errors import InputError, counted, option, quoted
from minrisk._core.expression import columns_of
from minrisk._core.gaps import empty_column, gap_advice
from minrisk._core.periods import Timeline, Timing
from minrisk._core.rows import Rows
from minrisk._inputs.decided import relabelled
from minrisk._inputs.engines.actions import action_keys, decided_cells, only_decided, unseen_in
from minrisk._inputs.engines.faults import Fault, check_faults
from minrisk._inputs.engines.sums import MOST_ROWS, Sums
from minrisk._inputs.labelled import Wanted
from minrisk._inputs.watched import Watched
from minrisk._policies.policy import Policy
from minrisk._policies.terms import grade_columns
from minrisk._tables import open_table
from minrisk._tables.columns.times import read_times
from minrisk._tables.engine import Engine

_PEEK = 10_000  # the first rows, which tell whether numbers for times are few enough to sum by as they are
_FEWEST_GRAINS = 200  # that their span is cut into otherwise
_CLOCK = r"[T ]\d\d?:\d\d(:\d\d(\.\d+)?)?$"  # with no zone, so that the date before it stands


class _PeriodSums(Sums):
    """A row with no label is no gap here, and it need not have what only a labelled row is charged by."""

    most_cells = MOST_ROWS

    def _too_many(self) -> InputError:
        return InputError(
            f"column {quoted(self._wanted.time)} has too many distinct values to bring back from an engine.",
            f"Pass {option('period')}; or if it is text, cast it to a date in the engine first.",
        )

    def _check(self, cells: pl.DataFrame, faults: Sequence[Fault]) -> None:
        assert self._policy is not None
        grades = grade_columns(self._policy._terms).values()
        ungraded = pl.col("fault").is_in([at for at, fault in enumerate(faults) if fault.gap in grades])
        is_labelled = pl.col("name").is_not_null() & ~ungraded & bool(self._label or self._costs.columns)
        table, missing = self.engine.header.name, self._wanted.missing
        has_segment = pl.col("segment").is_not_null() if "segment" in cells.columns else pl.lit(True)
        self.gap_notes = check_faults(
            cells.filter(is_labelled, has_segment), faults, "", table, missing, lambda: None
        )
        self.first = cells.with_columns(labelled=is_labelled & (pl.col("fault") < 0))
        self.seen = self._labels_in(self.first.filter("labelled"))


def watched_in(engine: Engine, wanted: Wanted, policy: Policy, timing: Timing) -> Watched:
    """Do as `read_watched` does in memory."""
    header, terms = engine.header, policy._terms
    grades = grade_columns(terms).values()
    if not all(map(header.has, grades or [terms.labels.column or ""])):
        wanted = replace(wanted, label=None, weight=None, costs=Costs((), (), ()))
    if wanted.label is None and not wanted.costs.columns and not policy._watches_spend:
        wanted = replace(wanted, prices={})
    engine.frame, keys = action_keys(engine, engine.frame, policy)
    sums = _PeriodSums(engine, wanted, keys | {"time": _grain(engine, timing)}, policy=policy)
    if not sums.total:
        raise InputError(f"{header.name} has no rows. It needs at least one.")
    cells, notes = only_decided(
        sums.first, pl.lit(True), policy._rule, header.name, wanted.missing, lambda: None
    )
    if wanted.segment is not None:
        cells = _without(
            cells, cells["segment"].is_null().to_numpy(), wanted.segment, header.name, wanted.missing, notes
        )
    grains = open_table({timing.column: cells["time"]})
    try:
        times = read_times(grains, timing.column)
    except InputError as error:  # a place among the sums would mislead
        raise InputError(f"in the sums of {header.name}, {error.problem}", error.mend, error.column) from None
    timed = np.isfinite(times.values)
    cells = _without(cells, ~timed, timing.column, header.name, wanted.missing, notes)
    count = cells["count"].to_numpy()
    line = Timeline.of(timing, times._replace(values=times.values[timed]), count)
    prices = sums.means(cells) if columns_of(wanted.prices.values()) else {}
    no_outcome, segments = np.zeros(len(cells), np.int8), sums.segments_of(cells)
    rows = Rows(prices, no_outcome, count, fold=line.position, count=count, square=count, segments=segments)
    everyone, labelled = decided_cells(cells, rows, policy, terms), None
    if (known := cells["labelled"].to_numpy()).any():
        terms = relabelled(terms, sums.seen, wanted.positive)
        rows = replace(sums.rows(cells.filter(known), {}, terms), fold=line.position[known])
        labelled = decided_cells(cells.filter(known), rows, policy, terms)
    return Watched(
        line,
        everyone,
        labelled,
        [*header.notes, *sums.gap_notes, *notes, *unseen_in(cells, policy._rule), *grains.notes, *line.notes],
    )


def _without(
    cells: pl.DataFrame, gaps: Bools, column: str, table: str, missing: str, notes: list[str]
) -> pl.DataFrame:
    """Refuse the cells that have a gap in a column that every row needs, or drop them with a note."""
    if rows := round(cells.filter(gaps)["count"].sum()):
        fault = f"column {quoted(column)} has {counted(rows, 'missing or non-finite value')}."
        if missing != "drop" or gaps.all():
            raise InputError(fault, empty_column(column) if gaps.all() else gap_advice(), column)
        notes.append(f"Dropped {counted(rows, 'row')} of {table} for gaps in {quoted(column)}.")
    return cells.filter(~gaps)


def _grain(engine: Engine, timing: Timing) -> nw.Expr:
    """Return the time, rounded down as far as it can be with every period still whole."""
    kind, time, width = engine.kind_of(timing.column), engine.column(timing.column), timing.period
    by_day = not (isinstance(width, float) and width % 1)
    if isinstance(kind, nw.Datetime):
        is_local = kind.time_zone not in (None, "UTC", "Etc/UTC")
        if is_local and by_day and engine.frame.implementation.is_polars():  # the others cannot convert
            return (
                time.dt.convert_time_zone("UTC").dt.truncate("1d").dt.convert_time_zone(str(kind.time_zone))
            )
        return time.dt.truncate("1m" if not by_day else "1h" if is_local else "1d")
    if kind == nw.Date:
        return time
    if not kind.is_numeric():
        return time.cast(nw.String).str.replace_all(_CLOCK, "") if by_day else time
    time = engine.numbers(timing.column)
    if not isinstance(width, float):
        seen = engine.peek(time, _PEEK)
        if len(seen) < _PEEK or len(np.unique(seen)) <= _PEEK / 10:
            return time
        ends = engine.frame.filter(time.is_finite()).select(low=time.min(), high=time.max())
        low, high = engine.collect(ends).row(0)  # the one case that takes a second scan
        width = 10.0 ** math.floor(math.log10((high - low) / _FEWEST_GRAINS))
    steps = time / width
    return (steps + steps.abs() * 1e-15).floor() * width  # a time on an edge must not round below it

"""What may be wrong with a row in an engine. It has no line to point to, so faults are counted."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

lazy import narwhals as nw
lazy import polars as pl

from minrisk._core.errors import InputError, counted, listed, quoted
from minrisk._core.expression import Expression
from minrisk._core.gaps import (
    ByLabel,
    Uneven,
    empty_column,
    gap_advice,
    infinities,
    lone_label,
    lost_outcomes,
    never_together,
)
from minrisk._policies.lazy import Lazy


class Fault(NamedTuple):
    """A gap in a column, or an error about a subject. With neither, the row is just left out."""

    holds: nw.Expr
    gap: str | None = None
    subject: str | None = None
    problem: str = ""
    is_infinite: bool = False


def is_infinite(ops: Lazy, column: str) -> nw.Expr:
    return (ops.column(column).abs() == math.inf).fill_null(False)


def faults_of(
    ops: Lazy,
    columns: Sequence[str],
    amounts: Mapping[Expression, str],
    weight: str | None,
    texts: Sequence[str | None],
) -> list[Fault]:
    """Return the faults in the order in which they count: a row has only its first."""
    found = [Fault(is_infinite(ops, name), gap=name, is_infinite=True) for name in columns]
    found += [Fault(~ops.is_finite(ops.column(name)), gap=name) for name in columns]
    found += [Fault(ops.is_blank(name), gap=name) for name in texts if name is not None]
    for amount, what in amounts.items():
        problem = "where it divides by zero or overflows. Mend the expression or those rows."
        found.append(
            Fault(~ops.is_finite(ops.amount(amount)), None, f"{what}, {quoted(amount.text)},", problem)
        )
    if weight is None:
        return found
    problem = "with a negative weight. Weights must be 0 or more."
    return [
        Fault(ops.column(weight) == 0),
        *found,
        Fault(ops.column(weight) < 0, None, f"column {quoted(weight)}", problem),
    ]


def check_faults(
    cells: pl.DataFrame,
    faults: Sequence[Fault],
    label: str,
    table: str,
    missing: str,
    uneven: Callable[[], Uneven | None],
) -> list[str]:
    """Refuse cells that have a fault, or return notes on the rows that are left out.

    A cell's `fault` is a position in `faults`, or -1 for none. The first note counts the rows, and any others
    give causes.
    """
    gaps = Counter({label: rows_in(cells.filter(pl.col("name").is_null(), fault=-1))})
    infinite = Counter[str]()
    for at, fault in enumerate(faults):
        if (count := rows_in(cells.filter(fault=at))) and fault.subject:
            raise InputError(f"{fault.subject} has {counted(count, 'row')} {fault.problem}")
        if fault.gap:
            gaps[fault.gap] += count
            infinite[fault.gap] += count * fault.is_infinite
    gaps, infinite = +gaps, +infinite  # without the columns that count 0
    if not gaps:
        return []
    lacking = cells.filter(pl.col("fault").is_in([at for at, fault in enumerate(faults) if fault.gap]))
    left = cells.filter(pl.col("name").is_not_null(), fault=-1)
    causes = [infinities([column]) for column in infinite]
    if left.is_empty() and not causes:
        causes.append(never_together(list(map(quoted, gaps))) if len(gaps) > 1 else empty_column(min(gaps)))
    labels = by_label(lacking, left)
    causes += lost_outcomes(labels, uneven)
    if label in gaps:
        causes += lone_label(label, _counts(cells))
    if missing == "drop":
        return [f"Dropped {counted(gaps.total(), 'row')} of {table} for gaps in {listed(gaps)}.", *causes]
    column = next(iter(infinite or gaps))
    raise InputError(
        f"column {quoted(column)} has {counted(gaps[column], 'missing or non-finite value')}.",
        causes[0] if causes else gap_advice(uneven(), labels=labels),
        column,
    )


def by_label(lacking: pl.DataFrame, left: pl.DataFrame) -> ByLabel:
    return ByLabel(_counts(lacking), _counts(left))


def rows_in(cells: pl.DataFrame) -> int:
    return round(cells["count"].sum())


def _counts(cells: pl.DataFrame) -> dict[str, int]:
    counts = cells.drop_nulls("name").group_by("name").agg(pl.sum("count").cast(pl.Int64))
    return dict(counts.sort("name").iter_rows())

"""Sums from an engine: the first scan checks the rows, and each scan sums them by some keys."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from operator import and_
from typing import Any

import numpy as np
lazy import narwhals as nw
lazy import polars as pl

from minrisk._core.arrays import Floats
from minrisk._core.errors import InputError, check_choice, listed, option, quoted
from minrisk._core.expression import Expression, columns_of, of_column
from minrisk._core.gaps import Uneven, gap_warnings
from minrisk._core.rows import Rows
from minrisk._core.segments import Segments, check_few
from minrisk._inputs.checker import MISSING, label_advice
from minrisk._inputs.engines.faults import Fault, check_faults, faults_of, rows_in
from minrisk._inputs.engines.gaps import uneven_in_sample
from minrisk._inputs.engines.means import FLOOR, MEAN, SPREAD
from minrisk._inputs.labelled import Wanted
from minrisk._policies.lazy import Lazy
from minrisk._policies.policy import Policy
from minrisk._policies.terms import Terms, grade_columns, named_amounts
from minrisk._tables import open_table
from minrisk._tables.engine import Engine

MOST_ROWS = 1_000_000  # that ever come back
BUNDLES = 128  # that groups are hashed into
FEW_ROWS = 30_000  # a table this small is simply fetched
_FEWEST_WHOLE = 100  # rows without gaps that a sample needs, to tell that gaps fall at random


def rising(ops: Lazy, wanted: Wanted, score: str) -> nw.Expr:
    """Return a score, negated if lower is positive."""
    return ops.number(0) - ops.column(score) if score in wanted.falling else ops.column(score)


class Sums:
    """A table in an engine. Making one checks it, in a scan that also sums it by `keys` into `first`.

    Rows with a gap or a weight of 0 are left out from then on. Cells have the label's `name`, and `count`,
    `weight` and `square` as a ledger does.

    Attributes:
        usable: The frame without the rows that are left out.
        columns: Those that must be finite.
        total, size: How many rows there are in all, and in use.
        rows_with_gaps: How many have a gap in some other column than the label.
        seen: The labels, the commonest first.
        gap_notes: What to say of the dropped rows. It is empty if there are none.
    """

    most_cells = 50_000  # of the first scan
    segment_count = 1

    def __init__(
        self,
        engine: Engine,
        wanted: Wanted,
        keys: Mapping[str, nw.Expr] | None = None,
        ranges: Mapping[str, nw.Expr] | None = None,
        policy: Policy | None = None,
    ) -> None:
        check_choice(option("missing"), wanted.missing, MISSING)
        self._hashed = None if wanted.group is None else engine.hashed(wanted.group)
        self.engine, self.ops, self.usable = engine, Lazy(engine), engine.frame
        self._label, self._weight, self._costs = wanted.label, wanted.weight, wanted.costs
        self._wanted, self._policy = wanted, policy
        amounts = named_amounts(wanted.costs, wanted.prices)
        grades = grade_columns(policy._terms).values() if policy and wanted.costs.columns else ()
        amounts += [(f"the grade {quoted(column)}", of_column(column)) for column in grades]
        self._amounts = {x: what for what, x in amounts if isinstance(x, Expression)}
        numbers = *wanted.inputs(engine.header).values(), *wanted.others, *columns_of(self._amounts)
        self.columns = list(dict.fromkeys([*numbers, *filter(None, [self._weight])]))
        texts = {"label": self._label, "segment": wanted.segment}
        self._keys = {key: engine.column(name) for key, name in texts.items() if name is not None}
        faults = faults_of(
            self.ops, self.columns, self._amounts, self._weight, [wanted.segment, wanted.group]
        )
        fault = self.ops.cases([(each.holds, nw.lit(at)) for at, each in enumerate(faults)], nw.lit(-1))
        cells = self._first_scan(fault, faults, keys or {}, ranges or {})
        if wanted.segment is not None:
            self.segment_count = cells["segment"].drop_nulls().n_unique()
            check_few(wanted.segment, self.segment_count, is_part=len(cells) > self.most_cells)
        if len(cells) > self.most_cells:
            raise self._too_many()
        self.total = rows_in(cells)
        if (cells["fault"] >= 0).any():
            self.usable = self.engine.frame.filter(fault == -1)
        self._check(cells, faults)

    def _first_scan(
        self,
        fault: nw.Expr,
        faults: Sequence[Fault],
        keys: Mapping[str, nw.Expr],
        ranges: Mapping[str, nw.Expr],
    ) -> pl.DataFrame:
        """Sum by the fault, the label and the keys. The commonest table takes a quicker way first."""
        frame, sound = self.engine.frame, None
        if [*keys] == ["bin"] and [*self._keys] == ["label"]:
            kind = self.engine.kind_of(self._label)
            if kind.is_signed_integer() or kind == nw.Boolean:
                sound, rest = self._by_packed_key(faults, keys["bin"], ranges, kind.is_integer())
                if rest is None:
                    return self._named(sound)
                frame = rest
        cells = self._collected(frame, {"fault": fault, **keys, **self._keys}, ranges, self.most_cells + 1)
        return self._named(cells if sound is None else pl.concat([cells, sound], how="diagonal_relaxed"))

    def _by_packed_key(
        self, faults: Sequence[Fault], bins: nw.Expr, ranges: Mapping[str, nw.Expr], is_integer: bool
    ) -> tuple[pl.DataFrame, nw.LazyFrame[Any] | None]:
        """Sum the sound rows whose label is 0 or 1. Return their cells, and the other rows if there are any.

        Each key costs an engine about as much as reading the table, so bin and label are packed into one.
        """
        label = self._keys["label"] if is_integer else self._keys["label"].cast(nw.Int32)
        tests = [~each.holds for each in faults if not each.is_infinite]
        is_sound = reduce(and_, [*tests, label >= 0, label <= 1])
        packed = nw.when(is_sound).then(bins.cast(nw.Int32) * 2 + label).otherwise(-1)
        cells, key = self._collected(self.engine.frame, {"key": packed}, ranges, None), pl.col("key")
        rest = self.engine.frame.filter(packed < 0) if (cells["key"] < 0).any() else None
        cells = cells.filter(key >= 0).with_columns(fault=-1, bin=key // 2 * 1.0, label=key % 2)
        return cells.drop("key").cast({"label": pl.Int64 if is_integer else pl.Boolean}), rest

    def _too_many(self) -> InputError:
        return InputError(
            f"column {quoted(self._label)} has too many values for a label. Check {option('label')}."
        )

    def _check(self, cells: pl.DataFrame, faults: Sequence[Fault]) -> None:
        name, missing = self.engine.header.name, self._wanted.missing
        self.gap_notes = check_faults(cells, faults, str(self._label), name, missing, lambda: self.uneven)
        self.lacks_labels = bool(cells["name"].has_nulls())
        self.rows_with_gaps = sum(rows_in(cells.filter(fault=at)) for at, f in enumerate(faults) if f.gap)
        if not len(kept := cells.filter(pl.col("name").is_not_null(), fault=-1).drop("fault")):
            problem = f"{name} has no usable rows. It needs at least one with no gap and some weight."
            raise InputError(problem, " ".join(self.gap_notes[1:]))
        self.size = rows_in(kept)
        self.first, self.seen = kept, self._labels_in(kept)

    @staticmethod
    def _labels_in(cells: pl.DataFrame) -> list[str]:
        by_label = cells.group_by("name").agg(pl.sum("count"))
        return by_label.sort("count", "name", descending=True)["name"].to_list()

    @cached_property
    def uneven(self) -> Uneven | None:
        """Where the gaps gather, in a sample that takes a scan."""
        return uneven_in_sample(self.engine, self._wanted, self.columns, self._policy, FEW_ROWS / self.total)

    def notes(self, dropped: Sequence[str] = ()) -> list[str]:
        """Return the notes on reading. `dropped` tells of any rows that a later scan left out."""
        notes = [*self.engine.header.notes, *self.gap_notes, *dropped]
        if not (self.gap_notes or dropped):
            return notes
        if self.uneven is None and self.size * FEW_ROWS / self.total < _FEWEST_WHOLE:
            notes.append(
                "Too few rows are left for an engine's sample to tell whether the gaps depend on the score. "
                "If they do, the figures describe only those rows. To check, bring the rows into memory."
            )
        return [*notes, *gap_warnings(self.uneven)]

    def score(self, name: str) -> nw.Expr:
        return rising(self.ops, self._wanted, name)

    @cached_property
    def bundle_key(self) -> dict[str, nw.Expr]:
        """The key that keeps related rows together, if there are groups.

        A bundle of whole groups is as independent of the others as one group is, so many are hashed into a
        few. Where a sample shows only a few, each stays apart.
        """
        if (hashed := self._hashed) is None:
            return {}
        sample = self.engine.sampled(self.usable.select(hashed), FEW_ROWS / self.size, 0)
        few = self.engine.collect(sample.unique().head(BUNDLES + 1)).to_series().to_list()
        if len(few) > BUNDLES:
            return {"bundle": hashed % BUNDLES}
        return {"bundle": nw.when(hashed.is_in(few)).then(hashed + BUNDLES).otherwise(hashed % BUNDLES)}

    def by(
        self,
        keys: Mapping[str, nw.Expr],
        ranges: Mapping[str, nw.Expr] | None = None,
        where: nw.Expr | None = None,
        frame: nw.LazyFrame[Any] | None = None,
    ) -> pl.DataFrame:
        """Sum by the label and the keys. `ranges` come back as `low_NAME` and `high_NAME`.

        `frame` is the usable one with more columns.
        """
        frame = self.usable if frame is None else frame
        frame = frame if where is None else frame.filter(where)
        return self._summed(frame, keys, ranges or {}).drop_nulls("name")

    def with_unlabelled(self, keys: Mapping[str, nw.Expr]) -> pl.DataFrame:
        """Sum as `by` does, but keep the cells with no label.

        Under costs by row, `leastN` and `mostN` sum what action N costs under a row's best and worst outcome.
        """
        ends: dict[str, nw.Expr] = {}
        for at, cells in enumerate(zip(*self._costs.cells, strict=True) if self._costs.columns else ()):
            paid = [self.ops.amount(cell) * self._weights for cell in cells]
            ends |= {f"least{at}": self.ops.least(paid), f"most{at}": self.ops.greatest(paid)}
        return self._summed(self.usable, keys, {}, ends if self.lacks_labels else {})

    def count_cells(self, keys: Mapping[str, nw.Expr]) -> int:
        """Count the cells that `by` would bring back."""
        return int(
            self.engine.collect(self.usable.select(**keys, **self._keys).unique().select(nw.len())).item()
        )

    def rows(self, cells: pl.DataFrame, columns: Mapping[str, Floats], terms: Terms) -> Rows:
        """Return cells as condensed rows, with the columns that `terms_on_means` needs."""
        found = dict(zip(self.seen, terms.labels.outcomes_of(self.seen), strict=True))
        if unknown := [name for name, outcome in found.items() if outcome < 0]:
            raise InputError(
                f"column {quoted(self._label)} has unknown labels: {listed(unknown, 5)}.\n"
                f"The outcomes are {listed(filter(None, terms.labels.values))}. {label_advice()}"
            )
        outcome = cells["name"].replace_strict(found, return_dtype=pl.Int32).to_numpy()
        count, weight, square = (cells[name].to_numpy() for name in ("count", "weight", "square"))
        columns = {**columns, **self.means(cells)}
        if self._costs.columns:
            floors = cells.select(f"floor{self._costs.outcomes.index(name)}" for name in terms.costs.outcomes)
            columns[FLOOR] = floors.to_numpy()[np.arange(len(cells)), outcome] / weight
        group = (cells["bundle"].rank("dense") - 1).cast(pl.Int64).to_numpy() if "bundle" in cells else None
        return Rows(columns, outcome, weight, group, None, count, square, self.segments_of(cells))

    def segments_of(self, cells: pl.DataFrame) -> Segments | None:
        if (column := self._wanted.segment) is None:
            return None
        found = open_table(cells.select("segment")).texts("segment")
        return Segments.of(column, found.names, found.codes)

    def means(self, cells: pl.DataFrame) -> dict[str, Floats]:
        """Return the mean and the spread in each cell of every amount that differs by row."""
        weight, square = (cells[name].to_numpy() for name in ("weight", "square"))
        columns: dict[str, Floats] = {}
        for at, amount in enumerate(self._amounts):
            mean = cells[f"total{at}"].to_numpy() / weight
            first = mean if self._weight is None else cells[f"first{at}"].to_numpy() / square
            variance = cells[f"second{at}"].to_numpy() / square - 2 * mean * first + mean**2
            columns |= {MEAN + amount.text: mean, SPREAD + amount.text: np.sqrt(variance.clip(0))}
        return columns

    def _summed(
        self,
        frame: nw.LazyFrame[Any],
        keys: Mapping[str, nw.Expr],
        ranges: Mapping[str, nw.Expr],
        more: Mapping[str, nw.Expr] | None = None,
    ) -> pl.DataFrame:
        return self._named(self._collected(frame, {**keys, **self._keys}, ranges, None, more))

    def _collected(
        self,
        frame: nw.LazyFrame[Any],
        keys: Mapping[str, nw.Expr],
        ranges: Mapping[str, nw.Expr],
        most: int | None,
        more: Mapping[str, nw.Expr] | None = None,
    ) -> pl.DataFrame:
        added = {**self._summands(), **(more or {})}
        sums = [nw.len().alias("count"), *(nw.col(name).sum() for name in added)]
        for name in ranges:
            sums += [nw.col(name).min().alias(f"low_{name}"), nw.col(name).max().alias(f"high_{name}")]
        frame = frame.with_columns(**keys, **ranges, **added).group_by(*keys).agg(*sums)
        cells = self.engine.collect(frame if most is None else frame.head(most)).cast({"count": pl.Float64})
        return cells.with_columns(weight="count", square="count") if self._weight is None else cells

    def _named(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Read the labels and segments as in memory."""
        if "segment" in self._keys:
            cells = cells.with_columns(
                segment=open_table(cells.select("segment")).texts("segment").to_polars()
            )
        if self._label is None:
            return cells.with_columns(name=pl.lit(""))
        known = [
            *self._wanted.classes(self.engine.header),
            *(self._policy._terms.labels.values if self._policy else ()),
        ]
        labels = open_table(cells.select("label")).labels("label", known, self._wanted.missing == "drop")
        return cells.drop("label").with_columns(name=labels.to_polars())

    @property
    def _weights(self) -> nw.Expr:
        return self.ops.number(1) if self._weight is None else self.ops.column(self._weight)

    def _summands(self) -> dict[str, nw.Expr]:
        """Return what a row of weight w adds to its cell.

        For amount number N, of value x, `totalN` is w x. Its spread takes moments under squared weights:
        `firstN` is w² x, and `secondN` is w² x². `floorN` is w times the least cost under outcome N.
        """
        ops, weight = self.ops, self._weights
        added = {} if self._weight is None else {"weight": weight, "square": weight * weight}
        for at, value in enumerate(map(ops.amount, self._amounts)):
            added |= {f"total{at}": value * weight, f"second{at}": value * value * weight * weight}
            if self._weight is not None:
                added[f"first{at}"] = value * weight * weight
        for at, row in enumerate(self._costs.cells if self._costs.columns else ()):
            added[f"floor{at}"] = ops.least(list(map(ops.amount, row))) * weight
        return added

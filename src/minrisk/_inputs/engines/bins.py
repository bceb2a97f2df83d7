"""An engine's side of `zoom`: each scan sums one score in finer bins, over the ranges that are still live.

A bin is live while the best cut may lie inside it.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import or_

import numpy as np
lazy import narwhals as nw
lazy import polars as pl

from minrisk._core.arrays import Bools, Floats, summed
from minrisk._core.errors import InputError, quoted
from minrisk._core.ledger import Ledger
from minrisk._core.rows import Rows
from minrisk._inputs.engines.grid import middles
from minrisk._inputs.engines.means import floors, terms_on_means
from minrisk._inputs.engines.sums import MOST_ROWS, Sums, rising
from minrisk._inputs.labelled import Wanted
from minrisk._inputs.prior import with_factors
from minrisk._policies.lazy import Lazy
from minrisk._policies.terms import Terms
from minrisk._tables.engine import Engine

_BINS = 2048  # of a scan: with many more, an engine's hash table outgrows the cache
_PEEK = 2048  # the first rows, whose range the first scan's bins cover
_MOST_RANGES = 12  # in one scan
_LIGHT = 0.05  # two live ranges are scanned as one if the rows between are under this share of the live ones
_MOST_SCANS = 30
_CROWDED_SHARE, _CROWDED_ROWS = 0.05, 50  # a bin is crowded beyond this share of an outcome, plus these rows
_SKEWED = 1000  # the ratio of a range's ends, beyond which it is binned by its logarithm
_TINY = 1e-300


def binned_sums(engine: Engine, wanted: Wanted) -> Sums:
    """Check the table and bin its one score, in one scan."""
    ops = Lazy(engine)
    score = rising(ops, wanted, wanted.scores[0])
    first = engine.peek(score, _PEEK)
    first = first[np.isfinite(first)]
    low, high = float(first.min(initial=0)), float(first.max(initial=1e-6))
    inside = _bin(ops, score, low, high, 0, _BINS, may_take_logs=False)
    beyond = ops.cases([(score < ops.number(low), ops.number(0))], ops.number(_BINS))
    key = ops.cases([((score >= ops.number(low)) & (score <= ops.number(high)), inside)], beyond)
    return Sums(engine, wanted, {"bin": key}, {"score": score})


class EngineBins:
    """The bins of `binned_sums`. `cells` has a row for each entry and label, with its real scores' range."""

    gap = 0.0  # what cutting inside the bins could save per row, if too few rows may come back to open them

    def __init__(self, sums: Sums, score: str, terms: Terms, factors: Floats | None = None) -> None:
        self._sums, self._name, self._score = sums, score, sums.score(score)
        self.terms, self.factors, self.cells = terms, factors, _entries(sums.first)

    def rows(self) -> Rows:
        """Return the cells as condensed rows, each at the middle of its entry."""
        return with_factors(
            self._sums.rows(self.cells, {self._name: middles(self.cells)}, self.terms), self.factors
        )

    def survey(self) -> Ledger:
        rows, ends = self.rows(), self.cells.unique("low", maintain_order=True)
        costs = terms_on_means(self.terms).costs
        exact = Ledger.exact(rows, self._name, costs)
        floor = summed(np.searchsorted(exact.low, rows.columns[self._name]), floors(rows, costs))
        sums = (each[None] for each in (exact.count, exact.weight, exact.square, exact.cost, floor))
        return Ledger(ends["low"].to_numpy(), ends["high"].to_numpy(), *sums)

    def refine(self, ledger: Ledger, live: Bools) -> Ledger | None:
        """Fetch the live ranges score by score if few enough rows come back, and else bin them again."""
        ops, engine = self._sums.ops, self._sums.engine
        most = np.where(ledger.is_bin, ledger.count.sum(axis=(0, 1)), 2)  # cells that an entry can become
        runs, allowance = _runs(live, most), MOST_ROWS - engine.collected
        ranges = [(float(ledger.low[first]), float(ledger.high[last])) for first, last in runs]
        # A NaN can spoil the statistics by which an engine skips parts of a file. A product skips none.
        score = self._score if self._sums.size == self._sums.total else self._score * ops.number(1)
        inside = [(score >= ops.number(low)) & (score <= ops.number(high)) for low, high in ranges]
        old_bins = [last + 1 - first for first, last in runs]
        # Split each bin 16 ways or more, on at most an eighth of the allowance, to leave some for later.
        new_bins = [max(1, min(allowance // (8 * len(runs)), max(_BINS, 16 * old))) for old in old_bins]
        is_finer = any(new > 2 * old for new, old in zip(new_bins, old_bins, strict=True))
        if sum(most[first : last + 1].sum() for first, last in runs) <= allowance / 2:
            key = self._score
        elif is_finer and engine.scans < _MOST_SCANS:
            starts = accumulate((bins + 2 for bins in new_bins), initial=0)  # the top may round into 2 more
            keys = [
                _bin(ops, self._score, *ends, start, bins)
                for ends, start, bins in zip(ranges, starts, new_bins, strict=False)
            ]
            key = ops.cases(list(zip(inside[:-1], keys, strict=False)), keys[-1])
        else:  # give up: each cut could gain at most what the dearest action wastes in its bin
            waste = (ledger.cost[0].max(axis=0) - ledger.floor[0])[live].max()
            self.gap = float((ledger.cost.shape[1] - 1) * waste / ledger.weight.sum())
            return None
        cells = self._sums.by({"bin": key}, {"score": self._score}, reduce(or_, inside))
        self._replace(ranges, _entries(cells))
        return self.survey()

    def _replace(self, ranges: Sequence[tuple[float, float]], fresh: pl.DataFrame) -> None:
        """Put finer cells in place of those in some ranges of the score. Both must hold the same rows."""
        stale = pl.any_horizontal(pl.col("low").is_between(*ends) for ends in ranges)
        if (now := fresh["count"].sum()) != (before := self.cells.filter(stale)["count"].sum()):
            raise InputError(
                f"{self._sums.engine.header.name} changed between scans: a range of {quoted(self._name)} "
                f"had {before:,.0f} rows, and then {now:,.0f}. Save or cache the table first."
            )
        self.cells = pl.concat([self.cells.filter(~stale), fresh]).sort("low", "name")


def _bin(
    ops: Lazy, score: nw.Expr, low: float, high: float, first: int, bins: int, may_take_logs: bool = True
) -> nw.Expr:
    """Return a score's bin, among `bins` equal ones from `low` to `high` that are numbered from `first`.

    Rounding never puts a higher score in a lower bin, so bins do not overlap. A range that runs up to 0 over
    many powers of ten is binned by its logarithm.
    """
    number, sign = ops.number, -1.0 if high <= 0 else 1.0
    near, far = sorted(max(sign * end, _TINY) for end in (low, high))
    if may_take_logs and (low >= 0 or high <= 0) and far > _SKEWED * near:
        if low > _TINY:
            score = score.log()
        else:
            score = ops.greatest([score * number(sign), number(near)]).log() * number(sign)
        low, high = sorted(sign * math.log(end) for end in (near, far))
    elif far > 1 / _TINY or low < -1 / _TINY:  # a difference could overflow
        score, low, high = score * number(0.5), low / 2, high / 2
    scale = bins / (high - low) if high - low > _TINY else 0.0
    place = ((score - number(low) if low else score) * number(scale)).floor()
    return place + number(first) if first else place


def _entries(cells: pl.DataFrame) -> pl.DataFrame:
    """Give the cells of a bin one range of scores, whatever their labels."""
    ends = {"low": pl.min("low_score").over("bin"), "high": pl.max("high_score").over("bin")}
    return cells.with_columns(**ends).drop("bin").sort("low", "name")


def crowded(ledger: Ledger) -> Bools:
    """Mark the bins that are too coarse for a smooth estimate of the risk, or for a chart."""
    most = _CROWDED_SHARE * ledger.count.sum(axis=1, keepdims=True) + _CROWDED_ROWS
    return np.asarray((ledger.count > most).any(axis=0))


def straddling(cuts: Sequence[float], ledger: Ledger) -> Bools:
    """Mark the bins that one of some fixed cuts falls inside."""
    at = np.array(cuts)[:, None]
    return np.asarray(((ledger.low < at) & (at <= ledger.high)).any(axis=0))


def _runs(live: Bools, rows: Floats) -> list[tuple[int, int]]:
    """Return the first and last entry of each run of live ones, joined where few rows lie between.

    Each range is one more test of every row.
    """
    at = np.flatnonzero(live)
    breaks = np.flatnonzero(np.diff(at) > 1)
    before = rows.cumsum()
    between = before[at[breaks + 1] - 1] - before[at[breaks]]
    widest = np.argsort(-between)[: _MOST_RANGES - 1]
    kept = np.sort(breaks[widest[between[widest] > _LIGHT * rows[at].sum()]])
    return list(zip(at[np.append(0, kept + 1)].tolist(), at[np.append(kept, -1)].tolist(), strict=True))

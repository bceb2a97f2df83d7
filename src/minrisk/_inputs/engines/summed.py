"""Labelled rows that an engine has summed by score: in bins that can be split again, or on a fixed grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import summed
from minrisk._core.between import cut_between
from minrisk._core.expression import values_of
from minrisk._core.rows import Rows
from minrisk._core.zoom import Interest, zoom
from minrisk._inputs.engines.bins import EngineBins, crowded, straddling
from minrisk._inputs.engines.grid import by_scores, middles
from minrisk._inputs.engines.means import floors, spread_out, terms_on_means
from minrisk._inputs.engines.sums import Sums
from minrisk._inputs.labelled import Labelled
from minrisk._inputs.prior import with_factors
from minrisk._policies.by_segment import BySegment
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms

BY_GROUP = 300_000  # cells that come back for the folds of groups


@dataclass(frozen=True, eq=False, kw_only=True)
class Summed(Labelled):
    """Its rows are cells. The methods that it overrides are documented in `Labelled`."""

    sums: Sums
    grid: pl.DataFrame | None = None  # the cells of a cascade by both scores, or of one score by segment
    ends: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # by score: the range of each cell
    gap: float = 0.0  # the optimality gap: the most that cutting inside the bins could save, per row
    cuts: Sequence[float] = ()  # of the first score, that are fixed beforehand

    def priced(self, terms: Terms) -> Terms:
        return terms_on_means(terms)

    def refined(self, terms: Terms, interests: Sequence[Interest], cuts: Sequence[float]) -> Self:
        if (grid := self.grid) is not None:
            ends = {s: grid.select(low=f"low{at}", high=f"high{at}") for at, s in enumerate(self.inputs)}
            return replace(
                self,
                cuts=cuts,
                ends=ends,
                gap=_optimality_gap(grid, self.rows, terms_on_means(terms), self.inputs),
            )
        bins = EngineBins(self.sums, self.inputs[0], terms, self.factors)
        zoom(bins, [*interests, crowded, partial(straddling, cuts)])
        return replace(self, rows=bins.rows(), ends={self.inputs[0]: bins.cells}, gap=bins.gap, cuts=cuts)

    def snapped(self, rule: Rule) -> Rule:
        """Move any cut that lies within a bin to the space beside it, on the side that was meant."""
        if isinstance(rule, BySegment):
            return rule.each(self.snapped)
        assert isinstance(rule, Stages)

        def moved(cut: float, bins: pl.DataFrame) -> float:
            below = pl.Series(middles(bins) < cut)
            lower, upper = bins["high"].filter(below).to_numpy(), bins["low"].filter(~below).to_numpy()
            low, high = lower.max(initial=-np.inf), upper.min(initial=np.inf)
            return cut if low < cut <= high or np.isinf(cut) else cut_between(low, high)

        stages = (replace(s, cuts=tuple(moved(c, self.ends[s.name]) for c in s.cuts)) for s in rule.stages)
        return replace(rule, stages=tuple(stages))

    def by_group(self, rule: Rule, seed: int) -> Rows:
        """Groups take one more scan, in coarser bins that end at the rule's own cuts."""
        if not self.sums.bundle_key:
            return self.rows
        rules = [rule.pooled, *rule.own.values()] if isinstance(rule, BySegment) else [rule]
        stages = [stage for each in rules if isinstance(each, Stages) for stage in each.stages]
        cuts = [
            [cut for stage in stages if stage.name == score for cut in stage.cuts] for score in self.inputs
        ]
        cuts[0] += self.cuts
        cells = by_scores(self.sums, self.inputs, BY_GROUP, seed, cuts)
        columns = {score: middles(cells, at) for at, score in enumerate(self.inputs)}
        return with_factors(self.sums.rows(cells, columns, self.terms), self.factors)

    def varied(self, rows: Rows) -> Rows:
        return spread_out(rows)

    @property
    def scans(self) -> dict[str, Any]:
        return {
            "scans": self.sums.engine.scans,
            "rows_collected": self.sums.engine.collected,
            "gap": self.gap,
        }


def _optimality_gap(cells: pl.DataFrame, rows: Rows, terms: Terms, scores: Sequence[str]) -> float:
    """Bound what cutting inside the bins could save, per row.

    Move each of the best cascade's three cuts to the better edge of its bin. That changes only the rows in
    the bin, and loses at most the lesser of what either action wastes on them, plus their fees.
    """
    paid = terms.costs.realised(rows.outcome, rows.columns) * rows.weights
    floor = floors(rows, terms.costs)
    if rows.segments is not None and len(scores) == 1:  # each segment may have cuts of its own
        bin_of = np.unique(cells["low0"].to_numpy(), return_inverse=True)[1]
        waste = (cells["low0"] < cells["high0"]).to_numpy() * (paid.max(axis=0) - floor)
        most = sum(summed(bin_of[at], waste[at]).max() for at in rows.segments.members.values())
        return float((len(paid) - 1) * most / rows.weights.sum())
    fees = values_of(terms.prices[scores[1]], rows.columns) * rows.weights
    worst = []
    for at in range(2):
        bin_of = np.unique(cells[f"low{at}"].to_numpy(), return_inverse=True)[1]
        is_wide = (cells[f"low{at}"] < cells[f"high{at}"]).to_numpy()
        below, above, asked = (summed(bin_of, is_wide * x) for x in (*(paid - floor), fees))
        worst.append(float((np.minimum(below, above) + asked * (at == 0)).max()))
    return (2 * worst[0] + worst[1]) / float(rows.weights.sum())

"""Speed and scale: ask a source for a coarse ledger, then again for only the bins that can still win."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from minrisk._core.arrays import Bools
from minrisk._core.bins import ArrayBins
from minrisk._core.costs import Costs
from minrisk._core.ledger import Ledger
from minrisk._core.rows import Rows

# Marks the entries of a ledger that a solver needs to see score by score.
type Interest = Callable[[Ledger], Bools]

FEW_ROWS = 30_000  # up to here, one sort is quicker than binning


class Bins(Protocol):
    """Rows that can be summed by score and by fold, wherever they are kept."""

    def survey(self) -> Ledger:
        """Return a coarse ledger of all the rows."""

    def refine(self, ledger: Ledger, live: Bools) -> Ledger | None:
        """Return the last ledger with its live bins split, or None if they cannot be split further."""


def zoom(source: Bins, interests: Sequence[Interest], fits: Sequence[Sequence[int]] = ()) -> Ledger:
    """Return a ledger by fold that is exact wherever a solver needs it.

    That holds for the fit on all the rows, and for each of the `fits` on some of the folds.
    """
    ledger = source.survey()
    while ledger.is_bin.any():
        views = map(ledger.pooled, [None, *fits])
        live = ledger.is_bin & np.any([wants(view) for view in views for wants in interests], axis=0)
        finer = source.refine(ledger, live) if live.any() else None
        if finer is None:
            break
        ledger = finer
    return ledger


def condensed(
    rows: Rows, score: str, costs: Costs, interests: Sequence[Interest], fits: Sequence[Sequence[int]]
) -> Rows:
    """Return a few rows that give the same cuts as many, in every fit. Costs must not differ by row."""
    if len(rows) <= FEW_ROWS or rows.count is not None:
        return rows
    source = ArrayBins(rows.columns[score], rows.outcome, rows.weight, costs.matrix, rows.fold)
    ledger = zoom(source, interests, fits)
    fold, outcome, entry = at = np.nonzero(ledger.count)
    return Rows(
        {score: ledger.middle[entry]},
        outcome,
        weight=ledger.weight[at],
        fold=fold,
        count=ledger.count[at],
        square=ledger.square[at],
    )

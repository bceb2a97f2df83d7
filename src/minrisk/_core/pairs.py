"""The ledger of a cascade: a cheap score decides the clear entries, a paid score the band between."""

from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Floats

BELOW, ABOVE, ASKED_BELOW, ASKED_ABOVE = range(4)


@dataclass(frozen=True)
class PairLedger:
    """What each pair of scores costs, for each way that a cascade can end.

    Attributes:
        first: The cheap score, shape (n,). Pairs are finite, in any order, and may repeat.
        second: The paid score, shape (n,).
        weight: Positive, shape (n,).
        cost: Weighted and with fees included, of any sign, shape (4, n). The rows are `BELOW`
            (first < low), `ABOVE` (first >= high), `ASKED_BELOW` (asked, and second < its cut)
            and `ASKED_ABOVE`.
    """

    first: Floats
    second: Floats
    weight: Floats
    cost: Floats


def band_costs(ledger: PairLedger, edges: Floats, second: float) -> Floats:
    """Return the total cost of each band [low, high] on ascending edges, with the second cut fixed.

    Running sums over the bins between the edges split the cost into a term in low and a term in
    high. Where low > high the cost is NaN. One pass over the entries, then O(edges^2).
    """
    bins = np.searchsorted(edges, ledger.first, side="right")
    asked = np.where(ledger.second < second, ledger.cost[ASKED_BELOW], ledger.cost[ASKED_ABOVE])
    low, high = (
        np.bincount(bins, change, len(edges) + 1).cumsum()[:-1]
        for change in (ledger.cost[BELOW] - asked, asked - ledger.cost[ABOVE])
    )
    total = ledger.cost[ABOVE].sum() + low[:, None] + high
    return np.where(edges[:, None] <= edges, total, np.nan)

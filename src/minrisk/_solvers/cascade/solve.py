"""The cheapest cascade of two scores, with all three cuts optimised together."""

from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Floats, blocks
from minrisk._core.between import cut_between
from minrisk._core.pairs import PairLedger
from minrisk._solvers.cascade.bounds import pruned
from minrisk._solvers.cascade.moves import moves_of
from minrisk._solvers.cascade.sweep import sweep


class CascadeCuts(NamedTuple):
    """Entries with `low <= first < high` are asked, and the cut `second` then decides them."""

    low: float
    high: float
    second: float


def cheapest_cascade(ledger: PairLedger, *, one_sided: bool = False) -> CascadeCuts:
    """Return the cuts of least total cost, exactly.

    Bounds on a histogram first merge the entries that are far from any good cut, in O(n). A sweep then
    searches the m that are left, in O(m log m). Usually m is a small part of n; it is n when nearly all
    policies cost the same, as when the paid score is both useless and free.

    Among equally cheap policies the one that asks the least weight wins, then the lowest second cut,
    then the lowest band. When nobody is asked, `low == high` and `second` is inf. With `one_sided`
    the low cut is -inf, and the ledger's `BELOW` row is ignored.
    """
    low, high, second = sweep(pruned(moves_of(ledger, one_sided)))
    asked = ledger.second.compress((low <= ledger.first) & (ledger.first < high))
    low = -np.inf if one_sided else _centred(low, ledger.first)
    if not len(asked):
        return CascadeCuts(low, low, np.inf)
    return CascadeCuts(low, _centred(high, ledger.first), _centred(second, asked))


def _centred(cut: float, scores: Floats) -> float:
    """Return the cut that splits the scores in the same way from the middle of their gap."""
    lower, upper = -np.inf, np.inf
    for block in blocks(len(scores)):
        below = scores[block] < cut
        lower = scores[block].compress(below).max(initial=lower)
        upper = scores[block].compress(~below).min(initial=upper)
    return cut_between(lower, upper)

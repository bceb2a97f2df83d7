"""Whether a mean has passed its limit, by a test that stays valid however often it is looked at.

Each unit has an excess x over the limit, which is never below -b. For 0 < r < 1, Fan's inequality gives
1 + r x / b >= exp(r x / b - psi(r) x^2 / b^2), with psi(r) = -log(1 - r) - r. While the mean excess is at
most 0, the product of the right sides is therefore a supermartingale, and it needs only the sums of x and
x^2. One starts at each period and for each r, and by Ville's inequality their weighted mean ever reaches
1 / level with a chance of at most that level. This is an e-detector (Shin, Ramdas and Rinaldo 2023) whose
starting weights sum to 1.
"""

from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints

_BETS = 0.75 / 2.0 ** np.arange(22)[:, None]  # down to what suits 100M rows that move as one
_PATIENCE = 20  # periods, over which half of the starting weight is spent


class Excess(NamedTuple):
    """By period: the sums of x and x^2, b, and the variance of any shift that all of its units share."""

    total: Floats
    squares: Floats
    step: Floats
    shared: Floats

    @property
    def evidence(self) -> Floats:
        """(bets, periods): the logarithm of what each bet gains in each period."""
        step = np.where(self.step > 0, self.step, np.sqrt(self.squares) / 1e3 + 1e-150)
        psi = -np.log1p(-_BETS) - _BETS
        return _BETS * self.total / step - (psi * self.squares + _BETS**2 / 2 * self.shared) / step**2


class Detection(NamedTuple):
    """By period: whether the evidence so far is enough, and where the change most likely began."""

    is_over: Bools
    since: Ints


def detect(excess: Excess, level: float) -> Detection:
    """Watch every period, with a probability of at most `level` of ever raising a false alarm."""
    gained, periods = excess.evidence, np.arange(len(excess.total))
    after = gained.cumsum(axis=1)  # the log wealth of each bet, had it started in the first period
    before = after - gained
    starting_weight = _PATIENCE / (_PATIENCE + periods) / (_PATIENCE + periods + 1)
    log_wealth = after + np.logaddexp.accumulate(np.log(starting_weight) - before, axis=1)
    is_over = np.logaddexp.reduce(log_wealth, axis=0) >= np.log(len(_BETS) / level)
    # As in CUSUM, the change is dated from where the bet that has since gained most was at its lowest.
    lowest = np.minimum.accumulate(before, axis=1)
    starts = np.maximum.accumulate(periods * (before <= lowest), axis=1)
    return Detection(np.asarray(is_over), starts[(after - lowest).argmax(axis=0), periods])


def look_once(excess: Excess, errors: float) -> Detection:
    """Judge a single period. For many rows, the best bet gains z^2 / 2 at z standard errors."""
    return Detection(excess.evidence.max(axis=0) >= errors**2 / 2, np.zeros(1, np.intp))

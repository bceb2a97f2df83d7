"""The multiplier of a cap on a Bayes rule, from all of an engine's rows: a quantile of what they save."""

from collections.abc import Collection

import numpy as np
lazy import narwhals as nw
lazy import polars as pl

from minrisk._core.between import cut_between
from minrisk._core.types import Prior
from minrisk._inputs.engines.sums import Sums
from minrisk._inputs.prior import prior_factors, with_factors
from minrisk._policies.bayes import BayesRule
from minrisk._policies.lazy import Lazy
from minrisk._policies.terms import Terms

_BINS = 8192
_MOST_SCANS = 4
_NEAR = 1.25  # the first scan bins the savings within this factor of the guess


def multiplier(
    sums: Sums,
    terms: Terms,
    rule: BayesRule,
    actions: Collection[str],
    share: float,
    guess: float,
    prior: Prior | None,
) -> float:
    """Return the least surcharge on some actions that leaves them at most a `share` of the weight.

    `guess` is a sample's answer. Each scan bins the savings within one bin of the last, and the cap holds
    even if the scans run out.
    """
    ops = Lazy(sums.engine)
    saving = rule.weighing(ops, [rule]).saving(actions)
    frame = ops.prepared(sums.usable).with_columns(saving=saving).drop_nulls("saving")
    saved, number = nw.col("saving").clip(0.0), ops.number
    low, high = guess / _NEAR, guess * _NEAR
    for _ in range(_MOST_SCANS):
        scale = _BINS / (high - low) if high - low > 1e-300 else 0.0
        beyond = [(saved < number(low), number(-1)), (saved > number(high), number(_BINS + 1))]
        key = ops.cases(beyond, ((saved - number(low)) * number(scale)).floor())
        cells = sums.by({"bin": key}, {"saved": saved}, frame=frame)
        rows = sums.rows(cells, {}, terms)
        cells = cells.with_columns(weight=with_factors(rows, prior_factors(rows, terms, prior)).weights)
        bins = cells.group_by("bin").agg(pl.min("low_saved"), pl.max("high_saved"), pl.sum("weight"))
        _, lows, highs, weight = bins.sort("bin", descending=True).to_numpy().T
        at = int(np.searchsorted(weight.cumsum(), share * weight.sum() * (1 + 1e-12), "right"))
        if at == len(bins) or highs[at] == 0:
            return 0.0
        low, high = float(lows[at]), float(highs[at])
        if low == high:
            break
    return cut_between(high, lows[at - 1] if at else 2 * high)

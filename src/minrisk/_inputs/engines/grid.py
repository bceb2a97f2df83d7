"""Sums by every score or pair of scores, if few enough can come back; and else by bins of like size."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
lazy import narwhals as nw
lazy import polars as pl

from minrisk._core.arrays import Floats
from minrisk._inputs.engines.sums import BUNDLES, MOST_ROWS, Sums

_SAMPLE = 20_000  # rows
_KNOTS = 16  # stretches between quantiles, each binned evenly
_FILL = 0.8  # the share of the allowed cells that the bins are planned to take


def by_scores(
    sums: Sums, scores: Sequence[str], most: int, seed: int, cuts: Sequence[Sequence[float]] | None = None
) -> pl.DataFrame:
    """Return cells in which score number n lies from `lowN` to `highN`. Its ranges do not overlap.

    With `cuts` for each score, no cell lies across one of them, and any groups are kept apart.
    """
    engine, values = sums.engine, {str(at): sums.score(score) for at, score in enumerate(scores)}
    keys = {f"key{at}": value for at, value in values.items()}
    bundle = {} if cuts is None else sums.bundle_key
    if sums.size > most:
        sample = engine.collect(engine.sampled(sums.usable.select(**keys), _SAMPLE / sums.size, seed))
        allowance = most - len(sample)
        # The birthday problem: n draws from d values repeat about n**2 / 2d times. Far fewer repeats than
        # MOST_ROWS values would give show that there are more, which saves the scan that would count them.
        has_many_values = len(sample) - sample.n_unique() < len(sample) ** 2 / (5 * MOST_ROWS)
        if has_many_values or sums.count_cells(keys | bundle) > allowance:
            cells_per_bin = max(2, len(sums.seen)) * sums.segment_count * (BUNDLES if bundle else 1)
            bins = max(2, int(max(0, _FILL * allowance / cells_per_bin) ** (1 / len(scores))))
            for (name, value), own in zip(keys.items(), cuts or [()] * len(keys), strict=True):
                passed = (
                    (value >= sums.ops.number(cut)).cast(nw.Float64) for cut in own if math.isfinite(cut)
                )
                keys[name] = sum(passed, _bin(sums, value, sample[name].to_numpy(), bins))
    cells = sums.by(keys | bundle, {f"score{at}": value for at, value in values.items()})
    for at in values:
        ends = (pl.min(f"low_score{at}").alias(f"low{at}"), pl.max(f"high_score{at}").alias(f"high{at}"))
        cells = cells.with_columns(end.over(f"key{at}") for end in ends)
    return cells.sort(*(f"low{at}" for at in values), "^(name|segment|bundle)$")


def middles(cells: pl.DataFrame, at: int | str = "") -> Floats:
    low, high = (cells[f"{end}{at}"].to_numpy() for end in ("low", "high"))
    return np.where(low < high, low / 2 + high / 2, low)


def _bin(sums: Sums, score: nw.Expr, sample: Floats, bins: int) -> nw.Expr:
    """Bin evenly between each two of the sample's quantiles: that follows any skew, and never falls.

    Scores are halved first, so that no difference overflows.
    """
    number, half = sums.ops.number, score * sums.ops.number(0.5)
    knots = np.unique(np.quantile(sample / 2, np.linspace(0, 1, _KNOTS + 1), method="nearest")).tolist()
    firsts = np.linspace(0, bins - 1, len(knots)).round().tolist()
    ramps = (
        ((half - number(a)) * number((stop - start) / (b - a) if b - a > 1e-300 else 0)).floor()
        + number(start)
        for (a, b), (start, stop) in zip(pairwise(knots), pairwise(firsts), strict=True)
    )
    return sums.ops.searched(half, knots, [number(0), *ramps, number(firsts[-1])])

"""A feature as columns of a design matrix, and the way back from their coefficients to its effect."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.special import ndtr, ndtri

from minrisk._core.arrays import Floats, Ints
from minrisk._fitting.training.features import Feature, fences
from minrisk._policies.effects import Categorical, Curve, Effect, Line

_MOST_CATEGORIES = 1000  # of one column: the commonest are kept
_KNOTS, _COSINES = 15, 7
_DECAY = 1.25  # the power by which a cosine's prior size falls with its frequency
_OUTERMOST, _BEYOND = 3.0, 10  # the outer knots: their largest normal score, and the fewest rows beyond each
_INDICATOR = 2.0  # a step from 0 to 1 counts as two standard deviations of a number (Gelman 2008)
_DECIMALS = 4  # to which log-odds are saved
_TOLERANCE = 0.005  # of log-odds: a knot that changes its curve by less is dropped


class Kind(IntEnum):
    """The coefficients of a kind share one penalty."""

    LINE = 0
    BEND = 1
    CATEGORY = 2


class Basis(NamedTuple):
    """A feature's columns of the design matrix, and the kind of each.

    `effect` takes their coefficients, and returns the feature's effect and a constant for the intercept.
    """

    design: Any  # (rows, width), and sparse for categories
    kinds: Sequence[Kind]
    effect: Callable[[Floats], tuple[Effect, float]]


def standardised(feature: Feature) -> Basis:
    """A straight line, with gaps set to the median."""
    fill = float(np.nanmedian(feature.values))
    values = np.nan_to_num(feature.values, nan=fill)
    mean, scale = float(values.mean()), float(values.std()) if np.ptp(values) else 1.0
    return Basis(
        (values[:, None] - mean) / scale,
        [Kind.LINE],
        lambda weights: (Line(feature.column, fill, mean, scale, float(weights[0]), feature.dates), 0.0),
    )


def spline(feature: Feature) -> Basis:
    """A linear spline that is 0 on average, with a value of its own for a gap."""
    has = ~np.isnan(feature.values)
    knots, shapes, kinds = _shapes(values := feature.values[has])
    place = np.interp(values, knots, np.arange(len(knots)))
    below, steps = place.astype(np.intp), np.diff(shapes, axis=0, append=shapes[-1:])
    found = shapes[below] + (place - below)[:, None] * steps[below]
    mean, size = found.mean(axis=0), np.ones(len(kinds))
    # Standardise the line and the normal score. The floor keeps a rare value from being blown up.
    straight = slice(2 if Kind.BEND in kinds else 1)
    size[straight] = np.maximum(found[:, straight].std(axis=0), np.ptp(shapes[:, straight], axis=0) / 6)
    size[size == 0] = 1
    gap_kinds = [] if has.all() else [Kind.LINE]  # one more column marks the gaps
    design = np.zeros((len(has), len(kinds) + len(gap_kinds)))
    design[has, : len(kinds)] = (found - mean) / size
    design[~has, -1] = _INDICATOR

    def effect(weights: Floats) -> tuple[Effect, float]:
        curve = ((shapes - mean) / size @ weights[: len(kinds)]).round(_DECIMALS) + 0.0  # no -0.0
        gap = round(float(_INDICATOR * weights[len(kinds) :].sum()), _DECIMALS) + 0.0
        kept = _corners(knots, curve)
        places, heights = tuple(knots[kept].tolist()), tuple(curve[kept].tolist())
        return Curve(feature.column, places, heights, gap, feature.dates), 0.0

    return Basis(design, [*kinds, *gap_kinds], effect)


def _shapes(values: Floats) -> tuple[Floats, Floats, list[Kind]]:
    """Return the knots, the (knots, shapes) values there, and each shape's kind.

    The shapes are the straight line; the bends, which are the normal score of the rank and cosines of it; and
    a step for the values beyond either fence, so that those bend nothing else.
    """
    low, high = fences(values := np.sort(values))
    usual = values[(values >= low) & (values <= high)]
    outer = min(_OUTERMOST, -ndtri(min(_BEYOND / len(usual), 0.1)))
    knots = np.unique(usual[np.rint(ndtr(np.linspace(-outer, outer, _KNOTS)) * (len(usual) - 1)).astype(int)])
    knots = knots if len(knots) > 1 else np.unique(usual[[0, -1]])
    score = ndtri((np.searchsorted(usual, knots) + np.searchsorted(usual, knots, "right")) / 2 / len(usual))
    bends = []
    if len(knots) > 2:
        angle = np.pi * (score - score[0]) / np.ptp(score)
        orders = np.arange(2, min(len(knots), 2 + _COSINES))
        bends = [score, *(np.cos(order * angle) / (order / 2) ** _DECAY for order in orders)]
    below, above = values[values < low][-1:], values[values > high][:1]
    knots = _rounded(np.concatenate([below, knots, above]))
    inner = slice(len(below), len(knots) - len(above))
    shapes = np.pad(np.column_stack([knots[inner], *bends]), ((len(below), len(above)), (0, 0)), "edge")
    steps = _INDICATOR * np.delete(np.eye(len(knots)), inner, axis=1)
    return (
        knots,
        np.hstack([shapes, steps]),
        [Kind.LINE, *[Kind.BEND] * len(bends), *[Kind.LINE] * steps.shape[1]],
    )


def _rounded(knots: Floats) -> Floats:
    """Round each knot as finely as three digits of the distance to its nearer neighbour require."""
    if len(knots) == 1:
        return knots
    nearer = np.minimum(np.diff(knots, prepend=-np.inf), np.diff(knots, append=np.inf))
    return np.array(
        [
            round(x, 2 - int(np.floor(np.log10(by)))) + 0.0
            for x, by in zip(knots.tolist(), nearer, strict=True)
        ]
    )


def _corners(knots: Floats, values: Floats) -> list[int]:
    """Return the positions of the knots that the curve needs, by the method of Douglas and Peucker."""
    kept = sorted({0, len(knots) - 1})
    while (off := np.abs(np.interp(knots, knots[kept], values[kept]) - values)).max() > _TOLERANCE:
        kept = sorted([*kept, int(off.argmax())])
    return kept


def one_hot(feature: Feature) -> Basis:
    """A weight for each category, with gaps set to the commonest."""
    codes = np.nan_to_num(feature.values, nan=-1).astype(np.intp)
    fill = int(np.bincount(codes[codes >= 0]).argmax())
    return _indicators(feature, np.where(codes < 0, fill, codes), (feature.names or ())[fill])


def centred_one_hot(feature: Feature) -> Basis:
    """A weight for each category and for a gap, such that an unseen one counts as the average row."""
    names = (*(feature.names or ()), "")
    codes = np.nan_to_num(feature.values, nan=len(names) - 1).astype(np.intp)
    design, kinds, plain = _indicators(replace(feature, names=names), codes, "")

    def effect(weights: Floats) -> tuple[Effect, float]:
        # Categories too rare to keep were fitted as 0 and will count as unseen, so centring would shift them.
        mean = float((design @ weights).mean()) if design.nnz == len(codes) else 0.0
        return plain((weights - mean).round(_DECIMALS) + 0.0)[0], mean

    return Basis(design, kinds, effect)


def _indicators(feature: Feature, codes: Ints, fill: str) -> Basis:
    """A sparse column for each of the commonest categories. A gap will count as the one named `fill`."""
    seen, counts = np.unique(codes, return_counts=True)
    kept = np.sort(seen[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]])
    rows, names = np.flatnonzero(np.isin(codes, kept)), [(feature.names or ())[code] for code in kept]
    places = rows.astype(np.int32), np.searchsorted(kept, codes[rows]).astype(np.int32)
    return Basis(
        csr_array((np.ones(len(rows)), places), (len(codes), len(kept))),
        [Kind.CATEGORY] * len(kept),
        lambda weights: (
            Categorical(feature.column, fill, dict(sorted(zip(names, weights.tolist(), strict=True)))),
            0.0,
        ),
    )

"""Whether gaps fall at random, or depend on a score or another column.

This is Kulldorff's (1997) scan statistic for 0/1 data. Each window (a column's values between two of its
quantiles, or one category) is set against the other rows by the likelihood ratio of two rates of gaps to
one. So a tail, a middle band and both tails are all found, at the price of two sorts of each column.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints, summed
from minrisk._core.errors import InputError, quoted
from minrisk._core.gaps import Uneven
from minrisk._tables import Categories, Table

# What the gaps may depend on, each read only if there are gaps. Its name and categories are ready to print.
type Covariates = Mapping[str, Callable[[], Floats | Categories]]

_TAILS = np.array([0.001, 0.003, 0.01, 0.025])
_QUANTILES = np.concatenate([_TAILS, np.arange(1, 20) / 20, 1 - _TAILS[::-1]])
_CRITICAL_RATIO = 8000  # of likelihoods, for one column; gaps at random reach it under 1% of the time
_MOST_DESIGN_EFFECT = 10  # a cap, so that a few large groups cannot hide a real pattern
_FREE_CATEGORIES = 100  # the windows that the critical ratio allows for; with more it rises in proportion
# Take the share of rows with no gap on each side of a window, and the lower over the higher. The window
# matters if that is under _KEPT, and dropping the gaps moves its share of the table by _SHIFT; or if that
# is under _HALVED, for any window down to the smallest tail.
_KEPT, _SHIFT, _HALVED = 0.9, 0.01, 0.5
_MOSTLY = 0.9  # of the rows with gaps, on which a column must be known for weights to be tested along it


class _Window(NamedTuple):
    log_ratio: float
    which: str  # its rows, in words
    inside: Bools  # the side on which gaps are commoner
    outside: Bools


def read_covariate(table: Table, column: str) -> Floats | Categories:
    """Read a column as numbers if it has any, and else as categories. Its faults are others' to report."""
    try:
        values = table.numbers(column, lenient=True)
        return values if np.isfinite(values).any() else as_quoted(table.categories(column))
    except InputError:
        return np.full(len(table), np.nan)


def as_quoted(found: Categories) -> Categories:
    return replace(found, names=tuple(map(quoted, found.names)))


def uneven_gaps(
    lacking: Bools, covariates: Covariates, weight: Floats | None, group: Ints | None
) -> Uneven | None:
    """Return the rows on which gaps most clearly gather, if any. Rows of weight 0 play no part."""
    used = np.ones(len(lacking), bool) if weight is None else weight != 0
    if (found := _clearest(lacking, covariates, used, group)) is None:
        return None
    is_undone = weight is not None and _is_undone((found.inside, found.outside), lacking, weight)
    if weight is not None and is_undone:
        seen = {
            name: read
            for name, read in covariates.items()
            if is_known(read())[used & lacking].mean() > _MOSTLY
        }
        if still := _clearest(_thinned(lacking, weight), seen, used, group):
            is_undone = False
            found = still if lacking[still.inside].mean() > lacking[still.outside].mean() else found
    gaps, other_gaps = (int((side & lacking).sum()) for side in (found.inside, found.outside))
    rows, other_rows = int(found.inside.sum()), int(found.outside.sum())
    return Uneven(found.which, gaps, rows, other_gaps, other_rows, weight is not None, is_undone)


def _clearest(lacking: Bools, covariates: Covariates, used: Bools, group: Ints | None) -> _Window | None:
    if not covariates or lacking[used].all() or not lacking[used].any():
        return None
    design_effect = 1 if group is None else _design_effect(lacking[used], group[used])
    needed = np.log(_CRITICAL_RATIO * len(covariates)) * design_effect  # Bonferroni's bound over the columns
    best = None
    for name, read in covariates.items():
        values = read()
        known = used & is_known(values)
        if isinstance(values, Categories):
            found = _among_categories(name, values, lacking, known, needed)
        else:
            found = _along_numbers(name, values, lacking, known, needed)
        if found and (best is None or found.log_ratio > best.log_ratio):
            best = found
    return best


def is_known(values: Floats | Categories) -> Bools:
    return values.codes >= 0 if isinstance(values, Categories) else np.isfinite(values)


def _thinned(lacking: Bools, weight: Floats) -> Bools:
    """Add gaps, sparing each row with a chance in proportion to its weight.

    Weights may suit one window and hide another that nothing stands for. If they are right throughout, the
    rows that are spared are a plain random sample, by any column that is known where the gaps are.
    """
    chance = np.where(~lacking & np.isfinite(weight), np.abs(weight), 0.0)
    random = np.random.default_rng([len(chance), 1])  # a plain seed may be the one that drew the table
    return random.random(len(chance)) * chance.max() >= chance


def _along_numbers(name: str, values: Floats, lacking: Bools, used: Bools, needed: float) -> _Window | None:
    every, gaps = np.sort(values[used]), np.sort(values[used & lacking])
    if not 0 < len(gaps) < len(every):
        return None

    def scan(edges: Floats, least_share: float = 0.0, penalty: float = 0.0) -> tuple[float, float, float]:
        edges = np.unique([-np.inf, *edges[edges > every[0]], np.inf])
        low, high = (edges[at] for at in np.triu_indices(len(edges), 1))
        hit, rows = (each.searchsorted(high) - each.searchsorted(low) for each in (gaps, every))
        log_ratio = _log_ratio(hit, rows, len(gaps), len(every), least_share)
        at = (log_ratio - penalty * np.isfinite(high - low)).argmax()
        return log_ratio[at], low[at], high[at]

    quantiles = np.append(every[(_QUANTILES * len(every)).astype(int)], _just_above(every, every[0]))
    if scan(quantiles, _TAILS[0])[0] < needed:
        return None
    # The test is over. To describe the window, also try edges at the ends of the gaps, which would have
    # biased it. A window with two finite edges pays a BIC penalty for the second.
    kept = values[used & ~lacking]
    ends = gaps[0], kept.min(), _just_above(every, gaps[-1]), _just_above(every, kept.max())
    log_ratio, low, high = scan(np.append(quantiles, ends), penalty=np.log(len(every)))
    within = (low <= values) & (values < high)
    inside, outside = used & within, used & ~within
    which = "the lowest" if low <= every[0] else "the highest" if high > every[-1] else "a middling"
    if lacking[inside].mean() < lacking[outside].mean():
        inside, outside = outside, inside
        which = {"the lowest": "the highest", "the highest": "the lowest"}.get(which, "the lowest or highest")
    return _Window(log_ratio, f"with {which} {name}", inside, outside)


def _just_above(ordered: Floats, value: float) -> float:
    at = ordered.searchsorted(value, "right")
    return float(ordered[at]) if at < len(ordered) else np.inf


def _among_categories(
    name: str, values: Categories, lacking: Bools, used: Bools, needed: float
) -> _Window | None:
    hit, rows = (summed(values.codes[mask], None, len(values.names)) for mask in (used & lacking, used))
    if not 0 < hit.sum() < rows.sum():
        return None
    log_ratio = _log_ratio(hit, rows, hit.sum(), rows.sum(), _TAILS[0])
    at = log_ratio.argmax()
    if log_ratio[at] < needed + np.log(max(1, len(rows) / _FREE_CATEGORIES)):
        return None
    inside, outside = used & (values.codes == at), used & (values.codes != at)
    if lacking[inside].mean() < lacking[outside].mean():
        return _Window(log_ratio[at], f"whose {name} is not {values.names[at]}", outside, inside)
    return _Window(log_ratio[at], f"whose {name} is {values.names[at]}", inside, outside)


def _log_ratio(
    hit: Floats | Ints, rows: Floats | Ints, all_hit: float, all_rows: float, least_share: float
) -> Floats:
    """Return each window's log likelihood ratio, or 0 where the difference is too small to matter."""
    size = np.array([rows, all_rows - rows], float)
    gaps = np.array([hit, all_hit - hit], float)
    kept, rate = size - gaps, all_hit / all_rows
    with np.errstate(all="ignore"):
        seen, expected = np.concatenate([gaps, kept]), np.concatenate([size * rate, size * (1 - rate)])
        log_ratio = np.nansum(seen * np.log(seen / expected), axis=0)
        ratio = (kept / size).min(axis=0) / (kept / size).max(axis=0)
    shift = np.abs(kept[0] / (all_rows - all_hit) - size[0] / all_rows)
    is_halved = (ratio <= _HALVED) & (size.min(axis=0) >= int(least_share * all_rows))
    return np.where(is_halved | ((ratio <= _KEPT) & (shift >= _SHIFT)), log_ratio, 0.0)


def _design_effect(lacking: Bools, group: Ints) -> float:
    """Return the design effect: how many rows count as one, where the rows of a group have gaps together."""
    excess = summed(group[group >= 0], lacking[group >= 0] - lacking.mean())
    return float(np.clip(excess @ excess / (len(lacking) * lacking.var()), 1, _MOST_DESIGN_EFFECT))


def _is_undone(sides: tuple[Bools, Bools], lacking: Bools, weight: Floats) -> bool:
    """Tell whether the weights of the rows that are left give both sides their shares of all the rows.

    They must close half of the difference, and leave one that is slight or within three standard errors.
    """
    left = [np.abs(weight[side & ~lacking & np.isfinite(weight)]) for side in sides]
    if not all(map(len, left)):
        return False
    left = [each / max(map(np.max, left)) for each in left]
    # The log ratio of the two sides' coverage: by the count of rows that are left, and by their weight.
    before, after = (
        abs(np.log(total(left[0]) / sides[0].sum() * sides[1].sum() / total(left[1])))
        for total in (len, np.sum)
    )
    error = np.sqrt(sum(each @ each / each.sum() ** 2 for each in left))
    return bool(after < before / 2 and after < max(-np.log(_KEPT), 3 * error))

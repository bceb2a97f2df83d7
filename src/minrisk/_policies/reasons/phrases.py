"""A phrase for each of many rows, with each different one written only once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.estimate import percent

_LONGEST = 60  # characters of a user's name or value
_POWERS = 10.0 ** np.arange(309)
_SPARSEST = 16  # possible keys to a row, beyond which a table of them is slower than no merging
_SMALL = 1 << 14  # possible keys, for which a table is quick however few the rows are
_SHORT, _MOST_PLACES = 10_000, 12  # a number with fewer digits and places is looked up
_CHANCES = 10_000  # steps, between which `percent` never changes its rounding


@dataclass(frozen=True, eq=False)
class Words:
    """Row `i` has `texts[codes[i]]`."""

    codes: Ints
    texts: pl.Series
    is_in_order: bool = False  # row `i` has `texts[i]`

    def spelled(self) -> pl.Series:
        return self.texts if self.is_in_order else self.texts.gather(self.codes.astype(np.uint32, copy=False))


type Phrase = Sequence[Words | str]


def plain(name: object) -> str:
    """Return a user's name or value for a sentence: on one line, and with a long tail cut."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(name)[: 4 * _LONGEST]).split())
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "..."


def each(write: Callable[..., str], *keys: Any) -> Words:
    """Call `write` once for each combination of whole numbers, from 0, that the rows have."""
    sizes = [int(key.max(initial=0)) + 1 for key in keys]
    combined = keys[0].astype(np.int64)
    for key, size in zip(keys[1:], sizes[1:], strict=True):
        if size > 1:
            combined *= size
            combined += key
    seen, codes = _distinct(combined, int(np.prod(sizes)))
    found = zip(*(key.tolist() for key in np.unravel_index(seen, sizes)), strict=True)
    return Words(codes, pl.Series([write(*key) for key in found], dtype=pl.String))


def among(is_said: Bools, words: Words) -> Words:
    """Give the `words` to some of the rows, and no text to the rest."""
    codes = np.full(len(is_said), len(words.texts), np.uint32)
    codes[is_said] = words.codes
    return Words(codes, pl.concat([words.texts, pl.Series([""])], rechunk=True))


def places_for(values: Floats, digits: int) -> Ints:
    """Return the decimal places that show so many digits. A whole number keeps all of its own."""
    size = np.abs(values)
    size[~(size > 0)] = np.inf
    np.ceil(np.subtract(digits - 1, np.log10(size, out=size), out=size), out=size)
    return np.clip(size, 0, len(_POWERS) - 1, out=size).astype(np.intp)


def rounded(values: Floats, places: Ints) -> Floats:
    scale = _POWERS.take(places)
    return np.rint(values * scale) / scale + 0.0


def figures(values: Floats, places: Ints) -> Words:
    """Write numbers to their decimal places, or in full where those are -1. NaN gives no text."""
    width, whole = 2 * _SHORT + 1, np.rint(values * _POWERS.take(places, mode="clip"))
    rest = np.flatnonzero(~(np.abs(whole) <= _SHORT) | (places > _MOST_PLACES) | (places < 0))
    whole[rest] = 0
    key = places * width
    key += _SHORT
    key += whole.astype(np.intp)
    key[rest] = _SHORT
    seen, codes = _distinct(key, width * (_MOST_PLACES + 1))
    at, digits = np.divmod(seen, width)
    codes[rest] = len(seen) + np.arange(len(rest))
    long = np.where(places[rest] < 0, values[rest], rounded(values[rest], np.maximum(places[rest], 0)))
    numbers = pl.Series(np.concatenate([(digits - _SHORT) / _POWERS.take(at), long]), nan_to_null=True)
    return Words(codes, numbers.cast(pl.String).str.strip_suffix(".0").fill_null(""))


def chances(probability: Floats) -> Words:
    """Write probabilities as in "an 8% chance"."""
    steps = each(_chance, np.clip(probability * _CHANCES, 0, _CHANCES - 1).astype(np.intp))
    texts = steps.texts.unique(maintain_order=True)
    return Words(steps.texts.rle_id().to_numpy().take(steps.codes), texts)


@cache
def _chance(step: int) -> str:
    text = percent((step + 0.5) / _CHANCES)
    return f"{'an' if text.startswith(('8', '11%', '18%', 'under', 'over')) else 'a'} {text} chance"


def joined(phrase: Phrase) -> Words:
    """Join the parts of each row's phrase. Neighbours are first joined in their tables, while those stay
    short, which often leaves nothing to do by row but look the phrase up.
    """
    parts, before = list[Words](), ""
    for part in phrase:
        if isinstance(part, str) or len(part.texts) == 1:
            before += part if isinstance(part, str) else part.texts[0]
            continue
        if before and parts and len(parts[-1].texts) < len(part.texts):
            parts[-1], before = Words(parts[-1].codes, parts[-1].texts + before), ""
        part, before = Words(part.codes, before + part.texts) if before else part, ""
        parts[-1:] = _merged(parts[-1], part) if parts else [part]
    rows = len(next(part for part in phrase if isinstance(part, Words)).codes)
    if not parts:
        return Words(np.zeros(rows, np.uint32), pl.Series([before]))
    parts[-1] = Words(parts[-1].codes, parts[-1].texts + before) if before else parts[-1]
    if len(parts) == 1:
        return parts[0]
    columns = {str(at): part.spelled() for at, part in enumerate(parts)}
    texts = pl.LazyFrame(columns).select(pl.format("{}" * len(parts), *columns))  # quicker than concat_str
    return Words(np.arange(rows, dtype=np.uint32), texts.collect(engine="streaming").to_series(), True)


def _merged(first: Words, second: Words) -> list[Words]:
    size, rows = len(first.texts) * len(second.texts), len(first.codes)
    if size <= _SPARSEST * rows:
        seen, codes = _distinct(first.codes.astype(np.int64) * len(second.texts) + second.codes, size)
        if 8 * len(seen) <= rows:
            left, right = np.divmod(seen, len(second.texts))
            return [Words(codes, first.texts.gather(left) + second.texts.gather(right))]
    return [first, second]


def _distinct(key: Ints, size: int) -> tuple[Ints, Ints]:
    """Return the different keys, all below `size`, and each row's place among them."""
    if size > max(_SPARSEST * len(key), _SMALL):
        return np.unique(key, return_inverse=True)
    occurs, place = np.zeros(size, bool), np.empty(size, np.uint32)
    occurs[key] = True
    seen = np.flatnonzero(occurs)
    place[seen] = np.arange(len(seen))
    return seen, place.take(key)

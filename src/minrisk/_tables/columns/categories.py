"""A column as codes and names: labels, or the ids of groups."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl

from minrisk._core.arrays import Ints, blocks
from minrisk._tables.columns.spellings import ANSWERS, MISSING, PLAIN_NUMBER, SPACES

# Only 0 and 1 lose a decimal comma or several zeros: "2.000" may be two thousand, and "3.10" an id.
_WHOLE = re.compile(r"([01])(?:[.,]0+)?(?:[eE][-+]?0+)?|(-?[1-9][0-9]*)\.0")
# Text is coded by a quicker way if its first rows have no more distinct values than these.
_FEW_LABELS, _FEW_SEGMENTS = 4, 300


@dataclass(frozen=True, eq=False)
class Categories:
    """Row `i` holds `names[codes[i]]`, or nothing where the code is -1. Every name occurs."""

    codes: Ints
    names: tuple[str, ...]

    def to_polars(self) -> pl.Series:
        return pl.Series([*self.names, None], dtype=pl.String)[self.codes.astype(np.int64)]

    def without_gaps(self, known: Collection[str | None] = ()) -> Categories:
        """Return them with each name that spells a gap, such as NA, made one, unless it is `known`."""
        names = [None if name.lower() in MISSING and name not in known else name for name in self.names]
        return _merged(self.codes, [*names, None]) if None in names else self

    @property
    def are_answers(self) -> bool:
        """Whether they are numbers or yes and no, among which NA can only be a gap."""
        rest = (name for name in map(str.lower, self.names) if name not in MISSING)
        return all(
            name in ANSWERS or re.fullmatch(PLAIN_NUMBER, name) for name in chain([next(rest, "")], rest)
        )


def name_of(value: object) -> str | None:
    """Return the name of one value, or None when it is missing or blank. Text such as NA is text."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip(SPACES))
        if whole := _WHOLE.fullmatch(text):
            return whole[1] or whole[2]
        return text or None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating | Decimal) and np.isfinite(float(value)) and value == int(value):
        return str(int(value))
    return None if value is None or str(value).lower() in MISSING else name_of(str(value))


def of_array(values: NDArray[Any]) -> Categories:
    """Categorise a numpy array, which may be masked."""
    if isinstance(values, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(values)
        found = of_array(values.data[present])
        codes = np.full(len(values), -1, found.codes.dtype)
        codes[present] = found.codes
        return Categories(codes, found.names)
    if values.dtype.kind in "biuf":
        if binary := _of_zeros_and_ones(values):
            return binary
        distinct, inverse = np.unique(values, return_inverse=True)
        if values.dtype.kind == "f":
            return _merged(inverse, map(name_of, distinct))
        return Categories(inverse.astype(code_type(len(distinct))), tuple(map(str, distinct.tolist())))
    items = (values.astype("datetime64[us]") if values.dtype.kind == "M" else values).tolist()
    if not set(map(type, items)) <= {str, type(None)}:
        items = [name_of(item) for item in items]  # True and 1 are one key of a dict, but two names
    code_of = {item: code for code, item in enumerate(dict.fromkeys(items))}
    return _merged(np.fromiter(map(code_of.__getitem__, items), np.intp, len(items)), map(name_of, code_of))


def of_series(values: pl.Series) -> Categories:
    """Categorise a polars column."""
    if values.dtype.is_float() or values.dtype in (pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64):
        if not values.has_nulls():
            return of_array(values.to_numpy())
        filled = values.fill_null(strategy="zero").to_numpy()
        return of_array(np.ma.masked_array(filled, values.is_null().to_numpy()))
    text = values.cast(pl.String).fill_null("")
    few = text.head(1000).unique().sort().to_list()
    if len(few) <= _FEW_LABELS:  # a comparison for each value is quicker than hashing every row
        codes = np.full(len(text), -1, np.int8)
        for code, value in enumerate(few):
            codes += (text == value).to_numpy() * np.int8(code + 1)
        if codes.min(initial=0) == 0:
            return _merged(codes, map(name_of, few))
    if len(few) <= _FEW_SEGMENTS:  # if the first rows show them all, one pass does
        first = text.head(10_000).unique(maintain_order=True)
        if not (known := text.cast(pl.Enum(first), strict=False)).has_nulls():
            return _merged(known.to_physical().to_numpy(), map(name_of, first.to_list()))
    distinct = text.unique(maintain_order=True)
    return _merged(text.cast(pl.Enum(distinct)).to_physical().to_numpy(), map(name_of, distinct.to_list()))


def _of_zeros_and_ones(values: NDArray[Any]) -> Categories | None:
    """Categorise in one pass through memory, or return None at the first value that is not 0 or 1."""
    is_one = np.empty(len(values), np.bool_)
    whole = values.dtype.kind != "f"
    unsigned = values.view(values.dtype.str.replace("i", "u")) if whole else values
    for block in blocks(len(values)):
        part = unsigned[block]
        np.not_equal(part, 0, out=is_one[block])
        if part.max() > 1 if whole else not np.array_equal(part, is_one[block]):
            return None
    names = ("false", "true") if values.dtype.kind == "b" else ("0", "1")
    if not is_one.any():
        return Categories(is_one.view(np.int8), names[: min(1, len(values))])
    if is_one.all():
        return Categories(np.zeros(len(values), np.int8), names[1:])
    return Categories(is_one.view(np.int8), names)


def _merged(codes: Ints, names: Iterable[str | None]) -> Categories:
    """Give one code to values that share a name, and -1 to those that have none."""
    code_of: dict[str, int] = {}
    recoded = [-1 if name is None else code_of.setdefault(name, len(code_of)) for name in names]
    kind = code_type(len(code_of))
    if len(code_of) == len(recoded):
        return Categories(codes.astype(kind, copy=False), tuple(code_of))
    return Categories(np.array(recoded, kind)[codes], tuple(code_of))


def code_type(count: int) -> type[np.signedinteger[Any]]:
    return np.int8 if count < 128 else np.int32

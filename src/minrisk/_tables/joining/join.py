"""Matching rows by their keys, and saying how many matched."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NoReturn

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Bools, Ints
from minrisk._core.errors import InputError, counted, listed, option, quoted
from minrisk._tables.columns.table import HEAD, Table
from minrisk._tables.formats.reading import Reading
from minrisk._tables.joining.keys import Key, comparable, key_values, loosened, read_keys
from minrisk._tables.joining.second import SecondTable
from minrisk._tables.joining.table import Joined, key_as_text

_NONE = 2**32 - 1  # in place of a row
_FIRST, _SECOND = 0, 1  # a table's side, which is its place in a `Key`
_SAMPLE = 50_000  # keys that are searched for repeats before a join


class Join:
    """Each row of the first table has one row of the second, or none; and no two have the same."""

    def __init__(self, first: Table, second: Table, reading: Reading, size: int) -> None:
        if second.name == first.name == "the table":
            second.name = "the joined table"
        self._keys: list[Key] = read_keys(reading["on"], first, second)
        self._second, self._rows = second, 0
        self._is_taken: Bools = np.zeros(size, bool)  # for each row of the second, over all the pieces

    def whole(self, first: Table) -> Table:
        joined = self._joined(first, self._second, *self._comparable_keys(first, self._second))
        return self._with_notes(joined)

    def in_pieces(self, pieces: Iterator[Table], second: SecondTable) -> Iterator[Table]:
        for piece, following in pairwise(chain(pieces, [None])):
            assert piece is not None
            own, kinds = self._key_frame(piece, _FIRST), self._key_frame(self._second, _SECOND).dtypes
            keys = {
                name: comparable(pl.col(f"^{pl.escape_regex(key.second)}$"), kind, own[name].dtype)
                for name, key, kind in zip(own.columns, self._keys, kinds, strict=True)
            }
            part, places = second.among(_comparable(own, kinds), keys)
            joined = self._joined(piece, part, *self._comparable_keys(piece, part), places)
            yield self._with_notes(joined) if following is None else joined

    def _key_frame(self, table: Table, side: int) -> pl.DataFrame:
        return pl.DataFrame({f"key{at}": key_values(table, key[side]) for at, key in enumerate(self._keys)})

    def _comparable_keys(self, first: Table, second: Table) -> tuple[pl.DataFrame, pl.DataFrame]:
        own, other = self._key_frame(first, _FIRST), self._key_frame(second, _SECOND)
        return _comparable(own, other.dtypes), _comparable(other, own.dtypes)

    def _joined(
        self, first: Table, second: Table, own: pl.DataFrame, other: pl.DataFrame, places: Ints | None = None
    ) -> Joined:
        """Match the keys `own` and `other`. If `second` is a part, `places` are its rows in the whole."""
        if _would_multiply(own, other):
            self._refuse_repeat(second, _SECOND, _first_repeated(other, own))
        pairs = own.lazy().with_row_index("at").join(other.lazy().with_row_index("row"), own.columns)
        at, matched = (each.to_numpy() for each in pairs.select("at", "row").collect(engine="streaming"))
        found = np.full(len(own), _NONE, np.uint32)
        found[at] = matched
        if np.count_nonzero(found != _NONE) < len(at):
            self._refuse_repeat(second, _SECOND, _first_repeated(other, own))
        rows = pl.Series(found).set(pl.Series(found == _NONE), None)
        matched = matched if places is None else places[matched]
        earlier = self._is_taken.copy()
        self._is_taken[matched] = True
        if np.count_nonzero(self._is_taken) - np.count_nonzero(earlier) < len(matched):
            is_again = pl.Series(matched).is_duplicated().to_numpy() | earlier[matched]
            self._refuse_repeat(first, _FIRST, int(at[is_again].min()))
        self._rows += len(first)
        return Joined(first, second, self._keys, rows)

    def _key_on(self, table: Table, side: int, row: int) -> str:
        return key_as_text(table, [key[side] for key in self._keys], row)

    def _refuse_repeat(self, table: Table, side: int, row: int) -> NoReturn:
        raise InputError(
            f"{table.name} has the key {self._key_on(table, side, row)} more than "
            "once, so it does not say which rows belong together.",
            "Keep one row for each key, or add a column that tells them apart, as in "
            f"{option('on', 'id,day')}.",
        )

    def _with_notes(self, joined: Joined) -> Table:
        first, second, matched = joined.first, self._second, int(self._is_taken.sum())
        on = listed([key.first for key in self._keys])
        cause = self._cause(joined) if matched < min(self._rows, len(self._is_taken)) else ""
        if self._rows and not matched:
            example = f"has {self._key_on(second, _SECOND, 0)}" if len(second) else "no rows"
            raise InputError(
                f"no row of {first.name} matches one of {second.name} on {on}: the first has "
                f"{self._key_on(first, _FIRST, 0)}, and the second {example}.",
                cause or f"Check {option('on')}, and that both write the key alike.",
            )
        unused = len(self._is_taken) - matched
        said = [
            f"Matched {'all' if matched == self._rows else f'{matched:,} of'} the "
            f"{counted(self._rows, 'row')} of {first.name} with {second.name} on {on}.",
            f"The joined columns are empty on the other {self._rows - matched:,}." * (matched < self._rows),
            f"Left out {counted(unused, 'row')} of {second.name} with no match." * bool(unused),
            cause,
        ]
        joined.notes += filter(None, [" ".join(filter(None, said)), joined.note_on_shared])
        return joined

    def _cause(self, joined: Joined) -> str:
        """Say if some keys fail to match only by how they are written."""
        own = self._key_frame(joined.first, _FIRST).filter(joined.unmatched()).head(HEAD)
        other = self._key_frame(self._second, _SECOND).filter(~self._is_taken[: len(self._second)])
        if not all(kind == pl.String for kind in (*own.dtypes, *other.dtypes)):
            return ""
        loose = [loosened(pl.col(name).str.strip_chars()) for name in own.columns]
        near = own.join(other, left_on=loose, right_on=loose, coalesce=False, maintain_order="left")
        if near.is_empty():
            return ""
        cells = near.row(0)
        one, another = next(x for x in zip(cells, cells[own.width :], strict=False) if x[0] != x[1])
        return (
            f"Some keys differ only in case or in how a number is written, as {quoted(one)} and "
            f"{quoted(another)} do. Write them alike."
        )


def _comparable(keys: pl.DataFrame, others: list[pl.DataType]) -> pl.DataFrame:
    return keys.select(
        comparable(pl.col(each.name), each.dtype, other).alias(each.name)
        for each, other in zip(keys, others, strict=True)
    )


def _would_multiply(own: pl.DataFrame, other: pl.DataFrame) -> bool:
    """Tell from a sample a key of few values, whose join would fill the memory before it could be refused."""
    some = other.gather_every(max(1, len(other) // _SAMPLE)).drop_nulls()
    repeated = some.filter(some.is_duplicated())
    return not (repeated.is_empty() or own.join(repeated, own.columns, "semi").is_empty())


def _first_repeated(keys: pl.DataFrame, among: pl.DataFrame) -> int:
    repeated = keys.with_row_index("row").filter(keys.is_duplicated()).join(among, among.columns, "semi")
    return int(repeated["row"].to_numpy().min())

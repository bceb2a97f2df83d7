"""A table with the columns of a second beside its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Floats
from minrisk._core.errors import listed, quoted
from minrisk._core.gaps import JOINED
from minrisk._tables.columns.categories import Categories
from minrisk._tables.columns.derived import sources_of
from minrisk._tables.columns.memory import as_series, positions
from minrisk._tables.columns.table import Column, RowSelection, Table
from minrisk._tables.columns.views import View
from minrisk._tables.joining.keys import Key


def added_names(first: Table, second: Table, keys: Sequence[Key]) -> dict[str, str]:
    """Return name -> header for the second's columns. One that the first has too gets a prefix."""
    found: dict[str, str] = {}
    for header in second.columns:
        name = header
        while first.has(name) or (name != header and second.has(name)):
            name = JOINED + name
        if header not in (key.second for key in keys):
            found[name] = header
    return found


class _Matches(View):
    """The second table's rows in the order of the first's. Its numbers keep their own decimal mark."""

    def __init__(self, first: Table, second: Table, keys: Sequence[Key], rows: pl.Series) -> None:
        super().__init__(second)
        self.added = added_names(first, second, keys)
        self.columns, self.unlisted, self.index = tuple(self.added), (), None
        self._first, self._keys, self._rows = first, keys, rows

    def __len__(self) -> int:
        return len(self._rows)

    def _column(self, header: str) -> pl.Series:
        return self._head(header, len(self))

    def _head(self, header: str, rows: int) -> pl.Series:
        return as_series(self._table._column(self.added[header])).gather(self._rows[:rows])

    def _given(self, header: str) -> Any:
        return self._table._given(self.added[header])

    def where(self, row: int) -> str:
        lacking = f", which {self.name} lacks" * (self._rows[int(row)] is None)
        key = key_as_text(self._first, [key.first for key in self._keys], row)
        return f"{self._first.where(row)} ({key}{lacking})"


class Joined(View):
    """Every row of the first table, in its order. `rows` gives each one's match in the second, or null."""

    def __init__(self, first: Table, second: Table, keys: Sequence[Key], rows: pl.Series) -> None:
        super().__init__(first)
        self._rows, self._matches = rows, _Matches(first, second, keys, rows)
        self.added, self.first, self.second = self._matches.added, first, second
        self.columns, self.notes = (*first.columns, *self.added), [*first.notes, *second.notes]
        self.frame = first.frame

    def joined_columns(self) -> dict[str, pl.Series]:
        return {
            name: as_series(self.second._as_written(header)).gather(self._rows)
            for name, header in self.added.items()
        }

    @property
    def note_on_shared(self) -> str:
        """Say what became of the columns that both tables have."""
        shared = {name: header for name, header in self.added.items() if name != header}
        both, own = listed(shared.values(), 5), listed(shared, 5)
        return f"Both tables have {both}. From {self.second.name} that is {own}." if shared else ""

    def unmatched(self) -> pl.Series:
        return self._rows.is_null()

    def _holder(self, name: str) -> Table:
        return self._matches if self.find(sources_of([name])[0]) in self.added else self._table

    def _column(self, header: str) -> Column:
        return self._holder(header)._column(header)

    def _head(self, header: str, rows: int) -> Column:
        return self._holder(header)._head(header, rows)

    def _given(self, header: str) -> Any:
        return self._holder(header)._given(header)

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        if name not in self.columns and name not in sources_of([name]):  # derived, perhaps from both tables
            return super().numbers(name, lenient=lenient)
        return self._holder(name).numbers(self.find(name), lenient=lenient)

    def categories(self, name: str, *, is_text: bool = False) -> Categories:
        return self._holder(name).categories(self.find(name), is_text=is_text)

    def take(self, rows: RowSelection) -> pl.DataFrame:
        return self.to_polars()[positions(rows)]

    def to_polars(self) -> pl.DataFrame:
        return self._table.to_polars().with_columns(**self.joined_columns())

    def where(self, row: int) -> str:
        return self._matches.where(row)


def key_as_text(table: Table, headers: Sequence[str], row: int) -> str:
    """Write one row's key."""
    cells = (as_series(table._column(header)[np.array([row])])[0] for header in headers)

    def written(cell: object) -> object:
        if cell is None:
            return "empty"
        return quoted(cell) if isinstance(cell, str) else cell

    return ", ".join(f"{header} {written(cell)}" for header, cell in zip(headers, cells, strict=True))

"""Other ways to see a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Floats, Ints
from minrisk._tables.columns.categories import Categories
from minrisk._tables.columns.table import Column, RowSelection, Table


class View(Table):
    """The same table, for a subclass to change one thing about."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.name, table.columns, table.decimals)
        self._table, self.notes, self.is_typed = table, table.notes, table.is_typed
        self.index, self.unlisted = table.index, table.unlisted

    def __len__(self) -> int:
        return len(self._table)

    def _column(self, header: str) -> Column:
        return self._table._column(header)

    def _given(self, header: str) -> Any:
        return self._table._given(header)

    def take(self, rows: RowSelection) -> Any:
        return self._table.take(rows)

    def to_polars(self) -> pl.DataFrame:
        return self._table.to_polars()

    def where(self, row: int) -> str:
        return self._table.where(row)


class Forgiving(View):
    """Text that is no number counts as a gap instead of an error: the user has said what to do with gaps."""

    def numbers(self, name: str, *, lenient: bool = True) -> Floats:
        return self._table.numbers(name, lenient=True)


class ByRank(View):
    """Some columns of ordered categories give their ranks as numbers, by the names that say how."""

    def __init__(self, table: Table, ranks: Mapping[str, str]) -> None:
        super().__init__(table)
        self._ranks = ranks

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        return self._table.numbers(self._ranks.get(name, name), lenient=lenient)


class Renamed(View):
    """Some columns go by other names."""

    def __init__(self, table: Table, names: Mapping[str, str]) -> None:
        super().__init__(table)
        self.columns = tuple(map(names.get, table.columns, table.columns, strict=True))
        self._headers = {name: header for header, name in names.items()}

    def _column(self, header: str) -> Column:
        return self._table._column(self._headers.get(header, header))

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        return self._table.numbers(self._headers.get(name, name), lenient=lenient)


class Coded(View):
    """With one more column, whose categories are known already."""

    def __init__(self, table: Table, column: str, found: Categories) -> None:
        super().__init__(table)
        self._coded = {column: found}

    def texts(self, name: str) -> Categories:
        return self._coded.get(name) or super().texts(name)


class Some(View):
    """Only some of the rows, so that a fault in the others is never met."""

    def __init__(self, table: Table, rows: Ints) -> None:
        super().__init__(table)
        self._rows = rows
        self.index = None if table.index is None else table.index[rows]

    def __len__(self) -> int:
        return len(self._rows)

    def _column(self, header: str) -> Column:
        return self._table._column(header)[self._rows]

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        return super().numbers(name, lenient=lenient or isinstance(self._table, Forgiving))

    def take(self, rows: RowSelection) -> Any:
        return self._table.take(self._rows[np.asarray(rows)])

    def to_polars(self) -> pl.DataFrame:
        return self._table.to_polars()[self._rows]

    def where(self, row: int) -> str:
        return self._table.where(int(self._rows[row]))

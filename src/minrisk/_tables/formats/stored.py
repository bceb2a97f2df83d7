"""Rows of a file that are held in memory."""

from typing import NamedTuple

lazy import polars as pl

from minrisk._core.arrays import Bools, Ints
from minrisk._core.errors import option, quoted
from minrisk._tables.columns.arrays import as_stored
from minrisk._tables.columns.decimals import Decimals
from minrisk._tables.columns.memory import positions
from minrisk._tables.columns.spellings import SPACES, folded
from minrisk._tables.columns.table import RowSelection, Table

_HEADER_ROWS = 20  # that are searched for a name which is no column's


class Piece(NamedTuple):
    """Some rows of a file, and the line or row number of each."""

    frame: pl.DataFrame
    places: Ints

    def only(self, kept: Bools) -> Piece:
        """Return the rows where `kept` is true."""
        return Piece(self.frame.filter(pl.Series(kept)), self.places[kept])


def blank_rows(frame: pl.DataFrame) -> Bools:
    """Tell the rows of a frame of text that hold nothing but spaces."""
    is_blank = pl.all().str.strip_chars(SPACES).fill_null("") == ""
    return frame.select(pl.all_horizontal(is_blank)).to_series().to_numpy(writable=True)


class LoadedTable(Table):
    """A piece of a file as a table. Messages place a row by its `unit`: "line", "row" or "item"."""

    is_typed = False

    def __init__(
        self, name: str, piece: Piece, decimals: Decimals, unit: str, notes: list[str], whole_file: str | None
    ) -> None:
        super().__init__(name, piece.frame.columns, decimals)
        self._frame, self._places = piece
        self._unit = unit
        self.notes, self.whole_file = notes, whole_file

    def __len__(self) -> int:
        return self._frame.height

    def _column(self, header: str) -> pl.Series:
        return as_stored(self._as_written(header))

    def _as_written(self, header: str) -> pl.Series:
        return self._frame.get_column(header)

    def take(self, rows: RowSelection) -> pl.DataFrame:
        return self._frame[positions(rows)]

    def to_polars(self) -> pl.DataFrame:
        return self._frame

    def where(self, row: int) -> str:
        return f"{self._unit} {self._places[row]}"

    def _advice(self, name: str) -> str:
        """Look for a header that was taken for a row, or that was not split into its names."""
        for row, cells in enumerate(self._frame.head(_HEADER_ROWS).iter_rows()):
            if any(isinstance(cell, str) and folded(cell) == folded(name) for cell in cells):
                return (
                    "\n"
                    f"If the header is on {self.where(row)}, pass "
                    f"{option('header_line', int(self._places[row]))}."
                )
        if len(self.columns) == 1 and folded(name) in folded(self.columns[0]):
            return (
                f"\nIf {quoted(self.columns[0])} is several names, pass their separator as {option('sep')}."
            )
        return super()._advice(name)

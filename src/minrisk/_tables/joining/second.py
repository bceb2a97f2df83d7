"""The second table of a join that goes a piece at a time. A large one waits on disk."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
lazy import tempfile

lazy import polars as pl

from minrisk._core.arrays import Ints
from minrisk._tables.columns.table import Table
from minrisk._tables.formats.stored import LoadedTable, Piece
from minrisk._tables.formats.writing import write_table

_ROW = "minrisk row"


class SecondTable:
    """`head` is its first piece, which gives its name and columns, and `size` counts all its rows."""

    def __init__(self, pieces: Iterator[Table]) -> None:
        self.head, self.size = next(pieces), 0
        self._notes = self.head.notes
        if (following := next(pieces, None)) is None:
            self._scan, self.size = self.head.to_polars().lazy(), len(self.head)
            return
        self._folder = tempfile.TemporaryDirectory(prefix="minrisk-")
        spool = Path(self._folder.name, "second.parquet")
        write_table(self._counted(chain([self.head, following], pieces)), spool)
        self._scan = pl.scan_parquet(spool, glob=False)

    def _counted(self, pieces: Iterator[Table]) -> Iterator[pl.DataFrame]:
        for piece in pieces:
            self.size += len(piece)
            yield piece.to_polars()

    def among(self, wanted: pl.DataFrame, keys: Mapping[str, pl.Expr]) -> tuple[Table, Ints]:
        """Return the rows whose `keys` are among those `wanted`, and their positions, in one scan."""
        rows = self._scan.with_row_index(_ROW).join(
            wanted.lazy(), left_on=list(keys.values()), right_on=list(keys), how="semi"
        )
        found = rows.collect(engine="streaming")
        at = found[_ROW].to_numpy().astype(int)
        table = LoadedTable(
            self.head.name, Piece(found.drop(_ROW), at), self.head.decimals, "row", self._notes, None
        )
        table.is_typed = self.head.is_typed
        return table, at

"""From a path to the reader of its format, and from the pieces that it reads to tables."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
lazy import polars as pl

from minrisk._tables.columns.decimals import SAMPLE_ROWS, Decimals
from minrisk._tables.columns.table import Table
from minrisk._tables.formats import jsonlines
from minrisk._tables.formats.decoding import text_blocks, without_footer
from minrisk._tables.formats.delimited import DelimitedRows
from minrisk._tables.formats.dialect import find_dialect
from minrisk._tables.formats.local import LocalFiles
from minrisk._tables.formats.parquet import ParquetTable
from minrisk._tables.formats.reading import Reading
from minrisk._tables.formats.stored import LoadedTable, Piece
from minrisk._tables.formats.totals import refuse_totals
lazy from minrisk._tables.formats.sheets import read_sheet

_SMALL_BYTES = 1 << 16


def read_file(given: str, reading: Reading, *, whole: bool) -> Iterator[Table]:
    """Yield a file's rows: as one table if `whole`, and else in pieces of bounded size."""
    source = LocalFiles(given)
    if source.kind == "parquet":
        table = ParquetTable(source, reading.get("decimal"))
        yield from [table] if whole else table.batches()
    else:
        yield from _Loader(source, reading).tables(whole)


class _Loader:
    """Reads a workbook or a text file. Its tables share one list of notes."""

    def __init__(self, source: LocalFiles, reading: Reading) -> None:
        self._source = source
        self._reading = reading
        self._notes: list[str] = []
        self._unit = "line"
        self._sep: str | None = None
        self._may_have_totals = reading.get("skip_footer") is None
        leaves_lines = reading.get("skip_footer") or reading.get("ragged") == "skip"
        self._is_whole_file = source.kind == "text" and not (source.is_collection or leaves_lines)

    def tables(self, whole: bool) -> Iterator[Table]:
        pieces = self._pieces(whole)
        held = _joined(pieces) if whole else next(pieces)
        sample = held.frame.head(SAMPLE_ROWS)
        decimals = Decimals(self._reading.get("decimal"), self._sep, lambda: sample)
        whole_file = self._source.name if self._is_whole_file else None
        for piece in pieces:  # one piece behind, so that the last is known and checked before it is used
            if min(held.frame.estimated_size(), piece.frame.estimated_size()) < _SMALL_BYTES:
                held = _joined([held, piece])
            else:
                yield LoadedTable(self._source.name, held, decimals, self._unit, self._notes, whole_file)
                held = piece
        if self._may_have_totals:
            refuse_totals(held, self._source.name, self._unit)
        yield LoadedTable(self._source.name, held, decimals, self._unit, self._notes, whole_file)

    def _pieces(self, whole: bool) -> Iterator[Piece]:
        name = self._source.name
        if self._source.kind == "workbook":
            self._unit = "row"
            return iter([read_sheet(self._source.paths[0], name, self._reading, self._notes)])
        blocks = self._blocks()
        head = next(blocks, b"")
        if jsonlines.is_json_array(head):
            self._unit, self._may_have_totals = "item", False
            return iter([jsonlines.read_array(chain([head], blocks), name)])
        if jsonlines.is_json_lines(head):
            self._may_have_totals = False
            return jsonlines.read_lines(self._blocks, name, whole=whole)
        if len(head) < _SMALL_BYTES:  # a last line with no line end comes as a block of its own
            head += next(blocks, b"")
        dialect = find_dialect(head, name, self._reading)
        self._sep = dialect.sep
        self._is_whole_file &= dialect.layout.last_header_line <= 1
        self._notes.extend(dialect.layout.notes)
        rows = DelimitedRows(name, dialect, self._reading.get("ragged"), self._notes)
        return rows.pieces(chain([head[dialect.offset :]], blocks))

    def _blocks(self) -> Iterator[bytes]:
        source = self._source
        blocks = text_blocks(
            source.paths[0], source.name, self._reading.get("encoding") or source.charset, self._notes
        )
        footer = self._reading.get("skip_footer")
        return without_footer(blocks, footer) if footer else blocks


def _joined(pieces: Iterable[Piece]) -> Piece:
    frames, places = zip(*pieces, strict=True)
    return Piece(pl.concat(frames, rechunk=False), np.concatenate(places))

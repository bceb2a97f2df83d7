"""The rows of a delimited file, as text, each with its line.

polars parses a block of lines, and counts of its line ends and separators check the result. A block
that fails the check goes to the slower `csv` module, which can say which line is wrong.
"""

import csv
import io
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl

from minrisk._core.arrays import Ints, blocks
from minrisk._core.errors import InputError, counted, option, quoted
from minrisk._tables.columns.spellings import SPACES
from minrisk._tables.formats import limits
from minrisk._tables.formats.dialect import CsvDialect, long_cells
from minrisk._tables.formats.stored import Piece, blank_rows

_CACHED = 1 << 18  # bytes to compare at once


class DelimitedRows:
    """Reads the blocks that follow the header. `notes` gains what was left out or filled in."""

    def __init__(self, name: str, dialect: CsvDialect, ragged: str | None, notes: list[str]) -> None:
        self._name = name
        self._dialect = dialect
        self._layout = dialect.layout
        self._ragged = ragged
        self._notes = notes
        self._line = dialect.layout.last_header_line + 1
        self._skipped: dict[str, tuple[int, int]] = {}  # by reason: how many lines, and the first

    def pieces(self, texts: Iterable[bytes]) -> Iterator[Piece]:
        """Yield a piece for each block, of which there is at least one."""
        unfinished = b""
        for block in texts:
            block, unfinished = unfinished + block, b""
            piece = self._parse_quickly(block)
            if piece is None:
                piece, unfinished = self._parse_carefully(block)
            if len(unfinished) > limits.LINE_BYTES:
                break
            yield self._without_headers(piece)
        if unfinished:
            raise self._bad_quote(self._line)
        for what, (count, line) in self._skipped.items():
            self._notes.append(
                f"{self._name}: left out {counted(count, 'line')} {what}, first on line {line}."
            )

    def _parse_quickly(self, block: bytes) -> Piece | None:
        """Parse a block with polars, or return None unless the result is surely right."""
        dialect, layout = self._dialect, self._layout
        has_quotes = b'"' in block
        if b"\r" in block and _has_lone_return(np.frombuffer(block, np.uint8)):
            if has_quotes:
                return None
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if dialect.is_spaced or (has_quotes and not _is_well_quoted(block, dialect.sep)):
            return None
        schema = {str(at): pl.String for at in range(dialect.width)}
        try:
            cells = pl.read_csv(block, has_header=False, separator=dialect.sep, schema=schema)
        except pl.exceptions.PolarsError, OSError:
            return None

        data = np.frombuffer(block, np.uint8)
        line_count = sum(
            int(np.count_nonzero(data[part] == ord("\n"))) for part in blocks(len(data), _CACHED)
        )
        starts = np.arange(cells.height)  # each row's first line in the block
        if line_count != cells.height:
            inside = _count_in_cells(cells, "\n")
            if line_count != cells.height + inside.sum():
                return None
            starts += np.cumsum(inside) - inside
        if cells.to_series(-1).has_nulls():  # polars fills a short row with nulls, so count the separators
            ends = np.flatnonzero(data == ord("\n"))
            lengths = np.diff(ends, prepend=-1) - 1 - (data[ends - 1] == ord("\r"))
            separators = np.count_nonzero(data == ord(dialect.sep))
            separators -= _count_in_cells(cells, dialect.sep).sum() if has_quotes else 0
            if separators != (dialect.width - 1) * np.count_nonzero(lengths[starts]):
                return None
        columns = cells.get_columns()
        if any(column.count() for column in columns[: layout.first] + columns[layout.end :]):
            return None
        frame = pl.DataFrame(dict(zip(layout.names, columns[layout.first : layout.end], strict=True)))
        piece = Piece(frame, starts + self._line)
        self._line += line_count
        return self._without_blanks(piece)

    def _parse_carefully(self, block: bytes) -> tuple[Piece, bytes]:
        """Parse a block row by row. Return too its last lines, if their quote closes in a later block."""
        dialect = self._dialect
        lines = io.StringIO(block.decode(), newline="").readlines()
        reader = csv.reader([*lines, "\n"], delimiter=dialect.sep, skipinitialspace=dialect.is_spaced)
        rows: list[list[str]] = []
        places: list[int] = []
        done = 0
        with long_cells():
            try:
                for cells in reader:
                    if reader.line_num > len(lines):
                        break
                    if reader.line_num > done + 1:
                        self._check_quotes(lines[done : reader.line_num], self._line + done)
                    if (row := self._row_of(cells, self._line + done)) is not None:
                        rows.append(row)
                        places.append(self._line + done)
                    done = reader.line_num
            except csv.Error:
                raise self._bad_quote(self._line + done) from None
        self._line += done
        columns = list(zip(*rows, strict=True)) or [()] * len(self._layout.names)
        frame = pl.DataFrame(
            {
                header: pl.Series([cell or None for cell in cells], dtype=pl.String)
                for header, cells in zip(self._layout.names, columns, strict=True)
            }
        )
        return Piece(frame, np.array(places, np.int64)), "".join(lines[done:]).encode()

    def _check_quotes(self, lines: list[str], line: int) -> None:
        """Refuse a cell of several lines that does not end cleanly: a stray quote has swallowed rows."""
        dialect = self._dialect
        try:
            next(csv.reader(lines, delimiter=dialect.sep, skipinitialspace=dialect.is_spaced, strict=True))
        except csv.Error:
            raise self._bad_quote(line) from None

    def _row_of(self, cells: list[str], line: int) -> list[str] | None:
        """Return a row's cells under the header, or None for a row to leave out."""
        dialect, first, end = self._dialect, self._layout.first, self._layout.end
        if not "".join(cells).strip(SPACES) and not (end == 1 and cells == [""]):
            if end == 1:
                self._skip("with no value", line)
            return None
        overflows = "".join(cells[:first] + cells[end:]).strip(SPACES)
        is_long = overflows or (len(cells) > dialect.width and not dialect.may_trail)
        if not is_long and (len(cells) >= end or self._ragged == "pad"):
            return (cells + [""] * (end - len(cells)))[first:end]
        if self._ragged == "skip":
            self._skip("with too few or too many cells", line)
            return None
        if is_long:
            mend = f"Use quotes around a value that holds {quoted(dialect.sep)}"
        else:
            mend = (
                f"Pass {option('skip_footer')} if it is a footer, {option('ragged', 'pad')} to read "
                "absent cells as missing"
            )
        raise InputError(
            f"line {line} of {self._name} has {counted(len(cells), 'cell')}, but the header has {end}: "
            f"{quoted(dialect.sep.join(cells))}.\n"
            f"{mend}, or {option('ragged', 'skip')} to leave such lines out."
        )

    def _without_blanks(self, piece: Piece) -> Piece:
        first = piece.frame.to_series(0)
        if not first.has_nulls() and not (first < "!").any():  # "!" sorts just after space and tab
            return piece
        is_blank = blank_rows(piece.frame)
        if self._layout.end == 1:
            is_blank &= first.ne_missing("").to_numpy()  # "" is how a missing value is written
            for line in piece.places[is_blank]:
                self._skip("with no value", line)
        return piece.only(~is_blank)

    def _without_headers(self, piece: Piece) -> Piece:
        """Leave out repeats of the header, which joining files leaves behind."""
        frame, names = piece.frame, self._layout.names
        if len(names) == 1 or not (frame.to_series(-1) == names[-1]).any():
            return piece
        same = (pl.nth(at).fill_null("").str.strip_chars(SPACES) == name for at, name in enumerate(names))
        is_header = frame.select(pl.all_horizontal(same)).to_series().to_numpy()
        for line in piece.places[is_header]:
            self._skip("repeating the header", line)
        return piece.only(~is_header)

    def _skip(self, what: str, line: int) -> None:
        count, first = self._skipped.get(what, (0, line))
        self._skipped[what] = count + 1, first

    def _bad_quote(self, line: int) -> InputError:
        return InputError(
            f"line {line} of {self._name} opens a quote that is not closed where its cell ends.\n"
            'Close it, and write a quote inside a quoted cell twice ("").'
        )


def _has_lone_return(data: NDArray[np.uint8]) -> bool:
    pairs = ((data[:-1][part], data[1:][part]) for part in blocks(len(data) - 1, _CACHED))
    return data[-1] == ord("\r") or any(((a == ord("\r")) & (b != ord("\n"))).any() for a, b in pairs)


def _is_well_quoted(block: bytes, sep: str) -> bool:
    """Tell whether quotes only ever enclose whole cells. polars reads stray ones in a way of its own."""
    sep = f"\\x{ord(sep):02x}"
    cells = rf'\A(?:(?:"(?:[^"]|"")*"\r?|[^"\n{sep}]*)[\n{sep}])*\z'
    return bool(pl.Series([block]).cast(pl.String).str.contains(cells)[0])


def _count_in_cells(cells: pl.DataFrame, character: str) -> Ints:
    counts = pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))
    return cells.select(counts.cast(pl.Int64)).to_series().to_numpy()

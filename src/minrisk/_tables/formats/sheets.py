"""The rows of one sheet of a workbook."""

import datetime
import re
import zlib
from pathlib import Path
lazy import zipfile

import numpy as np
lazy import fastexcel
lazy import polars as pl

from minrisk._core.errors import InputError, listed, option, quoted, suggestion
from minrisk._tables.columns.spellings import folded
from minrisk._tables.formats import limits
from minrisk._tables.formats.layout import Record, find_layout
from minrisk._tables.formats.reading import Reading
from minrisk._tables.formats.stored import Piece, blank_rows

_SAMPLE_ROWS = 1000
_NO_DAY = datetime.date(1899, 12, 31)  # what fastexcel gives a time of day


def read_sheet(path: Path, name: str, reading: Reading, notes: list[str]) -> Piece:
    """Return the table on a sheet. A column keeps its type if all its cells have that type."""
    try:
        _refuse_vast_sheets(path, name)
        book = fastexcel.read_excel(path.read_bytes())
        return _table(book, _chosen_sheet(book, name, reading.get("sheet")), name, reading, notes)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{name} cannot be read as a workbook: {reason}.\nSave it again without a password, or as CSV."
        ) from None


def _refuse_vast_sheets(path: Path, name: str) -> None:
    """A sheet is loaded as a full grid, so one stray cell in a far corner would use up the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"', part.read(4096))
            if corner:
                width = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(corner[1])))
                if width * int(corner[2]) > limits.SHEET_CELLS:
                    raise InputError(
                        f"{name} has a sheet that reaches cell {(corner[1] + corner[2]).decode()}; "
                        f"the limit is {limits.SHEET_CELLS:,} cells.\n"
                        "Delete the unused rows and columns, or save it as CSV."
                    )


def _chosen_sheet(book: fastexcel.ExcelReader, name: str, wanted: str | None) -> str:
    titles = book.sheet_names
    if wanted is not None:
        wanted = str(wanted)
        by_name = {str(at + 1): title for at, title in enumerate(titles)}
        by_name |= {folded(title): title for title in titles}
        if found := wanted if wanted in titles else by_name.get(folded(wanted)):
            return found
        raise InputError(
            f"{name} has no sheet {quoted(wanted)}. Its sheets are {listed(titles)}."
            + suggestion(wanted, titles)
        )
    if len(titles) == 1:
        return titles[0]
    sheets = (book.load_sheet(title, header_row=None, dtypes="string") for title in titles)
    widths = {sheet.name: sheet.width for sheet in sheets if sheet.visible == "visible" and sheet.height > 1}
    tables = [title for title, width in widths.items() if width > 1] or list(widths) or titles[:1]
    if len(tables) > 1:
        raise InputError(
            f"{name} has tables on the sheets {listed(tables)}. Pass one of them as {option('sheet')}."
        )
    return tables[0]


def _table(book: fastexcel.ExcelReader, title: str, name: str, reading: Reading, notes: list[str]) -> Piece:
    text = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
    rows = np.flatnonzero(~blank_rows(text)) if text.width else np.empty(0, np.intp)
    rows = rows[: max(0, len(rows) - (reading.get("skip_footer") or 0))]
    sample = rows[: _SAMPLE_ROWS + (reading.get("header_line") or 0)].tolist()
    records = [Record(row + 1, row + 1, [cell or "" for cell in text.row(row)]) for row in sample]
    layout = find_layout(records, name, reading, "row")
    notes.extend(layout.notes)
    start = layout.last_header_line
    rows = rows[rows >= start]
    if not len(rows):
        return Piece(pl.DataFrame(schema=dict.fromkeys(layout.names, pl.String)), rows)

    floats = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="float").to_polars()[rows]
    typed = book.load_sheet(title, header_row=None, skip_rows=start, schema_sample_rows=None).to_polars()
    typed, text = typed[rows - start], text[rows]
    columns = {
        header: _exact(typed.to_series(at), text.to_series(at), floats.to_series(at))
        for at, header in enumerate(layout.names, layout.first)
    }
    return Piece(pl.DataFrame(columns), rows + 1)


def _exact(typed: pl.Series, text: pl.Series, floats: pl.Series) -> pl.Series:
    """Return a column with whole numbers as integers, and all the digits of numbers among text.

    fastexcel rounds a number to 9 decimals when it turns it into text.
    """
    if typed.dtype == pl.Float64:
        is_whole = ((typed == typed.round()) & (typed.abs() < 2**53)).all()
        return typed.cast(pl.Int64) if is_whole else typed
    lost_no_cell = typed.null_count() == text.null_count()
    if lost_no_cell and typed.dtype == pl.Datetime and (typed.dt.date() == _NO_DAY).all():
        return typed.dt.time()
    if lost_no_cell and typed.dtype != pl.String:
        return typed
    text = text.str.strip_prefix(f"{_NO_DAY} ")
    is_rounded = (text.cast(pl.Float64, strict=False) != floats) & floats.is_not_nan()
    return floats.cast(pl.String).zip_with(is_rounded.fill_null(False), text)

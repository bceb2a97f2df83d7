"""Writing an xlsx workbook in which text stays text."""

import datetime
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any
lazy import tempfile

lazy import polars as pl
lazy import xlsxwriter

from minrisk._core.errors import InputError, quoted
from minrisk._tables.columns.numerals import is_missing
from minrisk._tables.columns.table import Table
from minrisk._tables.formats.cells import flat

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_EXACT_DIGITS = 15  # what Excel keeps of a number
_FIRST_YEAR = 1900  # of Excel's calendar

_ADVICE = "Write .csv or .parquet instead."


def write_workbook(frames: Iterable[pl.DataFrame], path: Path, like: Table | None = None) -> None:
    """Write frames to one sheet, a row at a time. The numbers of a CSV that it is `like` become numbers."""
    numeric = set(like.columns if like is not None and like.decimals.sep else ())
    mark = "," if like is not None and like.decimals.for_writing == "," else "."
    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        with _as_os_errors(), xlsxwriter.Workbook(path, options) as book:
            sheet = book.add_worksheet()
            formats = {
                datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
                datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
                datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
            }
            row = 0
            for frame in frames:
                if max(row, 1) + frame.height > MAX_ROWS or frame.width > MAX_COLUMNS:
                    raise InputError(
                        f"a sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. {_ADVICE}"
                    )
                numeric &= {
                    each.name for each in frame if each.dtype == pl.String and _is_numeric(each, mark)
                }
                columns = [
                    _as_numbers(each, mark) if each.name in numeric else each.to_list()
                    for each in flat(frame)
                ]
                for cells in chain([frame.columns] * (row == 0), zip(*columns, strict=True)):
                    for column, value in enumerate(cells):
                        _write_cell(sheet, row, column, value, formats)
                    row += 1


def _is_numeric(text: pl.Series, mark: str) -> bool:
    """Tell numbers from codes, whose leading zeros or many digits a number would lose."""
    whole, fraction = f"(?:0|[1-9][0-9]{{0,{_EXACT_DIGITS - 1}}})", f"(?:[{mark}][0-9]+)?"
    grouped = "|[1-9][0-9]{0,2}(?:[.][0-9]{3}){1,4}" * (mark == ",")
    pattern = f"^-?(?:{whole}{grouped}){fraction}(?:[eE][-+][0-9]{{1,2}})?$"
    return bool(
        text.to_frame("cell").select((pl.first().str.contains(pattern) | is_missing(pl.first())).all()).item()
    )


def _as_numbers(text: pl.Series, mark: str) -> list[Any]:
    plain = text.str.replace_many({".": "", ",": "."}) if mark == "," else text
    numbers = plain.cast(pl.Float64, strict=False)
    return [x if x is not None and math.isfinite(x) else cell for x, cell in zip(numbers, text, strict=True)]


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _write_cell(sheet: Any, row: int, column: int, value: object, formats: dict[type, Any]) -> None:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _fits_a_number(value):
        sheet.write_number(row, column, value)
    elif type(value) in formats and _fits_a_date(value):
        sheet.write_datetime(row, column, value, formats[type(value)])
    elif len(text := str(value)) > MAX_CHARACTERS:
        raise InputError(f"a cell holds at most {MAX_CHARACTERS:,} characters: {quoted(text)}. {_ADVICE}")
    elif text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter would copy this in as markup
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)


def _fits_a_date(value: object) -> bool:
    return getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR and not getattr(value, "tzinfo", None)


def _fits_a_number(value: object) -> bool:
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= _EXACT_DIGITS
    return isinstance(value, float) and math.isfinite(value)

"""Noticing a row of totals under a table, which would otherwise count as one more case."""

import numpy as np
lazy import polars as pl

from minrisk._core.errors import InputError, option, quoted
from minrisk._tables.columns.numerals import both_readings
from minrisk._tables.columns.spellings import SPACES
from minrisk._tables.formats.stored import Piece

_TOTAL = (
    r"(?i)^(?:(?:grand |sub-?)?totals?|totale|totaal|sum|summe|suma|somme"
    r"|gesamt(?:summe|ergebnis)?|合计|合計)(?:\s*:|\s*\(.*\)| g[eé]n[eé]ral)?$"
)
_AVERAGE = r"(?i)^(?:mean|average|avg\.?|median|overall|mittelwert|moyenne):?$"
_FOOTER_ROWS = 3
_ROWS_TO_AVERAGE = 5  # in a shorter table, such as one of costs, "average" is more likely a class
_COLUMNS_TO_SUM = 50


def refuse_totals(piece: Piece, name: str, unit: str) -> None:
    """Refuse a file's last piece if it ends with rows that are called totals, or one that adds up."""
    frame = piece.frame
    words = _TOTAL if frame.height <= _ROWS_TO_AVERAGE + 1 else f"{_TOTAL}|{_AVERAGE}"
    found = None
    for row in range(max(1, frame.height - _FOOTER_ROWS), frame.height):
        if found is None and (word := _word_of_its_own(frame, row, words)):
            found = row, f"it says {quoted(word)}"
    if found is None and _adds_up(frame):
        found = frame.height - 1, "it has an empty cell, and the sum of a column"
    if found:
        row, reason = found
        raise InputError(
            f"{unit} {piece.places[row]} of {name} looks like a row of totals: {reason}.\n"
            f"Pass {option('skip_footer', frame.height - row)} to leave it out, "
            f"or {option('skip_footer', 0)} if it is a row like any other."
        )


def _word_of_its_own(frame: pl.DataFrame, row: int, words: str) -> str | None:
    """Return the row's first text if it is one of the words, and no row above has it in that column."""
    cells = pl.Series([cell if isinstance(cell, str) else None for cell in frame.row(row)], dtype=pl.String)
    text = cells.str.strip_chars(SPACES)
    first = text.str.contains(r"\p{L}").arg_true()
    if not len(first) or not text.str.contains(words)[first[0]]:
        return None
    return None if (frame.to_series(first[0]).head(row) == cells[first[0]]).any() else text[first[0]]


def _adds_up(frame: pl.DataFrame) -> bool:
    """Tell whether the last row leaves a full column empty, and each of its numbers is a sum."""
    if frame.height <= _ROWS_TO_AVERAGE or frame.width > _COLUMNS_TO_SUM:
        return False
    above, last = frame.head(-1), frame.row(-1)
    if not any(cell is None and not column.has_nulls() for cell, column in zip(last, above, strict=True)):
        return False
    columns = [column for column, cell in zip(frame, last, strict=True) if cell is not None]
    return bool(columns) and all(map(_ends_with_its_sum, columns))


def _ends_with_its_sum(column: pl.Series) -> bool:
    if not (column.dtype == pl.String or column.dtype.is_numeric()):
        return False
    for reading in both_readings(column.cast(pl.String)):
        values = reading.to_numpy()
        terms = values[:-1][np.isfinite(values[:-1])]
        if (
            np.count_nonzero(terms) > 1
            and terms.sum() != 0
            and np.isclose(terms.sum(), values[-1], rtol=1e-3)
        ):
            return True
    return False

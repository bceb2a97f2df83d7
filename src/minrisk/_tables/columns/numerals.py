"""Numbers as people write them, read by polars expressions that also run in a lazy scan."""

lazy import polars as pl

from minrisk._tables.columns.spellings import MISSING_NUMBER, SPACES, TRUTH

_CURRENCY = r"(?:\p{Sc}|US\$|R\$|USD|EUR|GBP|CHF)"
_GROUPING = "[ \u00a0\u2009\u202f'\u2019]"  # spaces and apostrophes between thousands
_FULL_WIDTH = 0xFEE0  # from an ASCII character to its wide form in Unicode
_PLAIN_FORMS = {"\u2212": "-", "\u2013": "-"} | {
    chr(ord(plain) + _FULL_WIDTH): plain for plain in "0123456789+-.,%"
}


def is_missing(text: pl.Expr) -> pl.Expr:
    """Tell which cells spell a missing number."""
    return text.str.strip_chars(SPACES).str.to_lowercase().is_in(sorted(MISSING_NUMBER)).fill_null(True)


def normalised(text: pl.Expr) -> pl.Expr:
    """Remove padding and a currency sign, and write wide digits and each kind of minus plainly."""
    return (
        text.str.strip_chars(SPACES)
        .str.replace_many(_PLAIN_FORMS)
        .str.replace(r"^\(([^-+]+)\)$|^([^-+]+)-$", "-${1}${2}")  # accountants' (5) and 5-
        .str.replace(rf"^([-+]?){_CURRENCY}\s*|\s*{_CURRENCY}$", "${1}")
    )


def number(bare: pl.Expr, decimal: str) -> pl.Expr:
    """Read normalised text under one decimal mark; null where it is no number under that mark.

    Thousands must be grouped properly, so `0,5` is never 5. A percentage becomes an exponent
    before the text is parsed, so `7%` is exactly the float that `0.07` is.
    """
    other = "," if decimal == "." else "."
    groups = [rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (f"[{other}]", _GROUPING)]
    lakhs = rf"[1-9][0-9]?(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}}"
    grouped = rf"^[-+]?(?:{'|'.join(groups)}|{lakhs})(?:[{decimal}][0-9]*)?\s*%?$"
    digits = (
        pl.when(bare.str.contains(grouped))
        .then(bare.str.replace_all(f"[{other}]|{_GROUPING}", ""))
        .when(~bare.str.contains(other, literal=True))
        .then(bare)
    )
    value = digits.str.replace(",", ".", literal=True).str.replace(r"\s*%$", "e-2")
    truth = bare.str.to_lowercase().replace_strict(TRUTH, default=None, return_dtype=pl.Float64)
    return pl.coalesce(value.cast(pl.Float64, strict=False), truth)


def both_readings(text: pl.Series) -> pl.DataFrame:
    """Read text under each decimal mark, into the columns `.` and `,`."""
    bare = text.to_frame("text").lazy().select(normalised(pl.col("text")))
    return bare.select(number(pl.col("text"), mark).alias(mark) for mark in ".,").collect()


def marks_shown(readings: pl.DataFrame) -> set[str]:
    """Return the decimal marks that some value needs: `0,5` needs the comma, `1,234` neither."""
    return {
        mark
        for mark, other in (".,", ",.")
        if (readings[mark].is_not_null() & readings[other].is_null()).any()
    }

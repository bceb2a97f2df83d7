"""The key of a join: which columns it is, and when two of its values are the same."""

from typing import Any, NamedTuple

lazy import polars as pl

from minrisk._core.errors import InputError, option, quoted
from minrisk._tables.columns.arrays import is_array
from minrisk._tables.columns.memory import as_series
from minrisk._tables.columns.spellings import SPACES
from minrisk._tables.columns.table import Table


class Key(NamedTuple):
    """One column of the key, by its header in each table."""

    first: str
    second: str


def read_keys(on: Any, first: Table, second: Table) -> list[Key]:
    """Read `id`, `id,day`, or for a column that the tables name differently, `id=customer`."""
    if isinstance(on, str):
        names = [on] if first.has(on) else on.split(",")
    else:
        names = list(on) if is_array(on) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{option('on')} must name a column or several, not {quoted(on)}.")

    def key(name: str) -> Key:
        own, _, other = (name, "", "") if first.has(name) else name.partition("=")
        header = first.find(own)
        if not (other or second.has(own)):
            try:
                second.find(own)
            except InputError as error:
                mend = f"If it has another name there, pass {option('on', f'{header}=NAME')}."
                raise InputError(error.problem, mend) from None
        return Key(header, second.find(other or own))

    return list(dict.fromkeys(map(key, names)))


def key_values(table: Table, header: str) -> pl.Series:
    values = as_series(table._column(header))
    if values.dtype.is_nested() or values.dtype.is_object():
        raise InputError(f"the key {quoted(header)} of {table.name} must hold one value in each row.")
    most = 2**53 if values.dtype == pl.Float64 else 2**24  # beyond which neighbouring whole numbers are one
    if values.dtype.is_float() and (values.fill_nan(None).abs() >= most).any():
        raise InputError(
            f"the key {quoted(header)} of {table.name} is stored as floats, too large to be exact. Save it "
            "as text or as whole numbers."
        )
    return values


def comparable(values: pl.Expr, own: pl.DataType, other: pl.DataType) -> pl.Expr:
    """Return a key in the form that the other table's takes too. A gap is null, and matches nothing.

    Text keeps its leading zeros, unless the other table holds numbers and so has lost its own.
    """
    if own.is_integer() and other.is_integer():
        return values if own == other else values.cast(pl.Int128)
    if own == other and (own.is_temporal() or own == pl.Binary):
        return values
    if own.is_float():
        values = values.fill_nan(None)
        text = (
            pl.when(values % 1 == 0)
            .then(values.cast(pl.Int64, strict=False).cast(pl.String))
            .otherwise(values.cast(pl.String))
        )
    elif isinstance(own, pl.Datetime) and own.time_zone:
        text = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None).cast(pl.String)
    elif own == pl.Binary:
        text = values.bin.encode("hex")
    else:
        text = values.cast(pl.String).str.strip_chars(SPACES)
    if own.is_temporal() or other.is_temporal():  # no T, no Z, no trailing zeros, and no clock at midnight
        text = text.str.replace(r"^([0-9-]{10})T", "${1} ").str.replace(r"(:[0-9]{2}\.[0-9]*?)0*Z?$", "${1}")
        text = text.str.strip_chars_end(".Z").str.strip_suffix(" 00:00:00")
    if own.is_numeric() or other.is_numeric():
        text = loosened(text, is_number=True)
    return pl.when(text != "").then(text)


def loosened(text: pl.Expr, is_number: bool = False) -> pl.Expr:
    """Drop a number's plus sign and its leading and trailing zeros. Unless `is_number`, ignore case too."""
    bare = text.str.replace(r"^(?:\+|(-))?0*([0-9]+)(?:\.0*|(\.[0-9]*[1-9])0*)?$", "${1}${2}${3}")
    return bare if is_number else bare.str.to_lowercase()

"""The options that settle an ambiguous file."""

import codecs
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal, TypedDict, cast

from minrisk._core.errors import InputError, check_choice, option, quoted, suggestion
from minrisk._core.types import Names, TableLike


class Reading(TypedDict, total=False):
    """How to read a file, where it does not say itself, and any second one to join. None is "not given"."""

    join: TableLike | None
    on: Names | None
    sep: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    header_line: int | None
    skip_footer: int | None
    sheet: str | None
    ragged: Literal["error", "pad", "skip"] | None
    duplicate_headers: Literal["error", "first", "last"] | None


CHOICES = {
    "decimal": (".", ","),
    "ragged": ("error", "pad", "skip"),
    "duplicate_headers": ("error", "first", "last"),
}

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def checked(reading: Mapping[str, Any]) -> Reading:
    """Return the options that were given, with each value checked."""
    for key in reading:
        if key not in Reading.__annotations__:
            raise TypeError(f"unexpected keyword argument {key!r}.{suggestion(key, Reading.__annotations__)}")
    given = {key: value for key, value in reading.items() if value is not None}
    for key, value in given.items():
        flag = option(key)
        if key in CHOICES:
            check_choice(flag, value, CHOICES[key])
        elif key in ("header_line", "skip_footer") and (not isinstance(value, Integral) or int(value) < 0):
            raise InputError(f"{flag} must be a whole number, 0 or more, not {quoted(value)}.")
    if ("join" in given) != ("on" in given):
        raise InputError(
            f"{option('join')} and {option('on')} go together: a second table, and the column that says "
            "which of its rows belongs with which."
        )
    if "sep" in given:
        given["sep"] = _separator(str(given["sep"]))
    if "encoding" in given:
        given["encoding"] = _encoding(str(given["encoding"]))
    return cast(Reading, given)


def unjoined(reading: Mapping[str, Any]) -> Reading:
    """Return the options for the first table alone."""
    return cast(Reading, {key: value for key, value in reading.items() if key not in ("join", "on")})


def of_second(reading: Mapping[str, Any]) -> Reading:
    """Return those that hold for a joined file too. The rest say where one file's table lies."""
    shared = ("decimal", "encoding", "ragged", "duplicate_headers")
    return cast(Reading, {key: value for key, value in reading.items() if key in shared})


def _separator(text: str) -> str:
    sep = _SEPARATOR_NAMES.get(text.lower(), text)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
        raise InputError(
            f'{option("sep")} must be one character, such as ";", or "tab" or "space", not {quoted(text)}.'
        )
    return sep


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError, ValueError:
        raise InputError(
            f'{option("encoding")} must name an encoding, such as "utf-8" or "cp1252", not {quoted(name)}.'
        ) from None
    return codecs.lookup(name).name

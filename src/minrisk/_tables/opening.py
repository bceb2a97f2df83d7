"""From whatever the user gave to a table."""

import os
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, Unpack

from minrisk._core.errors import InputError
from minrisk._tables.columns.memory import DictTable, FrameTable, is_frame
from minrisk._tables.columns.table import Table
from minrisk._tables.engine import Engine, is_lazy
from minrisk._tables.formats.reading import Reading, checked, of_second, unjoined
from minrisk._tables.formats.sizes import is_large
lazy from minrisk._tables.formats.files import read_file
lazy from minrisk._tables.joining.join import Join
lazy from minrisk._tables.joining.second import SecondTable


def is_table(source: object) -> bool:
    """Tell a path, a dict of columns or a data frame from a bare array."""
    if isinstance(source, Table | str | os.PathLike | Mapping):
        return True
    return not is_lazy(source) and is_frame(source)


def open_table(source: Any, **reading: Unpack[Reading]) -> Table:
    """Return the table in a file, a dict of columns or a data frame."""
    options = checked(reading)
    if isinstance(source, Table):  # opened already, and so joined already
        return source
    if "join" in options:
        first = open_table(source, **unjoined(options))
        second = open_table(options["join"], **of_second(options))
        return Join(first, second, options, len(second)).whole(first)
    if isinstance(source, str | os.PathLike):
        (table,) = read_file(os.fsdecode(source), options, whole=True)
        return table
    if isinstance(source, Mapping):
        return DictTable(source, options.get("decimal"))
    if is_table(source):
        return FrameTable(source, options.get("decimal"))
    if is_lazy(source):
        raise InputError(
            "only fit, solve, evaluate, monitor, curves, apply and decide run in an engine. For this, bring "
            "the table into memory first, as with collect(), or a sample of it."
        )
    raise InputError(
        f"a table must be a path, a data frame or a dict of columns, not a {type(source).__name__}."
    )


def batches(source: Any, **reading: Unpack[Reading]) -> Iterator[Table]:
    """Return the rows of `open_table` in one or more pieces, holding only a piece of a file at a time."""
    if not isinstance(source, str | os.PathLike):
        return iter([open_table(source, **reading)])
    if "join" in (options := checked(reading)):
        return _joined_batches(source, options)
    return read_file(os.fsdecode(source), options, whole=False)


def _joined_batches(source: Any, options: Reading) -> Iterator[Table]:
    pieces = batches(source, **unjoined(options))
    first, given, its_own = next(pieces), options["join"], of_second(options)
    parts = batches(given, **its_own) if is_large(given) else iter([open_table(given, **its_own)])
    second = SecondTable(parts)
    return Join(first, second.head, options, second.size).in_pieces(chain([first], pieces), second)


def for_test(test: Any, reading: Reading, label: object) -> Reading:
    """Return how to read a table of test rows, which is joined too unless it has labels of its own."""
    if reading.get("join") is None or not isinstance(label, str):
        return reading
    alone = unjoined(reading)
    header = Engine(test).header if is_lazy(test) else next(batches(test, **alone))
    return alone if header.has(label) else reading


def refuse_join_in_engine(source: object, reading: Reading) -> None:
    if is_lazy(source) and reading.get("join") is not None:
        raise InputError(
            "join= is for files and frames in memory. Join a lazy frame in its own engine first."
        )

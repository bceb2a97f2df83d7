"""Handing a file that is too big for memory to polars, to stream."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
lazy import tempfile

lazy import polars as pl

from minrisk._tables.columns.table import Table
from minrisk._tables.engine import Engine
from minrisk._tables.formats.reading import Reading
from minrisk._tables.formats.sizes import is_large, is_non_parquet_file
from minrisk._tables.formats.writing import write_table
from minrisk._tables.opening import batches, open_table
lazy from minrisk._tables.formats.parquet import ParquetTable


def streamed(given: Any, reading: Reading, used: Callable[[Table], Mapping[str, Any]]) -> Engine | None:
    """Return an engine over a local file if it is too big to hold, or is joined with one that is.

    Parquet alone is read where it lies. Anything else goes through the usual reader a piece at a time, and
    the columns that `used` returns are spooled to a temporary Parquet file.
    """
    second = reading.get("join")
    if not isinstance(given, str | os.PathLike) or not (is_large(given) or is_large(second)):
        return None

    path = os.fsdecode(given)
    if second is None and not is_non_parquet_file(path):
        table = open_table(path, **reading)
        assert isinstance(table, ParquetTable)
        return Engine(table.scan, path, keep=table)
    folder, notes = tempfile.TemporaryDirectory(prefix="minrisk-"), list[str]()

    def frames() -> Iterator[pl.DataFrame]:
        for piece in batches(path, **reading):
            yield open_table(used(piece)).to_polars()
            notes[:] = piece.notes

    spool = Path(folder.name, "used.parquet")
    write_table(frames(), spool)
    engine = Engine(pl.scan_parquet(spool, glob=False), path, keep=folder)
    engine.header.notes = notes
    return engine

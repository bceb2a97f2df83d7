"""Writing a table, piece by piece, in the format of its file's extension."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from itertools import chain
from pathlib import Path
from typing import IO, Any
lazy from concurrent.futures import ThreadPoolExecutor

lazy import polars as pl
lazy from polars.io.plugins import register_io_source

from minrisk._core.errors import InputError, quoted
from minrisk._core.guard import AnyPath
from minrisk._tables.atomic import atomic_path
from minrisk._tables.columns.table import Table
lazy from minrisk._tables.formats.cells import flat, is_plain_json, json_lines
lazy from minrisk._tables.formats.workbook import write_workbook

_TEXT = ("", ".csv", ".txt", ".tsv", ".jsonl", ".ndjson")
_ROWS_AT_ONCE = 100_000

type _Writer = Callable[[pl.DataFrame, IO[bytes], bool], None]  # is told whether the frame is first


def write_table(frames: Iterable[pl.DataFrame], out: AnyPath | None, like: Table | None = None) -> None:
    """Write frames with the same columns as one table: CSV on stdout, or atomically to `out`.

    `like` is the table whose columns pass through. If it has decimal commas, so do the new
    numbers, and a CSV is separated by semicolons. Its file may be replaced, if that holds nothing else.
    """
    if out is None or os.fspath(out) == "-":
        _print(frames, _text_writer(".csv", like))
        return
    name = Path(out).name.lower()
    is_packed = name.endswith(".gz")
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in _TEXT and (is_packed or suffix not in (".parquet", ".pq", ".xlsx")):
        raise InputError(
            f"cannot tell a table's format from the name {quoted(Path(out).name)}. "
            "End it in .csv, .tsv or .jsonl (each may add .gz), .parquet or .xlsx."
        )
    with atomic_path(out, None if like is None else like.whole_file) as temporary:
        try:
            if suffix == ".xlsx":
                write_workbook(frames, temporary, like)
            elif suffix in _TEXT:
                _write_text(frames, temporary, _text_writer(suffix, like, is_packed))
            else:
                _write_parquet(iter(frames), temporary)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:  # such as a full disk
            raise OSError(str(error).partition("\n")[0]) from error


def _print(frames: Iterable[pl.DataFrame], write: _Writer) -> None:
    """Write UTF-8 to stdout whatever the locale is. A notebook's stdout takes only text."""
    sys.stdout.flush()
    binary = getattr(sys.stdout, "buffer", None)
    parts = (frame.iter_slices(_ROWS_AT_ONCE) if len(frame) else [frame] for frame in frames)
    for index, part in enumerate(chain.from_iterable(parts)):
        piece = io.BytesIO()
        write(part, piece, index == 0)
        if binary is None:
            sys.stdout.write(piece.getvalue().decode())
        else:
            binary.write(piece.getvalue())
    sys.stdout.flush()


def _write_text(frames: Iterable[pl.DataFrame], path: Path, write: _Writer) -> None:
    """Write each frame on another thread while the next is made."""
    with path.open("wb", buffering=0) as file, ThreadPoolExecutor(1) as thread:
        written = thread.submit(file.flush)  # does nothing, but gives the loop a first future to wait on
        for index, frame in enumerate(frames):
            written.result()
            written = thread.submit(write, frame, file, index == 0)
        written.result()


def _text_writer(suffix: str, like: Table | None, is_packed: bool = False) -> _Writer:
    has_commas = like is not None and like.decimals.for_writing == ","
    sep = "\t" if suffix == ".tsv" else ";" if has_commas else ","
    packing: Any = "gzip" if is_packed else "uncompressed"  # gzip's pieces may simply follow each other

    def write(frame: pl.DataFrame, file: IO[bytes], is_first: bool) -> None:
        if suffix not in (".jsonl", ".ndjson"):
            flat(frame).write_csv(
                file,
                compression=packing,
                include_header=is_first,
                separator=sep,
                decimal_comma=has_commas,
                time_format="%H:%M:%S%.f",
            )
        elif is_plain_json(frame):
            frame.write_ndjson(file, compression=packing)
        else:
            json_lines(frame).write_csv(file, compression=packing, include_header=False, quote_style="never")

    return write


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    first, context = next(frames, pl.DataFrame()), copy_context()

    def pieces(*_: object) -> Iterator[pl.DataFrame]:
        frame: pl.DataFrame | None = first
        while frame is not None:
            yield frame.cast(first.schema)
            frame = context.run(next, frames, None)  # polars calls this on a thread of its own

    register_io_source(pieces, schema=first.schema).sink_parquet(path)

"""Parquet files, of which only the columns that are asked for are read."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec

import numpy as np
lazy import polars as pl
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from minrisk._core.errors import InputError, listed
from minrisk._tables.columns.arrays import as_stored
from minrisk._tables.columns.decimals import SAMPLE_ROWS, Decimals
from minrisk._tables.columns.memory import positions
from minrisk._tables.columns.table import RowSelection, Table
from minrisk._tables.formats.local import LocalFiles
from minrisk._tables.formats.stored import LoadedTable, Piece

BATCH_CELLS = 4_000_000
_MOST_DIGITS = 38  # of a decimal that polars can hold


class _ParquetRows(LoadedTable):
    is_typed = True


class ParquetTable(Table):
    def __init__(self, source: LocalFiles, decimal: str | None) -> None:
        self._source = source  # keeps a temporary copy alive
        self.whole_file = None if source.is_collection else source.name
        with self._plain_errors():
            self.scan = _scan(source)
            sample, schema = self.scan.select(pl.col(pl.String)).head(SAMPLE_ROWS), self.scan.collect_schema()
            super().__init__(source.name, schema.names(), Decimals(decimal, sample=sample.collect))
            self._length: int = self.scan.select(pl.len()).collect().item()
        self._long_decimals = [
            name for name, kind in schema.items() if (getattr(kind, "precision", 0) or 0) > _MOST_DIGITS
        ]

    def __len__(self) -> int:
        return self._length

    def _column(self, header: str) -> pl.Series:
        return self._head(header, len(self))

    def _head(self, header: str, rows: int) -> pl.Series:
        return as_stored(self._read([header], 0, rows).to_series())

    def _as_written(self, header: str) -> pl.Series:
        return self._read([header], 0, len(self)).to_series()

    def _given(self, header: str) -> pl.Series:
        return self._head(header, 0)

    def take(self, rows: RowSelection) -> pl.DataFrame:
        return self.to_polars()[positions(rows)]

    def to_polars(self) -> pl.DataFrame:
        return self._read(list(self.columns), 0, len(self))

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the rows, since the files may be temporary."""
        piece = Piece(self.to_polars(), np.arange(len(self)))
        return _ParquetRows, (self.name, piece, self.decimals, "row", self.notes, self.whole_file)

    def batches(self) -> Iterator[Table]:
        """Yield the rows in pieces of bounded size."""
        size = max(1, BATCH_CELLS // max(1, len(self.columns)))
        for start in range(0, max(1, len(self)), size):
            frame = self._read(list(self.columns), start, size)
            piece = Piece(frame, np.arange(start, start + frame.height))
            yield _ParquetRows(self.name, piece, self.decimals, "row", self.notes, self.whole_file)

    def _read(self, headers: list[str], start: int, size: int) -> pl.DataFrame:
        places = {header: at for at, header in enumerate(self.columns)}
        usual = [places[header] for header in headers if header not in self._long_decimals]
        with self._plain_errors():
            frame = self.scan.select(pl.nth(usual)).slice(start, size).collect()
        if len(usual) == len(headers):
            return frame
        text = self._long_decimals_as_text.slice(start, size)
        return pl.DataFrame(
            {header: (text if header in text.columns else frame)[header] for header in headers}
        )

    @cached_property
    def _long_decimals_as_text(self) -> pl.DataFrame:
        what = (
            f"In {self.name}, {listed(self._long_decimals)} has decimals of more than {_MOST_DIGITS} digits"
        )
        if not find_spec("pyarrow"):
            raise InputError(f"{what}, which only pyarrow reads.", "Run pip install pyarrow.")
        self.notes.append(f"{what}, so they were read as text.")
        text = pa.schema(dict.fromkeys(self._long_decimals, pa.string()))
        with self._plain_errors():
            parts = [pq.ParquetFile(path).read(self._long_decimals).cast(text) for path in self._source.paths]
        return pl.DataFrame(pa.concat_tables(parts))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"{self._source.name} cannot be read as Parquet: {reason}\n"
                "Check that each file is whole, and that all have the same columns."
            ) from None


def _scan(source: LocalFiles) -> pl.LazyFrame:
    """Scan the files as one table. Folders named `key=value` give columns, as in Hive."""
    arrow = base64.b64decode(pl.read_parquet_metadata(source.paths[0]).get("ARROW:schema", ""))
    if re.search(rb"\x06\0\0\0[-+][0-9]{2}:(?!00)[0-9]{2}\0", arrow):  # a zone such as +05:30 has no name
        os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
    is_partitioned = source.is_collection and "=" in source.paths[0].parent.name
    scan = pl.scan_parquet(source.paths, glob=False, hive_partitioning=is_partitioned)
    if not is_partitioned:
        return scan
    folders = (part.partition("=") for path in source.paths for part in path.parent.parts if "=" in part)
    pairs = {(key, value) for key, _, value in folders}
    kinds, stored = scan.collect_schema(), pl.read_parquet_schema(source.paths[0])
    keys = {key: kinds[key] for key, _ in pairs if key in kinds}
    codes = {
        key: pl.String()
        for key, value in pairs
        if key in keys and key not in stored and _is_code(value, keys[key])
    }
    if not codes:
        return scan
    return pl.scan_parquet(source.paths, glob=False, hive_partitioning=True, hive_schema=keys | codes)


def _is_code(value: str, kind: pl.DataType) -> bool:
    """Tell a folder's value, such as 00501, that would not come back as written if it were a number."""
    if not kind.is_numeric() or value == "__HIVE_DEFAULT_PARTITION__":
        return False
    return str(pl.Series([value]).cast(kind, strict=False).item()) not in (value, f"{value}.0")

"""Telling a file that is too big for memory."""

import os
from contextlib import suppress
from pathlib import Path

from minrisk._core.errors import InputError, quoted
from minrisk._tables.formats.limits import GIB, MIB
lazy from minrisk._tables.formats.local import LocalFiles
lazy from minrisk._tables.formats.parquet import ParquetTable

_TEXT_GROWTH, _PACKED_GROWTH = 3, 15  # bytes in memory for each on disk
_ROW_BYTES = 64  # in memory, of a Parquet file's used columns and the work on them
_MOST_BYTES = 2 * GIB  # beyond this, streaming is no slower
_PACKED = (b"\x1f\x8b", b"PK", b"BZh", b"\xfd7z")  # how gzip, zip, bzip2 and xz files begin


def is_large(given: object) -> bool:
    """Tell a local file, or a folder of Parquet, that would not fit. A pipe can be read only once."""
    if not isinstance(given, str | os.PathLike):
        return False
    path = os.fsdecode(given)
    if "://" in path or path == "-":
        return False
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        return False
    if is_non_parquet_file(path):
        is_packed = _signature(path).startswith(_PACKED)
        return os.path.getsize(path) * (_PACKED_GROWTH if is_packed else _TEXT_GROWTH) > _budget()

    source = LocalFiles(path)
    return source.kind == "parquet" and len(ParquetTable(source, None)) * _ROW_BYTES > _budget()


def is_non_parquet_file(path: str) -> bool:
    return os.path.isfile(path) and _signature(path) != b"PAR1"


def _budget() -> float:
    """Return how many bytes a table may take: `MINRISK_MEMORY` in MiB, or else half of what there is."""
    if given := os.environ.get("MINRISK_MEMORY"):
        with suppress(ValueError):
            return float(given) * MIB
        raise InputError(f"MINRISK_MEMORY must be a number of MiB, such as 500, not {quoted(given)}.")
    sizes = [2 * _MOST_BYTES]
    with suppress(ValueError, OSError, AttributeError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(ValueError, OSError):
            sizes.append(int(Path(limit).read_text()))
    return min(sizes) / 2


def _signature(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(4)
    return b""

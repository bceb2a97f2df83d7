"""From stdin, an address, a pattern or an archive to plain files on this machine."""

import glob
import io
import os
import sys
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from string import punctuation
from typing import Literal
from urllib.parse import quote, urlsplit
lazy import shutil
lazy import tempfile
lazy import zipfile
lazy from http.client import HTTPException
lazy from urllib.request import urlopen

lazy from xopen import xopen

from minrisk._core.errors import InputError, listed, quoted, suggestion
from minrisk._core.guard import will_read
from minrisk._tables.formats import limits

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".gz")
_MAX_LAYERS = 3  # of compression inside compression
_ZIP, _EMPTY_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0"  # how such files begin


class LocalFiles:
    """The plain files behind what the user named. Temporary copies last as long as this object.

    `kind` is "parquet", "workbook" or "text", told by content. Only Parquet may be several `paths`.
    """

    def __init__(self, given: str) -> None:
        self.name = given
        self.charset: str | None = None  # what a server says that its text is
        self.is_collection = False  # a folder, a pattern, or an archive that holds more than the table
        if given == "-":
            self.name = "standard input"
            will_read(["/dev/stdin"])  # which leads to the file behind a shell's `<`
            self.paths = [self._copy_of_stdin()]
        elif given.lower().startswith(("http://", "https://")):
            self.paths = [self._download(given)]
        else:
            self.paths = _files_named(given)
            self.is_collection = self.paths != [Path(os.path.expanduser(given))]
            will_read(self.paths)
        try:
            if len(self.paths) == 1:
                self.paths = [self._unpacked(self.paths[0])]
            self.kind = _kind(self.paths[0])
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror or error}.") from None
        if len(self.paths) > 1 and self.kind != "parquet":
            raise InputError(
                f"{given} fits {listed(self.paths, 3)}, but only Parquet files are read together. Name one."
            )

    def _copy(self, read: Callable[[int], bytes], check: Callable[[int], None] | None = None) -> Path:
        """Copy a stream to a temporary file, calling `check` with the size so far."""
        folder = tempfile.mkdtemp(prefix="minrisk-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        path = Path(folder, "table")
        with path.open("wb") as file:
            while chunk := read(limits.MIB):
                if check:
                    check(file.tell() + len(chunk))
                file.write(chunk)
        return path

    def _copy_of_stdin(self) -> Path:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError(
                "- means standard input, but nothing is piped in. Pipe a table in, or name a file."
            )
        stream = getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
        return self._copy(stream.read)

    def _download(self, url: str) -> Path:
        deadline = time.monotonic() + limits.DOWNLOAD_SECONDS

        def check(size: int) -> None:
            if size > limits.DOWNLOAD_BYTES:
                raise OSError(f"it is larger than the limit of {limits.DOWNLOAD_BYTES // limits.MIB:,} MiB")
            if time.monotonic() > deadline:
                raise OSError(f"it takes longer than the limit of {limits.DOWNLOAD_SECONDS:,} seconds")

        try:
            parts = urlsplit(url)
            self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # without secrets
            if "@" in parts.netloc:
                raise OSError("an address with a user name is not supported")
            with urlopen(_as_ascii(url), timeout=limits.SILENCE_SECONDS) as response:
                promised = response.length or 0
                charset = response.headers.get_content_charset("")
                with suppress(LookupError):  # some servers say "binary"
                    "".encode(charset)  # which fails unless it names an encoding of text
                    self.charset = charset
                check(promised)
                path = self._copy(response.read1, check)
            if path.stat().st_size < promised:
                raise OSError("the connection closed before the end")
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(
                f"cannot download {self.name}: {error}.\nCheck the address, or save the file and name that."
            ) from None
        return path

    def _unpacked(self, path: Path) -> Path:
        if not path.is_file():  # a pipe can be read only once
            with path.open("rb") as pipe:
                path = self._copy(pipe.read)
        most = limits.unpacked_bytes(path.stat().st_size)

        def check(size: int) -> None:
            if size > most:
                raise InputError(
                    f"{self.name} unpacks to more than {most // limits.MIB:,} MiB, the limit for its size.\n"
                    "If that is as it should be, unpack it or save it as CSV, and name that file."
                )

        try:
            for _ in range(_MAX_LAYERS):
                # Opened by its descriptor, a file has no name, so xopen goes by the content.
                with (
                    path.open("rb") as named,
                    open(named.fileno(), "rb", closefd=False) as file,
                    xopen(file, "rb", threads=0) as packed,
                ):
                    if packed is not file:
                        path = self._copy(packed.read, check)
                        continue
                if not _signature(path).startswith((_ZIP, _EMPTY_ZIP)):
                    break
                with zipfile.ZipFile(path) as archive:
                    check(sum(member.file_size for member in archive.infolist()))
                    if _WORKBOOK_PARTS.intersection(archive.namelist()):
                        break
                    self.is_collection |= len(archive.namelist()) > 1
                    with archive.open(self._only_table(archive)) as member:
                        path = self._copy(member.read, check)
        except InputError, PermissionError:
            raise
        except Exception as error:  # each format has errors of its own
            raise InputError(
                f"cannot unpack {self.name}: {error}.\nCheck that it is whole and has no password."
            ) from None
        return path

    def _only_table(self, archive: zipfile.ZipFile) -> str:
        names = [name for name in archive.namelist() if not name.endswith("/") and not _is_hidden(Path(name))]
        tables = [name for name in names if name.lower().endswith(_TABLE_SUFFIXES)] or names
        if len(tables) != 1:
            raise InputError(
                f"{self.name} must hold one table, but holds {listed(tables)}. Unpack it and name one."
            )
        return tables[0]


def _as_ascii(url: str) -> str:
    """Write an address as a browser sends it."""
    parts = urlsplit(url)
    path, query = (quote(each, safe=punctuation) for each in (parts.path, parts.query))
    return parts._replace(
        netloc=parts.netloc.encode("idna").decode(), path=path, query=query, fragment=""
    ).geturl()


def _files_named(given: str) -> list[Path]:
    path = Path(os.path.expanduser(given))
    if given and os.path.isdir(path):
        files = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in (".parquet", ".pq")
            and file.is_file()
            and not _is_hidden(file.relative_to(path))
        ]
        if not files:
            raise InputError(f"{given} is a folder with no Parquet files in it. Name a file.")
        return files
    if given and os.path.exists(path):
        return [path]
    if set(given) & set("*?[") and "\n" not in given:
        found = map(Path, sorted(glob.glob(str(path), recursive=True)))
        if files := [file for file in found if file.is_file() and not file.name.startswith("_")]:
            return files
        raise InputError(f"no file fits {given}. Check the pattern.")
    if "://" in given:
        raise InputError(
            f"cannot read {given}: only http and https addresses work. Save the file and name that."
        )
    beside = os.listdir(path.parent) if os.path.isdir(path.parent) and os.access(path.parent, os.R_OK) else []
    raise InputError(
        f"there is no file {quoted(given, 300)}.{suggestion(path.name, beside) or ' Check the path.'}"
    )


def _is_hidden(relative: Path) -> bool:
    """Tell the side files of Spark and macOS, such as `_temporary/` and `__MACOSX/`."""
    folders = relative.parts[:-1]
    return relative.name.startswith(".") or any(part[0] in "._" and "=" not in part for part in folders)


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _kind(path: Path) -> Literal["parquet", "workbook", "text"]:
    head = _signature(path)
    may_be_header = head[4:5].isalnum() or head[4:5] in b",;|_ \t"  # a CSV's first name may begin with PAR1
    if head.startswith(b"PAR1") and not may_be_header:
        return "parquet"
    return "workbook" if head.startswith((_ZIP, _OLD_EXCEL)) else "text"

"""From a text file in any encoding to blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

lazy import chardet

from minrisk._core.errors import InputError, option
from minrisk._tables.formats import limits

BLOCK_BYTES = 8 * limits.MIB

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DOS_END = b"\x1a"
_PADDING = b' \t\r\n,;|"'


def text_blocks(path: Path, name: str, encoding: str | None, notes: list[str]) -> Iterator[bytes]:
    """Yield a file as UTF-8 without a byte-order mark, in blocks that each end with a line's end."""
    with path.open("rb") as file:
        is_fenced = False
        for index, block in enumerate(_whole_lines(_as_utf8(file, name, encoding, notes), name)):
            while index == 0 and block.startswith(codecs.BOM_UTF8):
                block = block.removeprefix(codecs.BOM_UTF8)
            if index == 0:
                is_fenced = block.startswith(b"```")  # pasted from Markdown
            if is_fenced:
                block = re.sub(rb"(?m)^```\w*(?=[\r\n])", b"", block)
            yield block


def without_footer(blocks: Iterable[bytes], count: int) -> Iterator[bytes]:
    """Leave out the last `count` lines that are not empty."""
    held = b""
    for block in blocks:
        lines = (held + block).splitlines(keepends=True)
        end, left = len(lines), count
        while end and left:
            end -= 1
            left -= bool(lines[end].strip(_PADDING))
        held = b"".join(lines[end:])
        if end:
            yield b"".join(lines[:end])


def _as_utf8(file: BinaryIO, name: str, encoding: str | None, notes: list[str]) -> Iterator[bytes]:
    chunks: Iterator[bytes] = iter(partial(file.read, BLOCK_BYTES), b"")
    for chunk in chunks:
        if encoding is None and chunk.isascii() and b"\0" not in chunk:
            yield chunk  # plain ASCII needs no decoding, so a big file is never held whole to detect it
            continue
        chunk += file.read(3)  # the rest of a letter that the block's end cuts
        encoding = encoding or _detected(chunk, name, notes)
        try:
            yield from (text.encode() for text in codecs.iterdecode(chain([chunk], chunks), encoding))
        except UnicodeError as error:
            raise InputError(
                f"{name} is not valid {encoding} ({error}). Pass its encoding as {option('encoding')}."
            ) from None


def _detected(chunk: bytes, name: str, notes: list[str]) -> str:
    # Letters go first, since chardet takes a header such as "BMI" for a bitmap's, and digits for no text.
    letters = re.sub(rb"[ -~]", b"a", chunk[:2]) * 250 if chunk[:2].isascii() else b""
    sample = letters + chunk.rstrip(_DOS_END)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample))["encoding"]
    if found is None:
        raise InputError(
            f"{name} is not a table that minrisk reads. Save it as CSV, Parquet, JSON Lines or xlsx; or if "
            f"it is text, name its encoding, as in {option('encoding', 'utf-16-le')}."
        )
    if codecs.lookup(found).name in ("ascii", "utf-8", "utf-8-sig"):
        return "utf-8"
    note = (
        f"{name} is not UTF-8, so it was read as {found}. If its letters look wrong, pass "
        f"{option('encoding')}."
    )
    if note not in notes:
        notes.append(note)
    return found


def _whole_lines(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        # A carriage return at the very end may be half of a line's end, so it is left for the next chunk.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        first_end = re.search(rb"[\r\n]", chunk)
        if len(rest) + (first_end.start() if first_end else len(chunk)) > limits.LINE_BYTES:
            raise InputError(
                f"{name} has a line longer than the limit of {limits.LINE_BYTES // limits.MIB} MiB. "
                "Check that it is a table with one row on each line."
            )
        if end:
            yield b"".join((rest, memoryview(chunk)[:end]))
            rest = b""
        rest += chunk[end:]
    if rest := rest.rstrip(_DOS_END):
        yield rest + b"\n"

"""The guard that keeps an output from replacing an input.

Each reader says here which files it opened, and each writer asks here first. So the guard knows the files
behind a pattern, a folder or a link, and a new reader or writer is covered without a word in any verb.
"""

import os
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from minrisk._core.errors import InputError, quoted

type AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class _Files:
    read: set[str] = field(default_factory=set)
    planned: set[str] = field(default_factory=set)


_FILES: ContextVar[_Files | None] = ContextVar("files", default=None)


@contextmanager
def guarded(inputs: Iterable[str] = ()) -> Iterator[None]:
    """Keep track of files for the length of a verb or a command. An inner block joins the outer one.

    `inputs` were read earlier, to make the result that is now being saved.
    """
    files = _files()
    files.read.update(inputs)
    token = _FILES.set(files)
    try:
        yield
    finally:
        _FILES.reset(token)


def files_read() -> Set[str]:
    """Return the files that this block reads, before and after now, for a result to remember."""
    return _files().read


def will_read(paths: Iterable[AnyPath]) -> None:
    """Record inputs, and stop at once if one of them is a planned output."""
    paths = [_real(path) for path in paths]
    for output in _files().planned:
        _refuse_among(output, paths)
    _files().read.update(paths)


def will_write(path: AnyPath) -> None:
    """Record an output ahead of the work, so that a clash is found before any is spent."""
    if _real(path) in _files().planned:
        raise InputError(f"{quoted(os.fspath(path), 200)} is named for two outputs. Choose another name.")
    check_not_read(path)
    _files().planned.add(_real(path))


def check_not_read(path: AnyPath, copied: AnyPath | None = None) -> None:
    """Refuse to write over an input, unless it is the one that is `copied` whole into the output."""
    exempt = {_real(copied)} if copied else set()
    _refuse_among(path, _files().read - exempt)


def _files() -> _Files:
    return _FILES.get() or _Files()


def _real(path: AnyPath) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _refuse_among(output: AnyPath, inputs: Iterable[str]) -> None:
    if not os.path.isfile(target := _real(output)):
        return
    for path in inputs:
        with suppress(OSError):  # an input that has gone cannot be lost
            if os.path.samefile(path, target):
                raise InputError(
                    f"{quoted(os.fspath(output), 200)} is already an input, and writing there would lose it. "
                    "Choose another name or folder for the output."
                )

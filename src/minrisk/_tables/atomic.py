"""Writing a file so that it is either whole or as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
lazy import secrets
lazy import shutil
lazy import tempfile

from minrisk._core.errors import InputError
from minrisk._core.guard import AnyPath, check_not_read


def check_writable(path: AnyPath) -> None:
    """Refuse a path that cannot be written, before any work is spent on it."""
    target = Path(path).expanduser()
    folder = Path(os.path.realpath(target)).parent
    if os.path.isdir(target) or os.fspath(path).endswith(os.sep):
        problem = "it names a folder. Give a file's name"
    elif os.path.exists(target) and not os.access(target, os.W_OK):
        problem = "it is read-only. Change its permissions, or choose another name"
    elif _is_stream(target):
        return
    elif not os.path.isdir(folder):
        problem = f"the folder {target.parent} does not exist. Create it first"
    elif not os.access(folder, os.W_OK | os.X_OK):
        problem = "you have no permission to write in its folder. Choose another"
    else:
        return
    raise InputError(f"cannot write {os.fspath(path)}: {problem}.")


@contextmanager
def atomic_path(path: AnyPath, copied: AnyPath | None = None) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which replaces `path` if the block succeeds.

    A file that is replaced keeps its permissions, and a link keeps pointing at it. It must not be an input,
    other than the one that is `copied` whole into it.
    """
    check_not_read(path, copied)
    check_writable(path)
    given = Path(path).expanduser()
    is_stream = _is_stream(given)
    target = given if is_stream else Path(os.path.realpath(given))
    folder = Path(tempfile.gettempdir()) if is_stream else target.parent
    temporary = folder / f".minrisk-{secrets.token_hex(8)}{given.suffix}"
    try:
        temporary.touch(0o600 if is_stream else 0o666, exist_ok=False)
        if target.is_file():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            if is_stream:
                with target.open("wb") as stream:
                    shutil.copyfileobj(written, stream)
                return
            os.fsync(written.fileno())
        os.replace(temporary, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror or error}.") from error
    finally:
        temporary.unlink(missing_ok=True)


def check_folder(path: AnyPath) -> None:
    """Refuse a path at which no folder can be made or filled, before any work is spent on it."""
    nearest = _nearest(Path(path).expanduser().absolute())
    if not os.fspath(path) or not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(
            f"cannot make the folder {os.fspath(path)}: {nearest} is a file or read-only. Choose another."
        )


@contextmanager
def atomic_folder(path: AnyPath) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `path` if the block succeeds. Other files there stay."""
    check_folder(path)
    target = Path(path).expanduser().absolute()
    with tempfile.TemporaryDirectory(prefix=".minrisk-", dir=_nearest(target)) as staging:
        yield Path(staging)
        target.mkdir(parents=True, exist_ok=True)
        files = list(Path(staging).iterdir())
        for file in files:
            check_not_read(target / file.name)
            check_writable(target / file.name)
        for file in files:
            os.replace(file, target / file.name)


def write_text(path: AnyPath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(text.encode())


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())


def _is_stream(path: Path) -> bool:
    """Tell a pipe or a device, which must be written into and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path)

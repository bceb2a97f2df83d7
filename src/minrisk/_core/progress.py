"""A progress bar on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import Progress

_PATIENCE = 0.5  # seconds of work before a bar appears


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield `update(done, total)`. A bar appears only on a terminal, and only once the work proves long."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done, total: None
        return

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, start = bar.add_task(description, total=None), time.monotonic()

    def update(done: int, total: int | None) -> None:
        bar.update(task, completed=done, total=total)
        if time.monotonic() - start > _PATIENCE:
            bar.start()

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()

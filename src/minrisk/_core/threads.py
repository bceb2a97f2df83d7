"""Keeping BLAS to one thread, where its threads would only wait for each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

lazy from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A fit makes thousands of small products. On a busy machine each would wait for a free core."""
    with _controller().limit(limits=1):
        yield


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()

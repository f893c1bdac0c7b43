"""Keeping NumPy's BLAS on one thread, from any number of threads at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_before: list[int] = []


@cache
def _libraries() -> tuple[list[Any], ThreadpoolController]:
    """Those with one pool of threads for the whole process, and those with a limit for each thread."""
    blas = ThreadpoolController().select(user_api="blas")
    shared = blas.select(internal_api="openblas").select(threading_layer="pthreads").lib_controllers
    own = [library.filepath for library in blas.lib_controllers if library not in shared]
    return shared, blas.select(filepath=own)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A pool that the process shares is limited by the first thread to come, and freed by the last to go."""
    global _holders
    shared, own = _libraries()
    with _lock:
        if not _holders:
            _before[:] = [library.get_num_threads() for library in shared]
            _set(shared, [1] * len(shared))
        _holders += 1
    try:
        with own.limit(limits=1):
            yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _set(shared, _before)


def _set(libraries: list[Any], counts: list[int]) -> None:
    for library, count in zip(libraries, counts, strict=True):
        library._real_set_num_threads(count)  # the public one obeys only the first thread that called it

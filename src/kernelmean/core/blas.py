"""Limits the threads that BLAS uses, correctly even when several callers overlap."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import LibController, ThreadpoolController

_lock = threading.Lock()
_limits: list[int] = []


@cache
def _libraries() -> list[tuple[LibController, int]]:
    """Find NumPy's and SciPy's BLAS libraries, each with its original thread count."""
    import scipy.linalg  # noqa: F401 (loads SciPy's own copy, so that it is found)

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    return [(library, library.num_threads) for library in found]


@contextmanager
def blas_threads(limit: int) -> Iterator[None]:
    """Limit BLAS's threads. The setting is process-wide, so the lowest active limit wins."""
    with _lock:
        libraries = _libraries()
        if not _limits:
            libraries[:] = [(library, library.num_threads) for library, _ in libraries]
        _limits.append(limit)
        _apply()
    try:
        yield
    finally:
        with _lock:
            _limits.remove(limit)
            _apply()


def _apply() -> None:
    for library, original in _libraries():
        library.set_num_threads(min([original, *_limits]))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )

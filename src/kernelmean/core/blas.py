"""Limits the threads that BLAS uses, correctly even when several callers overlap.

MKL, and OpenBLAS built with OpenMP, have a limit for each calling thread. Other libraries have one
limit that the whole process shares.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[int] = []  # those of the blocks that are open, in any thread
_originals: dict[str, int] = {}  # the shared libraries' limits before the first of those blocks


@contextmanager
def blas_threads(limit: int) -> Iterator[None]:
    """Limit BLAS's threads. Where the limit is shared, the lowest of those in force wins."""
    with _lock:
        own, shared = _libraries()
        if not _limits:
            _originals.update(_counts(shared))
        before = _counts(own)
        _limits.append(limit)
        _apply({path: min(count, limit) for path, count in before.items()})
    try:
        yield
    finally:
        with _lock:
            _limits.remove(limit)
            _apply(before)


def limit_new_thread() -> None:
    """Hold BLAS to one thread in a worker, which inherits only the shared limits."""
    _libraries()[0].limit(limits=1)


@cache
def _libraries() -> tuple[ThreadpoolController, ThreadpoolController]:
    """Find the BLAS libraries with a limit for each thread, and those with a shared limit."""
    import scipy.linalg  # noqa: F401 (loads SciPy's own copy, so that it is found)

    blas = ThreadpoolController().select(user_api="blas")
    openmp = blas.select(internal_api="openblas").select(threading_layer="openmp")
    own = _counts(blas.select(internal_api="mkl")) | _counts(openmp)
    return blas.select(filepath=[*own]), blas.select(filepath=[*_counts(blas).keys() - own])


def _counts(libraries: ThreadpoolController) -> dict[str, int]:
    return {library.filepath: library.num_threads for library in libraries.lib_controllers}


def _apply(own_limits: dict[str, int]) -> None:
    own, shared = _libraries()
    own.limit(limits=own_limits)
    shared.limit(limits={path: min([count, *_limits]) for path, count in _originals.items()})
    # threadpoolctl now ignores every other thread's limits, until this one leaves a `limit` block.
    with shared.limit():
        pass


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )

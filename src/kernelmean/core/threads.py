"""The thread pool. Each call makes its own, so concurrent callers and forks share nothing."""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import copy_context
from typing import TypeVar

from kernelmean.core.blas import blas_threads, limit_new_thread
from kernelmean.core.config import Settings, thread_count, using
from kernelmean.core.progress import progress

Task = TypeVar("Task")
Result = TypeVar("Result")

_worker = threading.local()
_NEVER = ctypes.c_bool(False)  # the stop flag of a thread that is not one of our workers


def check_stop() -> None:
    """End a worker's task if its caller has stopped, as after Ctrl-C. Long loops call this."""
    if getattr(_worker, "stop", _NEVER):
        raise CancelledError


def interruptible(loop: Callable[..., Result], *arguments: object) -> Result:
    """Call a compiled loop that may take long, so that Ctrl-C stops it.

    The loop gets one more argument, `stop`, and must return early once `stopped(stop)` is true.
    """
    if threading.current_thread() is threading.main_thread():  # which must stay free for signals
        [result] = _pooled(lambda _: interruptible(loop, *arguments), [None], 1)
        return result
    result = loop(*arguments, ctypes.addressof(getattr(_worker, "stop", _NEVER)))
    check_stop()
    return result


@contextmanager
def as_worker() -> Iterator[None]:
    """Use only the current thread. Tasks on Dask do this, because Dask has its own pool."""
    with using(Settings(threads=1)), blas_threads(1):
        yield


def run_tasks(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    collect: Callable[[Result], object],
    *,
    description: str,
    threaded: bool = True,
) -> None:
    """Run `work` on each task, and pass the results to `collect`, in order, on this thread.

    Only a few results are held at once. A call from inside a worker runs on that worker's thread.
    """
    threads = min(thread_count(), len(tasks))
    if threads > 1 and threaded and not hasattr(_worker, "stop"):
        results = _pooled(work, tasks, threads)
    else:
        results = (work(task) for task in tasks)
    with progress(description, len(tasks)) as advance, closing(results):  # type: ignore[type-var]
        for result in results:
            collect(result)
            advance()


def map_tasks(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    description: str,
    threaded: bool = True,
) -> list[Result]:
    """As `run_tasks`, but return all the results."""
    results: list[Result] = []
    run_tasks(work, tasks, results.append, description=description, threaded=threaded)
    return results


def _pooled(
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> Iterator[Result]:
    stop = ctypes.c_bool(False)
    pool = ThreadPoolExecutor(threads, "kernelmean", _start_worker, (stop,))
    pending: deque[Future[Result]] = deque()
    with blas_threads(1):
        try:
            for task in tasks:
                pending.append(pool.submit(copy_context().run, work, task))
                if len(pending) > 3 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            stop.value = True
            pool.shutdown(wait=False, cancel_futures=True)


def _start_worker(stop: ctypes.c_bool) -> None:
    _worker.stop = stop
    limit_new_thread()

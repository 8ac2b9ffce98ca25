"""BLAS's thread limits, as the threads that compute see them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import kernelmean as km
from kernelmean.core import blas
from kernelmean.core.blas import blas_threads
from kernelmean.core.threads import run_tasks


class ThreadLocalLibrary(threading.local):
    """Stands for MKL, in which each thread has its own limit."""

    user_api, internal_api, prefix, filepath, num_threads = "blas", "mkl", "libmkl", "libmkl.so", 2

    def set_num_threads(self, count):
        self.num_threads = count

    def info(self, *_, **__):
        return {name: getattr(self, name) for name in vars(type(self)) if name[0] != "_"}


@pytest.fixture(params=["installed", "thread-local"])
def counts(request, monkeypatch):
    """A function that gives the calling thread's limits, which start at 2."""
    blas._libraries()  # loads them
    libraries = ThreadpoolController().select(user_api="blas")
    if request.param == "thread-local":
        libraries.lib_controllers = [ThreadLocalLibrary()]
    monkeypatch.setattr(blas, "ThreadpoolController", lambda: libraries)
    blas._libraries.cache_clear()
    before = libraries.limit(limits=2)
    with threadpool_limits():  # lets other threads set limits
        pass
    yield lambda: {library.num_threads for library in libraries.lib_controllers}
    with before:
        blas._libraries.cache_clear()


def test_workers_are_limited_whichever_thread_calls(counts):
    def seen_by_workers():
        seen = set()
        with km.config(threads=2):
            run_tasks(lambda _: counts(), range(4), seen.update, description="")
        return seen, counts()

    assert seen_by_workers() == ({1}, {2})
    with ThreadPoolExecutor(1) as other:
        assert other.submit(seen_by_workers).result() == ({1}, {2})


def test_callers_that_overlap_keep_their_limit_and_then_restore_it(counts):
    first, second = blas_threads(1), blas_threads(1)
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert other.submit(counts).result() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert other.submit(counts).result() == counts() == {2}

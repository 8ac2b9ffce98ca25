"""Holds scikit-learn's search for nearest neighbours to the configured number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController

from kernelmean.core.config import settings


@contextmanager
def search_threads() -> Iterator[None]:
    """Limit OpenMP for the calling thread. scikit-learn must already have been imported."""
    if (most := settings().threads) is None:
        yield
        return
    openmp = ThreadpoolController().select(user_api="openmp")
    with openmp.limit(
        limits={own["prefix"]: min(own["num_threads"], most) for own in openmp.info()}
    ):
        yield

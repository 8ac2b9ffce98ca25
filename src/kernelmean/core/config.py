"""Settings for where the computation runs: threads, a PyTorch device or a Dask cluster."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from kernelmean.core import checks
from kernelmean.core.blas import blas_threads
from kernelmean.core.errors import InputError, listing

if TYPE_CHECKING:
    import torch
    from distributed import Client


@dataclass(frozen=True)
class Settings:
    """The options of `config`, and whether this is a `small_job`."""

    threads: int | None = None
    progress: bool = False
    device: str | None = None
    client: Client | None = None
    small_job: bool = False


_settings = ContextVar("kernelmean_settings", default=Settings())  # noqa: B039 (frozen)


def settings() -> Settings:
    return _settings.get()


def thread_count() -> int:
    """The configured number of threads, or else the number of cores that may be used."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings().threads or usable or 1


@contextmanager
def using(new: Settings) -> Iterator[None]:
    token = _settings.set(new)
    try:
        yield
    finally:
        _settings.reset(token)


def small_job(is_small: bool) -> AbstractContextManager[None]:
    """Within the block, a small job uses NumPy in place of the compiled kernel sums.

    Those are several times as fast, but loading them takes half a second and compiling them takes
    several. Only the size of a job may decide this, because the two routes round differently.
    """
    return using(replace(settings(), small_job=is_small))


@contextmanager
def config(
    *,
    threads: int | None = None,
    device: str | torch.device | None = None,
    client: Client | None = None,
    progress: bool | None = None,
) -> Iterator[None]:
    """Set how the calls inside a `with` block run.

    An option that is left out keeps its value from the enclosing block. The settings apply only to
    the thread that opens the block.

    Args:
        threads: The maximum number of threads. The default is one for each core. Polars, which
            reads files and text columns, obeys only the environment variable `POLARS_MAX_THREADS`.
        device: A PyTorch device, such as "cuda", for the vector and table kernels.
        client: A `dask.distributed.Client`, whose workers then compute the kernel sums. It cannot
            be combined with `device`.
        progress: Whether long computations show a progress bar on standard error.

    Returns:
        A context manager.

    Examples:
        >>> with km.config(threads=1):
        ...     print(km.mmd([0, 0], [3, 3], kernels.Linear()))
        3.0
    """
    new = settings()
    if threads is not None:
        new = replace(new, threads=checks.whole(threads, "threads"))
    if device is not None:
        new = replace(new, device=_checked_device(device))
    if client is not None:
        new = replace(new, client=_checked_client(client))
    if progress is not None:
        new = replace(new, progress=bool(progress))
    if new.device is not None and new.client is not None:
        raise InputError("Give a device or a Dask client (--device or --scheduler), not both.")
    with using(new), nullcontext() if threads is None else blas_threads(threads):
        yield


def optional_module(name: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise an error that says which extra installs it."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            f"This option needs {name}, which is not installed. Install the extra "
            f'kernelmean[{extra}]: in a clone of the project, pip install ".[{extra}]".'
        ) from None


def _checked_device(device: object) -> str:
    torch = optional_module("torch", "torch")
    try:
        torch.ones(1, dtype=torch.float64, device=device).cpu()
    except Exception as error:  # each back end reports an absent device in its own way
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"The device {str(device)!r} is not available for float64 work ({reason}). "
            "Name another, or leave the option out to use the CPU."
        ) from None
    return str(torch.device(device))


def _checked_client(client: Client) -> Client:
    if not isinstance(client, optional_module("dask.distributed", "dask").Client):
        raise InputError(f"client must be a dask.distributed.Client; got {client!r:.80}.")
    if client.status in ("closing", "closed"):
        raise InputError("The Dask client is closed. Call inside its with block, or open another.")
    require_on_cluster(client)
    return client


def require_on_cluster(client: Client) -> None:
    """Refuse a cluster that lacks kernelmean. The scheduler needs it to unpickle the tasks."""

    def installed() -> bool:  # a local function is sent whole, so it runs without kernelmean
        return find_spec("kernelmean") is not None

    workers = client.run(installed, on_error="ignore")  # Dask replaces one that has died
    found = {"the scheduler": client.run_on_scheduler(installed), **workers}
    if lacking := [place for place, has_it in found.items() if not has_it]:
        raise InputError(
            f"kernelmean is not installed on {listing(lacking, 3)}. Install kernelmean[dask] on "
            "the Dask scheduler and on every worker, and restart them."
        )

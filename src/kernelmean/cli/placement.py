"""The options that say where the work runs, shared by the commands."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from kernelmean.cli.options import Command, option, with_options
from kernelmean.core.config import config, optional_module
from kernelmean.core.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_SECONDS = 10

_where = partial(option, "Where the work runs")
_OPTIONS = {
    "threads": (int, _where("N", "The most threads to use; by default one for each core.")),
    "device": (str, _where("NAME", "A PyTorch device, such as cuda.")),
    "scheduler": (str, _where("ADDRESS", "A Dask scheduler, on a network that you trust.")),
}


def placed(function: Command) -> Command:
    """Give a command --threads, --device and --scheduler."""
    return with_options(function, _OPTIONS, _configured)


@contextmanager
def _configured(threads: int | None, device: str | None, scheduler: str | None) -> Iterator[None]:
    with (
        nullcontext() if scheduler is None else _connected(scheduler) as client,
        config(threads=threads, device=device, client=client),
    ):
        yield


@contextmanager
def _connected(address: str) -> Iterator["Client"]:
    distributed = optional_module("dask.distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Start one with `dask scheduler`."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler at {address!r} has no workers. "
                f"Start some with `dask worker {address}`."
            ) from None
        yield client

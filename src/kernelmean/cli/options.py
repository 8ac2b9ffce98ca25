"""Helpers for declaring options, and the options that the commands share."""

import csv
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from typer.models import OptionInfo

from kernelmean.cli.console import command
from kernelmean.core import checks
from kernelmean.core.config import config, optional_module
from kernelmean.core.errors import InputError, collected_notes

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_SECONDS = 10
# These libraries size their thread pools once, as they load.
_THREAD_VARIABLES = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS")


def option(panel: str, metavar: str | None, text: str, *flags: str) -> OptionInfo:
    """An option that --help lists under the heading `panel`."""
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


def names(text: str | None) -> list[str] | None:
    """Split the value of an option such as --columns a,b. A name with a comma goes in quotes."""
    if text is None:
        return None
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row]


_reading = functools.partial(option, "Reading tables")
_READING = {
    "sheet": (str, _reading("NAME", "A workbook's sheet, by name or number.")),
    "encoding": (str, _reading("NAME", "If not UTF-8, such as cp1252.")),
    "delimiter": (str, _reading("CHAR", "Between fields: a character, 'tab' or 'space'.")),
    "decimal": (str, _reading("MARK", "The decimal mark: '.' or ','.")),
    "date_order": (str, _reading("ORDER", "How to read 01/02/03: dmy, mdy or ymd.")),
    "header": (int, _reading("LINE", "The line of column names, from 1.")),
    "no_header": (bool, _reading(None, "There are no column names.", "--no-header")),
    "skip_footer": (int, _reading("N", "The last N rows are not data; 0 if all are.")),
    "ragged": (str, _reading("HOW", "Rows of another width: pad (short ones) or skip.")),
    "missing": (str, _reading("WORDS", "The words for a missing value, such as NA,-999.")),
    "format": (str, _reading("NAME", "csv, parquet, xlsx or jsonl, if the name does not say.")),
}
_where = functools.partial(option, "Where the work runs")
_PLACEMENT = {
    "threads": (int, _where("N", "The most threads to use; by default one for each core.")),
    "device": (str, _where("NAME", "A PyTorch device, such as cuda.")),
    "scheduler": (str, _where("ADDRESS", "A Dask scheduler, on a network that you trust.")),
}


def with_shared_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to a command, which gets the reading options as `reading`."""

    @functools.wraps(function)
    def extended(
        *,
        threads: int | None,
        device: str | None,
        scheduler: str | None,
        missing: str | None,
        **own: object,
    ) -> None:
        given = {name: own.pop(name, None) for name in _READING}
        with (
            command(),
            _pools_limited(threads),
            _connected(scheduler) as client,
            config(threads=threads, device=device, client=client),
            collected_notes(),
        ):
            from kernelmean.io.read import read_options

            function(**own, reading=read_options(given | {"missing": names(missing)}))

    # Typer reads a command's options from its signature and annotations.
    signature = inspect.signature(function)
    parameters = [own for own in signature.parameters.values() if own.name != "reading"]
    for name, (kind, info) in (_READING | _PLACEMENT).items():
        kind_or_none, default = (bool, False) if kind is bool else (kind | None, None)
        annotation, keyword = Annotated[kind_or_none, info], inspect.Parameter.KEYWORD_ONLY  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, keyword, annotation=annotation, default=default))
    extended.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    extended.__annotations__ = {own.name: own.annotation for own in parameters}
    return extended


@contextmanager
def _pools_limited(threads: int | None) -> Iterator[None]:
    """Limit the libraries that `config` cannot, provided that they are not loaded yet."""
    before = dict(os.environ)
    limited = () if threads is None else _THREAD_VARIABLES
    for name in limited:
        os.environ[name] = str(min(checks.whole(threads, "--threads"), os.cpu_count() or 1))
    try:
        yield
    finally:
        for name in limited:
            del os.environ[name]
        os.environ.update({name: before[name] for name in limited if name in before})


@contextmanager
def _connected(address: str | None) -> Iterator["Client | None"]:
    if address is None:
        yield None
        return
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

"""Declaring options, and adding a shared set of them to a command."""

import csv
import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Annotated, TypeAlias

import typer
from typer.models import OptionInfo

from kernelmean.cli.console import command

Command: TypeAlias = Callable[..., None]


def option(panel: str, metavar: str | None, text: str, *flags: str) -> OptionInfo:
    """An option that --help lists under the heading `panel`."""
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


def names(text: str | None) -> list[str] | None:
    """Split the value of an option such as --columns a,b. A name with a comma goes in quotes."""
    if text is None:
        return None
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]


def with_options(
    function: Command,
    options: Mapping[str, tuple[type, OptionInfo]],
    apply: Callable[..., AbstractContextManager[object]],
    into: str | None = None,
) -> Command:
    """Add options to a command, each given by its type and its description.

    The command runs inside `apply(**values)`, whose result becomes its argument named `into`.
    """
    signature = inspect.signature(function)
    parameters = [own for own in signature.parameters.values() if own.name != into]
    for name, (kind, info) in options.items():
        kind_or_none, default = (bool, False) if kind is bool else (kind | None, None)
        annotation, keyword = Annotated[kind_or_none, info], inspect.Parameter.KEYWORD_ONLY  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, keyword, annotation=annotation, default=default))

    @functools.wraps(function)
    def extended(**arguments: object) -> None:
        with command(), apply(**{name: arguments.pop(name) for name in options}) as applied:
            function(**arguments, **({into: applied} if into else {}))

    extended.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    extended.__annotations__ = {own.name: own.annotation for own in parameters}
    return extended

"""Prints the commands' output, and handles their errors, warnings and progress bars."""

import io
import json
import os
import shutil
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import typer

from kernelmean.core.config import config
from kernelmean.core.errors import InputError, KernelMeanWarning, printable


def say(text: str = "", *, err: bool = False) -> None:
    """Print a paragraph, wrapped if it goes to a terminal. It is never read as markup."""
    _show(printable(text), err)


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int] = ()
) -> None:
    """Print rows of plain text under a header. The columns in `right` are right-aligned."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, padding=(0, 0, 0, 2))
    for i, title in enumerate(header):
        heading = Text(printable(title))
        table.add_column(heading, justify="right" if i in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    _show(table, err=False)


def show_json(content: object) -> None:
    _write(json.dumps(content, indent=2, allow_nan=False), sys.stdout)


@contextmanager
def command() -> Iterator[None]:
    """Run a command: warnings go to standard error, and bad input ends it with status 2."""
    notes: list[str] = []

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            say(f"Note: {message}", err=True)

    with warnings.catch_warnings(), config(progress=True):
        warnings.simplefilter("always", KernelMeanWarning)
        warnings.showwarning = show
        try:
            yield
        except InputError as error:
            say(f"Error: {error}", err=True)
            raise typer.Exit(2) from None
        except MemoryError:
            say("Error: Out of memory. Use fewer rows or columns.", err=True)
            raise typer.Exit(2) from None


def _show(content: object, err: bool) -> None:
    from rich.console import Console

    file, laid_out = sys.stderr if err else sys.stdout, io.StringIO()
    width = shutil.get_terminal_size().columns if file.isatty() else 160
    console = Console(
        file=laid_out, width=width, markup=False, emoji=False, highlight=False, color_system=None
    )
    console.print(content, soft_wrap=isinstance(content, str) and not file.isatty())
    _write("\n".join(line.rstrip() for line in laid_out.getvalue().splitlines()), file)


def _write(text: str, file: TextIO) -> None:
    """Print in the stream's own encoding. A closed pipe, as after `| head`, is not an error."""
    encoding = file.encoding or "utf-8"
    if not "→".encode(encoding, "ignore"):
        text = text.replace("→", "->")
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=file, flush=True)
    except OSError as error:
        with open(os.devnull, "w") as nowhere:  # or Python fails again, as it flushes on exit
            os.dup2(nowhere.fileno(), file.fileno())
        if file is sys.stdout and not isinstance(error, BrokenPipeError):
            raise InputError(f"Cannot write to standard output: {error.strerror}.") from None

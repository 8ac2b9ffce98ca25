"""Prints the commands' output, and handles their errors, warnings and progress bars."""

import io
import json
import shutil
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TextIO

import typer

from kernelmean.core.config import config
from kernelmean.core.errors import InputError, KernelMeanWarning, printable
from kernelmean.io.writing import check_outputs, is_standard_output

BAD_INPUT, BUG, INTERRUPTED = 2, 3, 130  # exit statuses

_stdout_taken = ContextVar("kernelmean_stdout_taken", default=False)


def claim_outputs(
    outputs: Mapping[str, Path | None], inputs: Sequence[Path | None] = (), *, as_json: bool = False
) -> None:
    """Check the files that a command will write, each under its flag, before any long work.

    If one of them is standard output, whatever the command prints goes to standard error.
    """
    flags = [flag for flag, path in outputs.items() if path and is_standard_output(path)]
    if len(writers := flags + ["--json"] * as_json) > 1:
        raise InputError(
            f"{writers[0]} and {writers[1]} would both write to standard output. "
            f"Give {writers[0]} the name of a file."
        )
    check_outputs(outputs, inputs)
    _stdout_taken.set(bool(flags))


def say(text: str = "", *, err: bool = False) -> None:
    """Print a paragraph, wrapped if it goes to a terminal. It is never read as markup."""
    _show(printable(text), err)


def show_table(
    header: Sequence[str] | None, rows: Iterable[Sequence[str]], right: Sequence[int] = ()
) -> None:
    """Print rows of plain text under any header. The columns in `right` are right-aligned."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, padding=(0, 0, 0, 2), show_header=header is not None)
    for i, title in enumerate(header or ()):
        heading = Text(printable(title))
        table.add_column(heading, justify="right" if i in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    _show(table, err=False)


def show_json(content: object) -> None:
    _write(json.dumps(content, indent=2, allow_nan=False), sys.stdout)


@contextmanager
def command() -> Iterator[None]:
    """Run a command: warnings go to standard error, and an error sets the exit status."""
    notes: list[str] = []

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            say(f"Note: {message}", err=True)

    with exit_status(), warnings.catch_warnings(), config(progress=True):
        warnings.simplefilter("always", KernelMeanWarning)
        warnings.showwarning = show
        try:
            yield
        finally:
            _stdout_taken.set(False)


@contextmanager
def exit_status() -> Iterator[None]:
    """Turn an exception into a message and an exit status, which is never that of a check."""
    try:
        yield
    except (typer.Exit, SystemExit):
        raise
    except InputError as error:
        say(f"Error: {error}", err=True)
        raise typer.Exit(BAD_INPUT) from None
    except MemoryError:
        say("Error: Out of memory. Use fewer rows or columns.", err=True)
        raise typer.Exit(BAD_INPUT) from None
    except BaseException as error:  # a panic in Polars is not an Exception
        if _is_interrupt(error):
            raise typer.Exit(INTERRUPTED) from None
        _write("\n".join(map(printable, traceback.format_exc().splitlines())), sys.stderr)
        say("Error: This is a bug in kernelmean. Please report it with the lines above.", err=True)
        raise typer.Exit(BUG) from None


def _is_interrupt(error: BaseException) -> bool:
    """Whether Ctrl-C caused this. Compiled code and imports wrap it in errors of their own."""
    cause = error.__cause__ or error.__context__
    return isinstance(error, KeyboardInterrupt) or (cause is not None and _is_interrupt(cause))


def _show(content: object, err: bool) -> None:
    from rich.console import Console

    file, laid_out = sys.stderr if err or _stdout_taken.get() else sys.stdout, io.StringIO()
    width = shutil.get_terminal_size().columns if file.isatty() else 160
    console = Console(
        file=laid_out, width=width, markup=False, emoji=False, highlight=False, color_system=None
    )
    console.print(content, soft_wrap=isinstance(content, str) and not file.isatty())
    _write("\n".join(line.rstrip() for line in laid_out.getvalue().splitlines()), file)


def _write(text: str, file: TextIO) -> None:
    """Print in the stream's own encoding."""
    encoding = file.encoding or "utf-8"
    if not "→".encode(encoding, "ignore"):
        text = text.replace("→", "->")
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=file, flush=True)

"""Writes output files atomically, so that a failure never leaves part of one."""

import codecs
import csv
import os
import re
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Literal, TextIO, cast

import numpy as np

from kernelmean.core.errors import InputError

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+][.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+|%)?")  # also -1.234,5 and +5%
_FLOATS = float, np.floating
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


def check_writable(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a path that cannot be written or is one of the inputs, before any long work."""
    from kernelmean.io.overwriting import check_not_input  # loads the readers; --help does not

    with _explained(path):
        for source in filter(None, inputs) if str(path) != "-" else ():
            check_not_input(path, source)
        if not _is_stream(path) and not is_standard_output(path):
            with _draft(path) as draft:
                draft.touch(exist_ok=False)


def check_outputs(outputs: Mapping[str, Path | None], inputs: Sequence[Path | None]) -> None:
    """Check the files that a command will write, each under the flag that names it."""
    flags: dict[Path, str] = {}
    for flag, path in outputs.items():
        if path is not None:
            check_writable(path, inputs)
            if (other := flags.setdefault(path.resolve(), flag)) != flag:
                raise InputError(f"{other} and {flag} both name {path}. Give two files.")


def is_standard_output(path: Path) -> bool:
    """Whether this is '-' or the file that standard output goes to, which must not be replaced."""
    if str(path) in ("-", os.devnull):
        return str(path) == "-"
    with suppress(OSError, ValueError):
        return os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False


def write_text(path: Path, text: str) -> None:
    """Write text in UTF-8. On failure an existing file is left as it was."""
    with _atomic(path) as file:
        file.write(text)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file that is not text, as `write_text` does."""
    if is_standard_output(path):
        raise InputError("This file is not text, so it cannot go to standard output. Name a file.")
    with _atomic(path) as file:
        cast("TextIO", file).buffer.write(content)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Write a table as `write_text` does. None and NaN become empty cells.

    Text that a spreadsheet would run as a formula gets an apostrophe in front. The number of such
    cells is returned.
    """
    cells = _Cells()
    _write_rows(path, (map(cells.safe, row) for row in chain([header], rows)))
    return cells.formulas


class Numerals(list[str]):
    """A column of numbers that are already formatted, and need no check for formulas."""


def write_columns(
    path: Path, header: Sequence[str], batches: Iterable[Iterable[Iterable[object]]]
) -> None:
    """As `write_csv`, for batches of rows that are each given as their columns."""
    safe = _Cells().safe

    def rows() -> Iterator[Iterable[object]]:
        yield map(safe, header)
        for batch in batches:
            columns = (own if isinstance(own, Numerals) else map(safe, own) for own in batch)
            yield from zip(*columns, strict=True)

    _write_rows(path, rows())


def _write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with _atomic(path) as file:
        csv.writer(file).writerows(rows)


class _Cells:
    """Prepares cells for a CSV file, and counts those that a spreadsheet would run."""

    formulas = 0

    def safe(self, value: object) -> object:
        if not isinstance(value, str):
            return None if isinstance(value, _FLOATS) and value != value else value
        if not _FORMULA.match(value) or _NUMBER.fullmatch(value):
            return value
        self.formulas += 1
        return f"'{value}"


@contextmanager
def _atomic(path: Path) -> Iterator[TextIO | codecs.StreamWriter]:
    """Open a temporary file beside `path`, which replaces it once it is complete."""
    with _explained(path):
        if is_standard_output(path):
            sys.stdout.flush()
            raw = getattr(sys.stdout, "buffer", None)  # a notebook's output takes only text
            yield codecs.getwriter("utf-8")(raw, "backslashreplace") if raw else sys.stdout
            sys.stdout.flush()
        elif _is_stream(path):
            with suppress(BrokenPipeError), _open(path, "w") as file:
                yield file
        else:
            with _draft(path) as draft:
                with _open(draft, "x") as file:
                    with suppress(FileNotFoundError):
                        shutil.copymode(path, draft)
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(os.path.realpath(path))


def _open(path: Path, mode: Literal["w", "x"]) -> TextIO:
    return path.open(mode, encoding="utf-8", errors="backslashreplace", newline="")


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written to and never replaced."""
    return path.is_fifo() or path.is_char_device()


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """Name a temporary file, and delete it afterwards, even if a signal ends the process."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
    draft = Path(os.path.realpath(path)).with_name(f".kernelmean-{secrets.token_hex(8)}.part")

    def delete_and_die(number: int, _: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # Only the main thread may set handlers, and those of the calling program are left alone.
    in_main = threading.current_thread() is threading.main_thread()
    fatal = [
        number for number in _ENDINGS if in_main and signal.getsignal(number) == signal.SIG_DFL
    ]
    try:
        for number in fatal:
            signal.signal(number, delete_and_die)
        yield draft
    finally:
        try:
            draft.unlink(missing_ok=True)
        finally:
            for number in fatal:
                signal.signal(number, signal.SIG_DFL)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists and can be written to."
        ) from None

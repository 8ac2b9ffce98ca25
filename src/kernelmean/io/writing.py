"""Writes output files atomically, so that a failure never leaves part of one."""

import csv
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

import numpy as np

from kernelmean.core.errors import InputError

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def check_writable(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a path that cannot be written or is one of the inputs, before any long work."""
    from kernelmean.io.overwriting import check_not_input  # loads the readers; --help does not

    with _explained(path):
        for source in filter(None, inputs) if str(path) != "-" else ():
            check_not_input(path, source)
        if not _is_stream(path) and not _is_standard_output(path):
            draft = _draft(path)
            draft.touch(exist_ok=False)
            draft.unlink()


def check_outputs(outputs: Mapping[str, Path | None], inputs: Sequence[Path | None]) -> None:
    """Check the files that a command will write, each under the flag that names it."""
    flags: dict[Path, str] = {}
    for flag, path in outputs.items():
        if path is not None:
            check_writable(path, inputs)
            if (other := flags.setdefault(path.resolve(), flag)) != flag:
                raise InputError(f"{other} and {flag} both name {path}. Give two files.")


def write_text(path: Path, text: str) -> None:
    """Write text in UTF-8. On failure an existing file is left as it was."""
    with _atomic(path) as file:
        file.write(text)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table as `write_text` does. None and NaN become empty cells.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    with _atomic(path) as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float | np.floating):
        return value if value == value else None
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return "'" + value
    return value


@contextmanager
def _atomic(path: Path) -> Iterator[TextIO]:
    """Open a temporary file beside `path`, which replaces it once it is complete."""
    with _explained(path):
        if _is_standard_output(path):
            yield sys.stdout
            sys.stdout.flush()
            return
        if _is_stream(path):
            with _open(path, "w") as file:
                yield file
            return
        draft = _draft(path)
        try:
            with _open(draft, "x") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(path, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(os.path.realpath(path))
        finally:
            draft.unlink(missing_ok=True)


def _open(path: Path, mode: Literal["w", "x"]) -> TextIO:
    return path.open(mode, encoding="utf-8", errors="backslashreplace", newline="")


def _is_standard_output(path: Path) -> bool:
    """Whether this is '-' or the file that standard output goes to, which must not be replaced."""
    with suppress(OSError, ValueError):
        return str(path) == "-" or os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written to and never replaced."""
    return path.is_fifo() or path.is_char_device()


def _draft(path: Path) -> Path:
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
    return Path(os.path.realpath(path)).with_name(f".kernelmean-{secrets.token_hex(8)}.part")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists and can be written to."
        ) from None

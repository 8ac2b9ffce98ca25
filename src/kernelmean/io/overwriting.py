"""Keeps a command from writing over its inputs, or into a folder that it reads as data."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kernelmean.core.errors import InputError
from kernelmean.io import kinds, options
from kernelmean.io.items import tu
from kernelmean.io.text import extension

_RESULTS = (".html", ".csv")  # never read from a folder, so an earlier result may be replaced


def check_not_input(path: Path, source: Path) -> None:
    """Refuse to write `path` if that would change what is read from `source`."""
    if str(source) == "-":
        with suppress(OSError, ValueError):  # standard input may have no file behind it
            source = path if os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno())) else source
    if path.is_file() and any(file.exists() and path.samefile(file) for file in _files(source)):
        within = "" if source.is_file() and path.samefile(source) else f" (it belongs to {source})"
        raise InputError(
            f"{path} is one of the input files{within}. Choose another name to write to."
        )
    if any(_would_join(name, source) for name in (path, Path(os.path.realpath(path)))):
        raise InputError(
            f"{path} would become part of the input {source}, and the next run would read it as "
            "data. Write it to another folder, or end its name in .csv or .html."
        )


def _files(source: Path) -> Iterable[Path]:
    """The files of an input: all those in a folder, or a TU file and the others of its set."""
    if source.is_dir():
        return (file for file in source.rglob("*") if file.suffix.lower() not in _RESULTS)
    return filter(tu.is_tu, source.parent.iterdir()) if tu.is_tu(source) else [source]


def _would_join(path: Path, source: Path) -> bool:
    """Whether a file of this name is in an input's folder, and has a name that is read there."""
    folder = (source.parent if tu.is_tu(source) and source.is_file() else source).resolve()
    if not folder.is_dir() or not path.parent.resolve().is_relative_to(folder):
        return False
    ending = extension(path)
    of_items = any(ending in found.extensions for found in kinds.FORMATS.values())
    is_data = of_items or options.FORMATS.get(ending) == "parquet"
    return tu.is_tu(path) or (source.is_dir() and is_data)

"""The two samples that were passed to `compare`, in memory or as paths."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

from kernelmean.comparison.inputs.files import read_sources
from kernelmean.comparison.inputs.source import Source
from kernelmean.core.errors import InputError
from kernelmean.core.types import Data
from kernelmean.data.sample import as_sample
from kernelmean.data.table.frame import Frame
from kernelmean.io.contents import Wanted
from kernelmean.io.item_files import read_item_files
from kernelmean.io.options import ReadOptions
from kernelmean.io.read import as_strings, flags_as_keywords

Names = str | int | Iterable[str | int] | None  # of columns


def sources_of(
    x: Data, y: Data, columns: Names, ignore: Names
) -> tuple[list[Source], Names, Names]:
    """Convert each argument to a named sample; also return what is left of `columns` and `ignore`.

    Two paths are read together, as the command reads them. The reader then leaves out the ignored
    columns itself, and finds the wanted ones whatever their letter case.
    """
    wanted = Wanted(columns=as_strings(columns))
    with flags_as_keywords():
        if isinstance(x, PathLike) and isinstance(y, PathLike):
            wanted = replace(wanted, ignore=as_strings(ignore))
            sources = read_sources([Path(x), Path(y)], wanted, ReadOptions())
            table = sources[-1].sample
            found = list(table.columns) if wanted.columns and isinstance(table, Frame) else None
            return sources, found, None
        first, second = _source(x, "x", wanted), _source(y, "y", wanted)
    if first.name == second.name:  # a file named x or y
        first, second = (
            replace(first, name=f"{first.name} (a)"),
            replace(second, name=f"{first.name} (b)"),
        )
    return [first, second], columns, ignore


def _source(data: Data, name: str, wanted: Wanted) -> Source:
    if isinstance(data, PathLike):
        return read_sources([Path(data)], wanted, ReadOptions())[0]
    data = list(data) if isinstance(data, Iterator) else data  # such as Path.glob gives
    if not isinstance(data, list | tuple):
        return Source(name, as_sample(data, name))
    paths = [Path(item) for item in data if isinstance(item, PathLike)]
    if not paths:
        return Source(name, as_sample(data, name))
    if len(paths) < len(data):
        raise InputError(f"{name} mixes paths with other items. Make each of them a Path.")
    found = read_item_files(paths, None, None)
    return Source(name, as_sample(found.items, name), ids=found.ids)

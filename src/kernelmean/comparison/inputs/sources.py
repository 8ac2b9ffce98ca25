"""The samples of a comparison, with the names by which the user knows them and their rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np

from kernelmean.comparison.inputs.limits import COMPARED, SizeLimit
from kernelmean.comparison.inputs.subset_shares import Subset
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample, as_sample
from kernelmean.data.table.annotated import is_annotated, obs_table
from kernelmean.data.table.column_types import UntypedFrame
from kernelmean.data.table.declared import Types, checked_types
from kernelmean.data.table.frame import Frame
from kernelmean.io.contents import Contents, Wanted, read_contents, read_item_files
from kernelmean.io.options import ReadOptions
from kernelmean.io.places import Places
from kernelmean.io.read import as_strings, flags_as_keywords


@dataclass(frozen=True, eq=False)
class Source:
    """A sample, and where it came from.

    Attributes:
        name: The name of the sample in messages.
        rows: Each item's position in its file, from 0, if that differs from its position here.
        ids: Each item's own name, if it has one.
        keys: Columns that identify or group the items, and are not compared.
        id_column: The key that the `ids` of a table come from.
        unpaired: The number of rows that were left out because they have no partner.
        file: The name of the file that it was read from.
        places: Where each row is in that file, if it is a table.
        types: The declared types of its columns, by the names that the file uses.
        subset: How its rows were drawn, if they are a random subset of a Dask collection.
    """

    name: str
    sample: Sample
    rows: Array | None = None
    ids: Sequence[str | None] | Array | None = None
    keys: Frame = field(default_factory=lambda: Frame({}))
    id_column: str | None = None
    unpaired: int = 0
    file: str | None = None
    places: Places | None = None
    types: Types = field(default_factory=dict)
    subset: Subset | None = None

    def take(self, positions: Array, name: str | None = None) -> "Source":
        """The items at these positions, which keep their rows, ids and keys."""
        rows = positions if self.rows is None else self.rows[positions]
        ids = None if self.ids is None else np.asarray(self.ids, dtype=object)[positions]
        sample, keys = self.sample[positions], self.keys[positions]
        return replace(self, name=name or self.name, sample=sample, rows=rows, ids=ids, keys=keys)

    def row(self, position: int) -> int:
        """The item's row in its file, counted from 1."""
        return 1 + int(position if self.rows is None else self.rows[position])

    def place(self, position: int) -> str | None:
        """Where the row is in its file, as in 'line 14'."""
        return self.places.of(self.row(position) - 1) if self.places else None


def wanted_columns(columns: object, ignore: object, types: object) -> Wanted:
    """Check the arguments that choose and type the columns."""
    return Wanted(
        columns=as_strings(columns), ignore=as_strings(ignore), types=checked_types(types)
    )


def sources_of(x: Data, y: Data, wanted: Wanted) -> tuple[list[Source], Wanted]:
    """As `named_sources`, for the two arguments of `compare`."""
    (first, second), wanted = named_sources({"x": x, "y": y}, wanted)
    if (name := first.name) == second.name:  # a file named x or y
        first, second = replace(first, name=f"{name} (a)"), replace(second, name=f"{name} (b)")
    return [first, second], wanted


def named_sources(
    data: Mapping[str, Data], wanted: Wanted, limit: SizeLimit = COMPARED
) -> tuple[list[Source], Wanted]:
    """Convert the user's samples. Also return the choice of columns that is left to apply.

    Paths are read together, as the command reads them, so that their columns are typed alike. A
    file keeps its own name.
    """
    paths = [Path(own) for own in data.values() if isinstance(own, PathLike)]
    for name, own in data.items():  # before any time is spent on converting them
        limit.check(name, own, wanted)
    with flags_as_keywords():
        if len(paths) < len(data):
            sources = [_source(own, name, wanted) for name, own in data.items()]
        else:
            sources = read_sources(paths, wanted, ReadOptions())
            wanted = as_read(sources, wanted)
    for source in sources:
        limit.check(source.name, source.sample, wanted)
    return sources, wanted


def read_sources(paths: Sequence[Path], wanted: Wanted, options: ReadOptions) -> list[Source]:
    """Read the files together, each as one sample."""
    return [source_of(file) for file in read_contents(paths, wanted, options)]


def source_of(file: Contents) -> Source:
    """What was read from a file, as a sample."""
    if isinstance(file.values, Frame):
        source = Source(file.name, file.values, places=file.places, types=file.types)
    else:
        source = Source(file.name, as_sample(file.values.items, file.name), ids=file.values.ids)
    return replace(source, keys=file.keys, file=file.name)


def as_read(sources: Sequence[Source], wanted: Wanted) -> Wanted:
    """The wanted columns and types as the files spell them, as the reader ignores letter case."""
    table = sources[-1].sample
    columns = (
        list(table.columns) if wanted.columns is not None and isinstance(table, Frame) else None
    )
    return Wanted(
        columns=columns, types={name: word for own in sources for name, word in own.types.items()}
    )


def _source(data: Data, name: str, wanted: Wanted) -> Source:
    if isinstance(data, Source):  # the command has already read and arranged its files
        return data
    if isinstance(data, PathLike):
        return read_sources([Path(data)], replace(wanted, ignore=None), ReadOptions())[0]
    if is_annotated(data):
        ids = np.asarray(data.obs_names, dtype=object)
        return Source(name, as_sample(data, name), ids=ids, keys=obs_table(data, name))
    data = list(data) if isinstance(data, Iterator) else data  # such as Path.glob gives
    if not isinstance(data, list | tuple) or not any(isinstance(i, PathLike) for i in data):
        sample = as_sample(data, name)
        if isinstance(sample, UntypedFrame):
            vectors = (title for title, word in wanted.types.items() if word == "vector")
            sample = sample.with_vectors({*vectors, *(wanted.columns or ())})
        return Source(name, sample)
    if not all(isinstance(item, PathLike) for item in data):
        raise InputError(f"{name} mixes paths with other items. Make each of them a Path.")
    found = read_item_files([Path(item) for item in data], None, None)
    return Source(name, as_sample(found.items, name), ids=found.ids)

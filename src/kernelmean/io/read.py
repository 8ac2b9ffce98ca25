"""The public `read`, which turns a file, a folder or a list of files into a sample."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Frame
from kernelmean.io.contents import Wanted, read_contents, read_item_files
from kernelmean.io.items.collection import Collection, Item
from kernelmean.io.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

_OPTIONS = ("columns", "ignore", "no_header", *(field.name for field in fields(ReadOptions)))


class Items(list[Item]):
    """A list of items, with their `ids`, `classes` and `files`, each of which may be None."""

    def __init__(self, collection: Collection) -> None:
        super().__init__(collection.items)
        self.ids, self.classes, self.files = collection.ids, collection.classes, collection.files


def read(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    kind: str | None = None,
    **options: object,
) -> pl.DataFrame | Items | Array:
    """Read a table, or a sample of sequences, texts, images, series, graphs, trees or rankings.

    This reads whatever `kernelmean compare` reads, and in the same way. What is skipped or
    retyped is reported with a `KernelMeanWarning`.

    Args:
        path: A file, which may be gzipped; a folder of Parquet parts, pictures, graphs or trees;
            or a list of files that hold one item each.
        kind: "table", "sequences", "text", "images", "series", "graphs", "trees", "rankings" or
            "array". By default it is inferred from the file's name and first lines.
        **options: How the file was saved, where that cannot be inferred. `encoding` applies to
            any text (UTF-8 by default). For a table, `columns` and `ignore` name the columns
            to read or leave out, and the command's reading options are keywords: `sheet` (a name
            or number), `delimiter`, `decimal` ("." or ","), `date_order` ("dmy", "mdy" or "ymd"),
            `header` (a line number, counted from 1), `no_header`, `skip_footer` (a number of
            rows), `ragged` ("pad" or "skip"), `missing` (the words for a missing value) and
            `format` ("csv", "parquet", "xlsx" or "jsonl").

    Returns:
        A Polars DataFrame for a table, a NumPy array for a `.npy` file, and otherwise a list of
        items. The list has the attributes `ids` and `classes`, each of which holds a string for
        every item, or is None if the file has none. For a folder of trees or of GraphML, `files`
        holds each item's file. A picture has its `path`, and `open()` gives its Pillow image.

    Raises:
        InputError: If an option is unknown, or the file is missing, malformed or ambiguous.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("doses.csv").write_text("drug;dose\\nA;1,5\\nB;-999\\nA;2,25\\n")
        >>> km.read("doses.csv", missing=["-999"])["dose"].to_list()
        [1.5, None, 2.25]
        >>> _ = Path("reads.fasta").write_text(">first\\nacgt\\n>second\\nGGCA\\n")
        >>> reads = km.read("reads.fasta")
        >>> reads, reads.ids
        (['ACGT', 'GGCA'], ['first', 'second'])
    """
    if unknown := [name for name in options if name not in _OPTIONS]:
        raise InputError(f"read has no option {listing(unknown)}. It has {listing(_OPTIONS, 20)}.")
    kind = None if kind is None else str(kind)
    columns, ignore = (as_strings(options.pop(name, None)) for name in ("columns", "ignore"))
    values: Frame | Collection
    with flags_as_keywords():
        reading = read_options(options)
        if isinstance(path, Iterable) and not isinstance(path, str | bytes):
            if columns or ignore:
                raise InputError("columns and ignore are for one table, not for a list of files.")
            values = read_item_files([_as_path(file) for file in path], kind, reading.encoding)
        else:
            wanted = Wanted(kind=kind, columns=columns, ignore=ignore, named_index=True)
            values = read_contents([_as_path(path)], wanted, reading)[0].values
    if isinstance(values, Frame):
        from kernelmean.data.table.dataframes import to_polars

        return to_polars(values)
    return values.items if isinstance(values.items, np.ndarray) else Items(values)


def read_options(given: Mapping[str, object]) -> ReadOptions:
    """Check the reading options of `read` or of a command. None leaves one to be inferred."""
    options = {name: value for name, value in given.items() if value is not None}
    header, footer = (
        checks.whole(options.pop(name), f"--{name.replace('_', '-')}", least=0)
        if name in options
        else None
        for name in ("header", "skip_footer")
    )
    if options.pop("no_header", False):
        if header:
            raise InputError("--header and --no-header contradict each other. Give one of them.")
        header = 0
    missing = as_strings(options.pop("missing", None))
    texts = {name: str(value) for name, value in options.items()}
    return ReadOptions(header=header, skip_footer=footer, missing=missing, **texts)


def as_strings(given: object) -> tuple[str, ...] | None:
    """Convert an argument that takes one name or several."""
    if given is None:
        return None
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(map(str, several))


@contextmanager
def flags_as_keywords() -> Iterator[None]:
    """Add, to an error that names the command's flags, how a Python caller writes them."""
    try:
        yield
    except InputError as error:
        flags = (flag.replace("-", "_") for flag in re.findall(r"--([a-z-]+)", str(error)))
        keywords = [f"{flag}=..." for flag in dict.fromkeys(flags) if flag in ("kind", *_OPTIONS)]
        if not keywords:
            raise
        raise InputError(f"{error} In Python: km.read(path, {', '.join(keywords)}).") from None


def _as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file's name, or a list of names; got {path!r:.60}.")
    return Path(path)

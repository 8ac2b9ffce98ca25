"""Reads a list of files as one sample, with an item in each file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.io.items.collection import Collection
from kernelmean.io.items.sequences import is_dna
from kernelmean.io.kinds import FORMATS, item_formats
from kernelmean.io.text import read_text


def read_item_files(paths: Sequence[Path], kind: str | None, encoding: str | None) -> Collection:
    """Return the item in each file, with the file's name as its id."""
    if not paths:
        raise InputError("The list of files is empty. Check the folder or pattern that made it.")
    formats = item_formats(paths, kind, encoding)
    names = [path.name for path in paths]
    ids = names if len(set(names)) == len(names) else [str(path) for path in paths]
    if set(formats) == {"lines"}:
        texts = [read_text(path, encoding).strip() for path in paths]
        if not is_dna(texts):  # in a file of DNA, each line is a sequence
            return Collection(texts, ids)
    files = [_one_item(path, name, encoding) for path, name in zip(paths, formats, strict=True)]
    classes = [file.classes[0] for file in files if file.classes]
    items = [file.items[0] for file in files]
    return Collection(items, ids, classes if len(classes) == len(items) else None)


def _one_item(path: Path, name: str, encoding: str | None) -> Collection:
    if name == "table":
        raise InputError(
            f"{path} is a table, but each file in a list must hold one item. Read tables one by "
            "one with km.read, and join them. If it is a text, give --kind text."
        )
    found = FORMATS["npy" if name == "npy series" else name].read(path, encoding)
    items = found.items
    if isinstance(items, np.ndarray) and items.ndim < 3 and items.dtype.kind != "U":
        return Collection([items.reshape(len(items), -1) if name == "npy series" else items])
    if len(items) != 1:
        raise InputError(
            f"{path} holds {counted(len(items), 'item')}, but each file in a list must hold one. "
            "Pass the file alone, or read each file with km.read and join the lists."
        )
    return found

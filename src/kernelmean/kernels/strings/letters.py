"""Strings and token lists as runs of small integers."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from numbers import Real
from typing import TypeAlias

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.engine.items import Ragged
from kernelmean.kernels.shared.counts import one_of_each

Letters: TypeAlias = Sequence[Hashable] | Array  # a string or a list of tokens


def require_strings(kernel: object, samples: Mapping[str, Sample]) -> None:
    """Refuse anything but strings and sequences of hashable tokens."""
    needs = f"{type(kernel).__name__} needs strings or lists of tokens, but"
    text = numbers = None  # a sample that holds each
    for name, sample in samples.items():
        if isinstance(sample, Frame):
            raise InputError(f"{needs} {name} is a table. Pass its column of text.")
        if is_numeric(sample) and sample.ndim == 2 and sample.dtype.kind != "f":
            numbers = name
            continue
        for row, item in enumerate(sample):
            if isinstance(item, str | bytes):
                text = name if item else text
            elif flaw := _flaw(item):
                raise InputError(f"{needs} row {row} of {name} (counted from 0) {flaw}.")
            elif len(item) and all(isinstance(token, Real) for token in item):
                numbers = name
    if text and numbers:
        raise InputError(
            f"There are strings in {text} and lists of numbers in {numbers}, so no letter can "
            "match. Write them all in one way."
        )


def _flaw(item: Letters) -> str | None:
    ordered = hasattr(item, "__len__") and hasattr(item, "__getitem__")
    keyed = isinstance(item, Mapping) or hasattr(item, "adjacency")  # a NetworkX graph
    if not ordered or keyed or getattr(item, "ndim", 1) != 1:
        return f"is of type {type(item).__name__}. Remove it, or write a missing string as ''"
    try:
        tokens = set(item)
    except TypeError:
        return "holds a list or another unhashable token. Flatten it, or use tuples"
    if any(isinstance(token, float | np.floating) and not token.is_integer() for token in tokens):
        return "holds numbers that are not whole. For time series, use GlobalAlignment"
    return None


def encode(sample: Iterable[Letters]) -> tuple[Ragged, int]:
    """Number the letters of the items from 0. Also return the number of distinct letters."""
    items = list(map(_letters, sample))
    if len(texts := [item for item in items if isinstance(item, str)]) == len(items):
        points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
        codes, size = ranks(points, int(points.max(initial=0)) + 1)
    else:
        seen: dict[Hashable, int] = {}
        tokens = chain.from_iterable(items)
        codes = np.fromiter((seen.setdefault(token, len(seen)) for token in tokens), np.int32)
        size = len(seen)
    return Ragged.split(codes, np.fromiter(map(len, items), np.int64, len(items))), size


def letter_names(sample: Iterable[Letters], strings: Ragged) -> dict[int, Hashable]:
    """Map each number that `encode` gave back to its letter."""
    return dict(
        zip(strings.values.tolist(), chain.from_iterable(map(_letters, sample)), strict=True)
    )


def _letters(item: Letters) -> Sequence[Hashable]:
    if isinstance(item, np.ndarray):
        return item.tolist()
    return item.decode("latin-1") if isinstance(item, bytes) else item


class Words:
    """The words of one length that begin at `starts` in a text of letters below `alphabet`."""

    def __init__(self, text: Array, alphabet: int, starts: Array, length: int) -> None:
        self.text, self.starts, self.length = text, starts, length
        columns = (text[k:][starts] for k in range(length if len(starts) else 0))
        self.numbers, self.count = number_words(columns, len(starts), alphabet)

    def spellings(self) -> Array:
        """Return a row of letters for each distinct word."""
        starts = self.starts[one_of_each(self.numbers, self.count)]
        return self.text[starts[:, None] + np.arange(self.length)]


def ranks(keys: Array, bound: int) -> tuple[Array, int]:
    """Renumber keys below `bound` without gaps. Also return the number of distinct keys."""
    if bound > 8 * len(keys) + 2**16:
        distinct, inverse = np.unique(keys, return_inverse=True)
        return inverse.astype(np.int32), len(distinct)
    present = np.zeros(bound, dtype=bool)
    present[keys] = True
    return (np.cumsum(present, dtype=np.int32) - 1)[keys], int(present.sum())


def number_words(columns: Iterable[Array], count: int, alphabet: int) -> tuple[Array, int]:
    """Apply `ranks` to `count` words, given as one column of letters for each position."""
    keys, bound = np.zeros(count, np.int64), 1
    for column in columns:
        if bound * alphabet >= 2**62:
            numbers, bound = ranks(keys, bound)
            keys = numbers.astype(np.int64)
        keys *= alphabet
        keys += column
        bound *= alphabet
    return ranks(keys, bound)


def positions(lengths: Array) -> Array:
    """Concatenate the ranges 0, 1, ..., n − 1 for each of these lengths n."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)

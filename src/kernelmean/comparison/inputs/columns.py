"""Which columns a comparison uses."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.sample import Sample, is_numeric, objects
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.frame import Column, Frame, shared_columns, stack_frames
from kernelmean.data.table.identifiers import is_free_text, measured_columns
from kernelmean.inference.homogeneity.api import kernel_list
from kernelmean.io.items.sequences import case_folded
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import resolve_kernel
from kernelmean.kernels.vectors.table import Table


@dataclass(frozen=True, eq=False)
class Selection:
    """The samples cut to the columns in use, a kernel for those, and the names of an array's."""

    samples: list[Sample]
    kernel: Any
    names: list[str] | None = None

    @property
    def kernels(self) -> list[Any]:
        return kernel_list(self.kernel)

    def frame(self, sample: Sample) -> Frame | None:
        """These samples' rows as a table, unless they have no columns to speak of."""
        if isinstance(sample, Frame):
            return sample
        # Under other kernels the numbers are indices, tokens, or the steps of a series.
        if not is_numeric(sample) or sample.ndim > 2 or not _reads_columns(self.kernels[0], sample):
            return None
        columns = Frame.of_matrix(sample).columns
        return Frame(dict(zip(self.names or columns, columns.values(), strict=True)))

    def frames(self) -> list[Frame] | None:
        frames = [frame for frame in map(self.frame, self.samples) if frame is not None]
        return frames if len(frames) == len(self.samples) else None


def _reads_columns(kernel: Kernel | None, sample: Sample) -> bool:
    if kernel is None:
        return True
    read = kernel.coordinates(sample[:1])
    return read is not None and np.array_equal(read.ravel(), sample[:1].ravel(), equal_nan=True)


def select(samples: dict[str, Sample], kernel: Any, columns: Any, ignore: Any) -> Selection:
    """Apply `columns` and `ignore` to the named samples."""
    selection = _cut(samples, kernel, columns, ignore)
    for member in selection.kernels:  # here, so that an error gives the samples' names
        named = dict(zip(samples, selection.samples, strict=True))
        resolve_kernel(member, selection.samples[0]).validate(named)
    return selection


def _cut(samples: dict[str, Sample], kernel: Any, columns: Any, ignore: Any) -> Selection:
    parts = list(samples.values())
    if all(isinstance(part, Frame) for part in parts):
        if columns is None and isinstance(kernel, Table):
            columns = kernel.columns
        titles = {name: list(frame.columns) for name, frame in samples.items()}
        kept = _wanted(titles, columns, ignore)
        frames = {name: frame.select(kept[name]) for name, frame in samples.items()}
        names = shared_columns(frames)
        frames = typed_alike({name: frame.select(names) for name, frame in frames.items()})
        pooled, parts = stack_frames(frames), list(frames.values())
        texts = [name for name in names if is_free_text(name, pooled[name])]
        if texts == names and len(names) == 1 and not isinstance(kernel, Table):
            warn(f"Comparing {names[0]!r} as text, letter by letter: its values rarely repeat.")
            return Selection([strings_of(frame[names[0]]) for frame in parts], kernel)
        if columns is None:
            names = measured_columns(pooled)
        elif texts:
            warn(
                f"Comparing {listing(texts)} as categories, though few values repeat. To compare "
                "a column as text, name it alone."
            )
        if kernel is None or (isinstance(kernel, Table) and kernel.columns is None):
            kernel = replace(kernel or Table(), columns=names)
        return Selection([frame.select(names) for frame in parts], kernel)
    if columns is None and ignore is None:
        return Selection(parts, kernel)
    if not all(is_numeric(part) and part.ndim == 2 for part in parts):
        raise InputError("columns and ignore apply only to two dataframes or two 2-D arrays.")
    titles = {name: [str(j) for j in range(part.shape[1])] for name, part in samples.items()}
    kept = _wanted(titles, columns, ignore)
    cut = [part[:, np.array(kept[name], dtype=int)] for name, part in samples.items()]
    return Selection(cut, kernel, next(iter(kept.values())))


def strings_of(column: Column) -> Sample:
    """A column of text as a sample of strings, with DNA in one letter case."""
    return objects(case_folded(column.texts(missing="")))


def _wanted(titles: dict[str, list[str]], columns: Any, ignore: Any) -> dict[str, list[str]]:
    asked, ignored = _names(columns), _names(ignore) or []
    for name, own in titles.items():
        if absent := [title for title in asked or [] if title not in own]:
            raise InputError(f"{name} has no column {listing(absent)}; it has {listing(own)}.")
    everything = dict.fromkeys(title for own in titles.values() for title in own)
    if absent := [title for title in ignored if title not in everything]:
        raise InputError(f"Cannot ignore {listing(absent)}: the columns are {listing(everything)}.")
    kept = {
        name: [title for title in (own if asked is None else asked) if title not in ignored]
        for name, own in titles.items()
    }
    if not all(kept.values()):
        raise InputError("No column is left to compare. Check columns and ignore.")
    return kept


def _names(given: Any) -> list[str] | None:
    if given is None:
        return None
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(dict.fromkeys(map(str, given if several else [given])))

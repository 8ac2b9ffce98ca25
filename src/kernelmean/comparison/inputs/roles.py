"""The columns that describe a study and are not compared, such as strata and weights."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from kernelmean.comparison.inputs.sources import Source
from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import is_numeric
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.frame import Column, Frame, stack_frames
from kernelmean.design.arguments import PAIRS_SUFFICE, group_labels
from kernelmean.design.sampling import Sampling, pooled_columns
from kernelmean.io.contents import Wanted

Titles = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Arguments of `compare`. Each is None, some column names, or an array for each sample."""

    strata: Data = None
    adjust: Data = None
    weights: Data = None
    counts: Data = None
    segments: Data = None

    @property
    def given(self) -> dict[str, Data]:
        """The arguments that were given, apart from empty lists."""
        return {
            role: own for role, own in vars(self).items() if own is not None and _titles(own) != ()
        }

    @property
    def titles(self) -> Titles:
        """The names of all the columns that have a role."""
        return tuple(title for own in self.given.values() for title in _titles(own) or ())

    @property
    def arrays(self) -> tuple[str, ...]:
        """The roles that were given as arrays, and not by name."""
        return tuple(role for role, own in self.given.items() if _titles(own) is None)

    def for_reading(self, wanted: Wanted) -> Wanted:
        """Ask the reader of files to set the named columns aside."""
        compared = [] if wanted.columns is None else [*map(str.casefold, wanted.columns)]
        ignored = [*map(str.casefold, wanted.ignore or ())]

        def is_compared(title: str) -> bool:
            return title not in ignored and (wanted.columns is None or title in compared)

        aside = [
            title
            for role, own in self.given.items()
            for title in _titles(own) or ()
            if role != "segments" or not is_compared(title.casefold())
        ]
        return replace(wanted, aside=aside)


@dataclass(frozen=True, eq=False)
class Conditions:
    """What the `Roles` say about the rows that take part, which are pooled in each field.

    Attributes:
        titles: The names of the columns in each role that was given.
        groups: For each sample, the group of each row, or None.
        covariates: The columns to adjust for, or None.
        segments: The columns that define segments, or None.
    """

    titles: Mapping[str, Titles]
    sampling: Sampling
    groups: list[Array] | None
    covariates: Frame | None
    segments: Frame | None

    @property
    def is_plain(self) -> bool:
        """Whether the rows are compared as they are, with no strata, covariates or weights."""
        return self.covariates is None and self.sampling.is_plain

    def values(self) -> Iterator[Array]:
        """The strata, weights and covariates, which tell apart rows that are otherwise equal."""
        yield from self.sampling.values()
        yield from _values(self.covariates)

    def tie_breaks(self) -> Iterator[Array]:
        """The `values`, and then the columns that define segments."""
        yield from self.values()
        yield from _values(self.segments)


def _values(frame: Frame | None) -> Iterator[Array]:
    return (frame[name].values for name in sorted(frame.columns)) if frame else iter(())


def apply_roles(
    sources: Sequence[Source],
    wanted: Wanted,
    roles: Roles,
    rng: np.random.Generator,
    *,
    groups: Data = None,
    paired: bool = False,
    run_length: int | None = None,
) -> tuple[list[Source], Wanted, Conditions]:
    """Take the roles' columns from the samples. Return the rows and columns that are left."""
    _refuse_combinations(roles.given, paired is True, run_length)
    sizes = {source.name: len(source.sample) for source in sources}
    frames, removed = {}, dict[str, str]()
    for role, argument in roles.given.items():
        if (titles := _titles(argument)) is None:
            frames[role] = pooled_columns(argument, role, sizes)
            continue
        frames[role] = _named_columns(sources, titles, role, wanted)
        for title in frames[role].columns if role != "segments" else ():
            if removed.setdefault(title, role) != role:
                raise InputError(f"{title!r} is in both {removed[title]} and {role}. Choose one.")
    sampling = Sampling.of(
        sizes,
        frames,
        rng,
        paired=paired is True,
        row_name=lambda label, row: f"row {sources[label].row(row)} (counted from 1)",
    )
    wanted = _without(wanted, removed, sources)
    labels = None if groups is None else group_labels(groups, sizes)
    if not sampling.keeps_all(sizes):
        kept = sampling.positions
        sources = [source.take(own) for source, own in zip(sources, kept, strict=True)]
        labels = labels and sampling.taken(labels)
        frames = {role: frame[sampling.pooled_rows(sizes)] for role, frame in frames.items()}
    names = {role: tuple(frame.columns) for role, frame in frames.items()}
    conditions = Conditions(names, sampling, labels, frames.get("adjust"), frames.get("segments"))
    return list(sources), wanted, conditions


def _refuse_combinations(given: Mapping[str, Data], paired: bool, run_length: int | None) -> None:
    for role in ("strata", "adjust") if paired else ():
        if role in given:
            raise InputError(PAIRS_SUFFICE.format(role))
    if run_length is not None and "counts" in given:
        raise InputError("run_length cannot be combined with counts, which have no time order.")


def _titles(argument: Data) -> Titles | None:
    """The column names that an argument gives, or None if it holds the values themselves."""
    names = [argument] if isinstance(argument, str | Integral) else argument
    if (
        hasattr(names, "tolist") and getattr(names, "ndim", 0) == 1
    ):  # such as the columns of a dataframe
        names = names.tolist()
    if isinstance(names, list | tuple | set) and all(isinstance(n, str | Integral) for n in names):
        return tuple(dict.fromkeys(map(str, names)))
    return None


def _named_columns(sources: Sequence[Source], titles: Titles, role: str, wanted: Wanted) -> Frame:
    """The pooled columns with these names, from the samples or from what was set aside."""
    columns: dict[str, Column] = {}
    for title in titles:
        parts = {source.name: _named_column(source, title, role) for source in sources}
        types = {name: word for name, word in wanted.types.items() if name == title}
        columns |= stack_frames(typed_alike(parts, types=types)).columns
    return Frame(columns)


def _named_column(source: Source, title: str, role: str) -> Frame:
    sample = source.sample
    if title in source.keys.columns:  # such as the obs of an AnnData
        return source.keys.select([title])
    if source.file is not None:  # the names in a file may differ in letter case
        from kernelmean.io.tables.reader import find_column  # Polars is slow to import

        own = sample.columns if isinstance(sample, Frame) else {}
        if every := {**own, **source.keys.columns}:
            return Frame(every).select([find_column(Frame(every), title, source.name)])
    if is_numeric(sample) and sample.ndim == 2:
        sample = Frame.of_matrix(sample)
    if not isinstance(sample, Frame):
        raise InputError(
            f"{role} names the column {title!r}, but {source.name} has no columns. "
            f"Give {role} as an array for each sample."
        )
    if title not in sample.columns:
        known = listing([*source.keys.columns, *sample.columns])
        raise InputError(f"{role} names {title!r}, which {source.name} lacks; it has {known}.")
    return sample.select([title])


def _without(wanted: Wanted, removed: Mapping[str, str], sources: Sequence[Source]) -> Wanted:
    """Ignore the columns that have a role, unless the reader has already set them aside."""
    for title in removed.keys() & set(wanted.columns or ()):
        raise InputError(f"{title!r} is in {removed[title]}, so it cannot be compared as well.")
    held = [title for title in removed if any(title not in s.keys.columns for s in sources)]
    types = {name: word for name, word in wanted.types.items() if name not in removed}
    ignore = [*(wanted.ignore or ()), *held] if held else wanted.ignore
    return replace(wanted, ignore=ignore, types=types)

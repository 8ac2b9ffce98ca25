"""Runs `compare` on two of the samples of a study."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernelmean.comparison.api import compare
from kernelmean.comparison.inputs.sources import Source
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.result import Comparison
from kernelmean.core.errors import InputError, KernelMeanWarning, collected_notes, counted, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.table.frame import Frame
from kernelmean.inference.homogeneity.options import Options
from kernelmean.kernels.base import Kernel

Kernels = Kernel | Sequence[Kernel] | None


class Attempt(NamedTuple):
    """A comparison, or else the `obstacle` to it in words. Its new `notes` are not yet issued."""

    result: Comparison | None
    obstacle: str
    notes: list[str]


def attempt(study: Study, labels: Sequence[int], kernel: Kernels, options: Options) -> Attempt:
    result, obstacle = None, ""
    with (
        collected_notes() as notes,
        warnings.catch_warnings(action="ignore", category=KernelMeanWarning),
    ):
        known = len(notes)
        try:
            result = _compared(study, labels, kernel, options)
        except InputError as error:
            obstacle = str(error)
        new = [note for note in notes[known:] if note not in notes[:known]]
        del notes[known:]
    return Attempt(result, obstacle, new)


def joint_change(study: Study, result: Comparison | None) -> str:
    """The pair of columns whose dependence changed most, in words, or "" if none did."""
    if result is None or not result.pairs:
        return ""
    first, second = (title_of(study, name) for name in result.pairs[0].columns)
    return f"{first} with {second}: {result.pairs[0].summary}"


def title_of(study: Study, name: str) -> str:
    """The user's name for a column. Those of an array were renumbered if some were left out."""
    titles = study.usable.column_names
    return name if titles is None else titles[int(name)]


def _compared(study: Study, labels: Sequence[int], kernel: Kernels, options: Options) -> Comparison:
    """Compare two samples on the columns that were typed and chosen for all of them."""
    conditions, design = study.conditions, study.unmerged_design
    sides = [study.usable.each[label] for label in labels]
    shared = np.intersect1d(design.strata[sides[0].rows], design.strata[sides[1].rows])
    if not len(shared):
        raise InputError("They share no stratum.")
    kept = [side.take(np.isin(design.strata[side.rows], shared)) for side in sides]
    if alone := sum(map(len, sides)) - sum(map(len, kept)):
        warn(f"Left out {counted(alone, 'row')} in strata that hold only one of the two.")

    def of_rows(values: Array | Frame | None) -> list[Data] | None:
        return None if values is None else [values[side.rows] for side in kept]

    starts = np.cumsum([0, *(len(source.sample) for source in study.sources)])
    given = (study.sources[i].take(s.rows - starts[i]) for i, s in zip(labels, kept, strict=True))
    x, y = (Source(own.name, side.local, own.rows) for own, side in zip(given, kept, strict=True))
    columns = x.sample.columns if isinstance(x.sample, Frame) else {}
    labelled = (name for name, column in columns.items() if column.kind == "category")
    return compare(
        x,
        y,
        kernel,
        contamination=options.contamination,
        alpha=options.alpha,
        columns=list(columns) or None,
        types={name: study.item_kinds.get(name, "category") for name in labelled} or None,
        groups=of_rows(None if design.independent_rows else design.units),
        strata=of_rows(conditions.sampling.strata),
        adjust=of_rows(conditions.covariates),
        weights=of_rows(conditions.sampling.weights),
        counts=of_rows(np.ones(len(design.units)) if conditions.sampling.counted else None),
        rng=options.rng,
    )

"""Prepares the rows that `compare` tests, and their design."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernelmean.comparison.inputs.columns import select
from kernelmean.comparison.inputs.sources import Source
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.data.table.frame import Frame
from kernelmean.design.arguments import design_for
from kernelmean.design.design import Design
from kernelmean.design.duplicates import hidden_copies
from kernelmean.design.order import in_canonical_order
from kernelmean.embedding.samples import Samples, columns_of
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.family import Family, kernel_list
from kernelmean.inference.homogeneity.options import Shares
from kernelmean.io.contents import Wanted
from kernelmean.kernels.base import Kernel
from kernelmean.robust.trimming import recentred

_LARGEST_VALUE = 1e280  # of k(x, x); beyond it, sums of kernel values can overflow


@dataclass(frozen=True, eq=False)
class Study:
    """The data of one comparison. It is typed and prepared here, once, and then only read.

    Attributes:
        sources: The two samples as the user knows them.
        cells: The compared columns of all the given rows, or None if the items have no columns.
        usable: The rows that are finite and do not overflow a kernel.
        family: The rows that are tested, under each kernel. These are the usable rows without
            merged copies, and without rows whose partner in a pair is unusable.
        design: The units and strata of the given rows.
    """

    sources: Sequence[Source]
    cells: Frame | None
    usable: Samples
    family: Family
    design: Design

    @classmethod
    def of(
        cls,
        sources: Sequence[Source],
        wanted: Wanted,
        kernel: Kernel | Sequence[Kernel] | None,
        contamination: Shares,
        *,
        groups: object,
        paired: bool,
        run_length: int | None,
    ) -> Study:
        """Prepare the selected columns, and refuse a study that cannot be tested."""
        given = {source.name: source.sample for source in sources}
        values, first, names = select(given, kernel, wanted.columns, wanted.ignore)
        sizes = {name: len(sample) for name, sample in given.items()}
        samples = Samples.of_stacked(values, sizes, first, drop_nonfinite=True)
        family = Family.of(replace(samples, column_names=names), kernel_list(kernel))
        largest = np.max([member.diagonal() for member in family.members], axis=0)
        family = family.on_rows_of(family.samples.without_unusable(~(largest <= _LARGEST_VALUE)))
        design = design_for(samples, groups=groups, paired=paired, run_length=run_length)
        usable, design = in_canonical_order(family.samples, design)
        tested = usable
        if design.independent_rows and (firsts := hidden_copies(usable)) is not None:
            warn(
                f"Merged {counted(int(np.sum(~firsts)), 'duplicate row')} into the first of each: "
                "rows repeat within the samples far more than across them, so copies are not "
                "independent evidence."
            )
            tested, design = usable.take(firsts), design.without_copies(usable.rows[~firsts])
        _require_two_units(usable, design)

        def describe_row(label: int, position: int) -> str:
            return f"row {sources[label].row(position)} (counted from 1)"

        Allowance.of(usable, design, contamination, describe_row)  # fail before any long work
        tested = design.intact(tested) if design.paired else tested
        cells = columns_of(values, usable.kernel, names)
        return cls(sources, cells, usable, family.on_rows_of(tested), design)

    @property
    def tested(self) -> Samples:
        return self.family.samples

    @property
    def described(self) -> Samples:
        """The rows whose medians and shares are reported, which include any merged copies."""
        return self.usable if self.design.independent_rows else self.tested

    @cached_property
    def centred(self) -> list[Samples]:
        """The usable rows of each sample, prepared for measuring the distances within it."""
        return [recentred(sample) for sample in self.usable.each]


def _require_two_units(samples: Samples, design: Design) -> None:
    for name, count in zip(samples.names, design.count_units(samples), strict=True):
        if count == 1:
            remedy = "Give more" if design.unit == "row" else "Use smaller groups or shorter runs"
            raise InputError(
                f"{name} has only 1 {design.noun}, and a test needs 2 in each sample. {remedy}."
            )

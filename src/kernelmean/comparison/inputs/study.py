"""Prepares the rows that `compare` tests, and their design."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from kernelmean.comparison.inputs.columns import Tables, select
from kernelmean.comparison.inputs.item_columns import with_item_columns
from kernelmean.comparison.inputs.roles import Conditions, Roles, apply_roles
from kernelmean.comparison.inputs.sources import Source
from kernelmean.core.config import small_job
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array
from kernelmean.data.blocks import map_columns
from kernelmean.data.equality import row_codes
from kernelmean.data.rounding import Rounding, coarser_roundings
from kernelmean.data.sample import AnySample, is_numeric
from kernelmean.data.table.frame import Column, Frame, stack_frames
from kernelmean.data.table.identifiers import IDS
from kernelmean.design.arguments import design_for
from kernelmean.design.design import Design
from kernelmean.design.duplicates import hidden_copies, sample_keys
from kernelmean.design.order import in_canonical_order
from kernelmean.design.sampling import standardised
from kernelmean.embedding.samples import Samples, columns_of
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.family import Family, kernel_list
from kernelmean.inference.homogeneity.options import Shares
from kernelmean.io.contents import Wanted
from kernelmean.kernels.base import Kernel
from kernelmean.robust.trimming import recentred

if TYPE_CHECKING:
    from kernelmean.comparison.inputs.balancing import Balancing

_LARGEST_VALUE = 1e280  # of k(x, x); beyond it, sums of kernel values can overflow
_SMALL_ROWS, _SMALL_COLUMNS = 600, 31
_ROUNDING_ROWS = 100_000  # the most rows of a sample from which its rounding is judged


@dataclass(frozen=True, eq=False)
class Study:
    """The data of one comparison. It is typed and prepared here, once, and then only read.

    Attributes:
        sources: The two samples as the user knows them.
        cells: The compared columns of all the given rows, or None if the items have no columns.
        usable: The rows that are finite and do not overflow a kernel.
        family: The rows that are tested, under each kernel. These are the usable rows without
            merged copies, and without rows whose partner in a pair is unusable.
        design: The units and strata of the given rows, in which merged copies have no unit.
        unmerged_design: The same with a unit for every row.
        tables: All the wanted columns, or None unless the samples are tables.
        conditions: The strata, covariates, weights and counts.
        is_small: Whether this is a `small_job`: a few hundred rows under the default kernel.
    """

    sources: Sequence[Source]
    cells: Frame | None
    usable: Samples
    family: Family
    design: Design
    unmerged_design: Design
    tables: Tables | None
    conditions: Conditions
    is_small: bool = False

    @classmethod
    def of(
        cls,
        sources: Sequence[Source],
        wanted: Wanted,
        kernel: Kernel | Sequence[Kernel] | None,
        contamination: Shares,
        rng: np.random.Generator,
        *,
        roles: Roles = Roles(),  # noqa: B008
        groups: object = None,
        paired: bool = False,
        run_length: int | None = None,
    ) -> Study:
        """Prepare the selected columns, and refuse a study that cannot be tested."""
        sources, wanted, conditions = apply_roles(
            sources, wanted, roles, rng, groups=groups, paired=paired, run_length=run_length
        )
        sampling = conditions.sampling
        given = {source.name: source.sample for source in sources}
        values, first, names, tables = select(given, kernel, wanted, item_columns=True)
        tables = tables and _with_ids(tables, sources)
        sizes = {name: len(sample) for name, sample in given.items()}
        is_small = kernel is None and _is_small(values)
        with small_job(is_small):
            samples = Samples.of_stacked(values, sizes, first, drop_nonfinite=True)
        samples = sampling.weighted(replace(samples, column_names=names))
        family = Family.of(samples, kernel_list(kernel))
        family = with_item_columns(family, tables.item_kinds if tables else {})
        largest = np.max([member.diagonal() for member in family.members], axis=0)
        family = family.on_rows_of(family.samples.without_unusable(~(largest <= _LARGEST_VALUE)))
        design = design_for(
            samples,
            groups=conditions.groups,
            paired=paired,
            run_length=run_length,
            strata=sampling.strata,
        )
        ties = chain(conditions.tie_breaks(), _tie_breaks(tables))
        usable, design = in_canonical_order(family.samples, design, ties=ties)
        family = family.on_rows_of(usable).remembering()
        usable = family.samples
        tested, unmerged = usable, design
        if (firsts := _first_copies(usable, design, conditions)) is not None:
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
        family = family.on_rows_of(tested)
        return cls(sources, cells, usable, family, design, unmerged, tables, conditions, is_small)

    @property
    def tested(self) -> Samples:
        return self.family.samples

    @property
    def names(self) -> tuple[str, str]:
        return self.sources[0].name, self.sources[1].name

    @property
    def has_merged_copies(self) -> bool:
        return self.design is not self.unmerged_design

    @property
    def described(self) -> Samples:
        """The rows whose effects, medians and shares are reported. They include merged copies."""
        return self.usable if self.has_merged_copies else self.tested

    @cached_property
    def described_rows(self) -> list[Array]:
        """The given rows of those in each sample, in the user's order, which aligns any pairs."""
        return [np.sort(rows) for rows in self.described.split(self.described.rows)]

    @cached_property
    def balancing(self) -> Balancing | None:
        """The weighting of the described rows that balances the covariates, if there are any."""
        if (covariates := self.conditions.covariates) is None:
            return None
        from kernelmean.comparison.inputs.balancing import Balancing

        return Balancing.of(self.described, self.unmerged_design, covariates)

    @cached_property
    def weights(self) -> Array | None:
        """Each given row's weight in effects and descriptions, or None if all count equally.

        These are the sampling weights, scaled so that each stratum has the same share of both
        samples. With covariates they are the `balancing` weights. They have a mean of 1 over the
        described rows of each sample.
        """
        if self.conditions.is_plain:
            return None
        samples, weights = self.described, np.zeros(len(self.design.units))
        if self.balancing:
            weights[samples.rows] = self.balancing.after
            return weights
        strata = self.design.strata[samples.rows] * self.design.stratified
        weights[samples.rows] = standardised(samples.mean_weights(), samples.labels, strata)
        return weights

    @cached_property
    def side_weights(self) -> tuple[Array, Array] | None:
        """The `weights` of the `described_rows` of each sample."""
        a, b = self.described_rows
        return None if self.weights is None else (self.weights[a], self.weights[b])

    def weighted(self, samples: Samples) -> Samples:
        """Some of the described rows, with their `weights`."""
        if self.weights is None:
            return samples
        return replace(samples, weights=self.weights[samples.rows])

    @property
    def left_out(self) -> Mapping[str, str]:
        """The shared columns that are not compared, each with the reason."""
        return self.tables.reasons if self.tables else {}

    @property
    def item_kinds(self) -> Mapping[str, str]:
        """The compared columns that hold items, each with its kind: "text" or "vector"."""
        return self.tables.item_kinds if self.tables else {}

    @cached_property
    def pooled(self) -> Frame | None:
        """The `cells` together with the columns that are `left_out`."""
        if self.cells is None or self.tables is None:
            return self.cells
        return Frame({**self.cells.columns, **self.tables.left_out.columns})

    @property
    def uncompared(self) -> tuple[str, ...]:
        """The wanted columns that some table lacks, or whose type differs between the tables."""
        if self.tables is None or self.pooled is None:
            return ()
        frames = (*self.tables.unshared.values(), *self.tables.shared.values())
        names = dict.fromkeys(name for frame in frames for name in frame.columns)
        return tuple(name for name in names if name not in self.pooled.columns)

    @cached_property
    def roundings(self) -> dict[str, Rounding]:
        """The compared columns that are rounded more coarsely in one sample."""
        if (cells := self.cells) is None:
            return {}
        each = self.described.split(self.described.rows)  # in the canonical order
        a, b = (np.sort(rows[:: len(rows) // _ROUNDING_ROWS + 1]) for rows in each)
        names = [name for name, column in cells.columns.items() if column.kind == "number"]
        found = map_columns(
            lambda own: coarser_roundings(cells.sorted_block(own, a), cells.sorted_block(own, b)),
            names,
            len(a) + len(b),
        )
        return {name: own for name, own in zip(names, found, strict=True) if own}

    def given_positions(self, rows: Array) -> list[Array]:
        """The positions of some pooled rows in the samples as the user gave them."""
        each = zip(self.conditions.sampling.positions, self.usable.positions(rows), strict=True)
        return [np.unique(given[own]) for given, own in each]

    def sides(self, column: Column) -> tuple[Column, Column]:
        """Each sample's described part of a pooled column."""
        a, b = (column.take(rows) for rows in self.described_rows)
        return a, b

    def bad_rows(self, contamination: Shares) -> tuple[int, int]:
        """The most rows of each sample that may be bad, which are those of its longest units."""
        design = self.unmerged_design
        units = Allowance.of(self.usable, design, contamination).left(contamination)
        a, b = (
            int(np.sort(np.bincount(design.units[rows]))[::-1][:count].sum())
            for rows, count in zip(self.described_rows, units, strict=True)
        )
        return a, b

    def for_holdout(self, without: Array) -> tuple[Samples, Design]:
        """The described rows but for these given ones, and a design that keeps copies together."""
        samples, design = self.described, self.unmerged_design
        if self.has_merged_copies and (keys := sample_keys(samples)) is not None:
            copies = row_codes([samples.labels, keys], len(samples))
            firsts = samples.rows[np.unique(copies, return_index=True)[1][copies]]
            units, merged = design.units.copy(), self.design.units[samples.rows] < 0
            units[samples.rows[merged]] = units[firsts[merged]]
            design = replace(design, units=units, unit="group")
        dropped = np.isin(samples.rows, without)
        # The partner of an unusable row is left out with it.
        return samples.without_unusable(dropped) if design.paired else samples.take(
            ~dropped
        ), design

    @cached_property
    def centred(self) -> list[Samples]:
        """The usable rows of each sample, prepared for measuring the distances within it."""
        return [recentred(sample) for sample in self.usable.each]


def _is_small(values: AnySample) -> bool:
    if isinstance(values, Frame):
        return len(values) <= _SMALL_ROWS and len(values.columns) <= _SMALL_COLUMNS
    if not is_numeric(values) or values.ndim > 2:
        return False
    return len(values) <= _SMALL_ROWS and values.size <= _SMALL_COLUMNS * len(values)


def _first_copies(samples: Samples, design: Design, conditions: Conditions) -> Array | None:
    """A mask of the rows to keep, if some are copies. Those match in their conditions too.

    If most of the suspected copies differ in their conditions, they are equal by chance.
    """
    if not design.independent_rows or conditions.sampling.counted:
        return None
    keep = hidden_copies(samples)
    if keep is None or conditions.is_plain or (keys := sample_keys(samples)) is None:
        return keep
    others = (own[samples.rows] for own in conditions.values())
    codes = row_codes([samples.labels, keys, *others], len(samples))
    suspects = np.count_nonzero(~keep)
    keep[np.unique(codes, return_index=True)[1]] = True
    return keep if 2 * np.count_nonzero(~keep) > suspects else None


def _with_ids(tables: Tables, sources: Sequence[Source]) -> Tables:
    """Count the column that names the rows among those that are left out."""
    if (name := sources[0].id_column) is None or sources[1].id_column != name:
        return tables
    ids = stack_frames({source.name: source.keys.select([name]) for source in sources})
    left_out = Frame({**tables.left_out.columns, **ids.columns})
    return replace(tables, left_out=left_out, reasons={**tables.reasons, name: "ids"})


def _tie_breaks(tables: Tables | None) -> Iterator[Array]:
    """What findings read in the left-out columns. Ids may be renumbered when a file is sorted."""
    if tables is not None:
        for name, column in sorted(tables.left_out.columns.items()):
            yield column.missing if tables.reasons[name] in IDS else column.values


def _require_two_units(samples: Samples, design: Design) -> None:
    for name, count in zip(samples.names, design.count_units(samples), strict=True):
        if count == 1:
            remedy = "Give more" if design.unit == "row" else "Use smaller groups or shorter runs"
            raise InputError(
                f"{name} has only 1 {design.noun}, and a test needs 2 in each sample. {remedy}."
            )

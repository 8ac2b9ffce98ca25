"""The tests of single columns, pairs and aspects, on one selection of the rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column
from kernelmean.design.design import Design
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.columns.bad_rows import BadUnits
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests, column_evidence
from kernelmean.inference.homogeneity.columns.pairs import PairTests
from kernelmean.inference.homogeneity.columns.scores import ColumnScores, score_known
from kernelmean.inference.homogeneity.conditional.columns import (
    ConditionalColumns,
    ConditionalPairs,
    known_cell_pvalues,
)
from kernelmean.inference.homogeneity.conditional.procedure import ConditionalTest
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.homogeneity.ordinary import OrdinaryTest
from kernelmean.inference.resampling import step_down_pvalues

# Values for each given row, and the name of the compared column if they are exactly that column.
NamedColumn = tuple[Column, str | None]


@dataclass(frozen=True)
class PlainView:
    """Rows that are compared as they are, with the relabellings of the ordinary test."""

    test: OrdinaryTest
    design: Design

    @property
    def columns(self) -> ColumnTests | None:
        """The evidence on each column, if the rows have any."""
        return self.test.columns

    @property
    def bad_units(self) -> BadUnits:
        """The units of each sample that a bad row may spoil. It spoils its whole pair."""
        shares = self.test.options.contamination
        a, b = Allowance.of(self.test.family.samples, self.design, shares).left(shares)
        return (a + b, a + b) if self.design.paired else (a, b)

    def pair_tests(self, options: Options) -> PairTests:
        assert self.columns is not None
        return PairTests(self.columns.scores, self.test.family.samples, self.design, options)

    def known_cell_pvalues(self, columns: Sequence[NamedColumn], options: Options) -> Array:
        """Family-wise p-values for the cells that are not missing, which allow for bad rows.

        A p-value that is above `alpha` may be given as 1.
        """
        known, rows = self.columns.scores if self.columns else {}, self.test.family.samples.rows
        tested: dict[int, str] = {}  # the columns whose permutations need not be scored again
        others: dict[int, ColumnScores] = {}
        for j, (column, name) in enumerate(columns):
            if name in known and known[name].codes is None:
                tested[j] = name
            elif scores := known.get(name or "") or score_known(column.take(rows), options.rng):
                others[j] = scores
        evidence, _ = column_evidence([*others.values()], self.test.relabellings, self.bad_units)
        positions, pvalues = [*others], np.ones(len(columns))
        if self.columns and tested:
            kept, more = self.columns.allowing([*tested.values()], self.bad_units, options.alpha)
            positions += np.take([*tested], kept).tolist()
            evidence = np.hstack([evidence, more])
        pvalues[positions] = step_down_pvalues(evidence)[: len(positions)]
        return pvalues


@dataclass(frozen=True)
class ConditionalView:
    """Rows with strata, covariates or weights. The methods are those of `PlainView`."""

    test: ConditionalTest

    @property
    def columns(self) -> ConditionalColumns | None:
        return self.test.columns

    @property
    def bad_units(self) -> BadUnits:
        return self.test.bad_units(self.test.options.contamination)

    def pair_tests(self, options: Options) -> ConditionalPairs:
        assert self.columns is not None
        return self.columns.pairs

    def known_cell_pvalues(self, columns: Sequence[NamedColumn], options: Options) -> Array:
        test = self.test
        own = [column.take(test.family.samples.rows) for column, _ in columns]
        return known_cell_pvalues(own, test.fit, test.null, self.bad_units, options)


View = PlainView | ConditionalView

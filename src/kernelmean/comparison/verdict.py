"""Runs the ordinary and the robust test, and derives the verdict from their results."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from kernelmean.comparison.inputs.study import Study
from kernelmean.design.design import Design
from kernelmean.design.relabellings import Relabellings
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.columns.bad_rows import BadUnits
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests
from kernelmean.inference.homogeneity.columns.pairs import PairTests
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.homogeneity.ordinary import OrdinaryTest
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.witness.procedure import witness_test


@dataclass(frozen=True)
class View:
    """Rows on which single columns are tested, with their relabellings.

    Attributes:
        columns: The evidence on each column, if the rows have any.
        bad_units: The units of each sample that a bad row may spoil. It spoils its whole pair.
    """

    samples: Samples
    design: Design
    relabellings: Relabellings
    columns: ColumnTests | None
    bad_units: BadUnits

    @classmethod
    def of(cls, test: OrdinaryTest, design: Design) -> View:
        samples, shares = test.family.samples, test.options.contamination
        a, b = Allowance.of(samples, design, shares).left(shares)
        bad = (a + b, a + b) if design.paired else (a, b)
        return cls(samples, design, test.relabellings, test.columns, bad)

    def pair_tests(self, options: Options) -> PairTests:
        assert self.columns is not None
        return PairTests(self.columns.scores, self.samples, self.design, options)


@dataclass(frozen=True)
class Verdict:
    """The results of both tests.

    Attributes:
        decisive: The test that decides the verdict. It is the witness test unless
            `contamination` is 0.
        views: The tested rows and, if copies were merged, all the rows as well. Copies inflate the
            evidence, and merging them unevenly shifts every column. So a column has changed only
            if it has in each view.
    """

    ordinary: TwoSampleResult
    witness: TwoSampleResult
    decisive: TwoSampleResult
    views: list[View]

    @classmethod
    def of(cls, study: Study, options: Options) -> Verdict:
        first, second = (replace(options, rng=rng) for rng in options.rng.spawn(2))
        test = OrdinaryTest(study.family, study.design, first)
        ordinary, witness = test.result(), witness_test(study.family, study.design, second)
        decisive = witness if any(options.contamination) else ordinary
        views = [View.of(test, study.design)]
        if study.has_merged_copies:
            family, design = Family([study.usable], study.family.adaptive), study.unmerged_design
            views.append(View.of(OrdinaryTest(family, design, first), design))
        return cls(ordinary, witness, decisive, views)

    def column_pvalues(self) -> dict[str, float]:
        """Each column's adjusted p-value, which trusts every row."""
        each = [view.columns.pvalues() for view in self.views if view.columns]
        return {name: max(own[name] for own in each) for name in (each[0] if each else ())}

    @property
    def either_rejects(self) -> bool:
        return self.ordinary.reject or self.decisive.reject

    @property
    def too_small(self) -> bool:
        """Whether the decisive test could not reject for any samples of these sizes."""
        test = self.decisive
        return bool(not test.reject and test.smallest_pvalue > test.alpha)

    @property
    def word(self) -> Literal["different", "inconclusive", "not-detected"]:
        if self.decisive.reject:
            return "different"
        return "inconclusive" if self.too_small or self.ordinary.reject else "not-detected"

    @property
    def tolerated_contamination(self) -> float | None:
        share = self.witness.tolerated_contamination
        if self.decisive is self.witness:
            return share
        return (share or 0.0) if self.ordinary.reject else None

"""Runs the ordinary and the robust test, and derives the verdict from their results."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.views import ConditionalView, PlainView, View
from kernelmean.design.design import Design
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests
from kernelmean.inference.homogeneity.conditional.columns import ConditionalColumns
from kernelmean.inference.homogeneity.conditional.procedure import ConditionalTest
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.homogeneity.ordinary import OrdinaryTest
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.witness.procedure import witness_test
from kernelmean.inference.resampling import benjamini_hochberg


@dataclass(frozen=True)
class Evidence:
    """The tests of single columns, or of named features. They trust every row.

    Attributes:
        each: The tests in each view.
        families: The number of families of tests that share the level. It is 2 for a table that
            has both columns and features.
    """

    each: list[ColumnTests | ConditionalColumns]
    families: int

    def pvalues(self, correction: str = "fwer") -> dict[str, float]:
        """The p-values, adjusted for the family-wise error rate or the false discovery rate."""
        if correction == "fwer":
            adjusted = _largest([tests.pvalues() for tests in self.each])
        else:
            raw = self.raw_pvalues
            adjusted = dict(zip(raw, benjamini_hochberg([*raw.values()]).tolist(), strict=True))
        return {name: min(1.0, self.families * own) for name, own in adjusted.items()}

    @cached_property
    def raw_pvalues(self) -> dict[str, float]:
        """The p-values before any adjustment."""
        raw = _largest([tests.raw_pvalues() for tests in self.each])
        return {name: min(most, raw[name]) for name, most in self.pvalues().items()}

    def observed(self) -> dict[str, float]:
        """About −ln p on the tested rows, which puts the p-values that tie in order."""
        return self.each[0].observed() if self.each else {}


def _largest(each: list[dict[str, float]]) -> dict[str, float]:
    return {name: max(own[name] for own in each) for name in (each[0] if each else ())}


@dataclass(frozen=True)
class Verdict:
    """The results of both tests.

    Attributes:
        decisive: The test that decides the verdict. It is the robust test unless
            `contamination` is 0.
        views: The tested rows and, if copies were merged, all the rows as well. Copies inflate the
            evidence, and merging them unevenly shifts every column. So a column has changed only
            if it has in each view.
    """

    ordinary: TwoSampleResult
    robust: TwoSampleResult
    decisive: TwoSampleResult
    views: list[View]

    @classmethod
    def of(cls, study: Study, options: Options) -> Verdict:
        first, second = (replace(options, rng=rng) for rng in options.rng.spawn(2))
        views = [_view(study, study.family, study.design, first)]
        if isinstance(test := views[0].test, ConditionalTest):
            ordinary, robust = test.ordinary(), test.robust()
        else:
            ordinary, robust = test.result(), witness_test(study.family, study.design, second)
        if study.has_merged_copies:
            family = replace(study.family, members=[study.usable])
            views.append(_view(study, family, study.unmerged_design, first))
        return cls(ordinary, robust, robust if any(options.contamination) else ordinary, views)

    @property
    def columns(self) -> Evidence:
        return Evidence([view.columns for view in self.views if view.columns], self._families)

    @property
    def features(self) -> Evidence:
        each = [view.test.features for view in self.views if view.test.features]
        return Evidence(each, self._families)

    @property
    def _families(self) -> int:
        return 2 if self.views[0].columns and self.views[0].test.features else 1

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
        share = self.robust.tolerated_contamination
        if self.decisive is self.robust:
            return share
        return (share or 0.0) if self.ordinary.reject else None


def _view(study: Study, family: Family, design: Design, options: Options) -> View:
    if study.conditions.is_plain:
        return PlainView(OrdinaryTest(family, design, options), design)
    return ConditionalView(ConditionalTest(family, design, options, study.conditions.covariates))

"""Runs the ordinary and the robust test, and derives the verdict from their results."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.views import ConditionalView, PlainView, View
from kernelmean.design.design import Design
from kernelmean.inference.homogeneity.conditional.procedure import ConditionalTest
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.homogeneity.ordinary import OrdinaryTest
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.witness.procedure import witness_test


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
            family = Family([study.usable], study.family.adaptive)
            views.append(_view(study, family, study.unmerged_design, first))
        return cls(ordinary, robust, robust if any(options.contamination) else ordinary, views)

    def column_pvalues(self) -> dict[str, float]:
        """Each column's adjusted p-value, which trusts every row."""
        each = [view.columns.pvalues() for view in self.views if view.columns]
        return {name: max(own[name] for own in each) for name in (each[0] if each else ())}

    def raw_pvalues(self) -> dict[str, float]:
        """Each column's p-value before any adjustment for the number of columns."""
        each = [view.columns.raw_pvalues() for view in self.views if view.columns]
        adjusted = self.column_pvalues().items()
        return {name: min(most, max(own[name] for own in each)) for name, most in adjusted}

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

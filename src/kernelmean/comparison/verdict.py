"""Runs the ordinary and the robust test, and derives the verdict from their results."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from kernelmean.comparison.inputs.study import Study
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.homogeneity.ordinary import OrdinaryTest
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.witness.procedure import witness_test


@dataclass(frozen=True)
class Verdict:
    """The results of both tests.

    Attributes:
        decisive: The test that decides the verdict. It is the witness test unless
            `contamination` is 0.
        columns: The ordinary test's evidence on single columns, if the rows have any.
    """

    ordinary: TwoSampleResult
    witness: TwoSampleResult
    decisive: TwoSampleResult
    columns: ColumnTests | None

    @classmethod
    def of(cls, study: Study, options: Options) -> Verdict:
        first, second = (replace(options, rng=rng) for rng in options.rng.spawn(2))
        test = OrdinaryTest(study.family, study.design, first)
        ordinary, witness = test.result(), witness_test(study.family, study.design, second)
        decisive = witness if any(options.contamination) else ordinary
        return cls(ordinary, witness, decisive, test.columns)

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

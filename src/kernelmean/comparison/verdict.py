"""Runs the ordinary and the robust test, and reads the verdict from them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kernelmean.comparison.inputs.units import Design
from kernelmean.embedding.samples import Pooled
from kernelmean.inference.homogeneity.ordinary import ordinary_test
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.witness.procedure import witness_test


def resamples_for(alpha: float) -> int:
    """999, or enough more for a permutation p-value to reach alpha."""
    return int(np.clip(5 / alpha, 1000, 20_000)) - 1


@dataclass(frozen=True)
class Tests:
    """Both tests. `decisive` is the witness test or, if no row may be bad, the ordinary one."""

    ordinary: TwoSampleResult
    witness: TwoSampleResult
    decisive: TwoSampleResult

    @classmethod
    def run(
        cls,
        design: Design,
        family: list[Pooled] | None,
        shares: tuple[float, float],
        alpha: float,
        rng: np.random.Generator,
    ) -> "Tests":
        first, second = rng.spawn(2)
        common: dict[str, Any] = {"family": family, "alpha": alpha}
        rows = design.pooled, design.units
        ordinary = ordinary_test(
            *rows, method="auto", n_resamples=resamples_for(alpha), rng=first, **common
        )
        witness = witness_test(*rows, contamination=shares, rng=second, **common)
        return cls(ordinary, witness, witness if any(shares) else ordinary)

    @property
    def either_rejects(self) -> bool:
        return self.ordinary.reject or self.decisive.reject

    @property
    def too_small(self) -> bool:
        """Whether no samples of these sizes could be found different."""
        return bool(
            not self.decisive.reject and self.decisive.smallest_pvalue > self.decisive.alpha
        )

    @property
    def verdict(self) -> Literal["different", "inconclusive", "not-detected"]:
        if self.decisive.reject:
            return "different"
        return "inconclusive" if self.too_small or self.ordinary.reject else "not-detected"

    @property
    def tolerated_contamination(self) -> float | None:
        share = self.witness.tolerated_contamination
        if self.decisive is self.witness:
            return share
        return (share or 0.0) if self.ordinary.reject else None

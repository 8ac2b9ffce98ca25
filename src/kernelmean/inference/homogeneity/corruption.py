"""Schrab and Kim's permutation test under data corruption."""

import math

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.design.design import Design
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options, Shares
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.statistics import ROUNDING, centred_gram, mmd_bins
from kernelmean.inference.resampling import permutation_pvalue


def corruption_test(family: Family, design: Design, options: Options) -> TwoSampleResult:
    """Compare the MMD with its permuted values plus 2rD/min(n, m), for r bad units in total.

    D = √(2(max k − min k)) bounds the distance between two points in feature space, so the bad
    units move the MMD of any relabelling by at most half of that shift.
    """
    kernel, asked = family.samples.kernel, options.contamination
    if len(family.members) > 1 and not family.adaptive:
        raise InputError("method='dc' takes one kernel, not a list. Choose one, or use 'witness'.")
    if kernel.bounds is None:
        raise InputError(
            f"method='dc' needs a bounded kernel, and {kernel!r} has no known bound. "
            "Wrap it in kernels.Normalized, or use method='witness'."
        )
    low, high = kernel.bounds
    diameter = math.sqrt(2 * (high - low))
    allowance = Allowance.of(family.samples, design, asked)
    samples = design.intact(family.samples)
    relabellings = design.relabellings(samples, options.n_resamples, options.rng, mmd_bins(samples))
    n, m = relabellings.sizes
    squares = relabellings.squares(centred_gram(samples, relabellings)[0])
    mmds = np.sqrt(np.maximum(squares, 0)) * (1 / n + 1 / m)

    def shift(shares: Shares) -> float:
        return 2 * sum(allowance.left(shares)) * diameter / min(n, m)

    def pvalue(shares: Shares) -> float:
        return permutation_pvalue(mmds**2, max(mmds[0] - shift(shares), 0) ** 2, ROUNDING * high)

    def rejects(shares: Shares) -> bool:
        return pvalue(shares) <= options.alpha

    return TwoSampleResult(
        statistic=float(mmds[0]),
        pvalue=pvalue(asked),
        reject=rejects(asked),
        method="dc",
        kernel=kernel,
        null_distribution=relabellings.null(mmds) + shift(asked),
        tolerated_contamination=allowance.tolerated(rejects, (0.0, 0.0)),
        alpha=options.alpha,
        smallest_pvalue=relabellings.smallest_pvalue if shift(asked) < diameter else 1.0,
    )

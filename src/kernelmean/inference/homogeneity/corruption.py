"""The permutation test under data corruption, of Schrab and Kim."""

import math
from bisect import bisect_left

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.design.design import Units
from kernelmean.design.relabellings import Splits, bins_for_one_kernel
from kernelmean.embedding.samples import Pooled
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.statistics import ROUNDING, centred_gram


def corruption_test(
    pooled: Pooled,
    units: Units,
    *,
    family: list[Pooled] | None,
    contamination: tuple[float, float],
    n_resamples: int,
    alpha: float,
    rng: np.random.Generator,
) -> TwoSampleResult:
    """The MMD against its permuted values plus 2rD/min(n, m), for r bad rows or groups in all.

    D = √(2(max k − min k)) bounds the distance between two features, so the bad rows move the
    MMD of any split by at most half that shift.
    """
    if family is not None and len(family) > 1:
        raise InputError("method='dc' takes one kernel, not a list. Choose one, or use 'witness'.")
    if pooled.kernel.bounds is None:
        raise InputError(
            f"method='dc' needs a bounded kernel, and {pooled.kernel!r} has no known bound. "
            "Wrap it in kernels.Normalized, or use method='witness'."
        )
    low, high = pooled.kernel.bounds
    diameter = math.sqrt(2 * (high - low))
    allowance = Allowance.of(pooled, contamination, units)
    pooled = _intact(pooled, units)
    splits = Splits.of(pooled, units, n_resamples, rng, bins_for_one_kernel(pooled))
    n, m = splits.sizes
    mmds = np.sqrt(np.maximum(splits.squares(centred_gram(pooled, splits)[0]), 0)) * (1 / n + 1 / m)

    def shift(shares: tuple[float, float]) -> float:
        return 2 * sum(allowance.left(shares)) * diameter / min(n, m)

    def pvalue(shares: tuple[float, float]) -> float:
        needed = max(mmds[0] - shift(shares), 0.0)
        return float(np.mean(mmds**2 >= needed**2 - ROUNDING * high))

    shares = np.unique(np.concatenate([np.arange((s + 1) // 2) / s for s in allowance.sizes]))
    rejecting = bisect_left(shares, True, key=lambda share: pvalue((share, share)) > alpha)
    return TwoSampleResult(
        statistic=float(mmds[0]),
        pvalue=pvalue(contamination),
        reject=pvalue(contamination) <= alpha,
        method="dc",
        kernel=pooled.kernel,
        null_distribution=splits.null(mmds) + shift(contamination),
        tolerated_contamination=float(shares[rejecting - 1]) if rejecting else None,
        alpha=alpha,
        smallest_pvalue=splits.smallest_pvalue if shift(contamination) < diameter else 1.0,
    )


def _intact(pooled: Pooled, units: Units) -> Pooled:
    """Without the groups and pairs that have lost a row: they have come off the allowance."""
    if units.kind != "group":
        return units.whole(pooled)
    intact = ~np.isin(units.given[pooled.rows], np.delete(units.given, pooled.rows))
    if not (intact[: pooled.n].any() and intact[pooled.n :].any()):
        raise InputError("Every group of one sample holds a NaN or an infinity. Mend those rows.")
    return pooled.take(intact)

"""two_sample_test: checks its arguments and hands over to a method."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, warn
from kernelmean.core.types import Seed
from kernelmean.data.partitioned import Partitioned
from kernelmean.design.design import Units
from kernelmean.design.duplicates import hidden_copies
from kernelmean.embedding.samples import Pooled, pool
from kernelmean.inference.homogeneity.corruption import corruption_test
from kernelmean.inference.homogeneity.ordinary import ordinary_test
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.three_way import split_test
from kernelmean.inference.homogeneity.witness.procedure import witness_test
from kernelmean.kernels.base import Kernel, as_kernel

_METHODS = ("auto", "permutation", "nystrom", "witness", "dc", "monk")


def two_sample_test(
    x: Any,
    y: Any,
    kernel: Kernel | Sequence[Kernel] | None = None,
    *,
    contamination: float | tuple[float, float] = 0.0,
    method: str = "auto",
    alpha: float = 0.05,
    n_resamples: int = 999,
    groups: Any = None,
    paired: bool = False,
    rng: Seed = None,
) -> TwoSampleResult:
    """Test whether two samples come from one distribution.

    Args:
        x, y: The samples.
        kernel: One kernel, a list to combine, or None for an adaptive family.
        contamination: The share of each sample that may be bad, or a share for each.
        method: "permutation", "nystrom", "witness", "dc" or "monk". "auto" is "witness" when
            contamination is above 0; otherwise "permutation", or "nystrom" on large samples.
        alpha: The level.
        n_resamples: The number of permutations.
        groups: A pair of arrays. Rows that share a value count as one unit.
        paired: Whether row i of x goes with row i of y.
        rng: A seed or a Generator.
    """
    method = checks.one_of(method, "method", _METHODS)
    shares = contamination_shares(contamination)
    if any(shares) and method == "auto":
        method = "witness"
    robust = method in ("witness", "dc")
    if any(shares) and not robust:
        raise InputError(
            f"method={method!r} gives no guarantee under contamination. "
            "Use method='witness' or 'dc', or contamination=0."
        )
    alpha = checks.fraction(alpha, "alpha")
    n_resamples = checks.whole(n_resamples, "n_resamples")
    rng = checks.generator(rng)
    kernels = kernel_list(kernel)
    # Only the binned test of given kernels needs nothing but sums over the partitions.
    in_place = method in ("auto", "permutation") and groups is None and paired is False
    pooled = pool(x, y, kernels[0], drop_nonfinite=robust, partitioned=in_place)
    family = None if kernel is None else family_of(pooled, kernels)
    if partitioned := isinstance(pooled.sample, Partitioned):
        if family is None:
            warn(f"On Dask collections the test is not adaptive: it uses {pooled.kernel!r} alone.")
        method, family = "permutation", family or [pooled]
    units = Units.of(pooled.sizes, groups, paired)
    if units.kind == "row" and not partitioned and hidden_copies(pooled) is not None:
        warn(
            "Rows repeat within the samples far more than across them, so they are not "
            "independent and the p-value may be too small. Pass groups, or drop the copies."
        )
    options: dict[str, Any] = {"family": family, "alpha": alpha, "rng": rng}
    if method == "witness":
        result = witness_test(pooled, units, contamination=shares, **options)
    elif method == "dc":
        result = corruption_test(
            pooled, units, contamination=shares, n_resamples=n_resamples, **options
        )
    elif method == "monk":
        result = split_test(pooled, units, n_resamples=n_resamples, **options)
    else:
        result = ordinary_test(pooled, units, method=method, n_resamples=n_resamples, **options)
    return result


def contamination_shares(contamination: Any) -> tuple[float, float]:
    """The `contamination` argument as a share for each sample."""
    if isinstance(contamination, np.ndarray):
        contamination = contamination.tolist()
    pair = isinstance(contamination, tuple | list) and len(contamination) == 2
    x, y = (
        checks.fraction(share, "contamination", below=0.5, or_zero=True)
        for share in (contamination if pair else [contamination] * 2)
    )
    return x, y


def kernel_list(kernel: Any) -> list[Any]:
    """The `kernel` argument as a list of kernels, or [None]."""
    if kernel is None:
        return [None]
    kernels = list(kernel) if isinstance(kernel, list | tuple) else [kernel]
    if not kernels:
        raise InputError("kernel is an empty list. Give at least one kernel, or None.")
    return [as_kernel(member) for member in kernels]


def family_of(pooled: Pooled, kernels: list[Any]) -> list[Pooled]:
    """The rows under each kernel, given them under the first."""
    return [pooled, *map(pooled.with_kernel, kernels[1:])]

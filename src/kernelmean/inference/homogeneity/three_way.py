"""The three-way split of Lerasle, Szabó, Mathieu and Lecué, with the MONK statistic.

One third of each sample chooses the kernel, the second gives the null quantile q by permutation,
and the last gives the statistic T. As q and T come from different rows, the level is only
approximate, and nothing is promised under contamination.
"""

import math
from dataclasses import replace

import numpy as np

from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array
from kernelmean.design.design import Units
from kernelmean.embedding.samples import Pooled
from kernelmean.engine.weights import Blocks
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.kernels.base import finite
from kernelmean.kernels.default import other_defaults
from kernelmean.robust.monk.solvers import exact_values

_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0)
_FEWEST_UNITS, _ADVISED_UNITS = 6, 30
_MOST_BLOCKS = 11
_BINS, _MOST_BINS = 128, 1024  # in a third of the smaller sample, and of the larger
_BATCH = 64
_TIES = 1e-12  # of squared statistics, relative to the largest squared norm of a typical bin


def split_test(
    pooled: Pooled,
    units: Units,
    *,
    family: list[Pooled] | None,
    n_resamples: int,
    alpha: float,
    rng: np.random.Generator,
) -> TwoSampleResult:
    """The test whose statistic is T − q. Its null distribution has q taken off too."""
    # The most resamples that may reach T when the p-value is at most alpha, plus one.
    rank = int(np.sum(np.arange(1, n_resamples + 2) / (n_resamples + 1) <= alpha))
    if not rank:
        raise InputError(
            f"{counted(n_resamples, 'resample')} cannot give the quantile for alpha={alpha:g}. "
            f"Use n_resamples={math.ceil(1 / alpha) - 1} or more."
        )
    (tuning, resampled, held_out), sides = _thirds(pooled, units, rng)
    family = family or _adaptive_family(pooled)
    as_dealt = np.arange(sum(sides))[None]
    if len(family) > 1:
        scores = [split_statistics(*_bin_sums(one, tuning), sides, as_dealt)[0] for one in family]
        family = [family[int(np.argmax(scores))]]
    statistic = split_statistics(*_bin_sums(family[0], held_out), sides, as_dealt)[0]
    sums, rows = _bin_sums(family[0], resampled)
    batches = np.diff([*range(0, n_resamples, _BATCH), n_resamples])
    orders = (_permutations(sides, units.kind == "pair", size, rng) for size in batches)
    null = np.concatenate([split_statistics(sums, rows, sides, order) for order in orders])
    slack = _TIES * np.median(np.abs(np.diag(sums)) / rows**2)
    null[np.abs(null**2 - statistic**2) <= slack] = statistic
    quantile = np.sort(null)[-rank]
    return TwoSampleResult(
        statistic=float(statistic - quantile),
        pvalue=(1 + int(np.sum(null >= statistic))) / (n_resamples + 1),
        reject=bool(statistic > quantile),
        method="monk",
        kernel=family[0].kernel,
        null_distribution=null - quantile,
        alpha=alpha,
        smallest_pvalue=1 / (n_resamples + 1),
    )


def split_blocks(bins: int) -> int:
    """The number of blocks for this many bins a side: odd, and about its square root."""
    return min(_MOST_BLOCKS, (math.isqrt(bins) - 1) | 1)


def split_statistics(sums: Array, rows: Array, sides: tuple[int, int], orders: Array) -> Array:
    """The MONK MMD for each order of the bins, whose first `sides[0]` bins stand for x.

    Args:
        sums: The sums of the kernel over each pair of bins.
        rows: The number of rows in each bin.
        sides: The numbers of bins in x and in y.
        orders: A permutation of the bins in each row.
    """
    count = split_blocks(min(sides))
    places = np.argsort(orders)
    weights = np.zeros((len(orders), count, len(sums)))
    for sign, start, size in (1, 0, sides[0]), (-1, sides[0], sides[1]):
        blocks = np.where((start <= places) & (places < start + size), (places - start) % count, -1)
        members = blocks[:, None] == np.arange(count)[:, None]
        weights += members * (sign / (members @ rows))[..., None]
    products = (weights.reshape(-1, len(sums)) @ sums).reshape(weights.shape)
    return exact_values(products @ weights.transpose(0, 2, 1))


def _thirds(
    pooled: Pooled, units: Units, rng: np.random.Generator
) -> tuple[list[Array], tuple[int, int]]:
    """For each third, the bin of each row or −1; and the numbers of bins in x and in y.

    A bin is one unit, or on large samples a fixed number of them. The thirds are alike in shape.
    """
    labels = units.labels(pooled)
    own = [labels[: pooled.n], labels[pooled.n :] - labels[pooled.n :].min()]
    counts = [int(side.max()) + 1 for side in own]
    found = f"x has {counted(counts[0], units.kind)} and y has {counts[1]:,}"
    if min(counts) < _FEWEST_UNITS:
        raise InputError(
            f"The three-way split needs {_FEWEST_UNITS} {units.kind}s in each sample; {found}. "
            "Use method='permutation'."
        )
    if min(counts) < _ADVISED_UNITS:
        warn(
            f"Below {_ADVISED_UNITS} {units.kind}s in each sample the three-way split rejects far "
            f"too often, and {found}. method='permutation' is exact."
        )
    size = math.ceil(min(counts) // 3 / _BINS)
    bins_x, bins_y = (min(count // 3 // size, _MOST_BINS) for count in counts)
    shuffle_x = rng.permutation(counts[0])
    shuffle_y = shuffle_x if units.kind == "pair" else rng.permutation(counts[1])
    third_x, bin_x = np.divmod(shuffle_x[own[0]] // size, bins_x)
    third_y, bin_y = np.divmod(shuffle_y[own[1]] // size, bins_y)
    thirds, bins = np.concatenate([third_x, third_y]), np.concatenate([bin_x, bins_x + bin_y])
    return [np.where(thirds == third, bins, -1) for third in range(3)], (bins_x, bins_y)


def _bin_sums(pooled: Pooled, bins: Array) -> tuple[Array, Array]:
    rows = np.bincount(bins[bins >= 0]).astype(float)
    return finite(pooled.sums(Blocks(bins, len(rows))), pooled.kernel), rows


def _permutations(
    sides: tuple[int, int], paired: bool, count: int, rng: np.random.Generator
) -> Array:
    if not paired:
        return rng.permuted(np.tile(np.arange(sum(sides)), (count, 1)), axis=1)
    size = sides[0]
    pairs = rng.permuted(np.tile(np.arange(size), (count, 1)), axis=1)
    swaps = size * rng.integers(2, size=pairs.shape)
    return np.hstack([pairs + swaps, pairs + size - swaps])


def _adaptive_family(pooled: Pooled) -> list[Pooled]:
    rescaled = [kernel for factor in _BANDWIDTHS if (kernel := pooled.kernel.rescaled(factor))]
    family = [replace(pooled, kernel=kernel) for kernel in rescaled]
    return family or [pooled, *map(pooled.with_kernel, other_defaults(pooled.sample))]

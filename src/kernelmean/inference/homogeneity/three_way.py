"""The three-way split of Lerasle, Szabó, Mathieu and Lecué, with the MONK statistic.

One third of each sample chooses the kernel, the second gives the null quantile q by permutation,
and the last gives the statistic T. As q and T come from different rows, the level is only
approximate, and nothing is promised under contamination.
"""

import math

import numpy as np

from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array
from kernelmean.design.design import Design
from kernelmean.design.permutations import permutations
from kernelmean.embedding.samples import Samples
from kernelmean.engine.weights import Blocks
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.resampling import permutation_pvalue
from kernelmean.kernels.base import finite
from kernelmean.robust.monk.solvers import exact_values

_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0)
_FEWEST_UNITS, _ADVISED_UNITS = 6, 30
_MOST_BLOCKS = 11
_BINS, _MOST_BINS = 128, 1024  # in a third of the smaller sample, and of the larger
_BATCH = 64
_TIES = 1e-12  # of squared statistics, relative to the largest squared norm of a typical bin


def three_way_test(family: Family, design: Design, options: Options) -> TwoSampleResult:
    """The test whose statistic is T − q. Its null distribution also has q subtracted."""
    design.refuse_strata("The three-way split")
    n_resamples, alpha, rng = options.n_resamples, options.alpha, options.rng
    # The most resamples that may reach T when the p-value is at most alpha, plus one.
    rank = int(np.sum(np.arange(1, n_resamples + 2) / (n_resamples + 1) <= alpha))
    if not rank:
        raise InputError(
            f"{counted(n_resamples, 'resample')} cannot give the quantile for alpha={alpha:g}. "
            f"Use n_resamples={math.ceil(1 / alpha) - 1} or more."
        )
    (tuning, resampled, held_out), sides = _thirds(family.samples, design, rng)
    candidates = _bandwidths(family) or family.members
    as_dealt, samples = np.arange(sum(sides)), candidates[0]

    def statistic_on(samples: Samples, third: Array) -> float:
        return split_statistics(*_bin_sums(samples, third), sides, as_dealt[None])[0]

    if len(candidates) > 1:
        samples = max(candidates, key=lambda candidate: statistic_on(candidate, tuning))
    statistic = statistic_on(samples, held_out)
    sums, rows = _bin_sums(samples, resampled)
    orders, _ = permutations(
        as_dealt, as_dealt % sides[0] if design.paired else None, n_resamples, rng
    )
    orders = np.resize(orders[::-1], (n_resamples, len(as_dealt)))  # repeats a short enumeration
    batches = np.split(orders, range(_BATCH, n_resamples, _BATCH))
    null = np.concatenate([split_statistics(sums, rows, sides, batch) for batch in batches])
    slack = _TIES * np.median(np.abs(np.diag(sums)) / rows**2)
    null[np.abs(null**2 - statistic**2) <= slack] = statistic
    quantile = np.sort(null)[-rank]
    return TwoSampleResult(
        statistic=float(statistic - quantile),
        pvalue=permutation_pvalue(np.append(statistic, null), statistic, tolerance=0),
        reject=bool(statistic > quantile),
        method="monk",
        kernel=samples.kernel,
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
    samples: Samples, design: Design, rng: np.random.Generator
) -> tuple[list[Array], tuple[int, int]]:
    """For each third, the bin of each row or −1; and the numbers of bins in x and in y.

    A bin is one unit or, in large samples, a fixed number of units. The thirds have one shape.
    """
    counts, noun = design.population_sizes(samples), design.noun
    found = f"x has {counted(counts[0], noun)} and y has {counts[-1]:,}"
    if min(counts) < _FEWEST_UNITS:
        raise InputError(
            f"The three-way split needs {_FEWEST_UNITS} {noun}s in each sample; {found}. "
            "Use method='permutation'."
        )
    if min(counts) < _ADVISED_UNITS:
        warn(
            f"Below {_ADVISED_UNITS} {noun}s in each sample the three-way split rejects far "
            f"too often, and {found}. method='permutation' is exact."
        )
    size = math.ceil(min(counts) // 3 / _BINS)
    bins = np.minimum(np.array(counts) // 3 // size, _MOST_BINS)
    thirds = [np.full(len(samples), -1) for _ in range(3)]
    for third, units in zip(thirds, design.holdout(samples, [size * bins] * 3, rng), strict=False):
        places = np.argsort(np.argsort(units.populations, kind="stable"))
        own = places // size - bins[0] * units.populations  # the bin within the unit's sample
        third[units.rows] = np.repeat(own, units.lengths) + bins[0] * samples.labels[units.rows]
    return thirds, (int(bins[0]), int(bins[-1]))


def _bin_sums(samples: Samples, bins: Array) -> tuple[Array, Array]:
    rows = np.bincount(bins[bins >= 0]).astype(float)
    return finite(samples.sums(Blocks(bins, len(rows))), samples.kernel), rows


def _bandwidths(family: Family) -> list[Samples]:
    """Several bandwidths of the default kernel, if the choice is left to the test."""
    factors = _BANDWIDTHS if family.adaptive else ()
    return [found for factor in factors if (found := family.samples.rescaled(factor)) is not None]

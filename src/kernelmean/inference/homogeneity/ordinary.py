"""The permutation tests, on one kernel, on several, or on the adaptive family."""

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.design.design import Units
from kernelmean.design.relabellings import BINS, Splits, bins_for_one_kernel
from kernelmean.embedding.samples import Pooled
from kernelmean.engine import explicit
from kernelmean.inference.homogeneity.adaptive import Member, adaptive_members
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.sketch import Sketch, draw
from kernelmean.inference.homogeneity.statistics import combine, exact_statistic
from kernelmean.kernels.default import other_defaults

_LANDMARKS = 512
# The most rows for which "auto" uses the whole kernel, in tiles: a slow kernel has small ones.
_EXACT_TILES, _EXACT_TILES_ADAPTIVE = 100, 16
_SMALLEST_TILE = 64  # on few rows, landmarks save nothing


def ordinary_test(
    pooled: Pooled,
    units: Units,
    *,
    family: list[Pooled] | None,
    method: str,
    n_resamples: int,
    alpha: float,
    rng: np.random.Generator,
) -> TwoSampleResult:
    """A test of exact level. `family` is the rows under each given kernel, or None for adaptive."""
    bins = bins_for_one_kernel(pooled) if family else BINS
    splits = Splits.of(pooled, units, n_resamples, rng, bins)
    n, m = splits.sizes
    if min(n, m) < 2:
        noun = "groups" if units.kind == "group" else "rows"
        raise InputError(f"The test needs 2 {noun} in each sample; x has {n:,} and y has {m:,}.")
    given = family or [pooled, *map(pooled.with_kernel, other_defaults(pooled.sample))]
    if method == "auto":
        tiles = _EXACT_TILES if family else _EXACT_TILES_ADAPTIVE
        quick = all(_is_quick(member, tiles) for member in given)
        method = "permutation" if quick else "nystrom"
    if family is None:
        members = adaptive_members(given, splits, exact=method == "permutation", rng=rng)
    elif method == "permutation":
        members = [Member(exact_statistic(own, splits), kernel=own.kernel) for own in family]
    else:
        landmarks = draw(splits.movable_rows(), _LANDMARKS, rng)
        members = [
            Member(Sketch.of(own, splits, landmarks).plain(), kernel=own.kernel) for own in family
        ]
    statistic = members[0].statistic
    if len(members) > 1:
        statistic = combine([own.statistic for own in members], [own.weight for own in members])
    with_kernels = (member for member in members if member.kernel is not None)
    best = max(with_kernels, key=lambda member: member.statistic.evidence()[0].round(3))
    return TwoSampleResult(
        statistic=float(statistic.values[0]),
        pvalue=statistic.pvalue,
        reject=statistic.pvalue <= alpha,
        method=method,
        kernel=best.kernel or pooled.kernel,
        null_distribution=splits.null(statistic.values),
        alpha=alpha,
        smallest_pvalue=splits.smallest_pvalue,
    )


def _is_quick(pooled: Pooled, tiles: int) -> bool:
    most = tiles * max(pooled.kernel.tile_size(pooled.items), _SMALLEST_TILE)
    return len(pooled.rows) <= most or explicit.suits(pooled.kernel, pooled.items)

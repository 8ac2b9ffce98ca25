"""`two_sample_test`, which checks its arguments and hands them to one of the methods."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from kernelmean.core import checks
from kernelmean.core.errors import InputError, warn
from kernelmean.core.types import Array, Data, Seed
from kernelmean.data.partitioned import Partitioned
from kernelmean.data.sample import as_sample
from kernelmean.data.single_columns import as_columns
from kernelmean.design.arguments import design_for, group_labels
from kernelmean.design.design import Design
from kernelmean.design.duplicates import hidden_copies
from kernelmean.design.order import in_canonical_order
from kernelmean.design.sampling import Sampling, pooled_columns
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.conditional.procedure import conditional_test
from kernelmean.inference.homogeneity.corruption import corruption_test
from kernelmean.inference.homogeneity.family import Family, kernel_list
from kernelmean.inference.homogeneity.options import Options, contamination_shares
from kernelmean.inference.homogeneity.ordinary import ordinary_test
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.three_way import three_way_test
from kernelmean.inference.homogeneity.witness.procedure import witness_test
from kernelmean.kernels.base import Kernel


class Method(NamedTuple):
    """A test, whether it allows for bad rows, and whether it can leave Dask data in place."""

    run: Callable[[Family, Design, Options], TwoSampleResult]
    robust: bool = False
    partitioned: bool = False


METHODS = {
    "auto": Method(ordinary_test, partitioned=True),
    "permutation": Method(partial(ordinary_test, exact=True), partitioned=True),
    "nystrom": Method(partial(ordinary_test, exact=False)),
    "witness": Method(witness_test, robust=True),
    "dc": Method(corruption_test, robust=True),
    "monk": Method(three_way_test),
}


def two_sample_test(
    x: Data,
    y: Data,
    kernel: Kernel | Sequence[Kernel] | None = None,
    *,
    contamination: float | tuple[float, float] = 0.0,
    method: str = "auto",
    alpha: float = 0.05,
    n_resamples: int = 999,
    groups: Sequence[Data] | None = None,
    paired: bool = False,
    strata: Sequence[Data] | None = None,
    weights: Sequence[Data] | None = None,
    counts: Sequence[Data] | None = None,
    rng: Seed = None,
) -> TwoSampleResult:
    """Test whether two samples come from the same distribution.

    Args:
        x: The first sample: an array, a dataframe, or a list of items that have a kernel.
        y: The second sample, of the same type.
        kernel: One kernel, or a list of kernels whose evidence is combined. By default the test
            is adaptive: it combines statistics for many kinds of difference.
        contamination: The share of each sample that may be bad rows, or a pair of shares.
        method: "permutation", "nystrom", "witness", "dc" or "monk". "auto" is "witness" when
            `contamination` is above 0. Otherwise it is "permutation", or "nystrom" for large
            samples.
        alpha: The significance level.
        n_resamples: The number of permutations.
        groups: A pair of arrays, with a group label for each row of x and of y. Rows in one group
            may be dependent, and are permuted together.
        paired: Whether row i of x and row i of y are two measurements of one thing.
        strata: A pair of arrays, with the stratum of each row. Rows are compared only within one.
        weights: A pair of arrays of sampling weights, whose scale does not matter.
        counts: A pair of arrays, with the number of observations that each row stands for.
        rng: A seed or a NumPy Generator.

    Returns:
        The statistic, the p-value and the decision.

    Examples:
        >>> x, y = np.random.default_rng(0).normal(size=(2, 100, 3))
        >>> km.two_sample_test(x, y + 1, rng=0).pvalue
        0.001
    """
    method = checks.one_of(method, "method", METHODS)
    options = Options(
        contamination=contamination_shares(contamination),
        alpha=checks.fraction(alpha, "alpha"),
        n_resamples=checks.whole(n_resamples, "n_resamples"),
        rng=checks.generator(rng),
    )
    chosen = METHODS["witness" if method == "auto" and any(options.contamination) else method]
    if any(options.contamination) and not chosen.robust:
        raise InputError(
            f"method={method!r} gives no guarantee under contamination. "
            "Use method='witness' or 'dc', or contamination=0."
        )
    kernels, data, sampling = kernel_list(kernel), {"x": x, "y": y}, None
    given = {"strata": strata, "weights": weights, "counts": counts}
    if given := {name: own for name, own in given.items() if own is not None}:
        data = {**as_columns(data)} if kernels is None else data
        data, groups, sampling = _sampled(data, groups, given, paired, options)
    if sampling is not None and not sampling.is_plain:
        chosen = _conditional_method(method, sampling, options)
    samples = Samples.of(
        data,
        kernels[0] if kernels else None,
        drop_nonfinite=chosen.robust,
        partitioned=chosen.partitioned and groups is None and paired is False,
        denoise=True,
    )
    samples = sampling.weighted(samples) if sampling else samples
    codes = sampling.strata if sampling else None
    design = design_for(samples, groups=groups, paired=paired, strata=codes)
    partitioned = isinstance(samples.values, Partitioned)
    if partitioned:
        if kernels is None:
            warn(f"On Dask collections the test is not adaptive: it uses {samples.kernel!r} alone.")
        chosen, kernels = METHODS["permutation"], kernels or [samples.kernel]
    family = Family.of(samples, kernels)
    unread = set.intersection(*(member.unread for member in family.members))
    ties = sampling.values() if sampling else ()
    samples, design = in_canonical_order(samples, design, ignored=unread, ties=ties)
    may_hide = not partitioned and design.independent_rows and counts is None
    if may_hide and hidden_copies(samples) is not None:
        warn(
            "Rows repeat within the samples far more than across them, so they are not "
            "independent and the p-value may be too small. Pass groups, or drop the copies."
        )
    return chosen.run(family.on_rows_of(samples), design, options)


def _sampled(
    data: dict[str, Data], groups: Data, given: Mapping[str, Data], paired: bool, options: Options
) -> tuple[dict[str, Data], list[Array] | None, Sampling]:
    """The samples and their groups, with rows left out or repeated as the `given` arrays say."""
    samples = {name: as_sample(own, name) for name, own in data.items()}
    sizes = {name: len(own) for name, own in samples.items()}
    frames = {name: pooled_columns(own, name, sizes) for name, own in given.items()}
    sampling = Sampling.of(sizes, frames, options.rng.spawn(1)[0], paired=paired is True)
    labels = None if groups is None else sampling.taken(group_labels(groups, sizes))
    if not sampling.keeps_all(sizes):
        samples = dict(zip(samples, sampling.taken(samples.values()), strict=True))
    return {**samples}, labels, sampling


def _conditional_method(method: str, sampling: Sampling, options: Options) -> Method:
    if sampling.weights is not None and method != "auto":
        raise InputError(
            f"method={method!r} cannot take sampling weights, as the labels of unequally weighted "
            "rows are not exchangeable. Leave method at 'auto'."
        )
    if method not in ("auto", "permutation"):
        raise InputError(f"method={method!r} cannot compare within strata. Leave it at 'auto'.")
    return Method(conditional_test, robust=any(options.contamination))

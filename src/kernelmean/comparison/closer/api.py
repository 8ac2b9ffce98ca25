"""`closer`, which tests which of two samples is closer to a reference."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np

from kernelmean.comparison.closer.inputs import (
    ROLES,
    bad_rows,
    pooled,
    sources_of_three,
    warn_of_copies,
)
from kernelmean.comparison.closer.result import Closeness
from kernelmean.comparison.inputs.sources import wanted_columns
from kernelmean.comparison.inputs.subsets import Subsets
from kernelmean.comparison.subset_results import covering_subsets, whole_sizes
from kernelmean.core import checks
from kernelmean.core.errors import collected_notes, warn
from kernelmean.core.types import Data, Seed
from kernelmean.data.single_columns import as_columns
from kernelmean.embedding.samples import Samples
from kernelmean.inference.relative.procedure import RelativeTest
from kernelmean.kernels.base import Kernel, as_kernel

_NARROWER = 0.25  # the other bandwidth at which an answer is checked, relative to the default


def closer(
    reference: Data,
    x: Data,
    y: Data,
    kernel: Kernel | None = None,
    *,
    contamination: float = 0.01,
    alpha: float = 0.05,
    columns: str | int | Iterable[str | int] | None = None,
    ignore: str | int | Iterable[str | int] | None = None,
    types: Mapping[str, str] | None = None,
    rng: Seed = None,
) -> Closeness:
    """Test which of two samples is closer to a reference, by the maximum mean discrepancy (MMD).

    The test is two-sided, and its level is asymptotic. The three samples must be independent, and
    they may have different sizes.

    Args:
        reference: The sample to be matched, such as real data, in any form that `compare` takes.
        x: The first candidate, such as the output of a simulator.
        y: The second candidate.
        kernel: The kernel that defines the distance. By default it is the kernel for their type.
            Parameters left at None are fitted on all three samples.
        contamination: The share of each sample that may be bad rows. With 0, every row is trusted.
        alpha: The significance level.
        columns: The names of the columns to use or, for arrays, their positions. By default all
            are used except ids, row numbers, free text and dates.
        ignore: Columns to leave out.
        types: The types of some columns of a table, as in `compare`.
        rng: A seed or a NumPy Generator.

    Returns:
        A `Closeness` with the answer, its p-value, the two distances and a confidence interval.

    Examples:
        >>> reference, x, y = np.random.default_rng(0).normal(size=(3, 200, 2))
        >>> km.closer(reference, x + 0.2, y + 1, rng=0).closer
        'x'
    """
    contamination = checks.fraction(contamination, "contamination", below=0.5, or_zero=True)
    alpha, generator = checks.fraction(alpha, "alpha"), checks.generator(rng)
    kernel = None if kernel is None else as_kernel(kernel)
    with collected_notes() as notes:
        given = dict(zip(ROLES, (reference, x, y), strict=True))
        subsets = Subsets.of(given, wanted_columns(columns, ignore, types), generator)
        data = as_columns(subsets.data) if kernel is None else subsets.data
        sources, wanted = sources_of_three(data, subsets.wanted)
        sources = subsets.located(sources)
        samples = pooled(sources, wanted, kernel)
        bad = bad_rows(samples, sources, covering_subsets(sources, [contamination] * len(ROLES)))
        warn_of_copies(samples)
        test = RelativeTest.of(samples, bad, generator)
        estimate, decided = test.ordinary, test.pvalue <= alpha
        if decided and kernel is None:
            _warn_of_reversal(samples, estimate.value, alpha, generator)
    to_x, to_y = (math.sqrt(max(square, 0.0)) for square in estimate.squares)
    return Closeness(
        closer=None if not decided else "x" if estimate.value < 0 else "y",
        pvalue=test.pvalue,
        ordinary_pvalue=test.ordinary_pvalue,
        mmd=(to_x, to_y),
        difference=estimate.value,
        difference_interval=test.interval(alpha),
        mmd_exact=estimate.exact,
        names=samples.names,
        sizes=whole_sizes(sources, samples.given_sizes),
        alpha=alpha,
        contamination=contamination,
        kernel=samples.kernel,
        notes=tuple(notes),
        seed=int(rng) if isinstance(rng, Integral) else None,
    )


def _warn_of_reversal(
    samples: Samples, difference: float, alpha: float, rng: np.random.Generator
) -> None:
    """Warn if a narrower kernel, which weighs spread and detail more, gives the other answer."""
    if (narrow := samples.rescaled(_NARROWER)) is None:
        return
    other = RelativeTest.of(narrow, (0, 0, 0), rng)
    if other.pvalue <= alpha and (other.ordinary.value < 0) != (difference < 0):
        near, far = samples.names[1:] if difference < 0 else samples.names[:0:-1]
        warn(
            f"The answer depends on the bandwidth. {near} is closer in its broad shape, but {far} "
            f"is closer at {_NARROWER:g} times the bandwidth, where spread and detail count more."
        )

"""`compare`, which checks its arguments and prepares the study that they describe."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import cast

from kernelmean.comparison.analysis import Settings, Streams, analyse
from kernelmean.comparison.inputs.encoding import covering_unreadable, items_to_encode, with_encoder
from kernelmean.comparison.inputs.files import warn_of_files
from kernelmean.comparison.inputs.order import warn_of_order
from kernelmean.comparison.inputs.roles import Roles
from kernelmean.comparison.inputs.sources import sources_of, wanted_columns
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.inputs.subsets import Subsets
from kernelmean.comparison.intervals.equivalence import check_margin
from kernelmean.comparison.result import Comparison
from kernelmean.comparison.segments.api import check_segments
from kernelmean.comparison.subset_results import covering_subsets, for_whole_samples
from kernelmean.core import checks
from kernelmean.core.errors import collected_notes, warn
from kernelmean.core.types import Data, Seed
from kernelmean.data.single_columns import as_columns
from kernelmean.inference.homogeneity.options import Options, Shares, contamination_shares
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.encoded.batches import Encoder

SMALLEST_ALPHA = 0.00025  # that every permutation test can reach


def compare(
    x: Data,
    y: Data,
    kernel: Kernel | Sequence[Kernel] | None = None,
    *,
    encoder: Encoder | str | None = None,
    contamination: float | tuple[float, float] = 0.01,
    alpha: float = 0.05,
    correction: str = "fwer",
    columns: str | int | Iterable[str | int] | None = None,
    ignore: str | int | Iterable[str | int] | None = None,
    types: Mapping[str, str] | None = None,
    groups: Sequence[Data] | None = None,
    paired: bool = False,
    run_length: int | None = None,
    strata: Data = None,
    adjust: Data = None,
    weights: Data = None,
    counts: Data = None,
    segments: Data = None,
    margin: float | None = None,
    rng: Seed = None,
) -> Comparison:
    """Test whether two data sets differ by more than a few bad rows, and describe the difference.

    Two tests run. The ordinary test is a permutation test that trusts every row. The robust test
    keeps its level even if some rows hold arbitrary values, and it decides the verdict.

    Args:
        x: The first sample: a dataframe, an array, a list of items that have a kernel, the `Path`
            of a file or of a folder of pictures, or a list of paths with one item in each file.
            From a large Dask array or dataframe, a random subset of the rows is compared.
        y: The second sample, of the same type.
        kernel: One kernel, or a list of kernels whose evidence is combined. By default the tests
            look for many kinds of difference.
        encoder: The name of a pretrained model, or a function from a list of items to a matrix.
            Texts, images or other items are then compared by their vectors, which `kernel` takes.
        contamination: The share of each sample that may be bad rows, or a pair of shares. With 0,
            the ordinary test decides the verdict.
        alpha: The significance level of both tests.
        correction: How the columns' p-values are adjusted: "fwer" for the family-wise error
            rate, or "fdr" for the false discovery rate. Findings are always family-wise.
        columns: The names of the columns to compare or, for arrays, their positions. By default
            all are used except ids, row numbers, free text and dates.
        ignore: Columns to leave out.
        types: The types of some columns of a table, in place of those that would be inferred:
            "number", "category", "date", "text", "vector" or "id", as in `{"zip": "category"}`.
        groups: A pair of arrays, with a group label for each row of x and of y. Rows in one group
            may be dependent, and count as one unit.
        paired: Whether row i of x and row i of y are two measurements of one thing.
        run_length: For rows in time order, the number of consecutive rows that count as one unit.
        strata: The name of a column, a list of names, or a pair of arrays. Rows are compared only
            within a stratum, such as a site or a batch.
        adjust: Covariates, in the same forms. The test is then whether the other columns differ
            among rows whose covariates are alike.
        weights: Sampling weights, as a column's name or a pair of arrays. Their scale is ignored.
        counts: The number of independent observations that each row stands for, in those forms.
        segments: Columns that define slices of the rows, in the same forms as `strata`. The result
            then lists the slices in which another column changed.
        margin: An effect that is too small to matter, between 0 and 1. The result then says whether
            the samples are shown to be `equivalent` to within it.
        rng: A seed or a NumPy Generator.

    Returns:
        A `Comparison` with the verdict, findings, effect sizes, changed columns and outliers.

    Examples:
        >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 3))
        >>> y[:, 1] += 1
        >>> result = km.compare(x, y, rng=0)
        >>> result.verdict, [column.name for column in result.columns if column.changed]
        ('different', ['1'])
    """
    shares, alpha = contamination_shares(contamination), checks.fraction(alpha, "alpha")
    streams = Streams(*checks.generator(rng).spawn(len(Streams._fields)))
    # There are enough resamples for a p-value to reach a fifth of alpha, as findings need.
    n_resamples = max(1000, math.ceil(5 / max(alpha, SMALLEST_ALPHA))) - 1
    settings = Settings(
        Options(alpha=alpha, n_resamples=n_resamples, contamination=shares, rng=streams.tests),
        correction=checks.one_of(correction, "correction", ("fwer", "fdr")),
        margin=None if margin is None else checks.fraction(margin, "margin"),
        run_length=run_length,
        seed=int(rng) if isinstance(rng, Integral) else None,
    )
    roles = Roles(strata=strata, adjust=adjust, weights=weights, counts=counts, segments=segments)
    with collected_notes() as notes:
        if alpha < SMALLEST_ALPHA:
            warn(f"With an alpha below {SMALLEST_ALPHA}, some findings cannot be raised.")
        wanted, kernel = wanted_columns(columns, ignore, types), with_encoder(kernel, encoder)
        subsets = Subsets.of(
            {"x": x, "y": y},
            wanted,
            streams.study,
            roles=roles,
            groups=groups,
            paired=paired,
            run_length=run_length,
        )
        x, y = (as_columns(subsets.data) if kernel is None else subsets.data).values()
        sources, wanted = sources_of(x, y, roles.for_reading(subsets.wanted))
        sources, wanted = items_to_encode(subsets.located(sources), wanted, kernel, roles)
        whole_shares = cast(Shares, covering_unreadable(sources, shares))
        shares = cast(Shares, covering_subsets(sources, whole_shares))
        settings = replace(settings, options=replace(settings.options, contamination=shares))
        study = Study.of(
            sources,
            wanted,
            kernel,
            shares,
            streams.study,
            roles=roles,
            groups=groups,
            paired=paired,
            run_length=run_length,
        )
        check_segments(study)
        if margin is not None:
            check_margin(study)
        warn_of_files(study.sources, study.design)
        if groups is None and counts is None:
            warn_of_order(study.tested, study.design, run_length)
        result = for_whole_samples(analyse(study, settings, streams), sources, whole_shares)
    return replace(result, notes=tuple(notes))

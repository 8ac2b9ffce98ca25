"""`compare_many`, which tests several samples at once and says which of them differ."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TypeVar, cast

import numpy as np

from kernelmean.comparison.api import SMALLEST_ALPHA
from kernelmean.comparison.inputs.encoding import covering_unreadable, items_to_encode, with_encoder
from kernelmean.comparison.inputs.files import warn_of_files
from kernelmean.comparison.inputs.limits import known_size, require_few, require_small_together
from kernelmean.comparison.inputs.order import warn_of_order
from kernelmean.comparison.inputs.roles import Roles
from kernelmean.comparison.inputs.sources import wanted_columns
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.inputs.subsets import Subsets
from kernelmean.comparison.many import inputs
from kernelmean.comparison.many.distances import distance_matrix
from kernelmean.comparison.many.evidence import Evidence, Pairs
from kernelmean.comparison.many.pairwise import evidence_pairwise, require_few_contrasts
from kernelmean.comparison.many.result import ManyComparison
from kernelmean.comparison.many.together import evidence_together
from kernelmean.comparison.subset_results import covering_subsets, whole_sizes
from kernelmean.core import checks
from kernelmean.core.errors import InputError, collected_notes, listing, warn
from kernelmean.core.types import Data, Seed
from kernelmean.data.ordered import effective_size
from kernelmean.data.single_columns import as_columns
from kernelmean.design.duplicates import as_two
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.options import Options, Shares
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.encoded.batches import Encoder

Name = TypeVar("Name")


def compare_many(
    samples: Mapping[Name, Data],
    kernel: Kernel | Sequence[Kernel] | None = None,
    *,
    encoder: Encoder | str | None = None,
    control: object = None,
    contamination: float = 0.01,
    alpha: float = 0.05,
    columns: str | int | Iterable[str | int] | None = None,
    ignore: str | int | Iterable[str | int] | None = None,
    types: Mapping[str, str] | None = None,
    groups: Data = None,
    run_length: int | None = None,
    strata: Data = None,
    adjust: Data = None,
    weights: Data = None,
    counts: Data = None,
    correction: str = "fwer",
    rng: Seed = None,
) -> ManyComparison:
    """Test whether several data sets differ by more than a few bad rows, and say which do.

    Each pair of samples, or each sample with the control, is a contrast. The chance that any
    contrast is wrongly called different is at most `alpha`, whichever of the others differ.

    Args:
        samples: A mapping from names to samples, each of a type that `compare` takes. There may
            be up to 200, or 500 with a control.
        kernel: One kernel, or a list of kernels whose evidence is combined. By default the tests
            look for many kinds of difference.
        encoder: A pretrained model's name, or a function that encodes items, as in `compare`.
        control: The name of the sample to compare each of the others with. By default every two
            samples are compared.
        contamination: The share of each sample that may be bad rows.
        alpha: The significance level, for all the contrasts together.
        columns: The columns to compare, as in `compare`.
        ignore: Columns to leave out.
        types: The types of some columns, as in `compare`.
        groups: For each sample, an array with the group of each row. Rows in one group may be
            dependent. Arrays, here and below, come by name or in the order of `samples`.
        run_length: For rows in time order, the number of consecutive rows that count as one unit.
        strata: Column names or arrays. Rows are compared only within a stratum.
        adjust: Column names or arrays. The test is whether the other columns differ, given these.
        weights: A column name or arrays, with each row's sampling weight.
        counts: A column name or arrays, with the number of observations that each row stands for.
        correction: How the columns' p-values are adjusted: "fwer" for the family-wise error
            rate, or "fdr" for the false discovery rate.
        rng: A seed or a NumPy Generator.

    Returns:
        A `ManyComparison` with the verdict, the contrasts, the changed columns and the distances.

    Examples:
        >>> placebo, low, high = np.random.default_rng(0).normal(size=(3, 100, 2))
        >>> high[:, 1] += 1.5
        >>> arms = {"placebo": placebo, "low": low, "high": high}
        >>> result = km.compare_many(arms, control="placebo", rng=0)
        >>> [(own.names[1], own.verdict, own.column) for own in result.contrasts]
        [('high', 'different', '1'), ('low', 'not-detected', None)]
    """
    share = checks.fraction(contamination, "contamination", below=0.5, or_zero=True)
    alpha = checks.fraction(alpha, "alpha")
    checks.one_of(correction, "correction", ("fwer", "fdr"))
    data = inputs.named(samples)
    control = None if control is None else inputs.name_of(control)
    if control is not None and control not in data:
        raise InputError(f"control is {control!r}, but the samples are {listing(data, 30)}.")
    require_few(len(data), control is not None, f"There are {len(data):,} samples")
    if alpha < SMALLEST_ALPHA:
        raise InputError(f"alpha must be {SMALLEST_ALPHA} or more with many samples; got {alpha}.")
    for_study, for_tests, for_distances = checks.generator(rng).spawn(3)
    resamples = max(1000, math.ceil(5 / alpha)) - 1
    options = Options(
        alpha=alpha, n_resamples=resamples, contamination=(share, share), rng=for_tests
    )
    roles = Roles(strata=strata, adjust=adjust, weights=weights, counts=counts)
    with collected_notes() as notes:
        wanted, kernel = wanted_columns(columns, ignore, types), with_encoder(kernel, encoder)
        subsets = Subsets.of(
            data, wanted, for_study, roles=roles, groups=groups, run_length=run_length
        )
        data = dict(as_columns(subsets.data) if kernel is None else subsets.data)
        sources, wanted = inputs.sources_named(data, roles.for_reading(subsets.wanted))
        sources = subsets.located(sources)
        if counts is None:
            sources = inputs.without_single_rows(sources, control)
        sources, wanted = items_to_encode(sources, wanted, kernel, roles)
        share = max(covering_unreadable(sources, [share] * len(sources)))
        within = max(covering_subsets(sources, [share] * len(sources)))
        options = replace(options, contamination=(within, within))
        names = [source.name for source in sources]
        pairs = Pairs(names, *inputs.pairs_of(names, control), control is not None)
        require_small_together([known_size(own.sample, wanted) for own in sources], len(pairs))
        if roles.given.keys() - {"counts"}:
            require_few_contrasts(pairs)
        kept = {
            role: inputs.per_sample(own, role, [*data], names) for role, own in vars(roles).items()
        }
        study = Study.of(
            sources,
            wanted,
            kernel,
            cast(Shares, (within,) * len(names)),
            for_study,
            roles=Roles(**kept),
            groups=inputs.per_sample(groups, "groups", [*data], names),
            run_length=run_length,
        )
        warn_of_files(study.sources, study.design)
        if groups is None and counts is None:
            warn_of_order(_two_largest(study.tested), study.design, run_length)
        if study.conditions.is_plain:
            evidence = evidence_together(study, pairs, options)
        else:
            evidence = evidence_pairwise(study, pairs, kernel, options)
        _warn_of_small(evidence, study)
        distances, exact = distance_matrix(study.tested, for_distances)

    decisions, changes = evidence.decisions, evidence.column_records(correction)
    contrasts = evidence.contrast_records(changes)
    largest = contrasts[0] if decisions.either_rejects.any() or not changes else changes[0]
    in_order = (name for own in contrasts for name in own.names[1:])
    stand_out = pairs.standing_out(decisions.different)
    titles = study.conditions.titles
    return ManyComparison(
        verdict=decisions.word,
        too_small=bool(evidence.too_small.any() and not decisions.different.any()),
        names=tuple(names),
        sizes=whole_sizes(sources, study.conditions.sampling.sizes),
        effective_sizes=_effective_sizes(study),
        files=tuple(source.file for source in sources),
        untested=tuple(name for name in data if name not in names),
        uncompared=study.uncompared,
        control=control,
        pvalue=decisions.omnibus,
        robust_pvalue=float(decisions.robust.min()),
        effect=largest.effect,
        effect_interval=largest.effect_interval,
        stand_out=stand_out if control is None else tuple(in_order)[: len(stand_out)],
        contrasts=contrasts,
        columns=changes,
        distances=distances,
        distances_exact=exact,
        kernel=study.tested.kernel,
        unit=study.design.unit,
        strata=titles.get("strata", ()),
        adjust=titles.get("adjust", ()),
        weights=titles.get("weights", [None])[0],
        counts=titles.get("counts", [None])[0],
        exact_level=evidence.exact_level,
        alpha=alpha,
        contamination=share,
        correction=correction,
        notes=tuple(notes),
        seed=int(rng) if isinstance(rng, Integral) else None,
    )


def _two_largest(samples: Samples) -> Samples:
    labels = np.argsort(samples.sizes, kind="stable")[-2:]
    return as_two(samples.take(np.isin(samples.labels, labels)), labels.max())


def _effective_sizes(study: Study) -> tuple[float, ...] | None:
    if (weights := study.conditions.sampling.weights) is None:
        return None
    return tuple(map(effective_size, study.tested.split(weights[study.tested.rows])))


def _warn_of_small(evidence: Evidence, study: Study) -> None:
    """Name the smaller sample of each contrast that is too small to tell."""
    pairs, too_small = evidence.pairs, evidence.too_small
    if not too_small.any():
        return
    effective = _effective_sizes(study)
    sizes = np.array(effective or study.design.count_units(study.tested))
    a, b = pairs.first[too_small], pairs.second[too_small]
    labels = np.unique(np.append(a[sizes[a] <= sizes[b]], b[sizes[b] <= sizes[a]]))
    where = "that can be compared"
    if study.conditions.covariates is None and not study.design.stratified:
        where = f"in {listing(pairs.names[label] for label in labels)}"
    if effective:
        where += ", given their weights"
    warn(
        f"{too_small.sum():,} of the {len(pairs):,} contrasts cannot be found different, however "
        f"far apart their samples are. There are too few {study.design.unit}s {where}."
    )

"""The designs that users can ask for: independent rows, groups, runs, pairs and strata."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array
from kernelmean.data.equality import equality_codes
from kernelmean.data.missing import is_missing
from kernelmean.data.sample import as_sample, objects
from kernelmean.design.design import Design
from kernelmean.design.sampling import Sizes
from kernelmean.embedding.samples import Samples

PAIRS_SUFFICE = (
    "paired cannot be combined with {}. Each pair is already compared within itself, which adjusts "
    "for everything that its two rows share."
)


def design_for(
    samples: Samples,
    *,
    groups: object = None,
    paired: bool = False,
    run_length: int | None = None,
    strata: Array | None = None,
) -> Design:
    """Check the arguments that describe the study, and return its design."""
    if not isinstance(paired, Integral | np.bool_) or paired not in (True, False):
        raise InputError(
            f"paired must be True or False; got a {type(paired).__name__}. "
            "It matches row i of x with row i of y."
        )
    if run_length is not None and (groups is not None or paired):
        raise InputError("Give only one of groups, paired and run_length.")
    if groups is not None and paired:
        raise InputError("Give groups or paired, not both.")
    design = Design.of_rows(samples)
    if groups is not None:
        design = replace(design, units=_groups(samples, groups), unit="group")
    if run_length is not None:
        length = checks.whole(run_length, "run_length")
        design = replace(design, units=_runs(samples, length), unit="run")
    if strata is not None:
        return _within(design, strata, paired)
    return replace(design, strata=_pairs(samples), paired=True) if paired else design


def _within(design: Design, strata: Array, paired: bool) -> Design:
    if paired:
        raise InputError(PAIRS_SUFFICE.format("strata"))
    of_units = np.empty(design.units.max() + 1, dtype=int)
    of_units[design.units] = strata
    if np.any(of_units[design.units] != strata):
        raise InputError(
            f"Some {design.unit}s have rows in several strata, so they cannot be relabelled within "
            "one. Pass those columns as adjust (--adjust) in place of strata."
        )
    return replace(design, strata=strata)


def _pairs(samples: Samples) -> Array:
    (x, y), (n, m) = samples.names, samples.given_sizes
    if n != m:
        raise InputError(
            f"paired matches row i of {x} with row i of {y}, but {x} has {n:,} rows and "
            f"{y} has {m:,}."
        )
    return np.tile(np.arange(n), 2)


def _runs(samples: Samples, length: int) -> Array:
    """Runs of `length` consecutive rows. The last run of each sample also takes the remainder."""
    runs, count = [], 0
    for size in samples.given_sizes:
        runs.append(count + np.minimum(np.arange(size) // length, max(size // length - 1, 0)))
        count = runs[-1][-1] + 1
    return np.concatenate(runs)


def group_labels(groups: object, sizes: Sizes) -> list[Array]:
    """Check the argument `groups`, and return an array for each sample."""
    if not isinstance(groups, tuple | list | np.ndarray) or len(groups) != len(sizes):
        raise InputError(
            "groups must be a pair of arrays: a value for each row of x, and of y."
            if len(sizes) == 2
            else f"groups must be {len(sizes)} arrays, with a value for each row of each sample."
        )
    found = []
    for (name, size), given in zip(sizes.items(), groups, strict=True):
        own = as_sample(given, f"groups for {name}")
        if not isinstance(own, np.ndarray) or own.shape != (size,):
            raise InputError(
                f"groups for {name} must be one value for each of its {counted(size, 'row')}; "
                f"got {counted(len(own), 'item')}."
            )
        if missing := [row for row, cell in enumerate(own.tolist()) if is_missing(cell)]:
            raise InputError(
                f"groups for {name} is missing at row {missing[0]}. Give every row a group."
            )
        found.append(own)
    return found


def _groups(samples: Samples, groups: object) -> Array:
    sizes = samples.given_sizes
    each = group_labels(groups, dict(zip(samples.names, sizes, strict=True)))
    values = [cell for own in each for cell in own.tolist()]
    codes, labels = equality_codes(objects(values)), np.repeat(np.arange(len(sizes)), sizes)
    shared = np.flatnonzero(labels[np.unique(codes, return_index=True)[1]][codes] != labels)
    if len(shared):
        raise InputError(
            f"Group {values[shared[0]]!r} occurs in both samples, so they are not "
            "independent. If each unit was measured in both, give one row for each and use "
            "paired (--paired); if the labels only coincide, make them distinct."
        )
    return codes

"""The designs that users can ask for: independent rows, groups, runs and pairs."""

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
from kernelmean.embedding.samples import Samples


def design_for(
    samples: Samples, *, groups: object = None, paired: bool = False, run_length: int | None = None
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
        return replace(design, units=_groups(samples, groups), unit="group")
    if run_length is not None:
        length = checks.whole(run_length, "run_length")
        return replace(design, units=_runs(samples, length), unit="run")
    return replace(design, strata=_pairs(samples), paired=True) if paired else design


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


def _groups(samples: Samples, groups: object) -> Array:
    sizes = samples.given_sizes
    if not isinstance(groups, tuple | list | np.ndarray) or len(groups) != len(sizes):
        raise InputError("groups must be a pair of arrays: a value for each row of x, and of y.")
    values: list[object] = []
    for name, given, size in zip(samples.names, groups, sizes, strict=True):
        own = as_sample(given, f"groups for {name}")
        if not isinstance(own, np.ndarray) or own.shape != (size,):
            raise InputError(
                f"groups for {name} must be one value for each of its {counted(size, 'row')}; "
                f"got {counted(len(own), 'item')}."
            )
        cells = own.tolist()
        if missing := [row for row, cell in enumerate(cells) if is_missing(cell)]:
            raise InputError(
                f"groups for {name} is missing at row {missing[0]}. Give every row a group."
            )
        values += cells
    codes, labels = equality_codes(objects(values)), np.repeat(np.arange(len(sizes)), sizes)
    shared = np.flatnonzero(labels[np.unique(codes, return_index=True)[1]][codes] != labels)
    if len(shared):
        raise InputError(
            f"Group {values[shared[0]]!r} occurs in both samples, so they are not "
            "independent. If each unit was measured in both, give one row for each and use "
            "paired (--paired); if the labels only coincide, make them distinct."
        )
    return codes

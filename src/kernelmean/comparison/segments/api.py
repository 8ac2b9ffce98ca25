"""What `compare` calls for `segments`: a check of the request, and then the search."""

import numpy as np

from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.segments.contrast import Rows
from kernelmean.comparison.segments.describe import described
from kernelmean.comparison.segments.mix import (
    codings_of,
    information,
    with_finer_strata,
    with_mix_fixed,
)
from kernelmean.comparison.segments.record import Segment
from kernelmean.comparison.segments.scores import scores_of
from kernelmean.comparison.segments.search import Rules, Search
from kernelmean.comparison.segments.slices import grids_of
from kernelmean.core import phrases
from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.data.equality import dense_ranks
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.options import Options

_FEWEST_UNITS = 10  # of each sample in a slice
_POOR_OVERLAP = 0.5  # the share of the information that is left when the mix is held fixed


def check_segments(study: Study) -> None:
    """Refuse a study whose segments cannot be searched. This takes no time."""
    if (segments := study.conditions.segments) is None:
        return
    if study.cells is None:
        raise InputError(
            "segments looks for a column that changed within a slice, and these items have no "
            "columns. Compare a table of their features, or compare the items of each slice."
        )
    if study.conditions.covariates is not None:
        raise InputError(
            "segments cannot be combined with adjust, because its test compares rows within strata "
            "and fits no regression. List the covariates in segments, which holds their mix fixed."
        )
    if study.cells.columns.keys() <= segments.columns.keys():
        raise InputError(
            f"Every compared column is in segments ({listing(segments.columns)}). Those define the "
            "slices, so none is left to change within a slice. Take some out of segments."
        )


def changed_segments(study: Study, options: Options) -> tuple[Segment, ...]:
    """The slices in which a column changed, clearest first. The study must pass the check."""
    if study.conditions.segments is None or study.cells is None:
        return ()
    rows, given = _rows_of(study), study.described.rows
    segments, shares = study.conditions.segments[given], options.contamination
    bad_units = Allowance.of(study.usable, study.design, shares).left(shares)
    fewest = max(_FEWEST_UNITS, bad_units[0] + 1), max(_FEWEST_UNITS, bad_units[1] + 1)
    grids = grids_of(segments, rows.labels, fewest)
    if not grids:
        warn(
            f"No segment was searched: no slice by {listing(segments.columns)} holds "
            f"{counted(fewest[0], study.design.noun)} of {study.names[0]} and {fewest[1]:,} of "
            f"{study.names[1]}."
        )
        return ()
    codings = [] if rows.paired else codings_of(segments)  # a pair is already a match
    matched = with_mix_fixed(rows, codings)
    _warn_of_overlap(information(matched) / information(rows))
    names = sorted(study.cells.columns.keys() - segments.columns.keys())
    rules, found = Rules(fewest, shares, bad_units, options.alpha, len(names)), []
    for name in names:
        column = study.cells[name].take(given)
        if scores := scores_of(column, rows.labels):
            finer = with_finer_strata(matched, codings, next(iter(scores.values()))(matched))
            found += [(name, own) for own in Search(column, scores, finer, grids, rules).slices()]
    found.sort(key=lambda pair: -pair[1].evidence)
    return tuple(described(study, name, own, segments, matched, options) for name, own in found)


def _rows_of(study: Study) -> Rows:
    """The described rows in their canonical order. The copies of a row form one unit."""
    samples, design = study.for_holdout(without=np.empty(0, dtype=int))
    given = samples.rows
    weights = np.ones(len(given)) if study.weights is None else study.weights[given]
    strata, units = dense_ranks(design.strata[given]), dense_ranks(design.units[given])
    return Rows(np.arange(len(given)), samples.labels, weights, strata, units, design.paired)


def _warn_of_overlap(share: float) -> None:
    if share < _POOR_OVERLAP:
        warn(
            "The samples overlap little in the segment columns, so the search for segments could "
            f"use only about {phrases.percent(share)} of the rows. Leave out of segments any "
            "column that tells the samples apart, such as a date."
        )

"""Chooses the strata within which rows are compared, so that the mix of slices does not matter.

More flights by one carrier would otherwise change the air times at each airport that it serves.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, chdtri

from kernelmean.comparison.segments.contrast import Rows
from kernelmean.comparison.segments.slices import quantile_bins
from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks
from kernelmean.data.table.frame import Frame

_BINS = (8, 64)  # a column of numbers is tried coarsely, and then finely
_UNLIKELY = 0.01  # the p-value below which a column's mix has changed, or it predicts a score
_KEPT = 0.8  # the share of the information that optional strata must leave


def codings_of(segments: Frame) -> list[Array]:
    """Each column as codes from 0, starting with those that have the fewest."""
    codings = []
    for _, column in sorted(segments.columns.items()):
        if column.kind == "category":
            codings.append(dense_ranks(column.values))
        else:
            codings += [quantile_bins(column, np.arange(1, bins) / bins) for bins in _BINS]
    return sorted(codings, key=np.max)


def with_mix_fixed(rows: Rows, codings: Sequence[Array]) -> Rows:
    """Divide the strata by each segment column whose mix differs between the samples."""
    for codes in codings:
        if _mix_pvalue(rows, codes) < _UNLIKELY:
            rows = _divided(rows, codes)
    return rows


def with_finer_strata(rows: Rows, codings: Sequence[Array], scores: Array) -> Rows:
    """Divide the strata by the segment columns that predict these scores, the best first.

    That removes changes of mix that were too small to notice, and variation that would hide a
    change. A column is passed over if it would leave too many rows without a match.
    """
    least, untried = _KEPT * information(rows), list(codings)
    known, scores = ~np.isnan(scores), np.nan_to_num(scores)
    while untried:
        residuals = (scores - rows.stratum_means(scores, 1.0 * known))[known]
        gains = [_explained(residuals, codes[known]) for codes in untried]
        if max(gains) <= 0:
            break
        finer = _divided(rows, untried.pop(int(np.argmax(gains))))
        rows = finer if information(finer) >= least else rows
    return rows


def information(rows: Rows) -> float:
    """Σ w p (1 − p), where p is the second sample's share of a row's stratum."""
    share = rows.stratum_means(rows.labels, rows.weights)
    return float(rows.weights @ (share * (1 - share)))


def _divided(rows: Rows, codes: Array) -> Rows:
    return replace(rows, strata=dense_ranks(rows.strata * (codes.max() + 1) + codes))


def _explained(residuals: Array, codes: Array) -> float:
    """The sum of squares between the codes, beyond the most that chance is likely to give."""
    counts = np.bincount(codes)
    between = np.sum(np.bincount(codes, residuals) ** 2 / counts.clip(1))
    return float(between - residuals.var() * chdtri(np.count_nonzero(counts), _UNLIKELY))


def _mix_pvalue(rows: Rows, codes: Array) -> float:
    """Whether the codes differ within the strata: all of them a little, or one of them a lot."""
    share = rows.stratum_means(rows.labels, rows.weights)
    totals = np.bincount(codes, rows.weights * (rows.labels - share))
    # A code's variance comes from the strata that it shares with other codes.
    alike = replace(rows, units=_divided(rows, codes).strata).leverages(rows.weights)
    of_rows = rows.weights**2 * share * (1 - share) * (1 - alike)
    variances = np.bincount(codes, of_rows) * _design_effects(rows, codes)
    varies = variances > 1e-9
    if not (count := int(varies.sum())):
        return 1.0
    squares = totals[varies] ** 2 / variances[varies]
    return 2 * float(min(chdtrc(count, squares.sum()), count * chdtrc(1, squares.max())))


def _design_effects(rows: Rows, codes: Array) -> Array | float:
    """For each code, how many times the variance of its share grows because rows form units."""
    if len(rows) == rows.units.max() + 1:
        return 1.0
    shares = np.bincount(codes) / len(rows)
    counts = sparse.csr_array((np.ones(len(rows)), (codes, rows.units)))
    sizes = counts.sum(axis=0)
    squares = (
        counts.power(2).sum(axis=1) - 2 * shares * (counts @ sizes) + shares**2 * (sizes @ sizes)
    )
    return np.maximum(squares / (len(rows) * shares * (1 - shares)).clip(1e-9), 1)

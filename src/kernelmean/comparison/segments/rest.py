"""Tells a change that belongs to a slice from one that the rest of the table shares.

This only removes segments, so it cannot raise the rate of false ones.
"""

from dataclasses import replace

import numpy as np

from kernelmean.comparison.segments.contrast import Contrast, Rows
from kernelmean.comparison.segments.scores import scores_of
from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks
from kernelmean.data.table.frame import Column
from kernelmean.design.sampling import standardised

CLEAR = 3  # standard errors
_QUANTILES = (np.arange(200) + 0.5) / 200


def excess(inside: Array, outside: Array) -> Array:
    """By how many standard errors a slice changed more than twice as much as the other rows.

    Each argument holds the `totals` of a `Contrast`, or of several. A change d lies between −1 and
    1, so it is doubled on the scale of artanh d.
    """
    (own, own_variance), (other, other_variance) = (
        (total / mass.clip(1e-9), variance.clip(0) / mass.clip(1e-9) ** 2)
        for total, mass, variance in (inside, outside)
    )
    shared = np.clip(other * np.sign(own), 0, 1)
    lead = np.abs(own) - 2 * shared / (1 + shared**2)
    error = np.sqrt((own_variance + other_variance).clip(1e-300))
    return np.where(np.minimum(inside[1], outside[1]) > 1e-6, lead / error, 0.0)


def is_transformed_alike(
    column: Column, rows: Rows, rest: Rows, inside: Contrast, name: str
) -> bool:
    """Whether the other rows changed in a way that accounts for half of a slice's change.

    Adding one amount to a whole column moves the ranks most in the slices with the least spread.
    So the second sample is mapped onto the first by the quantiles of the `rest`, and the slice is
    compared again, by the score with this name.
    """
    if column.kind == "category" or name == "missing" or not _changed_widely(column, rows, rest):
        return False
    score = scores_of(_mapped(column, rows, rest), rows.labels).get(name)
    return not score or Contrast.of(inside.rows, score).terms.sum() / inside.terms.sum() < 0.5


def _changed_widely(column: Column, rows: Rows, rest: Rows) -> bool:
    """Whether the numbers changed both in the strata where they are low and in the others.

    Without that, two slices with similar values would each seem to explain the other.
    """
    ranks = dense_ranks(column.values[rest.positions])
    means = rest.stratum_means(ranks, 1.0 * ~column.missing[rest.positions])
    is_low = means <= np.median(means)
    scores = [own for name, own in scores_of(column, rows.labels).items() if name != "missing"]
    halves = [rest.take(half) for half in (is_low, ~is_low) if half.any()]
    return all(
        any(abs(Contrast.of(half, score).z) >= CLEAR / np.sqrt(len(halves)) for score in scores)
        for half in halves
    )


def _mapped(column: Column, rows: Rows, rest: Rows) -> Column:
    """The column with each quantile of the second sample moved to that of the first."""
    values = column.values / 4  # so that sums and differences cannot overflow
    known = rest.take(~column.missing[rest.positions])
    weights = standardised(known.weights, known.labels, known.strata)
    first, second = (
        np.quantile(
            values[known.positions[own]], _QUANTILES, method="inverted_cdf", weights=weights[own]
        )
        for own in (known.labels == 0, known.labels == 1)
    )
    # A value that spans several quantiles goes to the middle one of them.
    marks, starts, counts = np.unique(second, return_index=True, return_counts=True)
    targets = first[starts + counts // 2]
    within = np.clip(values, marks[0], marks[-1])
    moved = np.interp(within, marks, targets) + (values - within)
    return replace(column, values=np.where(rows.labels == 1, moved, values))

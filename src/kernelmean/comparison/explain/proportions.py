"""The difference between two proportions, with Newcombe's score interval.

Each proportion gets Wilson's interval, and the two are combined. Weights, strata and groups enter
through an effective sample size: the number of independent rows that would be as precise.
"""

import math

import numpy as np

from kernelmean.comparison.explain.sides import Sides
from kernelmean.comparison.explain.variances import Rows, critical_value
from kernelmean.comparison.records import Interval
from kernelmean.core.types import Array
from kernelmean.data.ordered import effective_size


def change_in_share(flags: Sides, alpha: float) -> tuple[float, Interval]:
    """The share of b minus that of a, and its interval, for values of 0 and 1 with none missing."""
    a, b = Rows.of(flags, 0), Rows.of(flags, 1)
    p, q = (min(1.0, own.mean(own.values)) for own in (a, b))
    if flags.layout.paired:
        steps = b.values - a.values - (q - p)
        variances = [a.row_variance(steps)]
        n = m = _size(a, a.mean(steps**2), variances[0])
        correlation = _correlation(p, q, a.mean(a.values * b.values), n)
    else:
        variances = _variances(a, b, q - p)
        n, m = _size(a, p * (1 - p), variances[0]), _size(b, q * (1 - q), variances[1])
        correlation = 0.0
    z = critical_value(alpha, (a, b), variances)
    if math.isinf(z):
        return q - p, (-1.0, 1.0)
    (p_down, p_up), (q_down, q_up) = _wilson(p, n, z), _wilson(q, m, z)
    down, up = (
        math.sqrt(max(0.0, u**2 + v**2 - 2 * correlation * u * v))
        for u, v in ((p_up, q_down), (p_down, q_up))
    )
    return q - p, (max(-1.0, q - p - down), min(1.0, q - p + up))


def _variances(a: Rows, b: Rows, difference: float) -> list[float]:
    """The variance of each share, from what the strata's means and the difference leave of it."""
    if len(a.totals) == 1:
        return [_variance(own, own.values - own.mean(own.values)) for own in (a, b)]
    # A stratum may hold one unit of each sample, so both samples share its mean.
    values, units = (a.values, b.values - difference), a.unit_sizes + b.unit_sizes
    of_a, of_b = (
        np.bincount(rows.strata, rows.weights * own) / rows.totals
        for rows, own in zip((a, b), values, strict=True)
    )
    means = (a.unit_sizes * of_a + b.unit_sizes * of_b) / units
    lost = np.sqrt(units / (units - 1))  # a degree of freedom in each stratum
    first, second = (
        (own - means[rows.strata]) * lost[rows.strata]
        for rows, own in zip((a, b), values, strict=True)
    )
    # A few rows may be all alike by chance, so the spread of the whole stratum gives a floor.
    strata = np.concatenate([a.strata, b.strata])
    spreads = np.sqrt(np.bincount(strata, np.append(first, second) ** 2) / np.bincount(strata))
    return [
        max(_variance(rows, own), rows.row_variance(spreads[rows.strata]))
        for rows, own in ((a, first), (b, second))
    ]


def _variance(rows: Rows, residuals: Array) -> float:
    """Groups never make an interval narrower than independent rows would."""
    return max(rows.row_variance(residuals), rows.unit_variance(residuals))


def _size(rows: Rows, spread: float, variance: float) -> float:
    """The effective size: the variance of one value (`spread`) over that of the weighted mean.

    Both get the part that one more discordant row would add. That changes nothing for independent
    rows of equal weight, and keeps a variance near 0 from giving a boundless size.
    """
    if spread < 1e-12:  # the rows are all alike, and do not show how much they depend on each other
        return rows.unit_count
    size = effective_size(rows.weights)
    return (spread + 1 / size) / (variance + 1 / size**2)


def _wilson(share: float, size: float, z: float) -> tuple[float, float]:
    """How far Wilson's interval reaches below a share, and above it."""
    centre = (size * share + z**2 / 2) / (size + z**2)
    half = z * math.sqrt(size * share * (1 - share) + z**2 / 4) / (size + z**2)
    return share - (centre - half), centre + half - share


def _correlation(p: float, q: float, both: float, size: float) -> float:
    """The correlation of paired flags, with Newcombe's continuity correction if it is positive."""
    covariance, scale = both - p * q, math.sqrt(p * (1 - p) * q * (1 - q))
    if covariance > 0:
        covariance = max(0.0, covariance - 0.5 / size)
    return covariance / scale if scale else 0.0

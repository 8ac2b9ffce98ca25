"""The steps of many series in one array, and the summaries of each series."""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, array_of
from kernelmean.engine.items import Ragged
from kernelmean.kernels.shared.validation import matrix_of

# Standardised series differ in mean and spread only by rounding, which must not count. A summary
# is ignored if it varies by less than this share of the spread of its channel.
ROUNDING = 1e-4


def concatenated(sample: Sample, most: int | None = None) -> Ragged:
    """Join the series, with a row for each step. Longer ones are averaged to `most` steps."""
    found = []
    for item in array_of(sample):
        series = matrix_of(item)
        if most is not None and len(series) > most:
            edges = np.arange(most + 1) * len(series) // most
            widths = np.diff(edges)
            series = np.add.reduceat(series / np.repeat(widths, widths)[:, None], edges[:-1])
        found.append(series)
    return Ragged.of(found)


def means(steps: Ragged, columns: Array) -> Array:
    """Each series' mean of some columns that have a row for each step."""
    return np.add.reduceat(columns, steps.starts) / steps.lengths[:, None]


def moments(steps: Ragged) -> tuple[Array, Array, Array]:
    """For each series and channel: the mean, the standard deviation and the RMS of the moves."""
    values = np.clip(steps.values, -1e150, 1e150)
    centres = means(steps, values)
    moves = np.diff(values, axis=0, prepend=values[:1])
    moves[steps.starts] = 0.0
    spreads = np.sqrt(means(steps, (values - np.repeat(centres, steps.lengths, axis=0)) ** 2))
    return centres, spreads, np.sqrt(means(steps, moves**2))

"""Columns of numbers of every awkward kind, for the tests of work on blocks of columns."""

import numpy as np

from kernelmean.data.scaling import LARGEST


def awkward_columns(rng, rows):
    """A matrix with a row for each column: smooth, tied, constant, wild, and with holes."""
    normal = rng.normal(size=(8, rows))
    whole = [
        normal[0],
        normal[1].round(1),
        rng.poisson(1.5, rows),
        np.where(rng.random(rows) < 0.7, 0, normal[2]),
        np.exp(5 * normal[3]),
        -np.exp(5 * normal[4]),
        1e300 * normal[5],
        np.where(rng.random(rows) < 0.1, np.copysign(LARGEST, normal[6]), normal[6]),
        2 + 3 * (normal[7] > 0),
        np.full(rows, 4.0),
    ]
    holed = [np.where(rng.random((len(whole), rows)) < p, np.nan, whole) for p in (0, 0.3, 0.9)]
    return np.vstack([*holed, np.full((1, rows), np.nan)])

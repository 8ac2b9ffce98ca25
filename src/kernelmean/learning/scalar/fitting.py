"""Chooses the rows and the coordinates for an output that is one number, and fits its mixture."""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.scaling import robust_scale
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.outcomes import distinct
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.vectors.kernels import Gaussian
from kernelmean.kernels.vectors.table import Table
from kernelmean.learning.ridge import KernelRidge
from kernelmean.learning.scalar.encoding import Encoding, compressed
from kernelmean.learning.scalar.estimates import BinnedEmbedding
from kernelmean.learning.scalar.location_scale import LocationScale
from kernelmean.learning.scalar.mixture import Mixture

_LEAST_ROWS = 20  # for a location-scale model
_TAILS = 2.0  # robust standard deviations, beyond which the outputs are compressed
_MOST_COPIES = 10
_COMMON = 0.02  # the share of the other inputs that have the same output
_MOST_COLUMNS = 1000


def training_rows(kernel: Kernel, x: Sample, y: Array) -> Array:
    """The rows to fit on: one of each set of copies, in an order that depends only on content.

    A copy would predict its twin without error, and make the intervals of new rows too narrow.
    Rows are copies if their input occurs a few times, always with the same output, and chance does
    not explain that. Inputs that hold no numbers repeat by nature, and are never taken for copies.
    """
    inputs = distinct(x)[1]
    order = np.lexsort([inputs, y])
    numbers = kernel.coordinates(x)
    if numbers is None or not numbers.size:
        return order
    _, first, counts = np.unique(inputs, return_index=True, return_counts=True)
    varies = np.bincount(inputs, y != y[first][inputs]) > 0
    kept = (varies | (counts > _MOST_COPIES) | _may_agree(y[first], counts, varies))[inputs]
    kept[first] = True
    return order[kept[order]] if kept.sum() >= _LEAST_ROWS else order


def _may_agree(outputs: Array, counts: Array, varies: Array) -> Array:
    """For each distinct input, whether its `counts` rows may share their output by chance.

    Merging those would remove rows because of their output, such as the zeros among rare events,
    and bias the mean. They may if the output is common, unless hardly any repeated input `varies`.
    """
    _, codes, times = np.unique(outputs, return_inverse=True, return_counts=True)
    shares = times[codes] / len(outputs)
    # This overstates the chance that all the rows of an input agree.
    expected = np.sum(1 - shares.mean() ** np.minimum(counts - 1, 1))
    is_common = times[codes] - 1 > _COMMON * len(outputs)
    return is_common & (varies.sum() >= expected / 10)


def encoding_for(default: Kernel, x: Sample) -> Encoding | None:
    """The coordinates whose length scales can be learned, or None to keep the default kernel."""
    if isinstance(default, Table) and isinstance(x, Frame):
        names, width = default.columns, len(default.columns or ())
    elif isinstance(default, Gaussian) and is_numeric(x) and x.ndim <= 2:
        names, width = None, x[0].size
    else:
        return None
    if width > _MOST_COLUMNS or len(x) < _LEAST_ROWS:
        return None
    encoding = Encoding.fit(x, names)
    return encoding if encoding.terms else None


def fit_mixture(
    solver: KernelRidge,
    penalty: float,
    x: Sample,
    y: Array,
    codes: Array,
    encoding: Encoding | None,
    landmarks: int,
    rng: np.random.Generator,
) -> Mixture:
    """Fit a location-scale model, and mix it with the plain embedding of a solver and a penalty.

    Without an `encoding`, the model uses the solver's kernel. It works on outputs whose tails are
    compressed, so that a few large ones do not decide the fit.
    """
    plain = BinnedEmbedding(solver, penalty, codes)
    centre, scale = robust_scale(y)
    y = compressed(y, centre, _TAILS * scale)
    if len(y) < _LEAST_ROWS or not np.ptp(y):
        return Mixture(plain)
    if encoding:
        model = LocationScale.learn(encoding, x, y, landmarks, rng)
    else:
        model = LocationScale.with_kernel(solver, y, rng)
    return Mixture.fit(plain, model, y, codes, rng)

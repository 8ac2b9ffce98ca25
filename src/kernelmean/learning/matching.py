"""Weights that make one sample look like another, by minimising the MMD between them.

The weights w add up to 1 and minimise MMD² + ridge · v · Σ (wᵢ − bᵢ)² / (n bᵢ). Here b are the base
weights, n is their effective sample size, and v is the variance of the rows in feature space. The
first term bounds the squared bias of a weighted mean, and the second limits its variance. The MMD
is that of Nyström features, so it is exact only for samples with few distinct rows.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.digests import digests
from kernelmean.data.equality import dense_ranks, equality_codes
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.nystrom import nystrom
from kernelmean.embedding.samples import Samples
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.vectors.profiles import Profile
from kernelmean.kernels.vectors.table import Table
from kernelmean.learning.calibration import calibrated

_LANDMARKS = 300
_RIDGE = 0.1
_LARGEST = 1e30  # of a feature, so that single precision holds it
_REACH = 10  # the number of median distances at which the energy distance levels off


@dataclass(frozen=True, eq=False, repr=False)
class TableEnergy(Table):
    """The kernel exp(−d/b) for energy balancing (Huling and Mak 2024), with the d of `Table`.

    The bandwidth b is far above the usual distance, where the kernel is close to 1 − d/b and so
    gives the energy distance. Unlike that distance it is bounded, so wild values do no harm.
    """

    _profile = Profile.LAPLACE

    def choose(self, sample: Sample) -> Self:
        kernel = super().choose(sample)
        if self.bandwidth is not None:
            return kernel
        return replace(kernel, bandwidth=_REACH * (kernel.bandwidth or 1.0))


def matching_weights(samples: Samples, *, max_weight: float | None = None) -> Array:
    """Weights with a mean of 1 for the rows of the first sample, which make it like the second.

    If the samples have weights, those of the first are the base weights, and those of the second
    define the target. A row with a base weight of 0 keeps it.
    """
    masses, size = samples.mean_weights(), samples.sizes[0]
    used = np.flatnonzero(masses)
    count = np.count_nonzero(masses[:size])
    cap = np.inf if max_weight is None else checks.positive(max_weight, "max_weight")
    if cap < size / count:
        raise InputError(
            f"The weights have a mean of 1, so max_weight must be at least {size / count:.3g}; "
            f"got {max_weight!r}."
        )
    features = standard_features(samples.kernel, samples.local[used], masses[used])
    source, base = features[:count], masses[used[:count]]
    source -= np.einsum("i,ij->j", masses[used[count:]], features[count:])
    weights = np.zeros(size)
    weights[used[:count]] = calibrated(source, base, _RIDGE * (base @ base), cap=cap / size)
    return np.minimum(weights * size, cap)  # rounding may have passed the cap


def mutual_weights(
    kernel: Kernel,
    values: Sample,
    labels: Array,
    base: Array,
    strata: Array,
    extra_ridge: float = 0.0,
) -> Array:
    """Move the positive `base` weights of two pooled samples, so that both become alike.

    The base weights add up to 1 in each sample. Each sample keeps its total in each stratum.
    """
    features = standard_features(kernel, values, base)
    features *= (2 * labels - 1)[:, None]
    penalty = (_RIDGE + extra_ridge) * (base @ base)
    return calibrated(features, base, penalty, strata=2 * strata + labels)


def standard_features(kernel: Kernel, values: Sample, masses: Array) -> Array:
    """Nyström features in single precision, with a weighted mean of 0 and a total variance of 1."""
    masses = masses / masses.sum()
    rng = np.random.default_rng(0)  # the answer depends little on the landmarks, so it has no seed
    landmarks = values[_landmarks(values, masses, rng)]
    mapping = nystrom(kernel, landmarks, _LANDMARKS, rng, anchored=True)
    rows, unit = mapping(values), np.abs(mapping(landmarks)[:]).max() or 1.0
    features = np.empty(rows.shape, dtype=np.float32)
    for run in rows.runs():
        features[run] = np.clip(rows[run] / unit, -_LARGEST, _LARGEST)
    features -= np.einsum("i,ij->j", masses, features)
    features /= np.sqrt(np.einsum("i,ij,ij->", masses, features, features)) or 1.0
    return features


def _landmarks(values: Sample, masses: Array, rng: np.random.Generator) -> Array:
    """Distinct rows, drawn in proportion to their masses in a way that ignores their order."""
    if isinstance(values, Frame) or is_numeric(values):
        codes = equality_codes(values)
    else:
        codes = dense_ranks(digests(values))
    totals = np.bincount(codes, masses)
    chosen = np.argsort(rng.exponential(size=len(totals)) / totals)[:_LANDMARKS]
    return np.unique(codes, return_index=True)[1][chosen]

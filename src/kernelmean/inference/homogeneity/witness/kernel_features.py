"""The features from which the witness test builds its score.

A basis maps positions of pooled rows to a matrix of features. Each row's features depend on that
row alone, and are bounded, so that no wild row can set the scale.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.nystrom import orthonormal_basis
from kernelmean.embedding.samples import Samples
from kernelmean.engine.items import Items
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.kernels.base import Kernel, finite

Features = Callable[[Array], Array]

_LANDMARKS = 128
_REACH = 3.0  # feature norms are clipped at this many times their median


@dataclass(frozen=True, eq=False)
class Basis:
    """Features on which to regress the label.

    Attributes:
        kind: The name of this kind of basis.
        features: Gives the features of the rows at some positions.
        alone: If the difference is sought in one feature at a time, the prior probability of
            each. None if it is sought in a combination of them all.
        whitener: A matrix W such that the features times W all have the same prior variance.
            None stands for the identity.
        kernel: The kernel that made the features, if one did.
    """

    kind: str
    features: Features
    alone: Array | None = None
    whitener: Array | None = None
    kernel: Kernel | None = None


def kernel_bases(samples: Samples, candidates: Array) -> list[Basis]:
    """Two bases from the kernel's values at landmarks: as Nyström features, and one at a time."""
    values, landmarks = landmark_values(samples, candidates)
    whitener = orthonormal_basis(values(landmarks))
    each = np.full(len(whitener), 1 / len(whitener))
    return [
        Basis("kernel", values, whitener=whitener, kernel=samples.kernel),
        Basis("one landmark", values, each, kernel=samples.kernel),
    ]


def landmark_values(
    samples: Samples, candidates: Array, count: int = _LANDMARKS
) -> tuple[Features, Array]:
    """The kernel's values at landmarks, scaled to at most 1, and the positions of the landmarks.

    The landmarks are the first of the candidate rows whose feature norms are not extreme.
    """
    kernel, items, reach = samples.kernel, samples.items, np.inf
    if kernel.bounds is None:
        candidates = candidates[: 4 * count]
        norms = _norms(kernel, items[candidates])
        if np.mean(np.isfinite(norms)) < 0.25:  # far more than bad rows can account for
            finite(norms, kernel)
        reach = usual_reach(norms)
        tame = (norms > 0) & (norms <= reach)
        candidates = candidates[tame] if tame.any() else candidates
    landmarks = items[candidates[:count]]

    def values(rows: Array) -> Array:
        own = items[rows]
        matrix = kernel_sums(kernel, own, landmarks)
        if reach < np.inf:
            with np.errstate(all="ignore"):
                matrix /= reach * np.maximum(_norms(kernel, own), reach)[:, None]
        elif kernel.bounds and kernel.bounds[1] not in (0, 1):
            matrix /= kernel.bounds[1]
        if not np.isfinite(matrix).all():
            matrix[~np.isfinite(matrix)] = 0
        return matrix

    return values, candidates[:count]


def usual_reach(norms: Array) -> float:
    """The norm at which features are clipped. Zeros are left out: sparse data is mostly zeros."""
    usable = norms[(norms > 0) & (norms < np.inf)]
    return _REACH * float(np.median(usable)) if len(usable) else 1.0


def _norms(kernel: Kernel, items: Items) -> Array:
    return np.sqrt(np.abs(kernel_diagonal(kernel, items)))

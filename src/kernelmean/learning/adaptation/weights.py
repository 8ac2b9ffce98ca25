"""`match_weights`, which weights the rows of a source sample so that it looks like a target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.errors import warn
from kernelmean.core.phrases import percent
from kernelmean.core.types import Array, Data
from kernelmean.data.ordered import effective_size
from kernelmean.embedding.nystrom import nystrom
from kernelmean.embedding.samples import Samples
from kernelmean.kernels.base import Kernel
from kernelmean.learning.adaptation.defaults import for_balancing
from kernelmean.learning.adaptation.neighbours import squared_distances
from kernelmean.learning.adaptation.overlap import poor_overlap
from kernelmean.learning.matching import matching_weights

_COLLAPSED, _FEW_ROWS = 0.1, 30  # an effective sample size, as a share of the rows and as a number
_LANDMARKS = 300
_PROBES = 500  # rows from which the variance in feature space is estimated
_MOST_LEFT, _BY_CHANCE = 0.2, 2  # an MMD, as a share of the first one and in units of the noise


def match_weights(
    source: Data, target: Data, kernel: Kernel | None = None, *, max_weight: float | None = None
) -> Array:
    """Weight the rows of one sample so that it has the distribution of another.

    The weights minimise the maximum mean discrepancy (MMD) between the weighted source and the
    target, plus a small penalty on their variance. This is kernel mean matching. It corrects for
    covariate shift, so pass only the covariates and leave the outcome out. Time and memory are
    linear in the number of rows.

    Args:
        source: The sample to be weighted: an array, a dataframe, or a list of strings, graphs or
            other items.
        target: The sample to be matched, in the same form.
        kernel: The kernel that defines the MMD. For tables and vectors the default gives energy
            balancing on standardised columns. For other items it is the sum of the default
            kernels of their domain.
        max_weight: The largest weight allowed, which is at least 1. A lower limit gives a larger
            effective sample size and a looser match.

    Returns:
        A weight for each row of the source. They are non-negative and have a mean of 1.

    Warns:
        KernelMeanWarning: If part of the target has no similar rows in the source, if the weighted
            source still differs from the target, or if the effective sample size has collapsed.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> source, target = rng.normal(0, 1, 500), rng.normal(0.5, 0.8, 500)
        >>> weights = km.match_weights(source, target)
        >>> print(f"{np.average(source, weights=weights):.1f} {target.mean():.1f}")
        0.4 0.4
    """
    samples = Samples.of({"source": source, "target": target}, kernel)
    return Match.of(for_balancing(samples) if kernel is None else samples, max_weight).weights


@dataclass(frozen=True, eq=False)
class Match:
    """The weights of the first of two samples, and how well they do.

    Attributes:
        mmd: The approximate MMD between the samples, before and after weighting.
        close: Whether the samples overlap, and the weights leave no distance to speak of.
        collapsed: Whether a few rows carry most of the weight.
    """

    weights: Array
    mmd: tuple[float, float]
    close: bool
    collapsed: bool

    @classmethod
    def of(cls, samples: Samples, max_weight: float | None) -> Match:
        """Find the weights, and warn of their shortcomings."""
        weights = matching_weights(samples, max_weight=max_weight)
        mmd = _distances(samples, weights)
        mismatch = poor_overlap(samples) or _distance_left(samples, weights, mmd, max_weight)
        collapse = _collapse(samples, weights)
        for message in filter(None, (mismatch, collapse)):
            warn(message)
        return cls(weights, mmd, not mismatch, bool(collapse))


def _distances(samples: Samples, weights: Array) -> tuple[float, float]:
    """The MMD before and after weighting, on landmarks that the weights were not fitted to."""
    contrasts = np.column_stack([samples.contrast()] * 2)
    contrasts[: len(weights), 1] *= weights
    rng = np.random.default_rng(1)
    landmarks = rng.choice(len(samples), _LANDMARKS, p=samples.mean_weights() / 2)
    features = nystrom(samples.kernel, samples.local[landmarks], _LANDMARKS, rng, anchored=True)
    before, after = np.linalg.norm(features(samples.local).products(contrasts), axis=0).tolist()
    return before, after


def _distance_left(
    samples: Samples, weights: Array, mmd: tuple[float, float], max_weight: float | None
) -> str | None:
    """A warning if much of the MMD remains, and more than between samples of one distribution."""
    (source, target), (before, after) = samples.names, mmd
    rows = np.unique(np.linspace(0, len(samples) - 1, _PROBES).astype(int))
    variance = squared_distances(samples, rows, rows).mean() / 2
    noise = np.sqrt(variance * (1 / effective_size(weights) + 1 / samples.sizes[1]))
    if not variance or after <= max(_MOST_LEFT * before, _BY_CHANCE * noise):
        return None
    is_capped = max_weight is not None and np.isclose(weights.max(), max_weight)
    return (
        f"The weights could not make {source} like {target}: {percent(after / before)} of the "
        "distance (MMD) between them remains, so weighted estimates may still be biased. "
        + ("Raise max_weight (--max-weight)." if is_capped else "The samples may overlap poorly.")
    )


def _collapse(samples: Samples, weights: Array) -> str | None:
    """A warning if the effective sample size is small.

    A large source may lose most of its rows without harm, if it keeps half the target's size.
    """
    size, (rows, wanted) = effective_size(weights), samples.sizes
    if size >= max(min(_COLLAPSED * rows, wanted / 2), min(_FEW_ROWS, rows / 2)):
        return None
    return (
        f"The effective sample size has collapsed to {size:,.0f} of the {rows:,} rows of "
        f"{samples.names[0]}, and one row carries {percent(weights.max() / rows)} of the weight. "
        "Weighted estimates will be noisy. Match on fewer columns, or set max_weight "
        "(--max-weight) to accept a looser match."
    )

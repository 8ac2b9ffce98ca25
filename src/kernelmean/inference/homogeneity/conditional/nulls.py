"""Null distributions: by permutation where that is valid, and otherwise by random signs.

`z_scores` has a row for each resample, the observed one first, and a column for each feature.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from kernelmean.core.types import Array
from kernelmean.data.ordered import effective_size
from kernelmean.design.design import Design
from kernelmean.design.permutations import sign_flips
from kernelmean.design.relabellings import BINS, Relabellings
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.conditional.fit import Fit, membership
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.resampling import permutation_pvalue, z_scores

MOST_PERMUTED = 10_000  # units; small strata cannot be binned, so more would be slow
_FEWEST_EFFECTIVE = 5


def null_for(samples: Samples, design: Design, fit: Fit, adjusted: bool, options: Options) -> Null:
    """Labels are exchangeable within strata, but not under covariates or sampling weights."""
    count = len(fit.inflation)
    if not adjusted and samples.weights is None and count <= MOST_PERMUTED:
        return Permutations(design.relabellings(samples, options.n_resamples, options.rng))
    bins = options.rng.permutation(count) % BINS
    return SignFlips(bins, sign_flips(bins.max() + 1, options.n_resamples, options.rng), fit.paired)


@dataclass(frozen=True, eq=False)
class Permutations:
    """Relabellings within strata."""

    relabellings: Relabellings
    method: str = "permutation"
    exact: bool = True

    def z_scores(self, fit: Fit, residuals: Array) -> Array:
        bins = self.relabellings.bins
        sums = membership(bins.labels, bins.weights, bins.count) @ residuals
        return z_scores(self.relabellings, sums, label=1)


@dataclass(frozen=True, eq=False)
class SignFlips:
    """A multiplier bootstrap: the units' products are summed in bins, which get random signs.

    It is exact for pairs, whose rows could as well have been swapped, and otherwise asymptotic.
    """

    bins: Array
    signs: Array
    exact: bool
    method: str = "multiplier"

    def z_scores(self, fit: Fit, residuals: Array) -> Array:
        products = fit.products(residuals)
        sums = membership(self.bins, fit.inflation) @ products
        z = self.signs @ (sums / np.linalg.norm(sums, axis=0).clip(1e-300))
        if not self.exact:
            z[0] = products.sum(axis=0) / fit.deviations(residuals, products)
        return z


Null = Permutations | SignFlips


def smallest_pvalue(fit: Fit, deleted: int = 0) -> float:
    """A lower bound on any p-value: the chance of one given arrangement of the labels.

    Each deleted unit is taken to halve the number of arrangements, as it does in a balanced study.
    If a few units hold nearly all of a sample's weight, nothing can be shown.
    """
    count = len(fit.inflation)
    labels, strata = np.empty((2, count), dtype=int)
    labels[fit.units], strata[fit.units] = fit.labels, fit.covariates.strata
    for label in (0, 1):
        own = np.bincount(fit.units, fit.weights * (fit.labels == label))
        if effective_size(own) < min(_FEWEST_EFFECTIVE, np.count_nonzero(own) / 2):
            return 1.0
    if fit.paired:
        return float(min(1.0, 2.0 ** (1 + deleted - count)))
    sizes, seconds = np.bincount(strata), np.bincount(strata, labels)
    ways = gammaln(sizes + 1) - gammaln(seconds + 1) - gammaln(sizes - seconds + 1)
    mirrored = np.array_equal(sizes, 2 * seconds)
    return float(np.exp(np.clip((deleted + mirrored) * np.log(2) - ways.sum(), -690, 0)))


def tail_pvalue(evidence: Array, observed: float, smallest: float) -> float:
    """The resampling p-value or, if no resample comes near, the asymptotic one.

    Evidence is the logarithm of a weighted mean of 1/p. Its reciprocal, the harmonic mean of
    the p-values, is close to a valid p-value when it is small. It is doubled to be safe.
    """
    pvalue = permutation_pvalue(np.append(observed, evidence[1:]), observed)
    if pvalue <= 1 / len(evidence):
        pvalue = min(pvalue, 2 * float(np.exp(-max(observed, 0))))
    return max(pvalue, smallest)

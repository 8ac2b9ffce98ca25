"""The MMD between the samples, and the value of the witness function at each row."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.comparison.explain.effects import Counts, Weights
from kernelmean.comparison.explain.histograms import number_histogram
from kernelmean.comparison.records import Histogram
from kernelmean.core.types import Array
from kernelmean.data.ordered import Ordered
from kernelmean.design.design import Design
from kernelmean.design.permutations import subset
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.samples import Samples
from kernelmean.engine import explicit
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import finite

# These limits on rows are for a Gaussian kernel. They are lowered for slower kernels.
_EXACT_ROWS = 65_536
_SCORED_ROWS = 8192  # of each sample
_LANDMARKS = 1000
_STRIP = 512  # rows whose kernel values are held at once


def distances(
    samples: Samples, trimmed: Array, bins: Array, rng: np.random.Generator
) -> tuple[float, float, bool, Array]:
    """The MMD of all the rows, the MMD without the `trimmed` ones, and whether both are exact.

    If the exact values would take more than some seconds, Nyström features approximate them.
    The last result is the Gram matrix of the `bins`, each as its part of its sample's mean.
    """
    count = int(bins.max()) + 1
    labels = np.zeros(count, dtype=int)
    labels[bins] = samples.labels
    if samples.weights is not None:
        used = samples.weights > 0
        samples, trimmed, bins = samples.take(used), trimmed[used], bins[used]
        # A sample's weight may lie wholly on far rows, and then none of them can be left out.
        trimmed &= np.array([not own.all() for own in samples.split(trimmed)])[samples.labels]
    weights = samples.mean_weights()
    linear_time = explicit.suits(samples.kernel, samples.items)
    if not linear_time and len(samples) > samples.affordable_rows(_EXACT_ROWS):
        features = _landmarks(samples, rng).features(Blocks(bins, count, weights))
        whole = float(np.linalg.norm((1 - 2 * labels) @ features))
        robust = _landmarks(samples.take(~trimmed), rng).mmd() if trimmed.any() else whole
        return whole, robust, False, features @ features.T
    # One pass gives everything, from the sums over the kept and the trimmed rows of each bin.
    sums = finite(samples.sums(Blocks(2 * bins + trimmed, 2 * count, weights)), samples.kernel)
    kept = 1 / np.bincount(samples.labels, weights * ~trimmed)
    signs = np.array([[1, 1, -1, -1], [kept[0], 0, -kept[1], 0]]).reshape(2, 2, 2)[:, labels]
    whole, robust = (_norm(own, sums) for own in signs.reshape(2, -1))
    robust = robust if trimmed.any() else whole
    return whole, robust, True, sums.reshape(count, 2, count, 2).sum(axis=(1, 3))


def _norm(weights: Array, gram: Array) -> float:
    """The norm of a weighted sum of features, or 0 if it is within the rounding error."""
    square, size = weights @ gram @ weights, np.abs(weights) @ np.abs(gram) @ np.abs(weights)
    return math.sqrt(square) if square > 2 * np.finfo(float).eps * size else 0.0


def _weights(samples: Samples) -> Weights:
    a, b = (None if samples.weights is None else samples.weights[own] for own in samples.slices)
    return a, b


def _mean(values: Array, weights: Array | None) -> float:
    return float(np.average(values, weights=weights))


def _landmarks(samples: Samples, rng: np.random.Generator) -> Landmarks:
    return Landmarks(samples, subset(np.arange(len(samples)), _LANDMARKS, rng))


def _scored_by_each_other(first: Samples, second: Samples) -> tuple[Array, Array]:
    """The second's witness function at the rows of the first, and the reverse."""
    kernel, x, y = first.kernel, first.items, second.items
    a, b = first.contrast(), second.contrast()
    if explicit.suits(kernel, x):
        at_x = kernel_sums(kernel, y, x, left=Blocks.column(b))
        return at_x[0], kernel_sums(kernel, x, y, left=Blocks.column(a))[0]
    parts, at_y = [], np.zeros(len(y))
    for start in range(0, len(x), _STRIP):  # each kernel value serves both ways
        strip = kernel_sums(kernel, x[start : start + _STRIP], y)
        with np.errstate(all="ignore"):
            parts.append(strip @ b)
            at_y += a[start : start + _STRIP] @ strip
    return np.concatenate(parts), at_y


@dataclass(frozen=True, eq=False)
class WitnessValues:
    """The witness function μₓ − μᵧ at rows of each sample, by two-fold cross-fitting.

    The units are split into halves, and each half is scored by the witness function of the other.

    Attributes:
        rows: For each sample, the pooled positions of the rows that were scored.
        values: The witness at those rows, shifted so that 0 is midway between the samples.
        weights: The weights of those rows.
    """

    rows: list[Array]
    values: list[Array]
    weights: Weights = (None, None)

    @classmethod
    def of(cls, samples: Samples, design: Design, rng: np.random.Generator) -> WitnessValues | None:
        """Score the rows, or return None if a sample has too few units to split."""
        if samples.weights is not None:
            samples = samples.take(samples.weights > 0)
        if design.stratified:  # the weights balance the strata, which may be too small to split
            design = replace(design, strata=np.zeros_like(design.strata))
        units = np.array(design.population_sizes(samples))
        if units.min() < 2 or min(samples.sizes) < 2:
            return None
        share = samples.affordable_rows(_SCORED_ROWS) / np.array(samples.sizes)[: len(units)]
        sizes = np.clip(np.round(share * units).astype(int), 2, units)
        parts = design.holdout(samples, [sizes // 2, sizes - sizes // 2], rng)
        parts = [part.shortened(max(2, samples.affordable_rows(_SCORED_ROWS))) for part in parts]
        folds, values = [samples.take(np.sort(part.rows)) for part in parts[:2]], []
        for scored, found in zip(folds, _scored_by_each_other(*folds), strict=True):
            found = finite(found, samples.kernel)
            values.append(scored.split(found - found @ scored.mean_weights() / 2))
        rows = zip(*(fold.split(fold.rows) for fold in folds), strict=True)
        weights = zip(*map(_weights, folds), strict=True)
        a, b = (None if samples.weights is None else np.concatenate(own) for own in weights)
        each = zip(*values, strict=True)
        return cls([*map(np.concatenate, rows)], [*map(np.concatenate, each)], (a, b))

    def effect(self) -> float:
        return Counts.of_ordered(*map(Ordered.of, self.values, self.weights)).effect()

    def paired_effect(self) -> float:
        """For pairs, the net share in which the row of x has the higher value."""
        return max(0.0, _mean(np.sign(self.values[0] - self.values[1]), self.weights[0]))

    def histogram(self) -> Histogram:
        return number_histogram(self.values[0], self.values[1], self.weights)

    def extremes(self, count: int) -> list[tuple[int, float]]:
        """The rows of x with the highest witness, and then those of y with the lowest."""
        return [
            (int(rows[i]), float(values[i]))
            for rows, values, sign in zip(self.rows, self.values, (-1, 1), strict=True)
            for i in np.argsort(sign * values, kind="stable")[:count]
        ]

"""The size of the whole difference, and where each row stands on it."""

import math
from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.explain.columns import number_histogram
from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.result import Histogram
from kernelmean.core.types import Array
from kernelmean.embedding.samples import Pooled
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.inference.homogeneity.sketch import approximate_difference
from kernelmean.kernels.base import finite

# A kernel's tile size reflects its cost, so limits on work are set in tiles along one side.
_EXACT_TILES = 128
_SCORED_TILES = 16


def is_exact(pooled: Pooled) -> bool:
    """Whether the exact MMD takes no more than some seconds."""
    linear = pooled.kernel.features(pooled.items[:1]) is not None
    return linear or len(pooled.rows) <= _EXACT_TILES * pooled.kernel.tile_size(pooled.items)


def distances(pooled: Pooled, trimmed: Array, rng: np.random.Generator) -> tuple[float, float]:
    """The MMD of all the rows, and of those that are not trimmed."""
    if not is_exact(pooled):
        whole = _approximate_mmd(pooled, rng)
        return whole, _approximate_mmd(pooled.take(~trimmed), rng) if trimmed.any() else whole
    # One pass gives both, from the sums over the kept and the trimmed rows of each sample.
    blocks = 2 * (np.arange(len(trimmed)) >= pooled.n) + trimmed
    sums = finite(pooled.sums(Blocks(blocks, 4, np.abs(pooled.contrast()))), pooled.kernel)
    kept = [1 / np.mean(~part) for part in np.split(trimmed, [pooled.n])]
    signs = np.array([[1, 1, -1, -1], [kept[0], 0, -kept[1], 0]])
    whole, robust = (math.sqrt(max(weights @ sums @ weights, 0.0)) for weights in signs)
    return whole, robust


def _approximate_mmd(pooled: Pooled, rng: np.random.Generator) -> float:
    landmarks, weights = approximate_difference(pooled, rng)
    square = kernel_sums(pooled.kernel, pooled.items[landmarks], left=Blocks.column(weights))
    return math.sqrt(max(finite(square, pooled.kernel).item(), 0.0))


@dataclass(frozen=True, eq=False)
class Scores:
    """The witness μₓ − μᵧ at rows of each sample, each row held out of the means that score it.

    Attributes:
        rows: Positions in x-then-y as given, for each sample.
        values: The witness there, shifted so that 0 is midway between the samples.
    """

    rows: list[Array]
    values: list[Array]

    @classmethod
    def of(cls, pooled: Pooled, rng: np.random.Generator) -> "Scores | None":
        if min(pooled.n, pooled.m) < 2:
            return None
        most = _SCORED_TILES * pooled.kernel.tile_size(pooled.items)
        sides = [rng.permutation(pooled.n)[:most], pooled.n + rng.permutation(pooled.m)[:most]]
        halves = [[side[half::2] for side in sides] for half in (0, 1)]
        found = []
        for (x, y), scored in zip(halves, reversed(halves), strict=True):
            contrast = Blocks.column(np.repeat([1 / len(x), -1 / len(y)], [len(x), len(y)]))
            known, new = pooled.items[np.concatenate([x, y])], pooled.items[np.concatenate(scored)]
            values = finite(kernel_sums(pooled.kernel, known, new, left=contrast)[0], pooled.kernel)
            parts = np.split(values, [len(scored[0])])
            found.append([part - (parts[0].mean() + parts[1].mean()) / 2 for part in parts])
        rows = [pooled.rows[np.concatenate([halves[1][i], halves[0][i]])] for i in (0, 1)]
        return cls(rows, [np.concatenate([found[0][i], found[1][i]]) for i in (0, 1)])

    def effect(self) -> float:
        return Counts.of_numbers(*(np.sort(values) for values in self.values)).effect()

    def histogram(self) -> Histogram:
        return number_histogram(*self.values)

    def extremes(self, count: int) -> list[tuple[int, float]]:
        """The rows of x with the highest witness, then those of y with the lowest."""
        return [
            (int(rows[i]), float(values[i]))
            for rows, values, sign in zip(self.rows, self.values, (-1, 1), strict=True)
            for i in np.argsort(sign * values, kind="stable")[:count]
        ]

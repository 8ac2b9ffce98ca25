"""Calibration turns a model's field F, which is too flat, into probabilities.

Each method takes the field, the labelled mean μ̄, the field's average F̄ and a strength.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.simplex import project_to_simplex
from kernelmean.embedding.weight_rows import dense
from kernelmean.propagation.models.transductive import filled

_FLOOR = 1e-12

Method = Callable[[Array, Array, Array, float], Array]


def boost(spread: Array, mean: Array, average: Array, strength: float) -> Array:
    """p ∝ c·AY + (1 − A1)μ̄. This makes up for the decay of the field far from the labels."""
    return filled(spread, mean, strength)


def tilt(spread: Array, mean: Array, average: Array, strength: float) -> Array:
    """p ∝ μ̄·(F/F̄)ᵗ."""
    scores = np.log(np.maximum(filled(spread, mean), _FLOOR) / np.maximum(average, _FLOOR))
    with np.errstate(divide="ignore"):
        scores = strength * scores + np.log(mean)
    scores = np.exp(scores - scores.max(axis=1, keepdims=True))
    return scores / scores.sum(axis=1, keepdims=True)


def stretch(field: Array, mean: Array, average: Array, strength: float) -> Array:
    """The projection of μ̄ + s(F − F̄) onto the simplex."""
    return project_to_simplex(mean + strength * (field - average))


def best_strength(error: Callable[[float], float]) -> float:
    """The strength of least error among 2⁻², 2⁻¹·⁵, ..., 2¹², searched from coarse to fine."""

    @cache
    def score(power: float) -> tuple[float, float]:
        return float(f"{error(2.0**power):.9g}"), abs(power)  # a tie goes to the one nearer 1

    best = min(np.arange(-2.0, 13, 2).tolist(), key=score)
    for step in (1.0, 0.5):
        best = min((p for p in (best - step, best, best + step) if -2 <= p <= 12), key=score)
    return float(2**best)


@dataclass(frozen=True, eq=False)
class Readout:
    """Maps a `Candidate`'s inputs to its predictions, which are calibrated if there is a method."""

    slope: Array | None
    offset: Array | None
    mean: Array
    average: Array
    method: Method | None = None
    strength: float = 1.0

    def __call__(self, inputs: Matrix) -> Array:
        field = dense(inputs) if self.slope is None else inputs @ self.slope + self.offset
        return self.calibrated(field, self.mean, self.average, self.strength)

    def calibrated(self, field: Array, mean: Array, average: Array, strength: float) -> Array:
        if self.method is not None:
            return self.method(field, mean, average, strength)
        return filled(field, mean) if self.slope is None else field

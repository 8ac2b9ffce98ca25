"""From a model's field F, which comes out too flat, to probabilities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.simplex import project_to_simplex
from kernelmean.embedding.weight_rows import dense

_FLOOR = 1e-12


def filled(spread: Array, mean: Array, factor: float = 1.0) -> Array:
    """F ∝ c·AY + (1 − A1)μ̄ from the `spread` AY. At c = 1 that is μ̄ + A(Y − μ̄).

    The solver's last error never takes it off the simplex.
    """
    field = np.maximum(spread, 0)
    mass = field @ np.ones((field.shape[1], 1))
    rest = np.maximum(1 - mass, 0)
    field *= factor
    field += rest * mean
    field /= factor * mass + rest
    return field


def boost(spread: Array, mean: Array, average: Array, strength: float) -> Array:
    """The labels that reach a node count c times as much against μ̄.

    Unlike tilting, this makes up for the decay of the field at nodes far from every label.
    """
    return filled(spread, mean, strength)


def tilt(spread: Array, mean: Array, average: Array, strength: float) -> Array:
    """p ∝ μ̄·(F/F̄)ᵗ. Where the atoms are the labels, this is tempering."""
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
        return float(f"{error(2.0**power):.9g}"), abs(power)  # a tie goes to the gentler one

    best = min(np.arange(-2.0, 13, 2).tolist(), key=score)
    for step in (1.0, 0.5):
        best = min((p for p in (best - step, best, best + step) if -2 <= p <= 12), key=score)
    return float(2**best)


@dataclass(frozen=True, eq=False)
class Readout:
    """The field is inputs·`slope` + `offset`, calibrated by `method` unless `strength` is None.

    Without a slope, the inputs and the field are the transductive model's AY.
    """

    method: Callable[[Array, Array, Array, float], Array]
    mean: Array
    average: Array
    slope: Array | None = None
    offset: Array | None = None
    strength: float | None = None

    def __call__(self, inputs: Any) -> Array:
        field = dense(inputs) if self.slope is None else inputs @ self.slope + self.offset
        return self.calibrated(field, self.mean, self.average, self.strength)

    def calibrated(
        self, field: Array, mean: Array, average: Array, strength: float | None
    ) -> Array:
        if strength is not None:
            return self.method(field, mean, average, strength)
        return filled(field, mean) if self.slope is None else field

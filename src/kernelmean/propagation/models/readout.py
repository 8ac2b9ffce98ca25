"""Turns a model's inputs into predictions, with or without calibration.

Every model predicts the field F = AY + (1 − A1)μ̄ for some matrix A, where Y holds the labels as
histograms and μ̄ is their mean. F is too flat, so it is sharpened by one of three methods. Each
takes the model's output, μ̄, the average F̄ of F over the unlabelled nodes, and a strength.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.simplex import project_to_simplex
from kernelmean.embedding.weight_rows import dense

_FLOOR = 1e-12


def field(spread: Array, mean: Array) -> Array:
    """The field F, from the spread labels AY. Their row sums are A1, as each label sums to 1."""
    return spread + (1 - spread.sum(axis=-1, keepdims=True)) * mean


def boost(spread: Array, mean: Array, average: Array, strength: float) -> Array:
    """p ∝ c·AY + (1 − A1)μ̄, which makes up for the decay of AY far from the labels.

    At c = 1 this is F, except that a solver's error cannot make it negative.
    """
    shares = np.maximum(spread, 0)
    mass = shares @ np.ones((shares.shape[1], 1))
    rest = np.maximum(1 - mass, 0)
    shares *= strength
    shares += rest * mean
    shares /= strength * mass + rest
    return shares


def tilt(spread: Array, mean: Array, average: Array, strength: float) -> Array:
    """p ∝ μ̄·(F/F̄)ᵗ."""
    ratios = np.maximum(boost(spread, mean, average, 1.0), _FLOOR) / np.maximum(average, _FLOOR)
    with np.errstate(divide="ignore"):
        scores = strength * np.log(ratios) + np.log(mean)
    scores = np.exp(scores - scores.max(axis=1, keepdims=True))
    return scores / scores.sum(axis=1, keepdims=True)


def stretch(fields: Array, mean: Array, average: Array, strength: float) -> Array:
    """The projection of μ̄ + s(F − F̄) onto the simplex."""
    return project_to_simplex(mean + strength * (fields - average))


@dataclass(frozen=True, eq=False)
class Readout:
    """Maps a model's inputs to its predictions, which are calibrated if there is a `method`.

    A regression's output is F = inputs · `slope` + `offset`. The transductive model has no slope.
    Its inputs are the spread labels AY, and so is its output.
    """

    mean: Array
    average: Array
    slope: Array | None = None
    offset: Array | None = None
    method: Callable[[Array, Array, Array, float], Array] | None = None
    strength: float = 1.0

    def __call__(self, inputs: Matrix) -> Array:
        return self.calibrated(self.output(inputs), self.mean, self.average, self.strength)

    def output(self, inputs: Matrix) -> Array:
        return dense(inputs) if self.slope is None else inputs @ self.slope + self.offset

    def calibrated(self, output: Array, mean: Array, average: Array, strength: float) -> Array:
        if self.method is None and self.slope is not None:
            return output
        return (self.method or boost)(output, mean, average, strength)

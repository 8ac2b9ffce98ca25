"""The models that use the nodes' features: operator and smoothed."""

from functools import cached_property
from typing import Any

import numpy as np

from kernelmean.core.types import Array
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.graph.solver import Convergence, System
from kernelmean.propagation.models.kernel_rows import eigen, fit_features, unit_rows
from kernelmean.propagation.models.problem import Candidate, Problem
from kernelmean.propagation.models.ridge import Ridge

_SMOOTHING = (2.0, 20.0)  # ρ·d̄


class NodeFeatures:
    """The nodes' Φ, and all that is made from it without the labels."""

    def __init__(
        self,
        features: Any,
        kernel: Any,
        laplacian: Laplacian,
        log: Convergence,
        rng: np.random.Generator,
    ) -> None:
        self.mapping, matrix = fit_features(features, kernel, laplacian.count, rng)
        self.matrix = np.ascontiguousarray(matrix)
        self.laplacian, self.log = laplacian, log

    def plain(self, problem: Problem) -> list[Candidate]:
        """The conditional embedding on the features, which ignores the edges."""
        return _embedding(problem, self.matrix, {"model": "features"})

    def smoothed(self, problem: Problem) -> list[Candidate]:
        """The same under the kernel SKSᵀ scaled to a unit diagonal, with S = (I + ρ Lap)⁻¹."""
        return [
            candidate
            for rho, matrix in self._smoothed.items()
            for candidate in _embedding(problem, matrix, {"model": "smoothed", "rho": rho})
        ]

    def operator(self, problem: Problem, ridge: float | None) -> list[Candidate]:
        """F = μ̄ + ΦW, where W minimises the transductive objective plus λ‖W‖², λ being `ridge`.

        That is μ̄ + K((J + γ Lap)K + λI)⁻¹J(Y − μ̄).
        """
        labelled = np.sqrt(problem.weights)[:, None] * self.matrix[problem.rows]
        spectrum, axes = eigen(labelled.T @ labelled + problem.gamma * self._roughness)
        model = Ridge(problem, self.matrix.__getitem__, None, axes, spectrum)
        scale = float(self.matrix.var(axis=0).sum()) or 1.0
        ridges = [scale * 10.0**power for power in range(-3, 3)] if ridge is None else [ridge]
        return model.candidates({"model": "operator"}, ridges)

    @cached_property
    def _roughness(self) -> Array:
        return self.laplacian.form(self.matrix - self.matrix.mean(axis=0))

    @cached_property
    def _smoothed(self) -> dict[float, Array]:
        anchor, scaled = np.ones(self.laplacian.count), self.matrix / (abs(self.matrix).max() or 1)
        return {
            rho: unit_rows(
                System(self.laplacian, rho, anchor, self.log).solved(slice(None), scaled, 1e-4)
            )
            for rho in (strength / self.laplacian.mean_degree for strength in _SMOOTHING)
        }


def _embedding(problem: Problem, matrix: Array, settings: dict[str, Any]) -> list[Candidate]:
    ridge = Ridge.on_features(problem, matrix.__getitem__, matrix.shape[1])
    return ridge.candidates(settings, ridge.usual_ridges())

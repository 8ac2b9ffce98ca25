"""The models that use the nodes' features."""

from functools import cached_property

import numpy as np

from kernelmean.core.types import Array
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.graph.solver import LinearSystem
from kernelmean.propagation.models.feature_vectors import KernelMap, LinearMap, eigen, unit_rows
from kernelmean.propagation.models.labelled_graph import LabelledGraph, Model
from kernelmean.propagation.models.regression import Regression

_SMOOTHING = (2.0, 20.0)  # the values of ρ·d̄ to try


class FeatureModels:
    """Fits models on the feature vectors Φ, and keeps whatever does not depend on the labels."""

    def __init__(self, mapping: KernelMap | LinearMap, matrix: Array, laplacian: Laplacian) -> None:
        self.mapping, self.matrix, self.laplacian = mapping, np.ascontiguousarray(matrix), laplacian

    def plain(self, graph: LabelledGraph) -> list[Model]:
        """The conditional embedding on the features, which ignores the edges."""
        return _embedding(graph, self.matrix, {"model": "features"})

    def smoothed(self, graph: LabelledGraph) -> list[Model]:
        """As `plain`, for the kernel SKSᵀ scaled to a unit diagonal, with S = (I + ρ Lap)⁻¹."""
        return [
            model
            for rho, matrix in self._smoothed.items()
            for model in _embedding(graph, matrix, {"model": "smoothed", "rho": rho})
        ]

    def operator(self, graph: LabelledGraph, ridge: float | None) -> list[Model]:
        """F = μ̄ + ΦW, where W minimises the transductive objective plus λ‖W‖², and λ is `ridge`.

        That is μ̄ + K((J + γ Lap)K + λI)⁻¹J(Y − μ̄).
        """
        labelled = np.sqrt(graph.weights)[:, None] * self.matrix[graph.rows]
        spectrum, axes = eigen(labelled.T @ labelled + graph.gamma * self._roughness)
        regression = Regression(graph, self.matrix.__getitem__, None, axes, spectrum)
        scale = float(self.matrix.var(axis=0).sum()) or 1.0
        ridges = [scale * 10.0**power for power in range(-3, 3)] if ridge is None else [ridge]
        return regression.models({"model": "operator"}, ridges)

    @cached_property
    def _roughness(self) -> Array:
        return self.laplacian.form(self.matrix - self.matrix.mean(axis=0))

    @cached_property
    def _smoothed(self) -> dict[float, Array]:
        anchor, scaled = np.ones(self.laplacian.count), self.matrix / (abs(self.matrix).max() or 1)
        rhos = [strength / self.laplacian.mean_degree for strength in _SMOOTHING]
        return {
            rho: unit_rows(LinearSystem(self.laplacian, rho, anchor).solved(scaled, tolerance=1e-4))
            for rho in rhos
        }


def _embedding(
    graph: LabelledGraph, matrix: Array, settings: dict[str, str | float]
) -> list[Model]:
    regression = Regression.on_features(graph, matrix.__getitem__, matrix.shape[1])
    return regression.models(settings, regression.usual_ridges())

"""The last step for classes, which fits how sure the predictions are by the log loss.

The squared error, by which models are mixed, hardly tells 0.99 from 1. The log loss does.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from kernelmean.core.types import Array

_POWERS = 2 ** np.array([0, -0.25, 0.25, -0.5, 0.5, -0.75, 0.75, -1, 1])
_SMOOTHINGS = (0.0, 0.01, 0.03, 0.1, 0.3)


@dataclass(frozen=True)
class Tempering:
    """Maps the probabilities p of K classes to q ∝ ((1 − c)p + c/K)ᵗ, which keeps their order.

    Then q is mixed with just enough of the uniform distribution to give every class ε/K or more.
    The `floor` ε is 2/(n + 2) for n labels. For two classes that is Laplace's rule of succession:
    n labels support no probability above (n + 1)/(n + 2).
    """

    floor: float
    power: float = 1.0
    smoothing: float = 0.0

    @classmethod
    def for_labels(cls, count: int) -> Tempering:
        return cls(2 / (count + 2))

    def fitted(self, predictions: Array, truth: Array, trust: float) -> Tempering:
        """Fit t and c to held-out predictions. Each row of `truth` is a class times its weight.

        Both are shrunk towards no change, unless `trust` is 1.
        """
        cells = np.nonzero(truth)

        def loss(choice: tuple[float, float]) -> float:
            logs = np.log(Tempering(self.floor, *choice)(predictions)[cells])
            return round(float(-truth[cells] @ logs), 9)  # a tie goes to the least change

        power, smoothing = min(product(_POWERS.tolist(), _SMOOTHINGS), key=loss)
        return Tempering(self.floor, power**trust, smoothing * trust)

    def __call__(self, predictions: Array) -> Array:
        even = 1 / predictions.shape[1]
        shares = np.maximum(predictions + self.smoothing * (even - predictions), 0) ** self.power
        shares /= shares.sum(axis=1, keepdims=True)
        gaps, most = even - shares.min(axis=1, keepdims=True), (1 - self.floor) * even
        return even + (shares - even) * (most / np.maximum(gaps, most))

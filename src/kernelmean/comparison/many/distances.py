"""The MMD between every two samples."""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.permutations import subset
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.samples import Samples
from kernelmean.engine import explicit
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import finite

_EXACT_ROWS = 30_000  # for a Gaussian kernel; slower kernels get fewer
_LANDMARKS = 500


def distance_matrix(samples: Samples, rng: np.random.Generator) -> tuple[Array, bool]:
    """The k × k matrix, and whether it is exact. Otherwise it is a projection on landmarks."""
    means = Blocks(samples.labels, len(samples.names), samples.mean_weights())
    linear_time = explicit.suits(samples.kernel, samples.items)
    if exact := linear_time or len(samples) <= samples.affordable_rows(_EXACT_ROWS):
        gram = finite(samples.sums(means), samples.kernel)
    else:
        # Each sample gives landmarks alike, so that a small one far from the others is in the span.
        each = samples.split(np.arange(len(samples)))
        rows = [subset(own, -(-_LANDMARKS // len(each)), rng) for own in each]
        landmarks = Landmarks(samples, np.concatenate(rows))
        features = landmarks.sums(means) @ landmarks.basis
        gram = features @ features.T
    squares = gram.diagonal()[:, None] + gram.diagonal() - (gram + gram.T)
    return np.sqrt(np.maximum(squares, 0)), exact

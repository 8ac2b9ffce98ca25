"""Compresses an embedding to a few of its points, with new weights."""

import math

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.embedding.embedding import Embedding
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.nystrom import orthonormal_basis
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.simplex import nearest_mixture
from kernelmean.engine.weights import Blocks
from kernelmean.learning.compression.combinations import spread_over
from kernelmean.learning.compression.search import candidate_count, closest_subset, require_few

_TARGET_POINTS = 2**17  # an embedding with more is thinned before it is matched
_CANDIDATES_FOR_EACH = 40  # with more, a small size is spent on points too far out in the tails
_TAIL_SHARE = 0.2  # of the chosen points
_RIDGE = 0.1  # changing every share by its own size costs this fraction of the starting error


def compressed(embedding: Embedding, size: int) -> Embedding:
    """An embedding of at most `size` points that is close to this one, and has the same mass.

    The points of positive and of negative weight are compressed separately, so no weight changes
    its sign.
    """
    require_few(size, "size", len(embedding.points))
    samples = Samples.of({"the embedding": embedding.points}, embedding.kernel)
    signs = embedding.weights > 0, embedding.weights < 0
    parts = [np.flatnonzero(own) for own in signs if own.any()]
    if size < len(parts):
        raise InputError("size must be 2 or more, to keep both the positive and negative weights.")
    weights, room = np.zeros(len(samples)), size
    for done, rows in enumerate(sorted(parts, key=len)):
        own, count = embedding.weights[rows], min(len(rows), room // (len(parts) - done))
        if count < len(rows):
            own = own.sum() * _few_shares(samples.take(rows), own / own.sum(), count)
        weights[rows], room = own, room - count
    return samples.embedding(weights)


def _few_shares(samples: Samples, shares: Array, count: int) -> Array:
    """Shares of the rows, at most `count` of them positive, that match the given ones.

    Most of the rows are chosen as prototypes are. Those miss the tails, where a row deserves less
    than an equal share, so the others are the rows farthest from them. Then the shares are fitted.
    """
    pool = min(_CANDIDATES_FOR_EACH * count, candidate_count(samples, count))
    candidates = Landmarks(samples, spread_over(shares, pool))
    if len(shares) > _TARGET_POINTS:
        draws = spread_over(shares, _TARGET_POINTS)
        shares = np.bincount(draws, minlength=len(shares)) / _TARGET_POINTS
    gram, target = candidates.gram, candidates.sums(Blocks.column(shares))[0]
    central = closest_subset(gram, target, count - int(_TAIL_SHARE * count))
    chosen = _with_farthest(gram, central, count)
    start = (np.arange(count) < len(central)) / len(central)
    fitted = _fitted_shares(gram[np.ix_(chosen, chosen)], target[chosen], start)
    return np.bincount(candidates.rows[chosen], fitted, len(shares))


def _with_farthest(gram: Array, first: Array, count: int) -> Array:
    """Extend a choice of candidates to `count`, each time by the one farthest from the chosen."""
    chosen, norms, squares = list(first), gram.diagonal(), np.full(len(gram), np.inf)
    for step in range(count):
        if step == len(chosen):
            chosen.append(squares.argmax())
        np.minimum(squares, norms + norms[chosen[step]] - 2 * gram[chosen[step]], out=squares)
    return np.array(chosen)


def _fitted_shares(gram: Array, target: Array, start: Array) -> Array:
    """The shares of some points that best match a target, with a ridge towards those of `start`.

    Without the ridge, a smooth kernel would leave a handful of points with all the weight.
    """
    gaps = (gram - target) @ orthonormal_basis(gram)  # from the target to each point
    ridge = _RIDGE * math.sqrt(len(gram)) * np.linalg.norm(start @ gaps)
    if not ridge:
        return start
    points = np.hstack([gaps, ridge * (np.eye(len(gram)) - start)])
    return nearest_mixture(points / np.linalg.norm(points, axis=1).mean())

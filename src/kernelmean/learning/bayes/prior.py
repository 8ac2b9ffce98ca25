"""Importance weights that make the simulated parameters stand for another prior."""

from typing import cast

import numpy as np

from kernelmean.core.errors import InputError, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.ordered import effective_size
from kernelmean.data.sample import Sample, stack
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.embedding import Embedding
from kernelmean.embedding.nystrom import nystrom
from kernelmean.embedding.outcomes import numbers
from kernelmean.kernels.vectors.kernels import Energy
from kernelmean.learning.bayes.approximate import FEW_DRAWS
from kernelmean.learning.bayes.space import Space
from kernelmean.learning.matching import calibrated

_LANDMARKS = 100
_PROBES = 1000
_MOST_DRAWS = 10_000  # a larger prior is resampled
_PENALTY = 1.0  # on the weights' sum of squares, which is the variance that they cause
_NARROWEST = 0.01  # the least scale of a prior, relative to that of the simulated parameters


def prior_weights(prior: Data, space: Space, is_numeric: bool, rng: np.random.Generator) -> Array:
    """Non-negative weights that sum to 1, under which the rows' embedding is near the prior's.

    Numeric parameters are compared by the energy kernel in units of the prior's own spread, so
    that no bandwidth can be too wide for a narrow prior.
    """
    points, masses = _covered_prior(prior, space, rng)
    probes = rng.choice(len(points), _PROBES, p=np.abs(masses) / np.abs(masses).sum())
    kernel, rows = space.kernel, space.rows
    if is_numeric:
        simulated, given = (
            cast(Array, numbers(own)).reshape(len(own), -1) for own in (rows, points)
        )
        scales = np.maximum(_spread(given[probes]), _NARROWEST * _spread(simulated))
        scales[scales == 0] = 1.0
        kernel, rows, points = Energy(), simulated / scales, given / scales
    # Some landmarks are simulations, so that a prior of a few points has enough of them.
    others = rng.choice(len(rows), _LANDMARKS // 4)
    pool = stack({"prior": points[probes[:_LANDMARKS]], "parameters": rows[others]})
    features = nystrom(kernel, pool, len(pool), rng, anchored=True)
    target = features(points).products(masses[:, None])[:, 0]
    base = np.full(len(rows), 1 / len(rows))
    weights = calibrated(features(rows)[:] - target, base, _PENALTY / len(rows))
    if (size := effective_size(weights)) < FEW_DRAWS:
        warn(
            f"Under this prior the simulations have an effective sample size of {size:.1f}, so "
            "the posterior is unreliable. Simulate from this prior, and fit again."
        )
    return weights


def _spread(matrix: Array) -> Array:
    """The mean distance of each column from its median."""
    return np.abs(matrix - np.median(matrix, axis=0)).mean(axis=0)


def _covered_prior(prior: Data, space: Space, rng: np.random.Generator) -> tuple[Sample, Array]:
    """The prior's points that lie among the simulations, and their masses, which sum to 1."""
    if isinstance(prior, Distributions) or hasattr(prior, "rvs"):
        raise InputError(
            "prior must be draws, or an Embedding. Take a row of a posterior, as in posterior[0], "
            "or draw from a distribution, as in prior.rvs(1000)."
        )
    points = space.read(prior.points if isinstance(prior, Embedding) else prior, "prior")
    masses = prior.weights if isinstance(prior, Embedding) else np.ones(len(points))
    if not masses.sum() > 0.1 * np.abs(masses).sum():
        raise InputError("prior is not a distribution: its weights are mostly negative or cancel.")
    if len(points) > _MOST_DRAWS:
        drawn = rng.choice(len(points), _MOST_DRAWS, p=np.abs(masses) / np.abs(masses).sum())
        points, masses = points[drawn], np.sign(masses[drawn])
    beyond = space.beyond(points)
    outside = np.average(beyond, weights=np.abs(masses))
    found = f"{outside:.0%} of the prior lies where no parameter was simulated"
    advice = "Simulate from a distribution that covers the prior, and fit again."
    if outside > 0.5 or masses[~beyond].sum() <= 0:
        raise InputError(f"{found}. {advice}")
    if outside > 0.02:
        warn(f"{found}, and that part is left out. {advice}")
    return points[np.flatnonzero(~beyond)], masses[~beyond] / masses[~beyond].sum()

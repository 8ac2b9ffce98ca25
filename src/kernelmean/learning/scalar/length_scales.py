"""Learns a Matérn kernel's length scales from the marginal likelihood of a Gaussian process.

This is automatic relevance determination: a column that does not help gets a long length scale.
The model is y ~ N(0, σ²(K + 11ᵀ + aI)), where K is the Gram matrix of `KERNEL` on the coordinates
times their weights, which are the inverse length scales. The best σ² has a closed form.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from kernelmean.core.types import Array
from kernelmean.kernels.vectors.distances import Profile, points, radial_tile
from kernelmean.kernels.vectors.kernels import Matern

KERNEL = Matern(bandwidth=3**0.5, nu=1.5)  # (1 + r)e⁻ʳ at the distance r

_ROWS = 2000  # the most rows that are used
_BLOCK = 500  # the rows are cut into blocks of at most this size, which are taken as independent
_STEPS = 20
_PRIOR_SPREAD = 1.5  # the standard deviation of the log weights around their mean
_LOG_WEIGHTS, _LOG_NOISE = (-9.0, 4.0), (-12.0, 5.0)  # the bounds of the search


def learn_weights(
    x: Array, groups: Array, y: Array, rng: np.random.Generator
) -> tuple[Array, float]:
    """The most probable weight of each coordinate, and noise a. A group shares one weight."""
    rows, count = rng.permutation(len(y))[:_ROWS], groups.max() + 1
    x, y = x[rows] - x[rows].mean(axis=0), (y[rows] - y[rows].mean()) / (y[rows].std() or 1.0)
    logs = np.append(np.full(count, _typical(count)), -2.0)
    if y.any():
        cuts = -(-len(rows) // _BLOCK)
        blocks = list(zip(np.array_split(x, cuts), np.array_split(y, cuts), strict=True))
        bounds = [_LOG_WEIGHTS] * count + [_LOG_NOISE]
        options = {"maxfun": _STEPS, "ftol": 1e-4}
        logs = minimize(
            objective, logs, (blocks, groups), "L-BFGS-B", jac=True, bounds=bounds, options=options
        ).x
    return np.exp(logs[groups]), float(np.exp(logs[-1]))


def objective(logs: Array, blocks: list[tuple[Array, Array]], groups: Array) -> tuple[float, Array]:
    """The negative log posterior for every ten rows, and its gradient.

    `logs` holds the logarithms of the groups' weights, and then that of the noise.
    """
    rows = sum(len(y) for _, y in blocks)
    weights, noise = np.exp(logs[groups]), np.exp(logs[-1])
    fit, volume = np.sum([_block_terms(x * weights, y, noise, groups) for x, y in blocks], axis=0)
    value = (rows * np.log(fit[0]) + volume[0]) / 2
    gradient = (rows * fit[1:] / fit[0] + volume[1:]) / 2

    count, mean = len(logs) - 1, logs[:-1].mean()
    gaps, shift = (logs[:-1] - mean) / _PRIOR_SPREAD, mean - _typical(count)
    value += (gaps @ gaps + shift**2) / 2
    gradient[:-1] += gaps / _PRIOR_SPREAD + shift / count
    return 10 * value / rows, 10 * gradient / rows


def _typical(count: int) -> float:
    """The log weight at which two random rows are about one length scale apart."""
    return float(-np.log(2 * count) / 2)


def _block_terms(x: Array, y: Array, noise: float, groups: Array) -> Array:
    """The rows yᵀC⁻¹y and log |C| for the covariance C, each followed by its gradient."""
    items = points(x)
    decay = radial_tile(items, items, Profile.LAPLACE, 1.0)
    covariance = KERNEL.tile(items, items) + 1
    covariance.flat[:: len(y) + 1] += noise
    factor = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
    inverse += np.triu(inverse, 1).T
    dual = inverse @ y

    def gradient(matrix: Array) -> Array:
        """tr(matrix · ∂C). For the log weight of coordinate k, ∂Cᵢⱼ is −e⁻ʳ (xᵢₖ − xⱼₖ)²."""
        by_noise = noise * matrix.trace()
        matrix *= decay
        by_coordinate = 2 * ((x * (matrix @ x)).sum(axis=0) - matrix.sum(axis=1) @ x**2)
        return np.append(np.bincount(groups, by_coordinate), by_noise)

    fit = np.append(dual @ y, -gradient(np.outer(dual, dual)))
    return np.array([fit, np.append(log_determinant, gradient(inverse))])

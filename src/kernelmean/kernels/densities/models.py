"""Probability models, as items for `ProbabilityProduct`. Each keeps read-only, checked copies."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array


@dataclass(frozen=True, eq=False)
class Model:
    """A probability model. Two models are equal if their parameters are."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[object, ...]:
        values = (getattr(self, field.name) for field in fields(self))
        return tuple((v.shape, v.tobytes()) if isinstance(v, np.ndarray) else v for v in values)

    def _keep(self, **values: object) -> None:
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            object.__setattr__(self, name, value)


@dataclass(frozen=True, eq=False, init=False)
class Normal(Model):
    """A Gaussian distribution, as an item for `ProbabilityProduct`.

    Args:
        mean: A number or a vector.
        covariance: A matrix, a variance for each coordinate, or one variance for all of them.

    Examples:
        >>> kernels.ProbabilityProduct()([kernels.Normal(0, 1)], [kernels.Normal(1, 1)]).round(3)
        array([[0.22]])
    """

    mean: Array
    covariance: Array

    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None:
        mean = _array(mean, "mean", None)
        self._keep(mean=mean, covariance=_covariance(covariance, "covariance", len(mean)))


@dataclass(frozen=True, eq=False, init=False)
class GaussianMixture(Model):
    """A mixture of Gaussians Σᵢ wᵢ N(mᵢ, Cᵢ), as an item for `ProbabilityProduct`.

    Args:
        weights: The probability wᵢ of each component.
        means: The mean mᵢ of each component.
        covariances: The covariance Cᵢ of each component, in any form that `Normal` takes.

    Examples:
        >>> mixture = kernels.GaussianMixture([0.5, 0.5], means=[-1, 1], covariances=[1, 1])
        >>> kernels.ProbabilityProduct()([mixture]).round(3)
        array([[0.193]])
    """

    weights: Array
    means: Array
    covariances: Array

    def __init__(
        self, weights: ArrayLike, means: Collection[ArrayLike], covariances: Collection[ArrayLike]
    ) -> None:
        weights = _stochastic(weights, "weights", None)
        for name, given in {"means": means, "covariances": covariances}.items():
            if not hasattr(given, "__len__") or len(given) != len(weights):
                raise InputError(f"{name} needs an entry for each of the {len(weights)} weights.")
        normals = _alike(list(map(Normal, means, covariances)), "means")
        self._keep(
            weights=weights,
            means=np.array([normal.mean for normal in normals]),
            covariances=np.array([normal.covariance for normal in normals]),
        )


@dataclass(frozen=True, eq=False, init=False)
class HiddenMarkovModel(Model):
    """A hidden Markov model of symbols or vectors, as an item for `ProbabilityProduct`.

    Args:
        initial: The probability of each first state.
        transition: A matrix whose row i has the probability of each state after state i.
        emission: For each state, a row with the probability of each symbol, or a `Normal`.

    Examples:
        >>> coin = kernels.HiddenMarkovModel([1], [[1]], emission=[[0.5, 0.5]])
        >>> kernels.ProbabilityProduct(length=3)([coin])
        array([[0.125]])
    """

    initial: Array
    transition: Array
    emission: Array | tuple[Normal, ...]

    def __init__(
        self, initial: ArrayLike, transition: ArrayLike, emission: ArrayLike | Sequence[Normal]
    ) -> None:
        initial = _stochastic(initial, "initial", None)
        states = len(initial)
        if isinstance(emission, Sequence) and all(isinstance(e, Normal) for e in emission):
            if len(emission) != states:
                raise InputError(f"emission needs a Normal for each of the {states} states.")
            emission = _alike(cast(Sequence[Normal], emission), "emission")
        else:
            emission = _stochastic(emission, "emission", states, None)
        transition = _stochastic(transition, "transition", states, states)
        self._keep(initial=initial, transition=transition, emission=emission)


@dataclass(frozen=True, eq=False, init=False)
class LinearDynamicalSystem(Model):
    """A linear Gaussian state-space model, as an item for `ProbabilityProduct`.

    The state starts at x₁ ~ N(m, P), moves to xₜ₊₁ = A xₜ + N(0, Q), and is observed as yₜ = C xₜ +
    N(0, R). Covariances may have any form that `Normal` takes.

    Args:
        transition: The matrix A.
        observation: The matrix C.
        state_noise: The covariance Q, which may be singular.
        observation_noise: The covariance R.
        initial_mean: The mean m. The default is zero.
        initial_covariance: The covariance P, which may be singular.

    Examples:
        >>> systems = [kernels.LinearDynamicalSystem(a, observation=1) for a in (0.2, 0.9)]
        >>> kernels.ProbabilityProduct(rho=0.5)(systems)[0].round(2)
        array([1. , 0.71])
    """

    transition: Array
    observation: Array
    state_noise: Array
    observation_noise: Array
    initial_mean: Array
    initial_covariance: Array

    def __init__(
        self,
        transition: ArrayLike,
        observation: ArrayLike,
        state_noise: ArrayLike = 1.0,
        observation_noise: ArrayLike = 1.0,
        initial_mean: ArrayLike | None = None,
        initial_covariance: ArrayLike = 1.0,
    ) -> None:
        states = len(_array(transition, "transition", None, None))
        observation = _array(observation, "observation", None, states)
        mean = np.zeros(states) if initial_mean is None else initial_mean
        self._keep(
            observation_noise=_covariance(observation_noise, "observation_noise", len(observation)),
            transition=_array(transition, "transition", states, states),
            observation=observation,
            initial_mean=_array(mean, "initial_mean", states),
        )
        for name, value in ("state_noise", state_noise), ("initial_covariance", initial_covariance):
            self._keep(**{name: _covariance(value, name, states, singular=True)})


def _numbers(value: object, name: str) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:  # ragged
        array = np.array(None)
    if array.dtype.kind not in "biuf" or not array.size or not np.isfinite(array).all():
        raise InputError(f"{name} must be an array of finite numbers; got {value!r:.80}.")
    return array.astype(float)


def _array(value: object, name: str, *shape: int | None) -> Array:
    """Require an array of this shape, where None is any length. Leading 1s may be left out."""
    given = _numbers(value, name)
    array = np.array(given, ndmin=len(shape))
    lengths = zip(shape, array.shape, strict=False)
    if array.ndim > len(shape) or any(wanted not in (None, found) for wanted, found in lengths):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise InputError(f"{name} must have the shape ({wanted}); got {given.shape}.")
    return array


def _stochastic(value: object, name: str, *shape: int | None) -> Array:
    array = _array(value, name, *shape)
    sums = array.sum(axis=-1, keepdims=True)
    if (array < 0).any() or np.abs(sums - 1).max() > 1e-6:
        each = " in each row" if array.ndim > 1 else ""
        raise InputError(
            f"{name} must be probabilities that add up to 1{each}; the least is {array.min():g} "
            f"and they add up to {sums.flat[np.abs(sums - 1).argmax()]:.8g}."
        )
    return array


def _covariance(value: object, name: str, size: int, *, singular: bool = False) -> Array:
    given = _numbers(value, name)
    if given.shape in ((), (size,)):
        given = given * np.eye(size)
    matrix = _array(given, name, size, size)
    scales = np.sqrt(np.abs(np.diag(matrix)))
    scales[scales == 0] = 1
    correlation = matrix / scales / scales[:, None]  # so that units do not matter
    if np.abs(correlation - correlation.T).max() > 1e-6:
        raise InputError(f"{name} is not symmetric. Pass a covariance matrix, not its root.")
    if np.linalg.eigvalsh(correlation)[0] < (-1e-9 if singular else 1e-12):
        wanted = "semidefinite" if singular else "definite"
        raise InputError(f"{name} is not positive {wanted}. Add a little to its diagonal.")
    return matrix / 2 + matrix.T / 2


def _alike(normals: Sequence[Normal], name: str) -> tuple[Normal, ...]:
    if len(sizes := {len(normal.mean) for normal in normals}) > 1:
        raise InputError(f"{name} mixes the dimensions {sorted(sizes)}. They must be equal.")
    return tuple(normals)

"""Probability models, as items for `ProbabilityProduct`. Each keeps read-only, checked copies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array


@dataclass(frozen=True, eq=False)
class Model:
    """Equal by value."""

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


@dataclass(frozen=True, eq=False)
class Normal(Model):
    """A Gaussian. `covariance` is a matrix, a variance for each coordinate, or one for all."""

    mean: Any
    covariance: Any

    def __post_init__(self) -> None:
        mean = _array(self.mean, "mean", None)
        self._keep(mean=mean, covariance=_covariance(self.covariance, "covariance", len(mean)))


@dataclass(frozen=True, eq=False)
class GaussianMixture(Model):
    """Σᵢ wᵢ N(mᵢ, Cᵢ). Each component has a weight, and a mean and a covariance as in `Normal`."""

    weights: Any
    means: Any
    covariances: Any

    def __post_init__(self) -> None:
        weights = _stochastic(self.weights, "weights", None)
        for name, given in {"means": self.means, "covariances": self.covariances}.items():
            if not hasattr(given, "__len__") or len(given) != len(weights):
                raise InputError(f"{name} needs an entry for each of the {len(weights)} weights.")
        normals = _alike(list(map(Normal, self.means, self.covariances)), "means")
        self._keep(
            weights=weights,
            means=np.array([normal.mean for normal in normals]),
            covariances=np.array([normal.covariance for normal in normals]),
        )


@dataclass(frozen=True, eq=False)
class HiddenMarkovModel(Model):
    """A Markov chain of hidden states, each of which emits a symbol or a vector.

    Attributes:
        initial: The probability of each first state.
        transition: Row i has the probability of each state after state i.
        emission: Row i has the probability of each symbol in state i; or a `Normal` for each state.
    """

    initial: Any
    transition: Any
    emission: Any

    def __post_init__(self) -> None:
        initial, emission = _stochastic(self.initial, "initial", None), self.emission
        states = len(initial)
        if isinstance(emission, Sequence) and all(isinstance(e, Normal) for e in emission):
            if len(emission) != states:
                raise InputError(f"emission needs a Normal for each of the {states} states.")
            emission = _alike(emission, "emission")
        else:
            emission = _stochastic(emission, "emission", states, None)
        transition = _stochastic(self.transition, "transition", states, states)
        self._keep(initial=initial, transition=transition, emission=emission)


@dataclass(frozen=True, eq=False)
class LinearDynamicalSystem(Model):
    """xₜ₊₁ = A xₜ + N(0, Q), seen as yₜ = C xₜ + N(0, R), starting from x₁ ~ N(m, P).

    The arguments are A, C, Q, R, m and P. Covariances are given as in `Normal`; Q and P may be
    singular.
    """

    transition: Any
    observation: Any
    state_noise: Any = 1.0
    observation_noise: Any = 1.0
    initial_mean: Any = None
    initial_covariance: Any = 1.0

    def __post_init__(self) -> None:
        states = len(_array(self.transition, "transition", None, None))
        observation = _array(self.observation, "observation", None, states)
        mean = np.zeros(states) if self.initial_mean is None else self.initial_mean
        noise = _covariance(self.observation_noise, "observation_noise", len(observation))
        self._keep(
            transition=_array(self.transition, "transition", states, states),
            observation=observation,
            observation_noise=noise,
            initial_mean=_array(mean, "initial_mean", states),
        )
        for name in "state_noise", "initial_covariance":
            self._keep(**{name: _covariance(getattr(self, name), name, states, singular=True)})


def _numbers(value: object, name: str) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:  # ragged
        array = np.array(None)
    if array.dtype.kind not in "biuf" or not array.size or not np.isfinite(array).all():
        raise InputError(f"{name} must be an array of finite numbers; got {value!r:.80}.")
    return array.astype(float)


def _array(value: object, name: str, *shape: int | None) -> Array:
    """An array of this shape, None being any length. Leading lengths of 1 may be left out."""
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

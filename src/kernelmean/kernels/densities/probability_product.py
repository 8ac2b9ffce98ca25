"""The probability product kernel of Jebara, Kondor and Howard."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array, Matrix
from kernelmean.data.sample import Sample, array_of, objects
from kernelmean.engine.items import Bundle, Ragged
from kernelmean.kernels.base import Kernel, diagonal_by_tiles
from kernelmean.kernels.densities.histograms import probabilities, validate_histograms
from kernelmean.kernels.densities.models import (
    GaussianMixture,
    HiddenMarkovModel,
    LinearDynamicalSystem,
    Normal,
)
from kernelmean.kernels.densities.overlaps import MOST_DIMENSIONS, overlap_steps, overlaps
from kernelmean.kernels.shared.validation import each_item
from kernelmean.kernels.vectors.rows import holds_rows

_LEAST_VALUE = 1e-280


@dataclass(frozen=True, eq=False)
class ProbabilityProduct(Kernel):
    """The probability product kernel ∫ p(x)^ρ q(x)^ρ dx (Jebara, Kondor and Howard 2004).

    Its items are histograms (rows of counts), `Normal`s and `GaussianMixture`s,
    `HiddenMarkovModel`s, or `LinearDynamicalSystem`s.

    Args:
        rho: The power ρ: 1 gives the expected likelihood kernel, and ½ the Bhattacharyya kernel.
            Mixtures and hidden Markov models have a closed form only at 1.
        length: The number of observations in x, for the models of sequences.

    Examples:
        >>> kernels.ProbabilityProduct()([[1, 1]], [[3, 1]])
        array([[0.5]])
    """

    rho: float = 1.0
    length: int = 10

    def __post_init__(self) -> None:
        checks.positive(self.rho, "rho")
        checks.whole(self.length, "length")

    def validate(self, samples: Mapping[str, Sample]) -> None:
        if all(map(holds_rows, samples.values())):
            validate_histograms(self, samples)
            return
        spaces: dict[str, str] = {}
        for where, item in each_item(self, samples):
            spaces.setdefault(self._space(item, where), where)
            if len(spaces) > 1:
                found = " and ".join(f"{at} is {space}" for space, at in spaces.items())
                raise InputError(f"ProbabilityProduct needs items of one kind, but {found}.")

    def _space(self, item: object, where: str) -> str:
        """Describe the item's sample space in words. All items must have the same one."""
        if isinstance(item, GaussianMixture | HiddenMarkovModel) and self.rho != 1:
            raise InputError(
                f"For a {type(item).__name__}, as in {where}, the integral has no closed form at "
                f"rho={self.rho:g}. Use rho=1, inside Normalized for values from 0 to 1."
            )
        if isinstance(item, Normal | GaussianMixture):
            kind, size = "a density", len(item.mean if isinstance(item, Normal) else item.means[0])
        elif isinstance(item, LinearDynamicalSystem):
            kind, size = "a linear dynamical system", len(item.observation) * self.length
        elif not isinstance(item, HiddenMarkovModel):
            raise InputError(
                "ProbabilityProduct needs histograms of one length, or else only Normal, "
                "GaussianMixture, HiddenMarkovModel or LinearDynamicalSystem items, but "
                f"{where} is {item!r:.60}."
            )
        elif isinstance(item.emission, tuple):
            kind, size = "a hidden Markov model", item.emission[0].mean.size
        else:
            return f"a hidden Markov model of {counted(item.emission.shape[1], 'symbol')}"
        if size > MOST_DIMENSIONS:
            raise InputError(
                f"ProbabilityProduct takes up to {MOST_DIMENSIONS:,} dimensions (outputs × length, "
                f"for a linear dynamical system), but {where} has {size:,}. Use fewer."
            )
        return f"{kind} in {counted(size, 'dimension')}"

    def prepare(self, sample: Sample) -> Array | Bundle:
        """Turn histograms into features, and models into states and a transition matrix."""
        if holds_rows(sample):
            items: Array | Bundle = probabilities(sample) ** self.rho
        else:
            models = array_of(sample)
            weights, *emissions = zip(*map(self._states, models), strict=True)
            parts = [np.concatenate(part) for part in (weights, *emissions)]
            if len(emissions) == 2:
                parts.append(self._log_scales(parts[2]))
            moves = (m.transition if isinstance(m, HiddenMarkovModel) else None for m in models)
            items = Bundle(Ragged.split(Bundle(*parts), list(map(len, weights))), objects(moves))
        with np.errstate(all="ignore"):
            least = self.tile_diagonal(items).min()
        if least < _LEAST_VALUE:
            raise InputError(
                f"{self!r} is too small for floating point on these items. Lower rho or length, "
                "or rescale the variables."
            )
        return items

    def _states(
        self, model: Normal | GaussianMixture | HiddenMarkovModel | LinearDynamicalSystem
    ) -> tuple[Array, ...]:
        """Return each state's weight, then its symbol probabilities or mean and covariance."""
        if isinstance(model, LinearDynamicalSystem):
            model = _outputs(model, self.length)
        if isinstance(model, Normal):
            return np.ones(1), model.mean[None], model.covariance[None]
        if isinstance(model, GaussianMixture):
            return model.weights, model.means, model.covariances
        if not isinstance(model.emission, tuple):
            return model.initial, model.emission
        means = np.array([normal.mean for normal in model.emission])
        return model.initial, means, np.array([normal.covariance for normal in model.emission])

    def _log_scales(self, covariances: Array) -> Array:
        """Compute the term of the integral's logarithm that depends on one Gaussian alone."""
        constant = (1 - 2 * self.rho) * math.log(2 * math.pi) - math.log(self.rho)
        logs = np.linalg.slogdet(covariances)[1]
        return covariances.shape[1] / 4 * constant + (1 - self.rho) / 2 * logs

    def features(self, items: Array | Bundle) -> Matrix | None:
        return None if isinstance(items, Bundle) else items

    def tile(self, a: Array | Bundle, b: Array | Bundle) -> Array:
        if not isinstance(a, Bundle) or not isinstance(b, Bundle):
            return super().tile(a, b)
        (x, _), (y, _) = a.parts[0].gather(), b.parts[0].gather()
        emitted = self._emitted(x.parts[1:], y.parts[1:])
        joint = emitted * x.parts[0][:, None] * y.parts[0]
        if a.parts[1][0] is not None:  # the forward recursion, on all pairs of states at once
            left, right = (sparse.block_diag(own.parts[1], "csr") for own in (a, b))
            for _ in range(self.length - 1):
                joint = emitted * (left.T @ joint @ right)
        for axis, lengths in enumerate([a.parts[0].lengths, b.parts[0].lengths]):
            joint = np.add.reduceat(joint, np.cumsum(lengths) - lengths, axis=axis)
        return joint

    def _emitted(self, x: tuple[Array, ...], y: tuple[Array, ...]) -> Array:
        """Compute the kernel between the emission distributions of each pair of states."""
        if len(x) == 1:
            return x[0] @ y[0].T
        logs, squares = overlaps(x[0], x[1], y[0], y[1])
        return np.exp(x[2][:, None] + y[2] - (logs + self.rho * squares) / 2)

    def tile_diagonal(self, items: Array | Bundle) -> Array:
        if isinstance(items, Bundle):
            return diagonal_by_tiles(self, items)
        return super().tile_diagonal(items)

    def _nanoseconds_per_pair(self, items: Array | Bundle) -> float:
        if not isinstance(items, Bundle):
            return super()._nanoseconds_per_pair(items)
        states, transitions = items.parts
        emissions = states.values.parts[1:]
        steps = overlap_steps(emissions[0].shape[1]) if len(emissions) > 1 else 20
        if transitions[0] is not None:
            steps += self.length * (10 + 2 * states.lengths.max())
        return steps * np.mean(states.lengths.astype(float) ** 2)


def _outputs(system: LinearDynamicalSystem, length: int) -> Normal:
    """Compute the joint distribution of the system's first `length` observations."""
    move, view = system.transition, system.observation
    mean, state = system.initial_mean, system.initial_covariance
    size = len(view)
    means, joint = np.empty((length, size)), np.zeros((length * size, length * size))
    links = np.empty((len(move), 0))  # the covariance of the state with the outputs so far
    with np.errstate(all="ignore"):
        for t in range(length):
            links = np.hstack([links, state @ view.T])
            means[t], joint[t * size : (t + 1) * size, : (t + 1) * size] = view @ mean, view @ links
            mean, links = move @ mean, move @ links
            state = move @ state @ move.T + system.state_noise
        joint = np.tril(joint) + np.tril(joint, -1).T
    try:
        return Normal(means.ravel(), joint + np.kron(np.eye(length), system.observation_noise))
    except InputError:
        raise InputError(
            f"Over {length} steps, a linear dynamical system's state grows so far beyond its "
            "observation noise that rounding would decide the kernel. Lower length."
        ) from None

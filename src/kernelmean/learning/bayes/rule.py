"""Kernel Bayes' rule (Fukumizu et al. 2013), in its importance-weighted form (Xu et al. 2022)."""

from typing import Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.ordered import effective_size
from kernelmean.embedding import outcomes
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.nystrom import nystrom
from kernelmean.embedding.weight_rows import runs
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.generic import Delta
from kernelmean.kernels.vectors.kernels import Energy
from kernelmean.learning.bayes.approximate import FEW_DRAWS
from kernelmean.learning.bayes.prior import prior_weights
from kernelmean.learning.bayes.space import Space
from kernelmean.learning.bayes.warp import Warp
from kernelmean.learning.bayes.weights import Smoother, sharpened
from kernelmean.learning.estimator import RandomState, RowEstimator
from kernelmean.learning.ridge import KernelRidge

_MOST_PAIRS = 100_000
_MOST_WEIGHTS = 50_000_000  # in one result
_LANDMARKS, _HELD_CELLS = 1000, 2**25  # many pairs get fewer landmarks, to bound the features
_SEARCH_ROWS, _SEARCH_LANDMARKS, _TARGET_LANDMARKS = 5000, 300, 100
_FACTORS = (2.0, 1.0, 0.5, 0.25, 0.125)  # of the median distance: the bandwidths to try
_PENALTIES = (100.0, 10.0, 1.0, 0.1, 0.01)  # nλ, in units of the features' total variance


class KernelBayes(RowEstimator):
    """Learns posteriors from simulated pairs of a parameter and an observation.

    With the Gram matrix K of the observations, and a diagonal matrix D of weights that make the
    simulated parameters stand for the prior, the posterior at x gives the parameters the weights

        w(x) = D^½ (D^½ K D^½ + λI)⁻¹ D^½ kₓ.

    Here K and kₓ are centred. The weights are then made non-negative, and the posterior of numeric
    parameters is corrected for the spread that smoothing adds. One fit serves any number of
    observations and priors.

    Args:
        kernel: The kernel on observations. By default it is the one for their type, and the
            columns of an array are made about normal. A bandwidth that is not given is chosen, with
            λ, by leave-one-out cross-validation.
        parameter_kernel: The kernel on parameters, by default the one for their type. Give
            `Delta()` if numbers name classes.
        random_state: The seed for drawing the landmarks.

    Attributes:
        kernel_: The fitted kernel on observations, after any standardising.
        ridge_: The fitted λ.

    Examples:
        >>> theta, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> km.KernelBayes().fit(theta, theta + noise).posterior([-2, 2]).mean().round()
        array([-1.,  1.])
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        parameter_kernel: Kernel | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.kernel = kernel
        self.parameter_kernel = parameter_kernel
        self.random_state = random_state

    def fit(self, parameters: Data, observations: Data) -> Self:
        """Learn from up to 100,000 simulations.

        Args:
            parameters: One parameter in each row. They must cover every prior that will be used.
            observations: The observation that was simulated from each, of any type with a kernel.

        Returns:
            This estimator.
        """
        self._check_training(parameters, observations)
        theta = outcomes.as_outputs(parameters, "parameters")
        x = outcomes.as_outputs(observations, "observations")
        if len(theta) != len(x) or not 2 <= len(x) <= _MOST_PAIRS:
            raise InputError(
                f"parameters has {counted(len(theta), 'sample')} and observations has {len(x):,}. "
                f"Give one observation for each parameter, and from 2 to {_MOST_PAIRS:,} pairs."
            )
        rng = self._generator()
        order = rng.permutation(len(x))  # so that the first rows are a random subset
        theta, x = theta[order], x[order]
        self._parameters = Space.of(theta, self.parameter_kernel, "parameters", rng)
        self._observations = Space.of(x, self.kernel, "observations", rng)
        self._support, self._codes = outcomes.distinct(theta)
        self._support_kernel = outcomes.fitted_kernel(self.parameter_kernel, theta, "y")
        self._values = (
            None if isinstance(self._support_kernel, Delta) else _standardised(self._parameters)
        )
        self.kernel_, self.ridge_ = self._search(rng)
        count = min(_LANDMARKS, _HELD_CELLS // len(x))
        self._features = nystrom(self.kernel_, self._observations.rows, count, rng, anchored=True)
        self._seed = int(rng.integers(2**63))
        return self

    def posterior(self, observed: Data, prior: Data = None) -> Distributions:
        """Compute the posterior for each of several observations, each taken by itself.

        Args:
            observed: One observation in each row.
            prior: Draws from a prior, or an `Embedding` of weighted draws, such as a row of an
                earlier posterior. By default the distribution of the simulated parameters.

        Returns:
            A row for each observation, with weights over the distinct simulated parameters.
        """
        check_is_fitted(self)
        x, count = self._observations.read(observed, "observed"), len(self._codes)
        if len(x) * count > _MOST_WEIGHTS:
            raise InputError(
                f"observed has {len(x):,} rows, whose posteriors would not fit in memory. Pass at "
                f"most {_MOST_WEIGHTS // count:,} at a time."
            )
        shares, values = np.full(count, 1 / count), self._values
        if prior is not None:
            rng = np.random.default_rng(self._seed)
            shares = prior_weights(prior, self._parameters, values is not None, rng)
        used = np.flatnonzero(shares)
        features = self._features(self._observations.rows[used])
        smoother = Smoother.of(self._features, features, shares[used])
        if values is not None:
            values = values[used]
            residuals = smoother.residuals(values, self.ridge_)

        queries = smoother.inputs(x)
        variances = smoother.variances(queries, self.ridge_)
        weights, sizes = np.empty((len(x), len(self._support))), np.empty(len(x))
        for run in runs(len(x), count):
            for row, ratios in enumerate(smoother.ratios(queries[run], self.ridge_), run.start):
                found = smoother.probabilities(ratios)
                found = found if values is None else sharpened(found, values, residuals)
                weights[row] = np.bincount(self._codes[used], found, len(self._support))
                precision = 1 / (variances[row] * (found @ smoother.shares))  # in simulations
                sizes[row] = min(effective_size(found), precision)
        _warn_of_weak_rows(self._observations.beyond(x), sizes)
        return Distributions.from_weights(weights, self._support, self._support_kernel)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _search(self, rng: np.random.Generator) -> tuple[Kernel, float]:
        """The kernel and the ridge that best predict the embedding of a left-out parameter."""
        kernel, x = self._observations.kernel, self._observations.rows[:_SEARCH_ROWS]
        scorer, theta = self._parameters.kernel, self._parameters.rows
        if self._values is not None:
            scorer, theta = Energy(), self._values
        targets = nystrom(scorer, theta, _TARGET_LANDMARKS, rng, anchored=True)(theta[: len(x)])[:]
        trials = []
        for own in self._candidates(kernel, _FACTORS):
            solver = KernelRidge(own, x, True, _SEARCH_LANDMARKS, rng)
            error, variance = solver.leave_one_out(targets, rng), solver.spectrum.sum() / len(x)
            for penalty in np.multiply(_PENALTIES, variance or 1.0):
                trials.append((error(penalty), own, float(penalty / len(self._codes))))
        return min(trials, key=lambda trial: trial[0])[1:]


def _standardised(parameters: Space) -> Array | None:
    """The parameters as a matrix of about standard normal columns, or None unless numeric."""
    values = outcomes.numbers(parameters.rows)
    return values if values is None or parameters.warp else Warp.of(values)(values)


def _warn_of_weak_rows(far: Array, sizes: Array) -> None:
    def where(rows: Array) -> str:
        if rows.sum() == 1:
            return f"row {rows.argmax()} of observed"
        return f"{rows.sum():,} rows of observed (the first is row {rows.argmax()})"

    if far.any():
        warn(
            f"The posterior is unreliable for {where(far)}, far from every simulated observation. "
            "Check the model, or simulate from a wider range of parameters."
        )
    if (few := (sizes < FEW_DRAWS) & ~far).any():
        warn(
            f"The posterior is unreliable for {where(few)}: the effective sample size is as low "
            f"as {max(sizes[few].min(), 1):.1f}. Few simulations suit both the prior and the "
            "observation, so simulate more of them."
        )

"""Approximate Bayesian computation with the MMD as its distance (K2-ABC; Park et al. 2016)."""

import heapq
import math
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from scipy.optimize import brentq

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array, Data, Seed
from kernelmean.data.ordered import effective_size
from kernelmean.data.sample import Sample, as_sample, nonfinite_rows, require_finite
from kernelmean.data.table.frame import Frame
from kernelmean.embedding import outcomes
from kernelmean.embedding.discrepancy import mmd, samples_mmd
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.samples import Samples
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import resolve_kernel
from kernelmean.robust.trimming import flagged_rows

FEW_DRAWS = 10  # an effective sample size below this has collapsed
_PILOTS = 20  # simulations that help to fit the kernel if the observed rows are few
_NEIGHBOURS = 10  # the nearest simulations, which are kept to judge the fit


def abc(
    observed: Data,
    simulate: Callable[[Any, np.random.Generator], Data],
    parameters: Data,
    kernel: Kernel | None = None,
    *,
    robust: bool = False,
    rng: Seed = None,
) -> Distributions:
    """Estimate a posterior by simulating a sample for each draw from the prior.

    Each draw gets the weight exp(−MMD²/ε), for the MMD between its simulation and the observed
    sample. With N draws, ε is chosen so that the effective sample size is √N. The result is
    usually wider than the exact posterior, and narrows as N grows.

    Args:
        observed: The observed sample, of any type that has a kernel.
        simulate: A function `simulate(parameter, rng)` that returns a sample like `observed`. A
            row of a dataframe arrives as a dictionary. Draws that give a NaN or an infinity get
            no weight, with a warning.
        parameters: Draws from the prior, one in each row.
        kernel: The kernel on the sample's items, by default the one for their type. Parameters
            left at None are fitted on the observed sample.
        robust: Whether to trim outliers from the observed and the simulated samples, as
            `robust_mmd` does. Observed rows that are not finite are then left out too.
        rng: A seed or a NumPy generator.

    Returns:
        The posterior, as one row of weights over the distinct draws.

    Examples:
        >>> def simulate(mean, rng):
        ...     return rng.normal(mean, size=50)
        >>> observed = simulate(2.0, np.random.default_rng(0))
        >>> km.abc(observed, simulate, np.linspace(-5, 5, 200), rng=0).mean().round()
        array([2.])
    """
    if not callable(simulate):
        raise InputError(f"simulate must be a function of (parameter, rng); got {simulate!r:.60}.")
    rng, draws = checks.generator(rng), outcomes.as_outputs(parameters, "parameters")
    require_finite(draws, "parameters")
    draws_kernel = outcomes.output_kernel_for(None, draws, "parameters")
    data = as_sample(observed, "observed")
    if not robust:
        require_finite(data, "observed", "Remove or mend that row, or use robust=True.")
    elif dropped := int(nonfinite_rows(data).sum()):
        warn(f"Left out {counted(dropped, 'row')} of observed with a NaN or an infinity.")

    def trimmed(sample: Sample, name: str, kernel: Kernel | None) -> Sample:
        if not robust:
            return sample
        rows = Samples.of({name: sample}, kernel, drop_nonfinite=True)
        return rows.local[np.flatnonzero(~flagged_rows(rows, rng))]

    def simulation(row: int) -> Sample | None:
        """The sample for one draw, or None if it has a NaN."""
        try:
            result = simulate(draws[np.array([row])][0], rng)  # a copy, which it may change
        except Exception as error:
            error.add_note(f"simulate was given row {row} of parameters, {draws[row]!s:.200}.")
            raise
        if isinstance(result, float) and not math.isfinite(result):
            return None
        sample = as_sample(result, f"the simulation for row {row} of parameters")
        return None if _has_failed(sample, data) else sample

    kernel = resolve_kernel(kernel, data)
    data = trimmed(data, "observed", kernel)
    pool = {"observed": data}
    if len(outcomes.distinct(data)[0]) < _NEIGHBOURS and not kernel.fitted:
        pilots = (simulation(row) for row in rng.permutation(len(draws))[:_PILOTS])
        pool |= {f"simulation {i}": own for i, own in enumerate(pilots) if own is not None}
    kernel = Samples.of(pool, kernel).kernel

    squares, nearest = np.full(len(draws), np.inf), list[tuple[float, int, Sample]]()
    for row in range(len(draws)):
        if (sample := simulation(row)) is not None:
            name = f"the simulation for row {row} of parameters"
            sample = trimmed(sample, name, kernel)
            squares[row] = samples_mmd(Samples.of({"observed": data, name: sample}, kernel)) ** 2
            copy = sample[np.arange(len(sample))]  # the simulator may reuse its array
            nearest = heapq.nsmallest(_NEIGHBOURS, [*nearest, (squares[row], row, copy)])
    _report_failures(np.isinf(squares), draws)
    _check_fit(data, nearest, kernel)
    support, codes = outcomes.distinct(draws)
    return Distributions.from_weights(
        [np.bincount(codes, _weights(squares))], support, draws_kernel
    )


def _weights(squares: Array) -> Array:
    """Weights in proportion to exp(−squares/ε), whose effective size is √N unless ties forbid."""
    usable = np.isfinite(squares)
    gaps, target = squares - squares.min(), math.sqrt(usable.sum())
    if target < FEW_DRAWS:
        warn(
            f"The posterior has an effective sample size of about {target:.0f}, from "
            f"{counted(usable.sum(), 'usable draw')}, so it is unreliable. Give 1,000 or more."
        )
    if usable.sum() > 1 and not gaps[usable].any():
        warn(
            "Every simulation is equally far from the observed sample, so the posterior is the "
            "prior. Check that simulate uses its parameter, and that the kernel suits the data."
        )
    weights = (gaps == 0).astype(float)
    if weights.sum() < target:
        logs = np.log(gaps[usable & (gaps > 0)])

        def excess(log_epsilon: float) -> float:
            return effective_size(np.exp(-gaps / math.exp(log_epsilon))) - target

        weights = np.exp(-gaps / math.exp(brentq(excess, logs.min() - 5, logs.max() + 5)))
    return weights / weights.sum()


def _has_failed(sample: Sample, observed: Sample) -> bool:
    """Whether a simulation is not finite, or has missing cells that the data do not explain."""
    if isinstance(sample, Frame) and isinstance(observed, Frame):
        shared = sample.columns.keys() & observed.columns.keys()
        gaps = ((sample[name].missing, observed[name].missing) for name in shared)
        if any(own.any() > known.any() or own.all() > known.all() for own, known in gaps):
            return True
    return bool(nonfinite_rows(sample).any())


def _report_failures(failed: Array, draws: Sample) -> None:
    if not failed.any():
        return
    row = int(failed.argmax())
    found = (
        f"simulate returned a NaN or an infinity for {failed.sum():,} of "
        f"{counted(len(draws), 'draw')}, first for row {row} of parameters, {draws[row]!s:.60}."
    )
    if failed.all():
        raise InputError(f"{found} Check the simulator and the range of the prior.")
    warn(f"{found} They get no weight, which is right only if they could not have given the data.")


def _check_fit(observed: Sample, nearest: list[tuple[float, int, Sample]], kernel: Kernel) -> None:
    """Warn if the nearest simulations are further from the data than from each other."""
    if len(nearest) < _NEIGHBOURS:
        return
    diameter = max(mmd(a, b, kernel) for (_, _, a), (_, _, b) in combinations(nearest, 2))
    # The observed sample may be smaller than the simulations, and so have more sampling error.
    rows = Samples.of({"observed": observed}, kernel)
    variance = rows.diagonal().mean() - rows.sums(Blocks.column(rows.mean_weights())).item()
    if nearest[0][0] > diameter**2 + 4 * max(variance, 0) / len(rows):
        warn(
            f"The observed sample is far from every simulation: the least MMD is "
            f"{math.sqrt(nearest[0][0]):.2g}, but the {_NEIGHBOURS} nearest simulations are within "
            f"{diameter:.2g} of each other. The prior may miss the true parameter, the model may "
            "be wrong, or the data may have outliers, for which there is robust=True."
        )

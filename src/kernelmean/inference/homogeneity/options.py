"""The options that every test of homogeneity takes."""

from dataclasses import dataclass

import numpy as np

from kernelmean.core import checks

Shares = tuple[float, float]  # the share of x that may be bad, and that of y


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked arguments of `two_sample_test`. A test reads those that apply to it."""

    alpha: float
    n_resamples: int
    contamination: Shares
    rng: np.random.Generator


def contamination_shares(contamination: object) -> Shares:
    """Check the `contamination` argument, and return it as a share for each sample."""
    if isinstance(contamination, np.ndarray):
        contamination = contamination.tolist()
    if not isinstance(contamination, tuple | list) or len(contamination) != 2:
        contamination = [contamination] * 2
    x, y = (checks.fraction(own, "contamination", below=0.5, or_zero=True) for own in contamination)
    return x, y

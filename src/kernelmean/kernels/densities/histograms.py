"""Kernels on histograms: rows of counts or probabilities, each scaled to add up to 1."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Bundle
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.vectors.rows import as_rows, validate_rows


def validate_histograms(kernel: Kernel, samples: Mapping[str, Sample]) -> None:
    """Refuse samples whose rows are not counts or probabilities over the same bins."""
    validate_rows(kernel, samples, "bin")
    for name, sample in samples.items():
        rows = as_rows(sample)
        flaws = {"a negative value": (rows < 0).any(axis=1), "only zeros": (rows == 0).all(axis=1)}
        for flaw, found in flaws.items():
            if (found := found & np.isfinite(rows).all(axis=1)).any():
                raise InputError(
                    f"{type(kernel).__name__} needs histograms, but row {found.argmax()} of {name} "
                    f"has {flaw}. Pass counts or probabilities."
                )


def probabilities(sample: Sample) -> Array:
    """Scale each row to add up to 1."""
    rows = as_rows(sample).astype(float)
    rows /= rows.max(axis=1, keepdims=True)  # so that the sum cannot overflow
    return rows / rows.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class JensenTsallis(Kernel[Sample, Bundle]):
    """The Jensen–Tsallis kernel on histograms, which are rows of counts (Martins et al. 2009).

    With rows scaled to add up to 1, it is Σᵢ ((xᵢ + yᵢ)^q − xᵢ^q − yᵢ^q) / (2^q (q − 1)).

    Args:
        q: The entropic index, from 0 to 2. At 0 the kernel counts the bins that both histograms
            use, at 1 it is `JensenShannon`, and at 2 it is ⟨x, y⟩/2.

    Examples:
        >>> kernels.JensenTsallis(q=2)([[1, 1]], [[3, 1]]).round(3)
        array([[0.25]])
    """

    q: float = 1.5

    def __post_init__(self) -> None:
        if checks.positive(self.q, "q", or_zero=True) > 2:
            raise InputError(f"q must be from 0 to 2, where this is a kernel; got {self.q!r}.")

    def validate(self, samples: Mapping[str, Sample]) -> None:
        validate_histograms(self, samples)

    def prepare(self, sample: Sample) -> Bundle:
        rows = probabilities(sample)
        return Bundle(rows, self._terms(rows).sum(axis=1))

    def tile(self, a: Bundle, b: Bundle) -> Array:
        out, bins = np.empty((len(a), len(b))), np.ascontiguousarray(b.parts[0].T)
        alone = self._terms(bins)
        for i, row in enumerate(a.parts[0]):
            used = slice(None) if row.all() else np.flatnonzero(row)  # an empty bin adds nothing
            out[i] = (self._terms(bins[used] + row[used, None]) - alone[used]).sum(axis=0)
        return np.maximum(out - a.parts[1][:, None], 0) / 2**self.q

    def tile_diagonal(self, items: Bundle) -> Array:
        return (self._terms(2 * items.parts[0]).sum(axis=1) - 2 * items.parts[1]) / 2**self.q

    def _nanoseconds_per_pair(self, items: Bundle) -> float:
        return 10 * items.parts[0].shape[1]

    @property
    def bounds(self) -> tuple[float, float] | None:
        return (0.0, float(self._terms(np.array([2.0]))[0]) / 2**self.q) if self.q >= 1 else None

    def _terms(self, x: Array) -> Array:
        """Compute (x^q − x)/(q − 1) accurately even near q = 1, where it becomes x ln x."""
        logs = np.log(np.maximum(x, 1e-308))
        return x * (logs if self.q == 1 else np.expm1((self.q - 1) * logs) / (self.q - 1))


@dataclass(frozen=True, eq=False)
class JensenShannon(JensenTsallis):
    """The kernel ln 2 − JS(x, y) on histograms, where JS is the Jensen–Shannon divergence.

    Examples:
        >>> kernels.JensenShannon()([[5, 0]], [[2, 0], [0, 2]]).round(3)
        array([[0.693, 0. ]])
    """

    q: float = field(default=1.0, init=False, repr=False)

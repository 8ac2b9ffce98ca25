"""The evidence in blocks of probes, such as those of one column, on every resample."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.columns.bad_rows import BadUnits
from kernelmean.inference.homogeneity.conditional.deletion import Deletion
from kernelmean.inference.homogeneity.conditional.fit import Fit
from kernelmean.inference.homogeneity.conditional.nulls import Null
from kernelmean.inference.homogeneity.conditional.probes import Probe
from kernelmean.inference.resampling import chi_squared_evidence, log_mean_exp, normal_evidence

Block = Callable[[], Iterable[Probe]]  # probes are large, so they are made again when needed

_CELLS = 2**22  # of the features that are regressed at once


@dataclass(frozen=True, eq=False)
class Signal:
    """The observed z-scores of one probe.

    Attributes:
        scale: The largest eigenvalue of their null covariance. Their sum of squares over it has
            a tail no heavier than that of a χ² with `degrees` degrees of freedom.
    """

    z: Array
    scale: float
    degrees: float
    weight: float

    def evidence(self, squares: Array) -> Array:
        """About −ln p for these sums of squares."""
        if len(self.z) == 1:
            return normal_evidence(np.sqrt(squares))
        return chi_squared_evidence(squares / self.scale, self.degrees)

    def weighted(self, kept: float = 1.0) -> float:
        """Its part in the block's evidence, if only this share of each z-score is kept."""
        return float(self.evidence(np.array(self.z @ self.z * kept**2)) + np.log(self.weight))


@dataclass(frozen=True, eq=False)
class Lead:
    """A probe's weighted evidence after deletion. The methods follow those of `Deletion`."""

    signal: Signal
    deletion: Deletion

    def first_guess(self, bad: BadUnits) -> float:
        return self.signal.weighted(self.deletion.first_guess(bad))

    def allowing(self, bad: BadUnits) -> float:
        return self.signal.weighted(self.deletion.surviving_share(bad))

    def path(self, steps: Iterable[BadUnits]) -> Iterator[float]:
        return map(self.signal.weighted, self.deletion.path(steps))


@dataclass(frozen=True, eq=False)
class BlockTest:
    """The test of one block.

    Attributes:
        evidence: For each resample, the logarithm of the weighted mean of 1/p over the probes.
    """

    block: Block
    fit: Fit
    signals: Sequence[Signal]
    evidence: Array

    @classmethod
    def of(cls, block: Block, fit: Fit, null: Null) -> BlockTest:
        scores, weights = [], []
        for batch in _batches(block()):
            z = null.z_scores(fit, fit.residuals(np.hstack([probe.features for probe in batch])))
            ends = np.cumsum([probe.features.shape[1] for probe in batch])
            scores += np.split(z, ends[:-1], axis=1)
            weights += [probe.weight for probe in batch]
        shares = np.divide(weights, sum(weights))
        signals = [_signal(z, share) for z, share in zip(scores, shares, strict=True)]
        each = [own.evidence((z * z).sum(axis=1)) for own, z in zip(signals, scores, strict=True)]
        evidence = log_mean_exp(np.column_stack(each), shares)
        return cls(block, fit, signals, evidence)

    def strongest(self, bad: BadUnits, weight: float = 1.0) -> Lead:
        """The probe that looks best after one deletion, in a block with this share of the level."""
        best, most = None, -np.inf
        for own, probe in zip(self.signals, self.block(), strict=True):
            signal = replace(own, weight=own.weight * weight)
            if signal.weighted() > most:
                lead = Lead(signal, Deletion.along(probe.features, signal.z, self.fit))
                if (left := lead.first_guess(bad)) > most:
                    best, most = lead, left
        assert best is not None
        return best

    def allowing(self, bad: BadUnits, least: float) -> float:
        """The observed evidence if these units may be bad, or −∞ if that must be below `least`."""
        if not any(bad):
            return float(self.evidence[0])
        return self.strongest(bad).allowing(bad) if self.evidence[0] >= least else -np.inf


def _batches(probes: Iterable[Probe]) -> Iterator[list[Probe]]:
    batch: list[Probe] = []
    for probe in probes:
        if batch and sum(own.features.size for own in [*batch, probe]) > _CELLS:
            yield batch
            batch = []
        batch.append(probe)
    yield batch


def _signal(z: Array, weight: float) -> Signal:
    """Every resample is treated alike, which keeps a permutation test exact."""
    if z.shape[1] == 1:
        return Signal(z[0].copy(), 1.0, 1.0, weight)
    spread = np.linalg.eigvalsh(z.T @ z / len(z))
    scale = max(spread[-1], 1e-9)
    return Signal(z[0].copy(), scale, max(spread.sum() / scale, 1.0), weight)
